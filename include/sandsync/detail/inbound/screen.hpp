#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/tree/names.hpp"
#include "sandsync/detail/tree/spool.hpp"
#include "sandsync/detail/tree/view.hpp"

namespace sandsync::detail {

/// Removes each entry for which `reason` gives one, with everything under it, and lists the
/// topmost ones in `skipped`.
inline void withhold(Manifest& entries, std::vector<Skipped>& skipped,
                     const std::function<std::string(const Entry&)>& reason) {
  std::vector<bool> dropped(entries.size());
  const std::string* root = nullptr;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto& entry = entries[index];
    if (root == nullptr || !is_below(entry.path, *root)) {
      auto why = reason(entry);
      root = why.empty() ? nullptr : &entry.path;
      if (root != nullptr) skipped.push_back({.path = entry.path, .reason = std::move(why)});
    }
    dropped[index] = root != nullptr;
  }
  std::size_t kept = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (!dropped[index]) std::swap(entries[kept++], entries[index]);
  }
  entries.resize(kept);
}

/// Judges what a sandbox wants to put in a host tree.
class Screen {
 public:
  /// `changes` has its bytes in `spool`; absent entries are deletions. `known` lists the links
  /// that the tree already has, since a new link can change where an old one leads.
  Screen(const Manifest& changes, Spool& spool, const Dir& root, const Manifest& known)
      : changes_(&changes), spool_(&spool), view_(root) {
    const auto is_link = [](const Entry& entry) { return entry.content.is_link(); };
    if (std::none_of(changes.begin(), changes.end(), is_link)) return;
    std::vector<std::string> accomplices;
    for (const auto& entry : known) {
      if (!is_link(entry) || find_entry(changes, entry.path) != nullptr) continue;
      std::vector<std::string> passed;
      if (leads_out(entry.path, Outcome::applied, &passed) &&
          !leads_out(entry.path, Outcome::untouched)) {
        accomplices.insert(accomplices.end(), passed.begin(), passed.end());
      }
    }
    accomplices_ = PathSet(std::move(accomplices));
  }

  /// Why an entry must stay out, or "".
  std::string reason(const Entry& entry) {
    for (std::string_view rest = entry.path; !rest.empty();) {
      const auto why = reserved_reason(take_until(rest, '/'));
      if (!why.empty()) return std::string(why);
    }
    if (!entry.content.exists()) return {};
    if (entry.content.is_special()) return std::string(special_reason);
    for (auto up = parent_path(entry.path); !up.empty(); up = parent_path(up)) {
      const Entry* above = find_entry(*changes_, up);
      if (above != nullptr && !above->content.is_directory()) return "its parent is no directory";
    }
    if (entry.content.is_link() && is_unsafe_link(entry))
      return "a link that leads out of the tree";
    if (completes_repository(entry.path)) return "part of a bare git repository";
    return {};
  }

 private:
  /// What the tree may look like afterwards: a change that meets a conflict is not applied.
  enum class Outcome : std::uint8_t { applied, host_wins, untouched };

  bool is_unsafe_link(const Entry& link) {
    if (accomplices_.contains(link.path)) return true;
    // After a name, ".." means something else as soon as that name becomes a link.
    const auto target = spool_->read(link.content);
    bool named = false;
    for (std::string_view rest = target; !rest.empty();) {
      const auto component = take_until(rest, '/');
      if (component == ".." && named) return true;
      named = named || (component != ".." && component != "." && !component.empty());
    }
    if (target.starts_with('/')) return true;
    const auto start = join_path(parent_path(link.path), target);
    return leads_out(start, Outcome::applied, nullptr, parent_path(link.path).size()) ||
           leads_out(start, Outcome::host_wins, nullptr, parent_path(link.path).size());
  }

  /// Resolves a path as the kernel would, taking its first `real` bytes as directories. The new
  /// links that it goes through are added to `passed`.
  bool leads_out(const std::string& path, Outcome outcome,
                 std::vector<std::string>* passed = nullptr, std::size_t real = 0) {
    constexpr int most_hops = 40;
    std::string at = path.substr(0, real);
    std::string todo = path.substr(real);
    std::string_view rest = todo;
    for (int hops = 0; !rest.empty() && hops <= most_hops;) {
      const auto name = take_until(rest, '/');
      if (name.empty() || name == ".") continue;
      if (is_git_alias(name) || (name == ".." && at.empty())) return true;
      if (name == "..") {
        at.resize(parent_path(at).size());
        continue;
      }
      auto next = join_path(at, name);
      const auto target = link_at(next, outcome, passed);
      if (!target) {
        at = std::move(next);
        continue;
      }
      if (target->starts_with('/')) return true;
      todo = *target + "/" + std::string(rest);
      rest = todo;
      ++hops;
    }
    return false;
  }

  std::optional<std::string> link_at(const std::string& path, Outcome outcome,
                                     std::vector<std::string>* passed) {
    const Entry* change = outcome == Outcome::untouched ? nullptr : find_entry(*changes_, path);
    if (change == nullptr || (outcome == Outcome::host_wins && on_host(path))) {
      return on_host(path) ? view_.walker().read_link(path) : std::nullopt;
    }
    if (!change->content.is_link()) return std::nullopt;
    if (passed != nullptr) passed->push_back(path);
    return spool_->read(change->content);
  }

  bool on_host(const std::string& path) {
    try {
      return view_.walker().status(path).kind != EntryKind::absent;
    } catch (const IoError& error) {
      if (!error.is_refusal()) throw;
      return false;
    }
  }

  /// git takes any directory with these names for a repository, and obeys the config in it.
  bool completes_repository(std::string_view path) {
    static constexpr std::array<std::string_view, 7> parts{
        "head", "objects", "refs", "commondir", "config", "config.worktree", "hooks"};
    for (; !path.empty(); path = parent_path(path)) {
      const auto name = folded(base_name(path));
      if (std::find(parts.begin(), parts.end(), name) != parts.end() &&
          is_repository(std::string(parent_path(path)))) {
        return true;
      }
    }
    return false;
  }

  bool is_repository(const std::string& directory) {
    const auto [cached, is_new] = repositories_.try_emplace(directory, false);
    if (!is_new) return cached->second;
    std::vector<std::string> arriving;
    for (const auto& entry : directory.empty() ? *changes_ : entries_below(*changes_, directory)) {
      if (entry.content.exists()) {
        auto inner = relative_to(entry.path, directory);
        auto name = folded(take_until(inner, '/'));
        if (arriving.empty() || arriving.back() != name) arriving.push_back(std::move(name));
      }
    }
    const auto has = [&](std::string_view name) {
      return std::find(arriving.begin(), arriving.end(), folded(name)) != arriving.end() ||
             on_host(join_path(directory, name));
    };
    return cached->second = has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
  }

  const Manifest* changes_;
  Spool* spool_;
  TreeView view_;
  PathSet accomplices_;
  std::map<std::string, bool> repositories_;
};

/// Takes out of `changes` whatever could reach past `root` or run on the host.
inline void screen(Manifest& changes, std::vector<Skipped>& skipped, Spool& spool, const Dir& root,
                   const Manifest& known = {}) {
  Screen judge(changes, spool, root, known);
  withhold(changes, skipped, [&](const Entry& entry) { return judge.reason(entry); });
}

}  // namespace sandsync::detail
