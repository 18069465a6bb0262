#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <stop_token>
#include <string>

#include "arguments.hpp"
#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/ignore/pattern.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/protocol/runner.hpp"

// Files that the user names on the command line.
namespace sandsync::cli {

/// Reads what `fd` has, waiting until it has something or `stop` is requested. Empty at the end.
inline std::string read_some(int fd, std::string_view name, const std::stop_token& stop) {
  for (pollfd readable{.fd = fd, .events = POLLIN, .revents = 0}; ::poll(&readable, 1, 100) == 0;) {
    detail::throw_if_stopped(stop);
  }
  std::string bytes(64 * 1024, '\0');
  const auto count =
      detail::system_call("read", [&] { return ::read(fd, bytes.data(), bytes.size()); });
  if (count < 0) detail::fail_io("read", name);
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

/// The bytes of a file, of a pipe such as `<(command)`, or of standard input for `-`.
inline std::string read_input(const std::string& path, const std::stop_token& stop) {
  constexpr std::size_t largest = std::size_t{256} << 20U;
  const detail::Fd file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) detail::fail_io("read", path);
  std::string text;
  for (;;) {
    const auto bytes = read_some(file.get(), path, stop);
    if (bytes.empty()) return text;
    text += bytes;
    if (text.size() > largest) detail::fail(Errc::invalid_argument, path, "is larger than 256 MiB");
  }
}

/// A typed file as UTF-8 with `\n` between its lines, however an editor saved it.
inline std::string text_with_unix_lines(std::string_view bytes) {
  std::string text;
  char last = 0;
  for (const char byte : detail::decode_text_file(bytes)) {
    if (byte != '\n' || last != '\r') text += byte == '\r' ? '\n' : byte;
    last = byte;
  }
  return text;
}

/// The patterns of each `--exclude-from`, then each `--exclude`, so that the latter can override.
inline Words exclude_patterns(const StageArguments& stage, const std::stop_token& stop) {
  Words patterns;
  for (const auto& file : stage.exclude_from) {
    const auto text = text_with_unix_lines(read_input(file, stop));
    if (text.find('\0') != std::string::npos) {
      detail::fail(Errc::invalid_argument, file, "holds NUL bytes; save it as UTF-8 text");
    }
    for (auto& line : detail::pattern_lines(text)) patterns.push_back(std::move(line));
  }
  patterns.insert(patterns.end(), stage.exclude.begin(), stage.exclude.end());
  return patterns;
}

/// An absolute, normal path that keeps its links, unless a `..` makes them matter.
inline std::string absolute_path(const std::string& path) {
  const auto normal = detail::normal_path(path);
  if (!normal) return detail::resolve_path(path);
  return path.starts_with('/') ? *normal : detail::join_path(detail::resolve_path("."), *normal);
}

}  // namespace sandsync::cli
