#pragma once

#include <openssl/err.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/protocol/error.hpp"

namespace sandsync::detail {

/// Null when libcrypto does not offer it. Fetching is slow, and the first one starts OpenSSL, so
/// callers do it on first use and keep the result for the life of the process.
inline const EVP_MD* fetch_hash(const char* name) {
#if OPENSSL_VERSION_NUMBER >= 0x30000000L
  const EVP_MD* algorithm = ::EVP_MD_fetch(nullptr, name, nullptr);
#else
  const EVP_MD* algorithm = ::EVP_get_digestbyname(name);
#endif
  if (algorithm == nullptr) ::ERR_clear_error();
  return algorithm;
}

inline const EVP_MD* sha256_algorithm() {
  static const EVP_MD* const algorithm = fetch_hash("SHA256");
  return algorithm;
}

inline const EVP_MD* sha1_algorithm() {
  static const EVP_MD* const algorithm = fetch_hash("SHA1");
  return algorithm;
}

inline const EVP_MD* md5_algorithm() {
  static const EVP_MD* const algorithm = fetch_hash("MD5");
  return algorithm;
}

/// One of libcrypto's hashes. It touches OpenSSL only once there is something to hash.
class Hasher {
 public:
  using Algorithm = const EVP_MD* (*)();

  Hasher(Algorithm algorithm, const char* name) : algorithm_(algorithm), name_(name) {}

  void update(std::string_view bytes) {
    check(::EVP_DigestUpdate(started(), bytes.data(), bytes.size()) == 1);
  }

  /// Writes to `digest`, which has room for it, and starts afresh. Returns the size written.
  std::size_t finish(std::span<unsigned char> digest) {
    unsigned size = 0;
    check(::EVP_DigestFinal_ex(started(), digest.data(), &size) == 1);
    started_ = false;
    return size;
  }

 private:
  EVP_MD_CTX* started() {
    if (context_ && started_) return context_.get();
    if (!context_) context_.reset(::EVP_MD_CTX_new());
    const EVP_MD* algorithm = algorithm_();
    check(context_ && algorithm != nullptr &&
          ::EVP_DigestInit_ex(context_.get(), algorithm, nullptr) == 1);
    started_ = true;
    return context_.get();
  }

  void check(bool succeeded) const {
    if (succeeded) return;
    throw Error(Errc::missing_tool, std::string("this host's OpenSSL cannot compute ") + name_);
  }

  Algorithm algorithm_;
  const char* name_;
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{nullptr, ::EVP_MD_CTX_free};
  bool started_ = false;
};

using Digest = std::array<unsigned char, 32>;

struct Sha256 : Hasher {
  Sha256() : Hasher(sha256_algorithm, "SHA-256") {}

  /// Also starts afresh; reusing one object is cheaper than making another.
  Digest finish() {
    Digest digest{};
    Hasher::finish(digest);
    return digest;
  }
};

inline Digest sha256(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

inline std::string to_hex(const Digest& digest) {
  return to_hex(std::string_view(reinterpret_cast<const char*>(digest.data()), digest.size()));
}

/// Exactly 64 hex digits, or nothing.
inline std::optional<Digest> parse_digest(std::string_view hex) {
  Digest digest{};
  if (hex.size() != 2 * digest.size()) return std::nullopt;
  const auto bytes = from_hex(hex);
  if (!bytes) return std::nullopt;
  std::memcpy(digest.data(), bytes->data(), digest.size());
  return digest;
}

}  // namespace sandsync::detail
