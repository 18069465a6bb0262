#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/endpoint/shell/listing.hpp"
#include "sandsync/detail/scripts/listing.sh.hpp"

namespace sandsync::detail {

/// Gathers what is in a sandbox directory, as a filter sees it, from one reply or several.
class DirectoryListing {
 public:
  explicit DirectoryListing(const ListRequest& request)
      : request_(&request), filter_(request.filter) {}

  /// Calls for a script that has entered the directory.
  void list_all(Script& script) const {
    const auto& spec = request_->filter;
    for (const auto& start : spec.subtrees.empty() ? Script::Words{""} : spec.subtrees) {
      Script::Words words{join_path(".", start)};
      if (request_->max_depth != 0)
        append(words, {"-maxdepth", std::to_string(request_->max_depth)});
      append(words, {"-path", ".", "-o", "(", "-name", spec.keep_reserved ? "" : ".git"});
      // Pruning only saves time: the filter is applied to whatever is listed.
      const auto excluded = prune_tests({{.patterns = Patterns(spec.exclude)}}, {}, {});
      if (!excluded.empty() && spec.keep.empty()) {
        words.emplace_back("-o");
        append(words, excluded);
      }
      words.emplace_back(")");
      script.call(sh::listing::list_from, words);
    }
  }

  /// The links that travel, as `list_through` takes them.
  [[nodiscard]] Script::Words links() const {
    Script::Words paths;
    for (const auto& [path, listed] : found_) {
      if (listed.entry.content.is_link()) paths.push_back("./" + path);
    }
    return paths;
  }

  Sink open_reply() {
    // Names that do not travel count towards no limit of the caller's.
    constexpr std::uint64_t most_unwanted = 20'000'000;
    reader_.emplace(ListingReader::Allowance{request_->limits, most_unwanted, UINT64_MAX},
                    [this](ListedEntry listed) { add(std::move(listed)); });
    return [this](std::string_view bytes) { reader_->write(bytes); };
  }

  void end_reply() {
    reader_.value().require_whole();
    if (reader_->warnings.empty() || met_unreadable_) return;
    throw Error(Errc::sandbox_failed, in_quotes(request_->path) + " could not be listed",
                {.path = request_->path, .output = reader_->warnings.front()});
  }

  [[nodiscard]] Mode mode() const { return mode_; }

  /// Throws if a link that was followed leaves the roots.
  Scan take() {
    Scan scan;
    for (auto& [path, listed] : found_) {
      if (listed.note == Note::outside)
        fail(Errc::not_confined, join_path(request_->path, path), escape_cause);
      if (listed.note == Note::unreadable)
        scan.unreadable.push_back(make_skip(path, SkipCode::unreadable));
      scan.entries.push_back(std::move(listed.entry));
    }
    sort_manifest(scan.entries);
    for (const auto& [path, code] : skipped_) scan.skipped.push_back(make_skip(path, code));
    scan.drop_only_entered(filter_);
    return scan;
  }

 private:
  using Note = ListedEntry::Note;

  void add(ListedEntry listed) {
    auto& [path, content, mtime, stamp] = listed.entry;
    const auto& limits = request_->limits;
    path =
        normal_path(path) && !path.starts_with('/') ? *normal_path(path) : admit_path(path, limits);
    met_unreadable_ = met_unreadable_ || listed.note == Note::unreadable;
    if (path.empty() && listed.note == Note::unreadable)
      fail(Errc::sandbox_failed, request_->path, "may not be read");
    if (path.empty()) mode_ = content.mode;
    if (const auto parent = parent_path(path); parent != parent_) {
      parent_ = parent;
      verdict_ = parent.empty() ? PathFilter::Verdict{} : filter_.check(parent, true);
    }
    const bool is_last_level = request_->max_depth != 0 && depth_of(path) >= request_->max_depth;
    if (path.empty() || !verdict_.travels() || (is_last_level && listed.note == Note::unreadable))
      return;
    if (const auto code = reason_to_skip(listed)) {
      found_.erase(path);
      if (!skipped_.emplace(path, *code).second) return;
      check_file_count(skipped_.size(), {});
      return check_path_bytes(skipped_bytes_ += path.size(), {});
    }
    if (request_->filter.as_found) content.mode = listed.exact_mode;
    if (!found_.insert_or_assign(admit_path(path, limits), listed).second) return;
    check_file_count(found_.size(), limits);
    check_path_bytes(found_bytes_ += path.size(), limits);
  }

  [[nodiscard]] std::optional<SkipCode> reason_to_skip(const ListedEntry& listed) const {
    const auto& content = listed.entry.content;
    const bool is_directory = content.is_directory() || content.mark == Mark::pruned_directory;
    if (const auto code = filter_.check(listed.entry.path, is_directory, verdict_).skip)
      return code;
    if (listed.note == Note::dangling) return SkipCode::dangling_link;
    if (listed.note == Note::loop) return SkipCode::link_loop;
    if (content.mark != Mark::none || listed.note == Note::removed) fail_listing(listed.entry.path);
    if (content.is_special() && !request_->filter.as_found) return SkipCode::special_file;
    return std::nullopt;
  }

  const ListRequest* request_;
  PathFilter filter_;
  std::optional<ListingReader> reader_;
  std::map<std::string, ListedEntry> found_;
  std::map<std::string, SkipCode> skipped_;
  std::string parent_;  // Of the last path, with its verdict.
  PathFilter::Verdict verdict_;
  std::uint64_t found_bytes_ = 0;
  std::uint64_t skipped_bytes_ = 0;
  Mode mode_ = 0700;
  bool met_unreadable_ = false;
};

}  // namespace sandsync::detail
