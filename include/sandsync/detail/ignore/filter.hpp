#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/ignore/rules.hpp"
#include "sandsync/detail/os/dir.hpp"

namespace sandsync::detail {

/// Dependency and cache trees that stay where they are in a git workspace, unless tracked.
inline const Patterns& default_excludes() {
  static const Patterns patterns(
      {"node_modules/", "__pycache__/", ".venv/", ".mypy_cache/", ".pytest_cache/"});
  return patterns;
}

/// Git itself reads no larger one.
inline constexpr std::uint64_t largest_host_ignore_file = std::uint64_t{100} << 20U;

/// How long and how deep a path may be.
struct PathBounds {
  std::size_t length = SIZE_MAX;
  std::size_t depth = SIZE_MAX;

  [[nodiscard]] bool allow(std::string_view path) const {
    return path.size() <= length && (path.size() <= depth || depth_of(path) <= depth);
  }
};

struct FilterSpec {
  std::vector<std::string> exclude{};
  std::vector<std::string> keep{};      ///< Travels although excluded, at any depth.
  bool keep_contents = true;            ///< Otherwise `exclude` applies afresh inside what is kept.
  std::vector<std::string> include{};   ///< Travels although ignored; `exclude` still wins.
  std::vector<std::string> subtrees{};  ///< When there are any, nothing outside them travels.
  std::string runtime_dir{};            ///< A top-level name that is sandsync's own.
  bool keep_reserved = false;           ///< Lets `.git`, `._*` and conflict copies through.
  bool as_found = false;  ///< For a listing alone: special files count, and modes are exact.
  IgnoreRules rules{};    ///< Where they apply, so do the default excludes.
  std::vector<IgnoreRules> held_rules{};  ///< Earlier rules that a sandbox has since loosened.
  /// The paths that the repository at a directory tracks; "" stands for one at or above the tree.
  /// Asked at most once for each, and only if something is ignored.
  std::function<std::vector<std::string>(const std::string& directory)> tracked{};
  /// The private rules of the repository at a directory, if it is one. When this is set, a scan
  /// adds the repositories and ignore files that it meets to `rules`.
  std::function<std::optional<Patterns>(const std::string& directory)> nested_rules{};
  PathBounds bounds{};
};

/// Decides which paths of a tree travel. Its members may be called from several threads.
class PathFilter {
 public:
  struct Verdict {
    std::optional<SkipCode> skip{};  ///< Why the path stays.
    /// Why it would stay if nothing spared it. A directory's contents inherit this.
    std::optional<SkipCode> ignored{};
    bool only_entered =
        false;  ///< An excluded directory, which travels if it holds something kept.
    bool worth_reporting = true;

    [[nodiscard]] bool travels() const { return !skip; }
  };

  explicit PathFilter(FilterSpec spec = {})
      : spec_(std::move(spec)),
        exclude_(spec_.exclude),
        keep_(spec_.keep),
        include_(spec_.include),
        subtrees_(spec_.subtrees),
        has_rules_(!spec_.rules.outer.empty() || !spec_.held_rules.empty()) {}

  /// The verdict on a path whose directory travels, with the verdict `parent`.
  [[nodiscard]] Verdict check(std::string_view path, bool is_directory,
                              const Verdict& parent) const {
    if (path == spec_.runtime_dir) return {.skip = SkipCode::runtime_directory};
    if (const auto code = spec_.keep_reserved ? std::nullopt : reserved_name(base_name(path))) {
      return {.skip = code, .worth_reporting = path != ".git"};
    }
    const bool excluded =
        (parent.only_entered || exclude_.match(path, is_directory) == Match::matched) &&
        !is_kept(path, is_directory);
    if (excluded && !(is_directory && may_hold_kept(path))) return {.skip = SkipCode::excluded};
    if (!spec_.subtrees.empty() && !subtrees_.covers(path) &&
        !(is_directory && subtrees_.reaches_into(path))) {
      return {.skip = SkipCode::outside_paths};
    }
    if (const auto code = is_directory ? std::nullopt : skip_as_log(path, parent))
      return {.skip = code};
    const auto why = parent.ignored ? parent.ignored : ignored(path, is_directory);
    auto skip = why && !is_spared(path, is_directory) ? why : std::nullopt;
    if (!skip && !spec_.bounds.allow(path)) skip = SkipCode::path_too_long;
    return {.skip = skip, .ignored = why, .only_entered = excluded};
  }

  /// The verdict on any path, its ancestors considered.
  [[nodiscard]] Verdict check(std::string_view path, bool is_directory) const {
    const auto parent = check_directory(parent_path(path));
    return parent.travels() ? check(path, is_directory, parent) : parent;
  }

  /// Learns the rules of the directory at `path`, which holds `names`. Parents come first.
  void read_rules(const std::string& path, const Dir& directory,
                  const std::vector<std::string>& names) {
    const auto has = [&](std::string_view name) {
      return spec_.nested_rules && std::binary_search(names.begin(), names.end(), name);
    };
    if (auto nested = !path.empty() && has(".git") ? spec_.nested_rules(path) : std::nullopt) {
      const std::scoped_lock lock(chain_mutex_, mutex_);
      spec_.rules.add_nested(path, std::move(*nested));
      has_rules_ = true;
      chain_.clear();
    }
    if (!has(ignore_file_name) || !repository_of(path)) return;
    const auto text = directory.read(ignore_file_name, largest_host_ignore_file);
    const std::scoped_lock lock(chain_mutex_, mutex_);
    spec_.rules.set(path, text.value_or(""));
    chain_.clear();
  }

  /// Not for use during a scan.
  [[nodiscard]] const FilterSpec& spec() const { return spec_; }

 private:
  /// Remembers the last directory and those above it, so that paths in tree order cost the same at
  /// any depth.
  [[nodiscard]] Verdict check_directory(std::string_view directory) const {
    const std::lock_guard lock(chain_mutex_);
    while (!chain_.empty() && !is_within(directory, chain_.back().first)) chain_.pop_back();
    auto verdict = chain_.empty() ? Verdict{} : chain_.back().second;
    auto end = chain_.empty() ? 0 : chain_.back().first.size();
    while (end < directory.size() && verdict.travels()) {
      end = std::min(directory.find('/', end + 1), directory.size());
      verdict = check(directory.substr(0, end), true, verdict);
      chain_.emplace_back(directory.substr(0, end), verdict);
    }
    return verdict;
  }

  [[nodiscard]] bool is_kept(std::string_view path, bool is_directory) const {
    return spec_.keep_contents ? keep_.covers(path, is_directory)
                               : keep_.match(path, is_directory) == Match::matched;
  }

  [[nodiscard]] bool may_hold_kept(std::string_view directory) const {
    return std::ranges::any_of(keep_.rules(), [&](const PatternRule& rule) {
      return !rule.negated && rule.glob.may_match_below(directory);
    });
  }

  [[nodiscard]] std::optional<std::string_view> repository_of(std::string_view directory) const {
    const std::shared_lock lock(mutex_);
    return spec_.rules.repository_of(directory);
  }

  [[nodiscard]] std::optional<SkipCode> ignored(std::string_view path, bool is_directory) const {
    if (!spec_.keep_reserved && base_name(path).starts_with("._")) return SkipCode::apple_double;
    if (is_directory && !spec_.keep_reserved && base_name(path) == lost_and_found)
      return SkipCode::default_exclude;
    if (!has_rules_) return std::nullopt;
    const auto matches = [&](const IgnoreRules& rules) { return rules.match(path, is_directory); };
    if (const std::shared_lock lock(mutex_); matches(spec_.rules)) return SkipCode::ignored;
    if (std::ranges::any_of(spec_.held_rules, matches)) return SkipCode::ignored_before;
    const bool is_default = default_excludes().match(path, is_directory) == Match::matched;
    if (is_default && repository_of(parent_path(path))) return SkipCode::default_exclude;
    return std::nullopt;
  }

  /// A log stays with its database, since it would corrupt another of that name.
  [[nodiscard]] std::optional<SkipCode> skip_as_log(std::string_view path,
                                                    const Verdict& parent) const {
    const auto database = database_of(path);
    if (database == path) return std::nullopt;
    const auto code = check(database, false, parent).skip;
    const bool is_chosen =
        code == SkipCode::excluded || code == SkipCode::ignored || code == SkipCode::ignored_before;
    return is_chosen && !parent.ignored && !is_spared(path, false) && !is_kept(path, false)
               ? code
               : std::nullopt;
  }

  /// Included, or tracked by one of the repositories around it.
  [[nodiscard]] bool is_spared(std::string_view path, bool is_directory) const {
    if (include_.covers(path, is_directory) || (is_directory && include_.may_match_below(path))) {
      return true;
    }
    const std::lock_guard lock(tracked_mutex_);
    for (auto top = path; spec_.tracked && !top.empty();) {
      top = repository_of(parent_path(top)).value_or("");
      const auto [known, is_new] = tracked_.try_emplace(std::string(top));
      if (is_new) known->second = PathSet(spec_.tracked(known->first));
      if (is_directory ? known->second.reaches_into(path) : known->second.contains(path))
        return true;
    }
    return false;
  }

  FilterSpec spec_;
  Patterns exclude_;
  Patterns keep_;
  Patterns include_;
  PathSet subtrees_;
  std::atomic<bool> has_rules_;
  mutable std::shared_mutex mutex_;
  mutable std::mutex chain_mutex_;
  mutable std::vector<std::pair<std::string, Verdict>> chain_;
  mutable std::mutex tracked_mutex_;
  mutable std::map<std::string, PathSet> tracked_;
};

}  // namespace sandsync::detail
