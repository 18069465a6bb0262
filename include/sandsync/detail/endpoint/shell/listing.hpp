#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/endpoint/shell/block_lines.hpp"
#include "sandsync/detail/inbound/unpack.hpp"
#include "sandsync/detail/scripts/any_find.sh.hpp"
#include "sandsync/detail/scripts/gnu_find.sh.hpp"
#include "sandsync/detail/tree/blocks.hpp"
#include "sandsync/detail/tree/modes.hpp"

// Reads the replies that listing.sh describes. All of it is untrusted.
namespace sandsync::detail {

[[noreturn]] inline void fail_listing(std::string_view record) {
  throw Error(Errc::corrupt_data, "the sandbox's listing is malformed",
              {.output = std::string(record.substr(0, 200))});
}

/// From `ls`'s notation, such as "-rwxr-xr-x".
inline std::pair<EntryKind, Mode> parse_mode_text(std::string_view text) {
  if (text.size() < 10) fail_listing(text);
  unsigned mode = 0;
  for (const char bit : text.substr(1, 9)) {
    mode = mode << 1U | (bit != '-' && bit != 'S' && bit != 'T' ? 1U : 0U);
  }
  const auto kind = std::string_view("-dl").find(text[0]);
  constexpr std::array kinds{EntryKind::file, EntryKind::directory, EntryKind::symlink};
  return {kind < kinds.size() ? kinds[kind] : EntryKind::special, static_cast<Mode>(mode)};
}

/// `seconds` may have the fraction; otherwise `clock`, a time of day, has it.
inline std::int64_t parse_listed_time(std::string_view seconds, std::string_view clock) {
  const auto whole = parse_number<std::int64_t>(take_until(seconds, '.'));
  if (!whole) fail_listing(seconds);
  take_until(clock, '.');
  std::string digits(seconds.empty() ? clock : seconds);
  digits.resize(9, '0');
  constexpr auto furthest = INT64_MAX / nanoseconds_per_second - 2;
  return std::clamp(*whole, -furthest, furthest) * nanoseconds_per_second +
         parse_number<std::uint32_t>(digits).value_or(0);
}

/// One record of a listing. Its path is still to be admitted.
struct ListedEntry {
  enum class Note : std::uint8_t { none, removed, dangling, loop, outside, unreadable };

  Entry entry{};
  Note note = Note::none;
  Mode exact_mode = 0;
};

inline ListedEntry parse_listed(std::string_view record) {
  using enum ListedEntry::Note;
  const auto start = record.find("./");
  if (start == std::string_view::npos || start == 0) fail_listing(record);
  auto head = record.substr(0, start);
  std::array<std::string_view, 6> fields;
  for (auto& field : fields) field = take_until(head, ' ');
  const auto listed = [&](const Content& content, ListedEntry::Note note = none) {
    return ListedEntry{{.path = std::string(record.substr(start + 2)), .content = content}, note};
  };
  const auto marked = [](Mark mark) { return Content{.kind = EntryKind::special, .mark = mark}; };
  const auto word = fields[0];
  if (word == "g") return listed({}, removed);
  if (word == "?") return listed(marked(Mark::doubtful), removed);
  if (word.starts_with('x'))
    return listed(marked(word == "xd" ? Mark::pruned_directory : Mark::pruned_file));
  if (word == "dangling" || word == "loop") return listed({}, word == "loop" ? loop : dangling);
  if (word == "outside") return listed(make_content(EntryKind::file), outside);
  if (word == "outside-dir" || word == "unreadable") {
    return listed(make_content(EntryKind::directory), word == "unreadable" ? unreadable : outside);
  }
  const auto [kind, mode] = parse_mode_text(word);
  auto found = listed(make_content(kind, mode));
  found.exact_mode = mode;
  if (!found.entry.content.has_bytes()) return found;
  const auto size = parse_number<std::uint64_t>(fields[1]);
  if (!size) fail_listing(record);
  found.entry.content.size = *size;
  found.entry.mtime = parse_listed_time(fields[2], fields[5]);
  return found;
}

/// Defines the functions that listing.sh leaves to its caller, for the sandbox's `find`.
inline Script listing_functions(const Tools& tools) {
  if (tools.has("gnu-find")) return Script().define(sh::gnu_find::describe_pruning);
  return Script().define(sh::any_find::describe_pruning);
}

/// One reply: records, then perhaps lines of digests, then perhaps tar archives.
class ListingReader {
 public:
  struct Allowance {
    Limits limits{};
    std::uint64_t known_records = 0;  ///< How many it may have beyond `limits.max_files`.
    std::uint64_t known_bytes = 0;    ///< The same for the bytes of their names.
  };

  ///  Content goes to `spool`.
  ListingReader(const Allowance& allowance, std::function<void(ListedEntry)> on_entry,
                Spool* spool = nullptr, const Limits& content_limits = {})
      : allowance_(allowance), on_entry_(std::move(on_entry)) {
    if (spool != nullptr) unpacker_.emplace(*spool, content_limits);
  }

  void write(std::string_view bytes) {
    while (!bytes.empty() && section_ != Section::tar) {
      const auto end = bytes.find(section_ == Section::records ? '\0' : '\n');
      const auto piece = bytes.substr(0, end);
      record_size_ += piece.size();
      const bool is_overlong = record_size_ > longest_record();
      partial_ += piece.substr(0, longest_record() - partial_.size());
      if (is_overlong && !skips_overlong) {
        fail_limit(allowance_.limits.max_path_length, "bytes in a path", "Limits::max_path_length",
                   partial_);
      }
      count_names(piece.size());
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      count_record();
      if (!is_overlong) section_ == Section::records ? record(partial_) : line(partial_);
      record_size_ = 0;
      partial_.clear();
    }
    if (!bytes.empty()) unpacker_->write(bytes);
  }

  /// The files that arrived whole. A `tar` that meets a shrinking file may stop there.
  Manifest take_files() { return unpacker_ ? unpacker_->take() : Manifest{}; }

  void require_whole() const {
    if (!partial_.empty()) fail_listing("it ends early");
  }

  [[nodiscard]] std::uint64_t listing() const {
    require_whole();
    if (!listing_) fail_listing("it has no number");
    return *listing_;
  }

  /// Passes over a record that is too long for any program. Some directory above it is listed, and
  /// is too long already.
  bool skips_overlong = false;

  bool full = false;
  bool has_repository = false;
  bool has_history = false;
  std::optional<KeptModes> modes;
  std::vector<std::string> warnings;
  Manifest digests;  ///< Only paths and digests.
  BlockLines blocks;

 private:
  enum class Section : std::uint8_t { records, digests, tar };

  [[nodiscard]] std::size_t longest_record() const {
    return std::max<std::size_t>(allowance_.limits.max_path_length, PATH_MAX) + 1024;
  }

  void count_record() {
    constexpr std::uint64_t controls = 32;
    if (++records_ > allowance_.known_records + controls) {
      check_file_count(records_ - allowance_.known_records - controls, allowance_.limits);
    }
  }

  /// Given how many bytes the record has just grown by.
  void count_names(std::size_t more) {
    constexpr std::size_t stat_data = 128;
    name_bytes_ += std::min(more, record_size_ - std::min(record_size_, stat_data));
    if (name_bytes_ > allowance_.known_bytes) {
      check_path_bytes(name_bytes_ - allowance_.known_bytes, allowance_.limits);
    }
  }

  void record(std::string_view text) {
    constexpr std::size_t most_warnings = 20;
    if (text.starts_with('!')) {
      if (warnings.size() < most_warnings) warnings.emplace_back(text.substr(1));
    } else if (text.starts_with("#listing ")) {
      listing_ = parse_number<std::uint32_t>(text.substr(9));
    } else if (text == "#modes") {
      tried_.emplace();
    } else if (tried_) {
      note_tried(text);
    } else if (text == "#full") {
      full = true;
    } else if (text == "#git") {
      has_repository = true;
    } else if (text == "#history") {
      has_history = true;
    } else if (text == "#hashes") {
      section_ = Section::digests;
    } else if (text == "#tar" && unpacker_) {
      section_ = Section::tar;
    } else {
      on_entry_(parse_listed(text));
    }
  }

  void note_tried(std::string_view text) {
    auto& [files, directories] = tried_.value();
    if (text != "#end") {
      const auto content = parse_listed(text).entry.content;
      (content.is_directory() ? directories : files).push_back(content.mode);
      return;
    }
    if (files.size() == 2 && directories.size() == 2) {
      modes = {KeptBits::between(files[0], files[1]),
               KeptBits::between(directories[0], directories[1])};
    }
    tried_.reset();
  }

  void line(std::string_view text) {
    constexpr std::size_t digits = 64;
    if (text == "#") section_ = Section::records;
    if (text == "=") reads_blocks_ = true;
    if (reads_blocks_) return blocks.take(text);
    const auto digest = parse_digest(text.substr(0, digits));
    if (digest && text.size() > digits + 4) {
      digests.push_back({.path = std::string(text.substr(digits + 4)),
                         .content = {.hashed = true, .digest = *digest}});
    }
  }

  Allowance allowance_;
  std::function<void(ListedEntry)> on_entry_;
  std::optional<Unpacker> unpacker_;
  Section section_ = Section::records;
  bool reads_blocks_ = false;
  std::string partial_;
  std::size_t record_size_ = 0;
  std::optional<std::uint64_t> listing_;
  std::optional<std::array<std::vector<Mode>, 2>> tried_;  ///< Between `#modes` and `#end`.
  std::uint64_t records_ = 0;
  std::uint64_t name_bytes_ = 0;
};

}  // namespace sandsync::detail
