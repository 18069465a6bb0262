#pragma once

#include <fcntl.h>
#include <fnmatch.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/ssh/config.hpp"
#include "sandsync/detail/ssh/format.hpp"
#include "sandsync/ssh/options.hpp"

// libssh2's own reader stops at the first line that it cannot parse, and knows neither wildcards
// nor markers, so it would miss a revocation.
namespace sandsync::detail {

inline std::string host_in_lower_case(std::string_view name) {
  std::string lower;
  for (const char c : name) lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// `salted` is `SALT|HASH`, both in base64.
inline bool matches_hashed_host(std::string_view salted, const std::string& name) {
  const auto salt = base64_decode(take_until(salted, '|')).value_or("");
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  return ::HMAC(::EVP_sha1(), salt.data(), static_cast<int>(salt.size()),
                reinterpret_cast<const unsigned char*>(name.data()), name.size(), hash.data(),
                &size) != nullptr &&
         base64_decode(salted) == std::string(reinterpret_cast<const char*>(hash.data()), size);
}

/// `patterns` is one hashed name, or a list with `*`, `?` and `!`.
inline bool matches_host(std::string_view patterns, const std::string& name) {
  if (patterns.starts_with("|1|")) return matches_hashed_host(patterns.substr(3), name);
  bool matched = false;
  while (!patterns.empty()) {
    const auto pattern = take_until(patterns, ',');
    const bool negated = pattern.starts_with('!');
    std::string glob;
    for (const char c : host_in_lower_case(pattern.substr(negated ? 1 : 0))) {
      if (c == '[' || c == '\\') glob += '\\';
      glob += c;
    }
    if (::fnmatch(glob.c_str(), name.c_str(), 0) != 0) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

/// The status in the error for a key that is neither listed, changed nor revoked.
inline constexpr int key_is_not_listed = 1;

/// Decides whether a server's key is the right one.
class HostTrust {
 public:
  explicit HostTrust(const SshOptions& options)
      : options_(options), name_(name_of(options)), files_(options.known_hosts_files) {
    if (files_.empty()) {
      files_ = {local_account().home + "/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"};
    }
    for (const auto& file : files_) read(file);
  }

  /// Key types to ask the server for, the known ones first: it shows only one of its keys.
  [[nodiscard]] std::vector<std::string> key_types() const {
    std::vector<std::string> types{"ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384",
                                   "ecdsa-sha2-nistp521", "ssh-rsa"};
    std::stable_partition(types.begin(), types.end(), [&](const auto& type) {
      return find(known_, type, &Listing::type) != nullptr;
    });
    return types;
  }

  /// Whether only a certificate can vouch for the host.
  [[nodiscard]] bool needs_certificate() const { return known_.empty() && !authorities_.empty(); }

  /// As lines of a known-hosts file.
  [[nodiscard]] std::string revocations() const {
    std::string lines;
    for (const auto& listing : revoked_)
      lines += "@revoked * " + listing.type + " " + base64_encode(listing.key) + "\n";
    return lines;
  }

  /// Opens the file that new hosts are added to.
  [[nodiscard]] Fd open_first_file() const {
    const auto& path = files_[0];
    if (const std::string parent(parent_path(path)); !parent.empty()) Dir::create(parent, 0700);
    Fd file(system_call("open", [&] {
      return ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    }));
    if (!file) fail_io("write", path);
    return file;
  }

  /// Throws `host_key_rejected` unless `key` is trusted. Records a new host, if that is allowed.
  void check(const std::string& key) const {
    const auto shown = "the key of " + in_quotes(name_) + " (" + ssh_key_type(key) + " " +
                       ssh_fingerprint(key) + ")";
    if (const auto* listing = find(revoked_, key)) reject(shown + " is revoked in", *listing);
    if (const auto& pinned = options_.host_key_fingerprint; !pinned.empty()) {
      if (pinned.substr(0, pinned.find('=')) == ssh_fingerprint(key)) return;
      throw Error(Errc::host_key_rejected, shown + " is not the pinned " + pinned);
    }
    if (find(known_, key) != nullptr) return;
    if (const auto* listing = find(known_, ssh_key_type(key), &Listing::type)) {
      reject(shown + " has changed, so this may be another machine; if the change is expected, " +
                 "remove the old key from",
             *listing);
    }
    if (!known_.empty()) {
      reject(shown + " is not of the type " + known_[0].type +
                 ", which the server or libssh2 does not offer, and which is listed in",
             known_[0], key_is_not_listed);
    }
    if (options_.accept_new_host) return record(key);
    if (!authorities_.empty()) {
      reject(shown + " must be listed itself, since libssh2 cannot check certificates against",
             authorities_[0], key_is_not_listed);
    }
    throw Error(Errc::host_key_rejected,
                shown + " is not in " + in_quotes(files_[0]) +
                    "; add it there, or use SshOptions::host_key_fingerprint or "
                    "SshOptions::accept_new_host",
                {.path = files_[0], .status = key_is_not_listed});
  }

 private:
  struct Listing {
    std::string key;
    std::string type;
    std::string file;
    std::size_t line;
  };

  static std::string name_of(const SshOptions& options) {
    if (!options.host_key_alias.empty()) return host_in_lower_case(options.host_key_alias);
    const auto host = host_in_lower_case(options.host);
    return options.port == 22 ? host : "[" + host + "]:" + std::to_string(options.port);
  }

  static const Listing* find(const std::vector<Listing>& listings, const std::string& value,
                             std::string Listing::* member = &Listing::key) {
    const auto found = std::ranges::find(listings, value, member);
    return found == listings.end() ? nullptr : &*found;
  }

  [[noreturn]] static void reject(const std::string& cause, const Listing& listing,
                                  std::optional<int> status = {}) {
    throw Error(Errc::host_key_rejected,
                cause + " line " + std::to_string(listing.line) + " of " + in_quotes(listing.file),
                {.path = listing.file, .status = status});
  }

  void read(const std::string& file) {
    const auto content = read_named_file(file).value_or("");
    std::string_view rest = content;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    for (std::size_t number = 1; !rest.empty(); ++number) {
      auto line = take_until(rest, '\n');
      const auto first = take_word(line);
      if (first.starts_with('#')) continue;
      const auto patterns = first.starts_with('@') ? take_word(line) : first;
      // A revocation for the bare name holds on every port.
      const bool applies =
          matches_host(patterns, name_) ||
          (first == "@revoked" && matches_host(patterns, host_in_lower_case(options_.host)));
      if (!applies) continue;
      const auto key = parse_public_key(line);
      if (key.empty()) continue;
      Listing listing{.key = key, .type = ssh_key_type(key), .file = file, .line = number};
      if (first == "@revoked") {
        revoked_.push_back(std::move(listing));
      } else if (first == "@cert-authority") {
        authorities_.push_back(std::move(listing));
      } else if (!first.starts_with('@')) {
        known_.push_back(std::move(listing));
      }
    }
  }

  /// One appending write, so that the lines of concurrent logins do not mix.
  void record(const std::string& key) const {
    const auto& path = files_[0];
    const Fd file = open_first_file();
    const auto content = read_named_file(path).value_or("");
    const std::string start = content.empty() || content.ends_with('\n') ? "" : "\n";
    write_all(file, start + name_ + " " + ssh_key_type(key) + " " + base64_encode(key) + "\n",
              path);
  }

  const SshOptions& options_;
  std::string name_;
  std::vector<std::string> files_;
  std::vector<Listing> known_;
  std::vector<Listing> revoked_;
  std::vector<Listing> authorities_;
};

}  // namespace sandsync::detail
