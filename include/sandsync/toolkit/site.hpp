#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/scripts/paths.sh.hpp"
#include "sandsync/toolkit/replies.hpp"
#include "sandsync/toolkit/scripts.hpp"
#include "sandsync/toolkit/types.hpp"
#include "sandsync/transport/transport.hpp"

namespace sandsync::detail {

/// Throws what a toolkit script's exit status means.
[[noreturn]] inline void fail_toolkit(std::optional<int> status, const std::string& output,
                                      const std::string& path, Errc otherwise) {
  const auto subject = in_quotes(path.empty() ? "." : path);
  const ErrorDetails details{.path = path, .output = output, .status = status};
  for (const auto& refusal : toolkit_refusals) {
    if (refusal.status != status) continue;
    throw Error(refusal.code, subject + " " + std::string(refusal.cause), details);
  }
  throw Error(otherwise, "the sandbox failed on " + subject, details);
}

/// A root in a sandbox, and the one way in which the toolkit's scripts reach what is under it.
class Site {
 public:
  Site(Transport transport, SandboxOptions options)
      : transport_(std::move(transport)), options_(std::move(options)) {
    normalise(options_.root);
    if (!options_.alias.empty()) normalise(options_.alias);
    if (options_.command_timeout.count() <= 0) {
      throw Error(Errc::invalid_argument, "a sandbox's command_timeout must be positive");
    }
  }

  [[nodiscard]] const Transport& transport() const { return transport_; }
  [[nodiscard]] const SandboxOptions& options() const { return options_; }

  /// A user's path in normal form, relative to the root.
  [[nodiscard]] std::string relative(std::string_view path) const {
    const auto normal = normal_path(path);
    if (!normal) fail(Errc::not_confined, path, "contains '..' or a NUL byte");
    if (!normal->starts_with('/')) return *normal;
    for (const auto& name : {options_.root, options_.alias}) {
      if (!name.empty() && is_within(*normal, name)) return std::string(relative_to(*normal, name));
    }
    fail(Errc::not_confined, path, "is outside the sandbox's root " + in_quotes(options_.root));
  }

  /// `script`, preceded by what finds and confines `path`.
  [[nodiscard]] std::string confined(std::string_view path, std::string_view script) const {
    return (Script().define(sh::paths::confined).text() + assign("root", options_.root) +
            assign("path", relative(path)))
        .append(toolkit_prelude)
        .append(script);
  }

  /// Runs a repeatable script on `path`, and gives its output.
  std::string ask(const std::string& path, std::string_view script,
                  std::optional<std::string_view> input = {}) const {
    constexpr std::size_t header = 256;
    const auto most = std::min(options_.max_reply_bytes, SIZE_MAX - header) + header;
    try {
      return transport_.run_repeatable(confined(path, script), {input, most, options_.stop});
    } catch (const Error& error) {
      if (error.errc() == Errc::limit_exceeded) {
        fail(error.errc(), path, "gave a reply larger than max_reply_bytes");
      }
      if (error.errc() != Errc::sandbox_failed || !error.details().status) throw;
      fail_toolkit(error.details().status, error.details().output, path, error.errc());
    }
  }

  /// What is under a directory, relative to it and in tree order. It lists `.git` and the runtime
  /// directory at any depth, but does not enter them.
  [[nodiscard]] std::vector<FileInfo> tree(const std::string& path, std::size_t depth) const {
    const auto script = assign("depth", std::to_string(depth)) +
                        assign("runtime", literal_glob(options_.runtime_dir));
    return parse_file_list(ask(path, script + std::string(toolkit_list_script)), options_.limits);
  }

  /// Deep enough that a tree past the limit is refused, and never silently cut.
  [[nodiscard]] std::size_t any_depth() const {
    return std::min<std::size_t>(options_.limits.max_depth, 100'000) + 1;
  }

  /// The absolute path of a directory that exists, with the links under the root resolved.
  [[nodiscard]] std::string directory(const std::string& path) const {
    const auto reply = ask(path, toolkit_directory_script);
    return join_path(options_.root, admit_path(relative_to(reply, ""), options_.limits));
  }

  /// A file's content, and a stamp that changes when the file does.
  [[nodiscard]] std::pair<std::string, std::string> read(const std::string& path) const {
    const auto limit = std::min<std::uint64_t>(options_.max_reply_bytes, INT64_MAX);
    auto content = ask(path, assign("limit", std::to_string(limit)).append(toolkit_read_script));
    auto stamp = content.substr(0, content.find('\n'));
    content.erase(0, stamp.size() + 1);
    return {std::move(content), std::move(stamp)};
  }

  /// Replaces a file in one step; if `expected` is not empty, only while that is its stamp.
  void write(const std::string& path, std::string_view content, std::optional<Mode> mode,
             const std::string& expected) const {
    if (mode > 0777) fail(Errc::invalid_argument, path, "cannot have a mode above 0777");
    if (path.ends_with('/')) fail(Errc::invalid_argument, path, "names a directory");
    const auto script = assign("sibling", std::string(temporary_prefix) + random_id()) +
                        assign("mode", mode ? to_octal(*mode) : "") + assign("expected", expected);
    ask(path, script + std::string(toolkit_write_script), content);
  }

 private:
  static void normalise(std::string& path) {
    if (const auto fault = absolute_path_fault(path); !fault.empty()) {
      fail(Errc::invalid_argument, path,
           std::string(fault) + ", so it cannot name a sandbox's root");
    }
    path = *normal_path(path);
  }

  Transport transport_;
  SandboxOptions options_;
};

}  // namespace sandsync::detail
