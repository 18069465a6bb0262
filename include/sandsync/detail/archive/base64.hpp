#pragma once

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandsync::detail {

inline constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Each digit's value; 64 for any other byte.
inline constexpr auto base64_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(64);
  for (std::uint8_t at = 0; at < 64; ++at)
    values[static_cast<std::uint8_t>(base64_digits[at])] = at;
  return values;
}();

/// Padded, and without line breaks.
inline std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  constexpr std::size_t most = 3 << 20;  // OpenSSL counts in `int`.
  for (std::size_t at = 0; at < bytes.size(); at += most) {
    ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[at / 3 * 4]),
                      reinterpret_cast<const unsigned char*>(&bytes[at]),
                      static_cast<int>(std::min(most, bytes.size() - at)));
  }
  return text;
}

/// Skips CR and LF. Gives nothing for any other stray byte, or for a group that is cut short. Like
/// `base64 -d`, it reads on after a padded group.
inline std::optional<std::string> base64_decode(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  const auto* in = reinterpret_cast<const unsigned char*>(text.data());
  const auto* const end = in + text.size();
  const auto* const values = base64_values.data();
  char* out = bytes.data();
  unsigned group = 0;
  unsigned count = 0;
  unsigned padding = 0;
  while (in != end) {
    // Most of the text is groups of four digits with nothing between them.
    for (; count == 0 && end - in >= 4; in += 4, out += 3) {
      const unsigned a = values[in[0]];
      const unsigned b = values[in[1]];
      const unsigned c = values[in[2]];
      const unsigned d = values[in[3]];
      if ((a | b | c | d) > 63) break;
      out[0] = static_cast<char>(a << 2U | b >> 4U);
      out[1] = static_cast<char>(b << 4U | c >> 2U);
      out[2] = static_cast<char>(c << 6U | d);
    }
    if (in == end) break;
    const unsigned char byte = *in++;
    if (byte == '\r' || byte == '\n') continue;
    if (byte == '=' && count >= 2) {
      ++padding;
    } else if (values[byte] > 63 || padding != 0) {
      return std::nullopt;
    }
    group = group << 6U | (values[byte] & 63U);
    if (++count < 4) continue;
    for (unsigned at = 0; at < 3 - padding; ++at)
      *out++ = static_cast<char>(group >> (16 - 8 * at));
    group = count = padding = 0;
  }
  if (count != 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(out - bytes.data()));
  return bytes;
}

}  // namespace sandsync::detail
