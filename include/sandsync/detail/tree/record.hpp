#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/ignore/rules.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/entry.hpp"

// The form of every file in the state directory: a line "sandsync KIND VERSION", fields, and a
// CRC-32 of all that as eight hex digits. Numbers are LEB128; text is a length and bytes.
namespace sandsync::detail {

inline std::string record_checksum(std::string_view bytes) {
  const auto sum = ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  std::string raw;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) raw += static_cast<char>(sum >> shift);
  return to_hex(raw);
}

/// Marks patterns that ignore case. No stored pattern is a comment.
inline constexpr std::string_view ignore_case_line = "#ignorecase";

class RecordWriter {
 public:
  RecordWriter(std::string_view kind, unsigned version)
      : bytes_("sandsync " + std::string(kind) + " " + std::to_string(version) + "\n") {}

  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
  }

  void flag(bool value) { number(value ? 1 : 0); }

  void text(std::string_view value) {
    number(value.size());
    bytes_ += value;
  }

  void texts(const std::vector<std::string>& values) {
    number(values.size());
    for (const auto& value : values) text(value);
  }

  void digest(const Digest& value) {
    bytes_.append(reinterpret_cast<const char*>(value.data()), value.size());
  }

  void content(const Content& value) {
    number(static_cast<std::uint64_t>(value.kind));
    number(value.mode);
    number(static_cast<std::uint64_t>(value.mark));
    number(value.size);
    flag(value.hashed);
    if (value.hashed) digest(value.digest);
  }

  /// Each path is stored as the length that it shares with the one before, and the rest.
  void manifest(const Manifest& entries) {
    // Pages that stay unwritten cost nothing, while growing would hold the bytes twice.
    constexpr std::size_t most_beside_path = 96;
    auto room = bytes_.size();
    for (const auto& entry : entries) room += entry.path.size() + most_beside_path;
    if (room > bytes_.capacity()) bytes_.reserve(room);
    number(entries.size());
    std::string_view previous;
    for (const auto& entry : entries) {
      const std::string_view path = entry.path;
      const auto shared = static_cast<std::size_t>(
          std::mismatch(path.begin(), path.end(), previous.begin(), previous.end()).first -
          path.begin());
      number(shared);
      text(path.substr(shared));
      content(entry.content);
      number(static_cast<std::uint64_t>(entry.mtime));
      number(entry.stamp);
      previous = path;
    }
  }

  void rules(const IgnoreRules& value) {
    text(value.prefix);
    for (const auto* files : {&value.inner, &value.outer}) {
      number(files->size());
      for (const auto& [directory, patterns] : *files) {
        auto lines = patterns.lines();
        if (patterns.ignores_case()) lines.emplace_back(ignore_case_line);
        text(directory);
        texts(lines);
      }
    }
  }

  [[nodiscard]] std::string finish() && {
    bytes_ += record_checksum(bytes_);
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
};

struct DamagedRecord : Error {
  explicit DamagedRecord(const std::string& path)
      : Error(Errc::state_error, in_quotes(path) + " is damaged", {.path = path}) {}
};

/// Throws `state_error`, naming `path`, for anything that a `RecordWriter` did not write.
class RecordReader {
 public:
  RecordReader(std::string_view bytes, std::string_view kind, unsigned newest_version,
               std::string path)
      : rest_(bytes), path_(std::move(path)) {
    auto header = take_until(rest_, '\n');
    if (take_until(header, ' ') != "sandsync" || take_until(header, ' ') != kind) damaged();
    const auto version = parse_number<unsigned>(header);
    if (version > newest_version) {
      fail(Errc::state_error, path_, "was written by a newer release of sandsync");
    }
    constexpr std::size_t digits = 8;
    if (!version || rest_.size() < digits ||
        !bytes.ends_with(record_checksum(bytes.substr(0, bytes.size() - digits)))) {
      damaged();
    }
    rest_.remove_suffix(digits);
    version_ = *version;
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    damaged();
  }

  bool flag() { return number() != 0; }

  /// The length of a list, each of whose items takes a byte at least.
  std::size_t count() {
    const auto value = number();
    if (value > rest_.size()) damaged();
    return static_cast<std::size_t>(value);
  }

  std::string text() { return std::string(take(count())); }

  std::vector<std::string> texts() {
    std::vector<std::string> values(count());
    for (auto& value : values) value = text();
    return values;
  }

  Digest digest() {
    Digest value{};
    std::memcpy(value.data(), take(value.size()).data(), value.size());
    return value;
  }

  Content content() {
    const auto kind = number();
    if (kind > static_cast<std::uint64_t>(EntryKind::special)) damaged();
    Content value{.kind = static_cast<EntryKind>(kind)};
    value.mode = static_cast<Mode>(number());
    const auto mark = number();
    if (mark > static_cast<std::uint64_t>(Mark::pruned_directory)) damaged();
    value.mark = static_cast<Mark>(mark);
    value.size = number();
    value.hashed = flag();
    if (value.hashed) value.digest = digest();
    return value;
  }

  Manifest manifest() {
    Manifest entries(count());
    std::string path;
    for (auto& entry : entries) {
      const auto shared = number();
      if (shared > path.size()) damaged();
      path.resize(static_cast<std::size_t>(shared));
      path += take(count());
      entry.path = path;
      entry.content = content();
      entry.mtime = static_cast<std::int64_t>(number());
      entry.stamp = number();
    }
    return entries;
  }

  IgnoreRules rules() {
    IgnoreRules value{.prefix = text()};
    for (auto* files : {&value.inner, &value.outer}) {
      for (auto left = count(); left > 0; --left) {
        auto directory = text();
        if (files == &value.inner && !is_within(directory, value.prefix)) damaged();
        auto lines = texts();
        const bool ignore_case = std::erase(lines, ignore_case_line) != 0;
        files->emplace(std::move(directory), Patterns(lines, ignore_case));
      }
    }
    return value;
  }

  [[nodiscard]] unsigned version() const { return version_; }

 private:
  [[noreturn]] void damaged() const { throw DamagedRecord(path_); }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) damaged();
    const auto bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view rest_;
  std::string path_;
  unsigned version_ = 0;
};

/// Gives nothing, in place of throwing, for stored data that is damaged.
template <class Read>
auto unless_damaged(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    if (error.errc() != Errc::state_error) throw;
    return std::nullopt;
  }
}

/// A small file that holds a list of texts. A missing one holds none.
inline std::vector<std::string> read_note(const Dir& folder, std::string_view name) {
  const auto bytes = folder.read(name);
  if (!bytes) return {};
  return RecordReader(*bytes, name, 1, folder.path(name)).texts();
}

inline std::string read_note_text(const Dir& folder, std::string_view name) {
  auto texts = read_note(folder, name);
  return texts.empty() ? std::string() : std::move(texts.front());
}

inline void write_note(const Dir& folder, std::string_view name,
                       const std::vector<std::string>& texts) {
  RecordWriter out(name, 1);
  out.texts(texts);
  const auto bytes = std::move(out).finish();
  if (folder.read(name) != bytes) folder.write(name, bytes, Dir::Durability::synced);
}

}  // namespace sandsync::detail
