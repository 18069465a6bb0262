#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/operation.hpp"

// The layout of a header, and parsers of single headers. Their input is untrusted.
namespace sandsync::detail {

enum class TarKind : std::uint8_t { file, directory, symlink, hard_link, special };

struct TarEntry {
  std::string path{};
  TarKind kind = TarKind::file;
  Mode mode = 0644;
  std::uint64_t size = 0;  ///< Only a file has content.
  std::int64_t mtime = 0;  ///< Seconds since 1970.
  std::string link{};
};

inline constexpr std::size_t tar_block_size = 512;

/// How many zero bytes follow content of this size.
inline std::size_t tar_padding(std::uint64_t size) {
  return static_cast<std::size_t>((0 - size) % tar_block_size);
}

/// Where a ustar header keeps each value.
namespace tar_field {

struct Field {
  std::size_t offset;
  std::size_t size;
};

inline constexpr Field name{0, 100};
inline constexpr Field mode{100, 8};
inline constexpr Field uid{108, 8};
inline constexpr Field gid{116, 8};
inline constexpr Field size{124, 12};
inline constexpr Field mtime{136, 12};
inline constexpr Field checksum{148, 8};
inline constexpr Field type{156, 1};
inline constexpr Field link{157, 100};
inline constexpr Field magic{257, 8};
inline constexpr Field prefix{345, 155};

}  // namespace tar_field

/// The sum of a header's bytes, with spaces in place of the checksum. Some old programs summed
/// signed bytes.
template <class Byte = unsigned char>
int tar_checksum(const char* header) {
  const auto* bytes = reinterpret_cast<const Byte*>(header);
  int sum = 0;
  for (std::size_t at = 0; at < tar_block_size; ++at) sum += bytes[at];
  for (std::size_t at = 0; at < tar_field::checksum.size; ++at) {
    sum += ' ' - bytes[tar_field::checksum.offset + at];
  }
  return sum;
}

[[noreturn]] inline void fail_tar(const std::string& cause) {
  throw Error(Errc::corrupt_data, "the tar archive is damaged: " + cause);
}

/// One block whose checksum is right.
class TarHeader {
 public:
  explicit TarHeader(std::string_view block) : block_(block) {
    const auto stored = to_octal(raw(tar_field::checksum));
    const char* const bytes = &block.front();
    if (stored != tar_checksum(bytes) && stored != tar_checksum<signed char>(bytes)) {
      fail_tar("a header's checksum is wrong");
    }
  }

  [[nodiscard]] char type() const { return block_[tar_field::type.offset]; }

  [[nodiscard]] std::string_view text(tar_field::Field field) const {
    const auto value = raw(field);
    return value.substr(0, value.find('\0'));
  }

  /// Empty in GNU's format, which keeps other things there.
  [[nodiscard]] std::string_view prefix() const {
    return text(tar_field::magic) == "ustar" ? text(tar_field::prefix) : std::string_view();
  }

  [[nodiscard]] std::int64_t number(tar_field::Field field) const {
    const auto digits = raw(field);
    const auto value = (digits.front() & 0x80) != 0 ? base256(digits) : to_octal(digits);
    if (!value) fail_tar(in_quotes(text(tar_field::name)) + " has a malformed number");
    return *value;
  }

  [[nodiscard]] std::uint64_t size() const {
    const auto value = number(tar_field::size);
    if (value < 0) fail_tar(in_quotes(text(tar_field::name)) + " has a negative size");
    return static_cast<std::uint64_t>(value);
  }

 private:
  [[nodiscard]] std::string_view raw(tar_field::Field field) const {
    return block_.substr(field.offset, field.size);
  }

  static std::optional<std::int64_t> to_octal(std::string_view digits) {
    const char* at = &digits.front();
    const char* const end = at + digits.size();
    while (at != end && *at == ' ') ++at;
    std::int64_t value = 0;
    for (; at != end && *at >= '0' && *at <= '7'; ++at) value = value * 8 + (*at - '0');
    while (at != end && (*at == ' ' || *at == '\0')) ++at;
    if (at != end) return std::nullopt;
    return value;
  }

  /// Two's complement, after the bit that marks the form.
  static std::optional<std::int64_t> base256(std::string_view digits) {
    constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max() / 256;
    std::int64_t value = (digits.front() & 0x3F) - (digits.front() & 0x40);
    for (const char digit : digits.substr(1)) {
      if (value > most || value < -most - 1) return std::nullopt;
      value = value * 256 + static_cast<unsigned char>(digit);
    }
    return value;
  }

  std::string_view block_;
};

/// What extended headers say in place of the next entry's own fields.
struct TarOverrides {
  std::optional<std::string> path{};
  std::optional<std::string> link{};
  std::optional<std::uint64_t> size{};
  std::optional<std::int64_t> mtime{};
  bool sparse = false;
};

/// Whole seconds, rounded down.
inline std::int64_t parse_pax_time(std::string_view text) {
  const auto whole = take_until(text, '.');
  const auto seconds = parse_number<std::int64_t>(whole);
  if (!seconds || *seconds == std::numeric_limits<std::int64_t>::min() ||
      text.find_first_not_of("0123456789") != std::string_view::npos) {
    fail_tar("a pax header has a malformed time");
  }
  const bool fraction = text.find_first_not_of('0') != std::string_view::npos;
  return whole.starts_with('-') && fraction ? *seconds - 1 : *seconds;
}

inline void apply_pax_record(TarOverrides& overrides, std::string_view key,
                             std::string_view value) {
  if (key == "path" || key == "linkpath" || key == "GNU.sparse.name") {
    if (value.find('\0') != std::string_view::npos) fail_tar("a name contains a NUL byte");
    (key == "linkpath" ? overrides.link : overrides.path) = value;
  } else if (key == "size") {
    const auto size = parse_number<std::int64_t>(value);
    if (!size || *size < 0) fail_tar("a pax header has a malformed size");
    overrides.size = static_cast<std::uint64_t>(*size);
  } else if (key == "mtime") {
    overrides.mtime = parse_pax_time(value);
  }
  if (key.starts_with("GNU.sparse.") || key == "SCHILY.realsize" || key == "SUN.holesdata") {
    overrides.sparse = true;
  }
}

/// Reads records of the form "LENGTH key=value\n". Owners, attributes and the like are dropped.
inline void apply_pax_records(TarOverrides& overrides, std::string_view records) {
  while (!records.empty()) {
    const auto space = records.find(' ');
    const auto length = parse_number<std::size_t>(records.substr(0, space)).value_or(0);
    if (space >= length || length > records.size() || records[length - 1] != '\n') {
      fail_tar("a pax record has the wrong length");
    }
    const auto record = records.substr(space + 1, length - space - 2);
    const auto equals = record.find('=');
    if (equals == std::string_view::npos) fail_tar("a pax record has no value");
    apply_pax_record(overrides, record.substr(0, equals), record.substr(equals + 1));
    records.remove_prefix(length);
  }
}

}  // namespace sandsync::detail
