#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/ignore/rules.hpp"
#include "sandsync/detail/tree/entry.hpp"
#include "sandsync/detail/tree/names.hpp"

namespace sandsync::detail {

/// Dependency and cache trees that stay where they are in a git workspace, unless tracked.
inline const Patterns& default_excludes() {
  static const Patterns patterns(
      {"node_modules/", "__pycache__/", ".venv/", ".mypy_cache/", ".pytest_cache/"});
  return patterns;
}

struct FilterSpec {
  std::vector<std::string> exclude{};
  std::vector<std::string> include{};   ///< Travels although ignored; `exclude` still wins.
  std::vector<std::string> subtrees{};  ///< When there are any, nothing outside them travels.
  std::string runtime_dir{};            ///< A top-level name that is sandsync's own.
  bool keep_reserved = false;           ///< Lets `.git`, `._*` and conflict copies through.
  /// When set, ignore files and the default excludes apply. A scan adds the files that it meets.
  std::optional<IgnoreRules> rules{};
  std::vector<IgnoreRules> held_rules{};  ///< Earlier rules that a sandbox has since loosened.
  /// The paths that git tracks. Asked at most once, and only if something is ignored.
  std::function<std::vector<std::string>()> tracked{};
  bool rules_are_fixed = false;  ///< A scan adds no ignore files to `rules`.
};

/// Decides which paths of a tree travel. Its checks may be called from several threads.
class PathFilter {
 public:
  struct Verdict {
    std::string_view reason{};  ///< Why the path stays; "" when it travels.
    /// Why it would stay if nothing spared it. A directory's contents inherit this.
    std::string_view ignored{};
    bool worth_reporting = true;

    [[nodiscard]] bool travels() const { return reason.empty(); }
  };

  explicit PathFilter(FilterSpec spec = {})
      : spec_(std::move(spec)),
        exclude_(spec_.exclude),
        include_(spec_.include),
        subtrees_(spec_.subtrees) {}

  /// The verdict on a path whose directory travels, with the verdict `parent`.
  [[nodiscard]] Verdict check(std::string_view path, bool is_directory,
                              const Verdict& parent) const {
    const auto name = base_name(path);
    if (path == spec_.runtime_dir || (path == ".git" && !spec_.keep_reserved)) {
      return {.reason = "not part of the working files", .worth_reporting = false};
    }
    if (const auto why = reserved_reason(name); !why.empty() && !spec_.keep_reserved) {
      return {.reason = why};
    }
    if (exclude_.match(path, is_directory) == Match::matched) return {.reason = "excluded"};
    if (!spec_.subtrees.empty() && !subtrees_.covers(path) &&
        !(is_directory && subtrees_.reaches_into(path))) {
      return {.reason = "outside the chosen subtrees"};
    }
    const auto why = parent.ignored.empty() ? ignored(path, is_directory) : parent.ignored;
    if (why.empty()) return {};
    return {.reason = is_spared(path, is_directory) ? std::string_view{} : why, .ignored = why};
  }

  /// The verdict on any path, its ancestors considered.
  [[nodiscard]] Verdict check(std::string_view path, bool is_directory) const {
    const auto directory = parent_path(path);
    const auto parent = directory.empty() ? Verdict{} : check(directory, true);
    return parent.travels() ? check(path, is_directory, parent) : parent;
  }

  [[nodiscard]] bool reads_ignore_files() const { return spec_.rules && !spec_.rules_are_fixed; }

  void set_ignore_file(std::string_view directory, std::string_view text) {
    const auto lines = pattern_lines(text);
    const std::unique_lock lock(mutex_);
    spec_.rules->set(directory, lines);
  }

  /// Not for use during a scan.
  [[nodiscard]] const FilterSpec& spec() const { return spec_; }

 private:
  [[nodiscard]] std::string_view ignored(std::string_view path, bool is_directory) const {
    if (!spec_.keep_reserved && base_name(path).starts_with("._")) return "an AppleDouble file";
    if (!spec_.rules) return {};
    if (const std::shared_lock lock(mutex_); spec_.rules->match(path, is_directory)) {
      return "ignored by git";
    }
    const auto holds = [&](const IgnoreRules& rules) { return rules.match(path, is_directory); };
    if (std::any_of(spec_.held_rules.begin(), spec_.held_rules.end(), holds)) {
      return "ignored until the sandbox changed the rules; include it to let it travel";
    }
    if (default_excludes().match(path, is_directory) == Match::matched) return "a default exclude";
    return {};
  }

  [[nodiscard]] bool is_spared(std::string_view path, bool is_directory) const {
    if (include_.covers(path, is_directory) || (is_directory && include_.may_match_below(path))) {
      return true;
    }
    const std::lock_guard lock(tracked_mutex_);
    if (!tracked_) tracked_ = spec_.tracked ? PathSet(spec_.tracked()) : PathSet();
    return tracked_->reaches_into(path);
  }

  FilterSpec spec_;
  Patterns exclude_;
  Patterns include_;
  PathSet subtrees_;
  mutable std::shared_mutex mutex_;
  mutable std::mutex tracked_mutex_;
  mutable std::optional<PathSet> tracked_;
};

}  // namespace sandsync::detail
