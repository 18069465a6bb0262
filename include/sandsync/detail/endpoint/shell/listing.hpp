#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/inbound/unpack.hpp"
#include "sandsync/detail/tree/blocks.hpp"

// Reads what the workspace scripts print. All of it is untrusted.
namespace sandsync::detail::workspace {

[[noreturn]] inline void fail_reply(std::string_view record) {
  throw Error(Errc::corrupt_data, "the sandbox's listing is malformed",
              {.output = std::string(record.substr(0, 200))});
}

/// From `ls`'s notation, such as "-rwxr-xr-x".
inline Content parse_mode_text(std::string_view text) {
  if (text.size() < 10) fail_reply(text);
  unsigned mode = 0;
  for (const char bit : text.substr(1, 9)) {
    mode = mode << 1U | (bit != '-' && bit != 'S' && bit != 'T' ? 1U : 0U);
  }
  switch (text[0]) {
    case '-': return make_content(EntryKind::file, mode);
    case 'd': return make_content(EntryKind::directory, mode);
    case 'l': return make_content(EntryKind::symlink);
    default: return make_content(EntryKind::special);
  }
}

/// `seconds` may have the fraction; otherwise `clock`, a time of day, has it.
inline std::int64_t parse_listed_time(std::string_view seconds, std::string_view clock) {
  const auto whole = parse_number<std::int64_t>(take_until(seconds, '.'));
  if (!whole) fail_reply(seconds);
  take_until(clock, '.');
  std::string digits(seconds.empty() ? clock : seconds);
  digits.resize(9, '0');
  constexpr auto furthest = INT64_MAX / nanoseconds_per_second - 2;
  return std::clamp(*whole, -furthest, furthest) * nanoseconds_per_second +
         parse_number<std::uint32_t>(digits).value_or(0);
}

/// One record of a listing, or a verdict on a removed one. Its path is still to be admitted.
inline Entry parse_listed(std::string_view record) {
  const auto start = record.find("./");
  if (start == std::string_view::npos || start == 0) fail_reply(record);
  Entry entry{.path = std::string(record.substr(start + 2))};
  auto head = record.substr(0, start);
  std::array<std::string_view, 6> fields;
  for (auto& field : fields) field = take_until(head, ' ');
  if (fields[0] == "g") return entry;
  if (fields[0] == "?" || fields[0].starts_with('x')) {
    const auto pruned = fields[0] == "xd" ? Mark::pruned_directory : Mark::pruned_file;
    entry.content = {.kind = EntryKind::special,
                     .mark = fields[0] == "?" ? Mark::doubtful : pruned};
    return entry;
  }
  entry.content = parse_mode_text(fields[0]);
  if (!entry.content.has_bytes()) return entry;
  const auto size = parse_number<std::uint64_t>(fields[1]);
  if (!size) fail_reply(record);
  entry.content.size = *size;
  entry.mtime = parse_listed_time(fields[2], fields[5]);
  return entry;
}

/// One reply: records, then perhaps lines of digests, then perhaps tar archives.
class ListingReader {
 public:
  struct Bounds {
    Limits limits{};
    std::uint64_t known_records = 0;  ///< How many it may have beyond `limits.max_files`.
    std::uint64_t known_bytes = 0;    ///< The same for the bytes of their names.
  };

  /// `on_entry` gets each entry; `removed` says that it is a verdict. Content goes to `spool`.
  ListingReader(const Bounds& bounds, std::function<void(Entry, bool removed)> on_entry,
                Spool* spool = nullptr, const Limits& content_limits = {})
      : bounds_(bounds), on_entry_(std::move(on_entry)) {
    if (spool != nullptr) unpacker_.emplace(*spool, content_limits);
  }

  void write(std::string_view bytes) {
    while (!bytes.empty() && section_ != Section::tar) {
      const auto end = bytes.find(section_ == Section::records ? '\0' : '\n');
      partial_ += bytes.substr(0, std::min(end, longest_record() + 1));
      if (partial_.size() > longest_record()) {
        fail_limit(bounds_.limits.max_path_length, "bytes in a path",
                   "--max-path-length (max_path_length)", partial_);
      }
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      count(partial_);
      section_ == Section::records ? record(partial_) : line(partial_);
      partial_.clear();
    }
    if (!bytes.empty()) unpacker_->write(bytes);
  }

  /// The files that arrived whole. A `tar` that meets a shrinking file may stop there.
  Manifest take_files() { return unpacker_ ? unpacker_->take() : Manifest{}; }

  [[nodiscard]] std::uint64_t listing() const {
    if (!listing_ || !partial_.empty()) fail_reply("it ends early");
    return *listing_;
  }

  bool full = false;
  std::vector<std::string> warnings;
  std::string history;         ///< What the git layer's fragment printed.
  Manifest digests;            ///< Only paths and digests.
  std::vector<Blocks> blocks;  ///< For each file that was asked for, in order.

 private:
  enum class Section : std::uint8_t { records, digests, tar };

  [[nodiscard]] std::size_t longest_record() const {
    return std::max<std::size_t>(bounds_.limits.max_path_length, PATH_MAX) + 1024;
  }

  void count(std::string_view text) {
    constexpr std::uint64_t controls = 32;
    constexpr std::size_t stat_data = 128;
    if (++records_ > bounds_.known_records + controls) {
      check_file_count(records_ - bounds_.known_records - controls, bounds_.limits);
    }
    name_bytes_ += text.size() - std::min(text.size(), stat_data);
    if (name_bytes_ > bounds_.known_bytes) {
      check_path_bytes(name_bytes_ - bounds_.known_bytes, bounds_.limits);
    }
  }

  void record(std::string_view text) {
    constexpr std::size_t most_warnings = 20;
    if (text.starts_with('!')) {
      if (warnings.size() < most_warnings) warnings.emplace_back(text.substr(1));
    } else if (text.starts_with("#listing ")) {
      listing_ = parse_number<std::uint32_t>(text.substr(9));
    } else if (text.starts_with("#history ")) {
      history = text.substr(9);
    } else if (text == "#full") {
      full = true;
    } else if (text == "#hashes") {
      section_ = Section::digests;
    } else if (text == "#tar" && unpacker_) {
      section_ = Section::tar;
    } else {
      on_entry_(parse_listed(text), text.starts_with("g.") || text.starts_with("?."));
    }
  }

  void line(std::string_view text) {
    constexpr std::size_t digits = 64;
    if (text == "#") section_ = Section::records;
    if (text == "=") blocks.emplace_back();
    const auto digest = parse_digest(text.substr(0, digits));
    if (!digest) return;
    if (!blocks.empty()) {
      blocks.back().push_back(*digest);
    } else if (text.size() > digits + 4) {
      digests.push_back({.path = std::string(text.substr(digits + 4)),
                         .content = {.hashed = true, .digest = *digest}});
    }
  }

  Bounds bounds_;
  std::function<void(Entry, bool)> on_entry_;
  std::optional<Unpacker> unpacker_;
  Section section_ = Section::records;
  std::string partial_;
  std::optional<std::uint64_t> listing_;
  std::uint64_t records_ = 0;
  std::uint64_t name_bytes_ = 0;
};

}  // namespace sandsync::detail::workspace
