#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/toolkit/command.hpp"
#include "sandsync/toolkit/site.hpp"
#include "sandsync/toolkit/types.hpp"

namespace sandsync {

template <std::derived_from<Transport> T = Transport>
class Sandbox;

namespace detail {
inline const Site& site_of(const Sandbox<>& sandbox);
}

/// Commands and file operations under one root, on any transport. Content and paths are bytes.
///
/// A path is relative to the root, or absolute under the root or its alias. One that has `..`, lies
/// elsewhere, or leaves the root through a link throws `not_confined`. Commands are not confined.
/// Members may be called from several threads.
template <>
class Sandbox<Transport> {
 public:
  /// Checks the options; makes no call to the sandbox.
  Sandbox(Transport transport, SandboxOptions options)
      : site_(std::move(transport), std::move(options)) {}

  [[nodiscard]] const Transport& transport() const { return site_.transport(); }
  [[nodiscard]] const SandboxOptions& options() const { return site_.options(); }

  /// The absolute sandbox path that `path` stands for. Makes no call, so it sees no link.
  [[nodiscard]] std::string resolve(std::string_view path) const;

  /// Runs a command at most once, in the root by default. Its failure or timeout is a result.
  CommandResult run(const std::string& command, RunOptions options = {}) const;

  [[nodiscard]] std::string read(const std::string& path) const;

  /// Creates missing parents, and replaces the file in one step.
  void write(const std::string& path, std::string_view content,
             const WriteOptions& options = {}) const;

  /// Replaces exact text, and returns how often. Throws `not_found` if it does not occur,
  /// `invalid_argument` if it is ambiguous, and `conflict` if the file changes meanwhile.
  std::size_t edit(const std::string& path, std::string_view old_text, std::string_view new_text,
                   const EditOptions& options = {}) const;

  /// Follows links, so one that leads nowhere does not count.
  [[nodiscard]] bool exists(const std::string& path) const;

  /// Removes a link itself, and never the root. An absent path is no error.
  void remove(const std::string& path, const RemoveOptions& options = {}) const;

  /// A directory's entries, sorted.
  [[nodiscard]] std::vector<FileInfo> list(const std::string& path = {}) const;

  /// `*` stays in a component and `**` recurses. No wildcard leads through a link, or into `.git`
  /// or the runtime directory.
  [[nodiscard]] std::vector<FileInfo> glob(const std::string& pattern) const;

  /// Finds the lines that match a POSIX extended regular expression, in text files outside `.git`
  /// and the runtime directory. Needs `grep` in the sandbox.
  [[nodiscard]] SearchResult search(const std::string& pattern,
                                    const SearchOptions& options = {}) const;

  /// The git members need git in the sandbox, and the root to be the top of a repository.
  [[nodiscard]] std::vector<GitStatusEntry> git_status() const;

  /// A patch from HEAD to the working files, new and binary ones included.
  [[nodiscard]] std::string git_diff() const;

  /// Commits every change, and returns the commit; nothing if there was no change.
  std::optional<std::string> git_commit(const std::string& message) const;

 private:
  friend const detail::Site& detail::site_of(const Sandbox<>& sandbox);

  detail::Site site_;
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

inline const detail::Site& detail::site_of(const Sandbox<>& sandbox) { return sandbox.site_; }

}  // namespace sandsync

#include "sandsync/toolkit/sandbox_members.hpp"
