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
#include "sandsync/detail/os/file.hpp"
#include "sandsync/protocol/text.hpp"
#include "sandsync/ssh/options.hpp"

// SSH's binary fields (RFC 4251), and the keys and key files that are made of them.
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
  const auto digits = bytes.substr(0, 4);
  bytes.remove_prefix(digits.size());
  std::uint32_t value = 0;
  for (const char byte : digits) value = value << 8U | static_cast<unsigned char>(byte);
  return digits.size() == 4 ? value : 0;
}

inline std::string_view take_ssh_string(std::string_view& bytes) {
  const auto size = take_ssh_number(bytes);
  if (size > bytes.size()) return bytes = {};
  const auto text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return text;
}

/// A server's text for a terminal: its lines, each made printable.
inline std::string printable_lines(std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    const auto line = take_until(text, '\n');
    lines += printable(line.substr(0, line.find_last_not_of('\r') + 1)) + "\n";
  }
  return lines;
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

/// One of the user's keys, and what can be told about it without its passphrase.
struct SshIdentity {
  std::string name{};         ///< For messages.
  std::string private_key{};  ///< Empty when the file only names a key of the agent.
  std::string public_key{};   ///< Empty when it is not known.
  std::optional<std::string> passphrase{};
  bool encrypted = false;
  bool rsa = false;
};

inline void describe_private_key(SshIdentity& identity) {
  std::string_view text = identity.private_key;
  text.remove_prefix(text.find("-----BEGIN"));
  const auto label = take_until(text, '\n');
  const auto body = base64_decode(text.substr(0, text.find("-----END"))).value_or("");
  constexpr std::string_view magic("openssh-key-v1\0", 15);
  if (!body.starts_with(magic)) {
    constexpr std::string_view rsa_oid = "\x2A\x86\x48\x86\xF7\x0D\x01\x01\x01";
    identity.encrypted = label.find("ENCRYPTED") != std::string_view::npos ||
                         text.starts_with("Proc-Type: 4,ENCRYPTED");
    identity.rsa =
        label.find("RSA") != std::string_view::npos || body.find(rsa_oid) != std::string::npos;
    return;
  }
  auto fields = std::string_view(body).substr(magic.size());
  identity.encrypted = take_ssh_string(fields) != "none";
  take_ssh_string(fields);  // How the passphrase becomes a key,
  take_ssh_string(fields);  // the settings for that,
  take_ssh_number(fields);  // and the number of keys.
  identity.public_key = take_ssh_string(fields);
}

inline SshIdentity load_identity(const SshKey& key) {
  SshIdentity identity{.name = key.file.empty() ? "the key in memory" : in_quotes(key.file),
                       .passphrase = key.passphrase};
  auto text = key.file.empty() ? key.text : read_named_file(key.file);
  if (!text) fail(Errc::not_found, key.file, "does not exist; it was named as an SSH key");
  std::erase(*text, '\r');
  if (const auto begin = text->find("-----BEGIN"); begin != std::string::npos) {
    identity.private_key = text->substr(begin);
    describe_private_key(identity);
    if (identity.public_key.empty() && !key.file.empty()) {
      identity.public_key = parse_public_key(read_named_file(key.file + ".pub").value_or(""));
    }
  } else {
    identity.public_key = parse_public_key(*text);
  }
  identity.rsa = identity.rsa || ssh_key_type(identity.public_key) == "ssh-rsa";
  return identity;
}

}  // namespace sandsync::detail
