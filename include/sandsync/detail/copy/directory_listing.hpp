#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandsync/detail/copy/survey.hpp"
#include "sandsync/detail/ignore/filter.hpp"

namespace sandsync::detail {

/// The names and kinds in a sandbox directory, as a filter sees them. It reads the untrusted
/// output of `list_script`, whose letters are:
///
///     f d l s  file, directory, link, special     m    the top directory's mode follows
///     u        a directory that may not be read   e    `find` failed
///     x c      a link to nothing, or in a loop    o O  a link to a file or directory outside
class DirectoryListing {
 public:
  DirectoryListing(const Backend& backend, SandboxRoots fence, std::string path, FilterSpec filter,
                   const Limits& limits, Exchange site = {})
      : backend_(&backend),
        fence_(std::move(fence)),
        path_(std::move(path)),
        filter_(std::move(filter)),
        limits_(limits),
        site_(std::move(site)) {}

  /// Lists these paths of the directory, with what is under them; "" stands for all of it.
  void list(const std::vector<std::string>& starts, const std::stop_token& stop) {
    ask("list", starts, stop);
  }

  /// Turns each link that travels into what it leads to.
  void follow_links(const std::stop_token& stop) {
    constexpr int most_hops = 40;
    for (int hops = 0;; ++hops) {
      std::vector<std::string> links;
      for (const auto& [path, letter] : found_) {
        if (letter == 'l') links.push_back(path);
      }
      if (links.empty()) return;
      if (hops == most_hops) {
        fail(Errc::limit_exceeded, join_path(path_, links[0]), "lies behind too many links");
      }
      ask("follow", links, stop);
    }
  }

  /// Throws unless everything that should travel was seen, and lies inside the roots.
  void require_whole() const {
    for (const auto& [path, letter] : found_) {
      if (letter == 'o' || letter == 'O') {
        fail(Errc::not_confined, join_path(path_, path), escape_cause);
      }
      if (letter == 'u') fail(Errc::sandbox_failed, join_path(path_, path), "may not be read");
    }
    if (failed_ && !failure_explained_) fail(Errc::sandbox_failed, path_, "could not be listed");
  }

  [[nodiscard]] Mode mode() const { return mode_; }

  /// Kinds alone.
  [[nodiscard]] Manifest entries() const {
    Manifest entries;
    for (const auto& [path, letter] : found_) {
      entries.push_back({.path = path, .content = make_content(kind_of(letter))});
    }
    sort_manifest(entries);
    return entries;
  }

  [[nodiscard]] std::vector<Skipped> skipped() const {
    std::vector<Skipped> all;
    all.reserve(skipped_.size());
    for (const auto& [path, reason] : skipped_) {
      all.push_back({.path = path, .reason = std::string(reason)});
    }
    return all;
  }

 private:
  /// Names that do not travel count towards no limit of the caller's.
  static constexpr std::uint64_t most_unwanted = 20'000'000;

  static EntryKind kind_of(char letter) {
    if (letter == 'l') return EntryKind::symlink;
    return letter == 'd' || letter == 'u' || letter == 'O' ? EntryKind::directory : EntryKind::file;
  }

  void ask(std::string_view function, const std::vector<std::string>& paths,
           const std::stop_token& stop) {
    std::vector<std::string> arguments{path_};
    for (const auto& path : paths) arguments.push_back(join_path(".", path));
    const auto open_reply = [this] {
      record_.clear();
      return [this](std::string_view bytes) { read(bytes); };
    };
    auto exchange = site_;
    exchange.steps = {{.script = fenced(fence_) + std::string(list_script) +
                                 assign("pruned", filter_.spec().keep_reserved ? "" : ".git") +
                                 call_line(function, arguments),
                       .open_reply = open_reply}};
    perform(*backend_, exchange, stop);
    if (!record_.empty()) malformed();
  }

  void read(std::string_view bytes) {
    while (!bytes.empty()) {
      const bool ends = bytes.find('\0') != std::string_view::npos;
      record_ += take_until(bytes, '\0');
      if (record_.size() > 2 * std::max<std::size_t>(limits_.max_path_length, PATH_MAX))
        malformed();
      if (!ends) return;
      if (record_.empty()) malformed();
      if (++records_ > most_unwanted) check_file_count((records_ - most_unwanted) / 2, limits_);
      add(record_[0], std::string_view(record_).substr(1));
      record_.clear();
    }
  }

  void add(char letter, std::string_view text) {
    failure_explained_ = failure_explained_ || letter == 'u';
    if (letter == 'e') {
      failed_ = true;
    } else if (letter == 'm') {
      mode_ = make_content(EntryKind::directory, parse_number<Mode>(text, 8).value_or(0)).mode;
    } else if (std::string_view("fdlsuxcoO").find(letter) == std::string_view::npos) {
      malformed();
    } else if (const auto path = normal_path(text); !path || text.starts_with('/')) {
      admit_path(text, limits_);
    } else if (!path->empty()) {
      add_path(letter, *path);
    }
  }

  void add_path(char letter, const std::string& path) {
    if (const auto parent = parent_path(path); parent != parent_) {
      parent_ = parent;
      verdict_ = parent.empty() ? PathFilter::Verdict{} : filter_.check(parent, true);
    }
    if (!verdict_.travels()) return;
    auto reason = filter_.check(path, kind_of(letter) == EntryKind::directory, verdict_).reason;
    if (!reason.empty() && path == ".git") reason = reserved_reason(path);
    if (reason.empty() && letter == 's') reason = special_reason;
    if (reason.empty() && letter == 'x') reason = dangling_reason;
    if (reason.empty() && letter == 'c') reason = loop_reason;
    if (reason.empty()) {
      if (found_.insert_or_assign(admit_path(path, limits_), letter).second) {
        check_file_count(found_.size(), limits_);
        check_path_bytes(found_bytes_ += path.size(), limits_);
      }
      return;
    }
    found_.erase(path);
    if (skipped_.emplace(path, reason).second) {
      check_file_count(skipped_.size(), {});
      check_path_bytes(skipped_bytes_ += path.size(), {});
    }
  }

  [[noreturn]] void malformed() const {
    fail(Errc::corrupt_data, path_, "has a malformed listing in the sandbox");
  }

  const Backend* backend_;
  SandboxRoots fence_;
  std::string path_;
  PathFilter filter_;
  Limits limits_;
  Exchange site_;
  std::map<std::string, char> found_;
  std::map<std::string, std::string_view> skipped_;
  std::string record_;
  std::string parent_;  // Of the last path, with its verdict.
  PathFilter::Verdict verdict_;
  std::uint64_t records_ = 0;
  std::uint64_t found_bytes_ = 0;
  std::uint64_t skipped_bytes_ = 0;
  Mode mode_ = 0700;
  bool failed_ = false;
  bool failure_explained_ = false;
};

}  // namespace sandsync::detail
