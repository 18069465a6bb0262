#pragma once

#include <openssl/err.h>
#include <openssl/evp.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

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

  /// Fills `digest`, which has the algorithm's size, and starts afresh.
  void finish(std::span<unsigned char> digest) {
    check(::EVP_DigestFinal_ex(started(), digest.data(), nullptr) == 1);
    started_ = false;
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

}  // namespace sandsync::detail
