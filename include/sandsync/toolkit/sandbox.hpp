#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/toolkit/command.hpp"
#include "sandsync/toolkit/types.hpp"
#include "sandsync/transport/transport.hpp"

namespace SANDSYNC_NAMESPACE {

template <std::derived_from<Transport> T = Transport>
class Sandbox;

/// Commands and file operations under one root, on any transport. Content and paths are bytes.
///
/// A path is relative to the root, or absolute under the root or its alias. One that has `..`, lies
/// elsewhere, or leaves the root through a link throws `not_confined`. Commands are not confined.
/// Members may be called from several threads.
template <>
class Sandbox<Transport> {
 public:
  /// Checks the options; makes no call to the sandbox.
  SANDSYNC_DECL Sandbox(Transport transport, SandboxOptions options);

  [[nodiscard]] const Transport& transport() const { return transport_; }
  [[nodiscard]] const SandboxOptions& options() const { return options_; }

  /// The absolute sandbox path that `path` stands for. Makes no call, so it sees no link.
  [[nodiscard]] SANDSYNC_DECL std::string resolve(std::string_view path) const;

  /// Runs a command at most once, in the root by default. Its failure or timeout is a result.
  SANDSYNC_DECL CommandResult run(const std::string& command, RunOptions options = {}) const;

  [[nodiscard]] SANDSYNC_DECL std::string read(const std::string& path) const;

  /// Creates missing parents, and replaces the file in one step.
  SANDSYNC_DECL void write(const std::string& path, std::string_view content,
                           const WriteOptions& options = {}) const;

  /// Replaces exact text, and returns how often. Throws `not_found` if it does not occur,
  /// `invalid_argument` if it is ambiguous, and `conflict` if the file changes meanwhile.
  SANDSYNC_DECL std::size_t edit(const std::string& path, std::string_view old_text,
                                 std::string_view new_text, const EditOptions& options = {}) const;

  /// Follows links, so one that leads nowhere does not count.
  [[nodiscard]] SANDSYNC_DECL bool exists(const std::string& path) const;

  /// Removes a link itself, and never the root. An absent path is no error.
  SANDSYNC_DECL void remove(const std::string& path, const RemoveOptions& options = {}) const;

  /// A directory's entries, sorted.
  [[nodiscard]] SANDSYNC_DECL std::vector<FileInfo> list(const std::string& path = {}) const;

  /// `*` stays in a component and `**` recurses. No wildcard leads through a link, or into `.git`
  /// or the runtime directory.
  [[nodiscard]] SANDSYNC_DECL std::vector<FileInfo> glob(const std::string& pattern) const;

  /// Finds the lines that match a POSIX extended regular expression, in text files outside `.git`
  /// and the runtime directory. Needs `grep` in the sandbox.
  [[nodiscard]] SANDSYNC_DECL SearchResult search(const std::string& pattern,
                                                  const SearchOptions& options = {}) const;

  /// The git members need git in the sandbox, and the root to be the top of a repository.
  [[nodiscard]] SANDSYNC_DECL std::vector<GitStatusEntry> git_status() const;

  /// A patch from HEAD to the working files, new and binary ones included.
  [[nodiscard]] SANDSYNC_DECL std::string git_diff() const;

  /// Commits every change, and returns the commit; nothing if there was no change.
  SANDSYNC_DECL std::optional<std::string> git_commit(const std::string& message) const;

 private:
  Transport transport_;
  SandboxOptions options_;
};

/// A sandbox that keeps its transport's own type. Functions take the base class, `Sandbox<>`.
template <std::derived_from<Transport> T>
class Sandbox : public Sandbox<> {
 public:
  Sandbox(T transport, SandboxOptions options)
      : Sandbox<>(transport, std::move(options)), typed_(std::move(transport)) {}

  [[nodiscard]] const T& transport() const { return typed_; }

 private:
  T typed_;
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/sandbox.ipp"
#endif
