#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/spool.hpp"

namespace sandsync::detail {

/// Finds the new links that would lead out of a host tree, alone or in a chain.
class LinkCheck {
 public:
  /// `changes` has its bytes in `spool`; absent entries are deletions. `known` are the links that
  /// the tree already has, since a new link can change where an old one leads.
  LinkCheck(const Manifest& changes, Spool& spool, const Dir& root,
            const std::vector<std::string>& known)
      : changes_(&changes), spool_(&spool), walker_(root) {
    std::vector<std::string> redirecting;
    for (const auto& path : known) {
      if (find_entry(changes, path) != nullptr) continue;
      std::vector<std::string> passed;
      if (leads_out(path, Outcome::applied, &passed) && !leads_out(path, Outcome::untouched)) {
        append(redirecting, passed);
      }
    }
    redirecting_ = PathSet(std::move(redirecting));
  }

  bool is_unsafe(const Entry& link) {
    if (redirecting_.contains(link.path)) return true;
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

 private:
  /// What the tree may look like afterwards: a change that meets a conflict is not applied.
  enum class Outcome : std::uint8_t { applied, host_wins, untouched };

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
    if (change == nullptr || (outcome == Outcome::host_wins && walker_.has(path))) {
      return walker_.has(path) ? walker_.read_link(path) : std::nullopt;
    }
    if (!change->content.is_link()) return std::nullopt;
    if (passed != nullptr) passed->push_back(path);
    return spool_->read(change->content);
  }

  const Manifest* changes_;
  Spool* spool_;
  Walker walker_;
  PathSet redirecting_;  ///< New links that would take an old one out.
};

}  // namespace sandsync::detail
