#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/hasher.hpp"
#include "sandsync/detail/base/text.hpp"

namespace sandsync::detail {

using Digest = std::array<unsigned char, 32>;

class Sha256 {
 public:
  void update(std::string_view bytes) { hasher_.update(bytes); }

  /// Also starts afresh; reusing one object is cheaper than making another.
  Digest finish() {
    Digest digest{};
    hasher_.finish(digest);
    return digest;
  }

 private:
  Hasher hasher_{sha256_algorithm, "SHA-256"};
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
