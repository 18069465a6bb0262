#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/ignore/exclude_file.hpp"
#include "sandsync/detail/os/notifications.hpp"
#include "sandsync/detail/tree/host_snapshot.hpp"

namespace sandsync::detail {

/// A scan of the host that is kept up to date by looking again only where the kernel tells of a
/// change.
class LiveScan {
 public:
  /// Something may have changed since this was last cleared.
  bool has_changed = false;
  /// The whole tree was scanned since this was last cleared.
  bool was_whole = false;
  std::vector<std::string> warnings;

  /// To wait on; negative while there are no notifications.
  [[nodiscard]] int fd() const { return notifications_ ? notifications_->fd() : -1; }

  /// The next snapshot scans the whole tree.
  void forget() {
    is_stale_ = has_changed = true;
    changed_.clear();
  }

  /// Takes the notifications that are waiting. False if none was of interest.
  bool collect() {
    if (!notifications_) return false;
    auto [events, overflowed] = notifications_->read();
    if (overflowed) {
      warnings.emplace_back(
          "the kernel dropped some notifications of changes, so the host is scanned once");
      forget();
    }
    bool any = overflowed;
    for (auto& event : events) any = note(std::move(event)) || any;
    return any;
  }

  /// `tracked` is whatever else `spec.tracked` depends on than git's own files.
  HostSnapshot snapshot(const Dir& host, Selection selection, FilterSpec spec,
                        const std::vector<std::string>& tracked, const std::stop_token& stop) {
    collect();
    // A young file's stamp proves nothing, so it would be read in every round.
    for (const auto& entry : found_.entries) {
      if (entry.content.has_bytes() && entry.stamp == 0) changed_.insert(entry.path);
    }
    Inputs inputs{selection, spec.rules, spec.held_rules, tracked};
    const PathSet changed({changed_.begin(), changed_.end()});
    changed_.clear();
    const bool is_whole = std::exchange(is_stale_, true) || fd() < 0 || inputs != inputs_ ||
                          changed.paths().size() > most_changed || holds_rules(changed);
    inputs_ = std::move(inputs);
    is_whole ? scan_whole(host, std::move(spec), stop) : scan_again(host, changed, stop);
    is_stale_ = false;
    if (fd() < 0 && !std::exchange(is_polled_, true)) {
      warnings.push_back("the host is scanned for changes, without the kernel's notifications: " +
                         notifications_.value().failure());
    }
    return {host, std::move(selection), filter_.value().spec(), found_, stop};
  }

 private:
  /// Past this, a whole scan is no slower.
  static constexpr std::size_t most_changed = 2000;

  struct Inputs {
    Selection selection{};
    IgnoreRules rules{};
    std::vector<IgnoreRules> held_rules{};
    std::vector<std::string> tracked{};

    bool operator==(const Inputs&) const = default;
  };

  bool note(Notifications::Event event) try {
    const auto name = base_name(event.path);
    if (name.empty() || name == ".git" || name == ignore_file_name ||
        event.path == exclude_file_name || changed_.size() > most_changed) {
      forget();
      return true;
    }
    if (!filter_.value().check(event.path, event.is_directory).travels()) return false;
    if (!is_stale_) changed_.insert(std::move(event.path));
    return has_changed = true;
  } catch (const Error&) {
    forget();  // Git could not say what it tracks, and the next scan will tell why.
    return true;
  }

  /// Whether ignore rules come from under one of the paths, and so may be gone.
  [[nodiscard]] bool holds_rules(const PathSet& paths) const {
    const auto& rules = filter_.value().spec().rules;
    const auto is_covered = [&](const auto& file) {
      return is_below(file.first, rules.prefix) &&
             paths.covers(relative_to(file.first, rules.prefix));
    };
    return std::ranges::any_of(rules.inner, is_covered) ||
           std::ranges::any_of(rules.outer, is_covered);
  }

  Scan scan_watching(const Dir& host, const PathSet* only, const std::stop_token& stop) {
    Scanner scanner(host, filter_.value(), stop);
    scanner.only = only;
    scanner.on_enter = [this](const std::string& path) { notifications_.value().watch(path); };
    return std::move(scanner).run();
  }

  void scan_whole(const Dir& host, FilterSpec spec, const std::stop_token& stop) {
    filter_.emplace(std::move(spec));
    if (!is_polled_) notifications_.emplace(host.path());
    found_ = {};
    found_ = scan_watching(host, nullptr, stop);
    was_whole = true;
  }

  void scan_again(const Dir& host, const PathSet& paths, const std::stop_token& stop) {
    if (paths.paths().empty()) return;
    const auto repositories = filter_.value().spec().rules.outer.size();
    auto fresh = scan_watching(host, &paths, stop);
    was_whole = was_whole || filter_.value().spec().rules.outer.size() != repositories;

    auto& entries = found_.entries;
    for (const auto& path : paths.paths()) {
      for (auto at = lower_index(entries, path);
           at < entries.size() && is_within(entries[at].path, path); ++at)
        entries[at].content = {};
    }
    overlay(entries, std::move(fresh.entries));
    std::erase_if(entries, [](const Entry& entry) { return !entry.content.exists(); });

    for (const auto list : {&Scan::skipped, &Scan::unreadable}) {
      const auto again = paths_of(fresh.*list);
      std::erase_if(found_.*list, [&](const Skipped& skip) {
        return paths.covers(skip.path) || again.contains(skip.path);
      });
      append(found_.*list, fresh.*list);
      std::ranges::sort(found_.*list, path_less, &Skipped::path);
    }
    std::erase_if(found_.spared, [&](const std::string& path) { return paths.covers(path); });
    append(found_.spared, fresh.spared);
    found_.spared = PathSet(std::move(found_.spared)).paths();
  }

  Inputs inputs_;
  std::optional<PathFilter> filter_;
  std::optional<Notifications> notifications_;
  Scan found_;
  std::set<std::string> changed_;
  bool is_stale_ = true;
  bool is_polled_ = false;
};

}  // namespace sandsync::detail
