#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/ssh/format.hpp"
#include "sandsync/ssh/options.hpp"

namespace sandsync::detail {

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
  auto text = key.file.empty() ? key.text : read_key_file(key.file);
  if (!text) fail(Errc::not_found, key.file, "does not exist; it was named as an SSH key");
  std::erase(*text, '\r');
  if (const auto begin = text->find("-----BEGIN"); begin != std::string::npos) {
    identity.private_key = text->substr(begin);
    describe_private_key(identity);
    if (identity.public_key.empty() && !key.file.empty()) {
      identity.public_key = parse_public_key(read_key_file(key.file + ".pub").value_or(""));
    }
  } else {
    identity.public_key = parse_public_key(*text);
  }
  identity.rsa = identity.rsa || ssh_key_type(identity.public_key) == "ssh-rsa";
  return identity;
}

}  // namespace sandsync::detail
