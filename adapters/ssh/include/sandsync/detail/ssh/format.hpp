#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/os/fd.hpp"

// SSH's binary fields (RFC 4251), and the public keys and files that are made of them.
namespace sandsync::detail {

inline std::string ssh_number(std::size_t value) {
  return {static_cast<char>(value >> 24U), static_cast<char>(value >> 16U),
          static_cast<char>(value >> 8U), static_cast<char>(value)};
}

inline std::string ssh_string(std::string_view text) {
  return ssh_number(text.size()).append(text);
}

/// Like `take_ssh_string`, it gives an empty value and empties `bytes` when they are too few.
inline std::uint32_t take_ssh_number(std::string_view& bytes) {
  std::uint32_t value = 0;
  if (bytes.size() < 4) {
    bytes = {};
    return 0;
  }
  for (const char byte : bytes.substr(0, 4)) value = value << 8U | static_cast<unsigned char>(byte);
  bytes.remove_prefix(4);
  return value;
}

inline std::string_view take_ssh_string(std::string_view& bytes) {
  const auto size = take_ssh_number(bytes);
  if (size > bytes.size()) return bytes = {};
  const auto text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return text;
}

/// A public key's type, such as `ssh-ed25519`.
inline std::string ssh_key_type(std::string_view key) { return std::string(take_ssh_string(key)); }

/// As `ssh-keygen -l` prints it.
inline std::string ssh_fingerprint(std::string_view key) {
  const auto digest = sha256(key);
  const auto text = base64_encode({reinterpret_cast<const char*>(digest.data()), digest.size()});
  return "SHA256:" + text.substr(0, text.find('='));
}

/// Removes and returns the next word of a line in a key file.
inline std::string_view take_word(std::string_view& line) {
  constexpr std::string_view blanks = " \t\r\n";
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  const auto word = line.substr(0, line.find_first_of(blanks));
  line.remove_prefix(word.size());
  return word;
}

/// The key in `TYPE BASE64 [COMMENT]`; empty if there is none.
inline std::string parse_public_key(std::string_view line) {
  const auto type = take_word(line);
  auto key = base64_decode(take_word(line)).value_or("");
  return ssh_key_type(key) == type ? key : "";
}

/// A file that the user named, which may be a link or a pipe; nothing if it does not exist.
inline std::optional<std::string> read_key_file(const std::string& path) {
  const Fd file(system_call("open", [&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file) fail_io("read", path);
  std::string content;
  std::array<char, 16 * 1024> piece{};
  while (content.size() < std::size_t{64} << 20U) {
    const auto count =
        system_call("read", [&] { return ::read(file.get(), piece.data(), piece.size()); });
    if (count < 0) fail_io("read", path);
    if (count == 0) return content;
    content.append(piece.data(), static_cast<std::size_t>(count));
  }
  fail(Errc::limit_exceeded, path, "is too large for a file of keys");
}

}  // namespace sandsync::detail
