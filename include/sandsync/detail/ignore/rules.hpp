#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/path_set.hpp"
#include "sandsync/detail/base/report.hpp"
#include "sandsync/detail/ignore/prune.hpp"

namespace sandsync::detail {

/// The ignore files that govern a tree, which may be part of a repository and may hold others. As
/// in git, a path is governed by the innermost repository around it alone, and outside any by none.
class IgnoreRules {
 public:
  /// By directory, relative to the top of the repository around the tree. All other paths are
  /// relative to the tree.
  using Files = std::map<std::string, Patterns, std::less<>>;

  std::string prefix{};  ///< Where the tree lies in that repository.
  Files inner{};         ///< The tree's own ignore files.
  /// At "" and above the tree, that repository's other rules. Below the top of the tree, the
  /// private rules of each nested repository, which also mark where one starts.
  Files outer{};

  bool operator==(const IgnoreRules&) const = default;

  void add_nested(std::string_view directory, Patterns private_rules) {
    outer[join_path(prefix, directory)] = std::move(private_rules);
  }

  /// Sets what the ignore file in a directory of the tree says.
  void set(std::string_view directory, std::string_view text) {
    const auto key = join_path(prefix, directory);
    const auto* top = repository_at(key);
    const auto lines = pattern_lines(text);
    inner.erase(key);
    if (top != nullptr && !lines.empty()) inner[key] = Patterns(lines, top->second.ignores_case());
  }

  /// The top of the repository that governs what is in `directory`: "" for one at or above the
  /// tree.
  [[nodiscard]] std::optional<std::string_view> repository_of(std::string_view directory) const {
    const auto* top = outer.empty() ? nullptr : repository_at(join_path(prefix, directory));
    if (top == nullptr) return std::nullopt;
    return top->first.empty() ? std::string_view() : relative_to(top->first, prefix);
  }

  /// Whether the rules match this very path; its ancestors are the caller's business.
  [[nodiscard]] bool match(std::string_view path, bool is_directory) const {
    const auto full = join_path(prefix, path);
    auto found = Match::none;
    find_in_force(parent_path(full), [&](std::string_view directory, const Patterns& patterns) {
      found = patterns.match(relative_to(full, directory), is_directory);
      return found != Match::none;
    });
    return found == Match::matched;
  }

  /// False only if all that is ignored now certainly stays so once the ignore file in `directory`
  /// holds `text`: it keeps its rules in order, and no new negation can meet a rule in force.
  [[nodiscard]] bool would_release(std::string_view directory, std::string_view text) const {
    const auto key = join_path(prefix, directory);
    const auto file = inner.find(key);
    std::span<const std::string> old;
    if (file != inner.end()) old = file->second.lines();
    const auto ignores = [](const std::string& line) { return !line.starts_with('!'); };
    for (const auto& line : pattern_lines(text)) {
      // Dropping a negation releases nothing, so those may be passed over.
      const auto same = std::ranges::find_if(
          old, [&](const std::string& known) { return known == line || ignores(known); });
      if (same != old.end() && *same == line) {
        old = {same + 1, old.end()};
      } else if (!ignores(line) && meets_a_rule(key, line)) {
        return true;
      }
    }
    return std::ranges::any_of(old, ignores);
  }

  /// The rules as files for `prune_tests`, with `defaults` in force throughout each repository.
  [[nodiscard]] std::vector<RuleFile> files(const Patterns& defaults) const {
    std::map<std::string, std::vector<RuleFile>> by_repository;
    for (const auto& [directory, patterns] : outer) {
      if (!is_below(directory, prefix)) {
        by_repository[""].push_back({"", directory == prefix ? patterns : from_above(patterns)});
        continue;
      }
      const std::string top(relative_to(directory, prefix));
      by_repository[top] = {{top, Patterns({"!*"})}, {top, patterns}};
    }
    for (const auto& [directory, patterns] : inner) {
      const std::string base(relative_to(directory, prefix));
      by_repository[std::string(repository_of(base).value_or(""))].push_back({base, patterns});
    }
    std::vector<RuleFile> all;
    for (const auto& [top, own] : by_repository) append(all, own);
    for (const auto& [top, own] : by_repository) {
      if (top.empty() || !repository_of(parent_path(top))) all.push_back({top, defaults});
    }
    return all;
  }

 private:
  [[nodiscard]] const Files::value_type* repository_at(std::string_view directory) const {
    while (is_below(directory, prefix) && !outer.contains(directory))
      directory = parent_path(directory);
    const auto top = outer.find(is_below(directory, prefix) ? directory : "");
    return top != outer.end() ? &*top : nullptr;
  }

  /// Whether `test` holds for one of the files that govern a directory, tried from the strongest.
  template <class Test>
  bool find_in_force(std::string_view directory, Test test) const {
    const auto* top = repository_at(directory);
    if (top == nullptr) return false;
    for (const Files* kind : {&inner, &outer}) {
      for (auto at = directory;; at = parent_path(at)) {
        const auto file = kind->find(at);
        if (file != kind->end() && test(at, file->second)) return true;
        if (at == top->first) break;
      }
    }
    return false;
  }

  /// Whether a new negation could take back a rule in force. One that is itself in force throughout
  /// the directory has done so already, for all rules before it.
  [[nodiscard]] bool meets_a_rule(const std::string& directory, const std::string& negation) const {
    bool meets = false;
    find_in_force(directory, [&](std::string_view base, const Patterns& patterns) {
      const auto parsed = PatternRule::parse(negation, patterns.ignores_case());
      const auto& lines = patterns.lines();
      return !parsed || std::any_of(lines.rbegin(), lines.rend(), [&](const std::string& line) {
        const auto rule = PatternRule::parse(line, patterns.ignores_case());
        meets = rule && !rule->negated && PlacedRule(base, *rule).may_overlap({directory, *parsed});
        return meets || (line == negation && parsed->floats());
      });
    });
    return meets;
  }

  /// Lines from above the tree, as lines for its top that ignore no more than they do.
  static Patterns from_above(const Patterns& patterns) {
    std::vector<std::string> lines;
    for (const auto& line : patterns.lines()) {
      const auto rule = PatternRule::parse(line);
      if (rule && rule->name_only()) {
        lines.push_back(line);
      } else if (rule && rule->negated) {
        const auto trimmed = std::string_view(line).substr(1, line.find_last_not_of('/'));
        lines.push_back("!" + std::string(base_name(trimmed)));
      }
    }
    return Patterns(lines, patterns.ignores_case());
  }
};

}  // namespace sandsync::detail
