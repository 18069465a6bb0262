#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/ignore/find_terms.hpp"
#include "sandsync/detail/ignore/pattern.hpp"

namespace sandsync::detail {

/// Patterns that apply under the relative directory `base`; "" is the root.
struct RuleFile {
  std::string base{};
  Patterns patterns{};
};

/// A rule, with its file's directory put in front of its glob.
struct PlacedRule {
  std::string_view base;
  const PatternRule* rule;
  std::vector<NameGlob> parts;

  PlacedRule(std::string_view directory, const PatternRule& placed)
      : base(directory), rule(&placed), parts(literal_parts(directory)) {
    parts.insert(parts.end(), placed.glob.parts().begin(), placed.glob.parts().end());
  }

  /// As a file or as a directory.
  [[nodiscard]] bool may_match(std::string_view path, std::string_view name) const {
    return (parts.back().recursive || parts.back().matches(name)) && path != base &&
           is_within(path, base) && rule->glob.matches(relative_to(path, base));
  }

  /// False only when the two certainly match no path in common.
  [[nodiscard]] bool may_overlap(const PlacedRule& other) const {
    if (disjoint(parts.back(), other.parts.back())) return false;
    const auto fixed = std::min(first_recursive(parts), first_recursive(other.parts));
    for (std::size_t at = 0; at < fixed; ++at) {
      if (disjoint(parts[at], other.parts[at])) return false;
    }
    return true;
  }

 private:
  /// Whether two names must differ in a byte before their first wildcard or after their last.
  static bool disjoint(const NameGlob& one, const NameGlob& other) {
    const auto differ = [](auto a, auto a_end, auto b, auto b_end) {
      for (; a != a_end && b != b_end && *a < NameGlob::any && *b < NameGlob::any; ++a, ++b) {
        if (*a != *b) return true;
      }
      return (a == a_end && b != b_end && *b != NameGlob::star) ||
             (b == b_end && a != a_end && *a != NameGlob::star);
    };
    const auto& a = one.tokens;
    const auto& b = other.tokens;
    return !one.recursive && !other.recursive &&
           (differ(a.begin(), a.end(), b.begin(), b.end()) ||
            differ(a.rbegin(), a.rend(), b.rbegin(), b.rend()));
  }
};

/// Builds `( ( -type d ( A -o B ) -o C -o D ) ! GUARD... )`, within a budget.
class PruneExpression {
 public:
  PruneExpression(const std::vector<RuleFile>& files, const std::vector<std::string>& spared_paths,
                  const Patterns& spared_patterns) {
    for (const auto& file : files) {
      for (const auto& rule : file.patterns.rules()) rules_.emplace_back(file.base, rule);
    }
    for (const auto& rule : spared_patterns.rules()) {
      if (!rule.negated && cost(guards_) < budget) spare(rule);
    }
    const auto order = most_useful_rules();
    if (order.empty()) return;
    spare(spared_paths);
    std::size_t used = cost(guards_);
    for (const auto at : order) {
      if (used + smallest_term > budget) break;
      const auto words = term(at);
      if (!words || used + cost(*words) > budget) continue;
      used += cost(*words) + cost({"-o"});
      add_alternative(rules_[at].rule->directory_only ? directories_ : others_, *words);
    }
  }

  [[nodiscard]] FindWords words() const {
    FindWords any;
    if (!directories_.empty()) {
      any = {"-type", "d", "("};
      append_words(any, directories_);
      any.emplace_back(")");
    }
    if (!others_.empty()) add_alternative(any, others_);
    if (any.empty()) return {};
    FindWords all{"(", "("};
    append_words(all, any);
    append_words(all, {")", "!", "-path", "."});
    append_words(all, guards_);
    all.emplace_back(")");
    return all;
  }

 private:
  static constexpr std::size_t budget = 7900;
  static constexpr std::size_t largest_term = 2000;
  static constexpr std::size_t smallest_term = 16;
  static constexpr std::size_t most_rules_tried = 1000;

  /// Bytes in a command line, with quotes and spaces.
  static std::size_t cost(const FindWords& words) {
    std::size_t size = 0;
    for (const auto& word : words) {
      size += word.size() +
              3 * static_cast<std::size_t>(1 + std::count(word.begin(), word.end(), '\''));
    }
    return size;
  }

  static void add_alternative(FindWords& words, const FindWords& alternative) {
    if (!words.empty()) words.emplace_back("-o");
    append_words(words, alternative);
  }

  static void add_exception(FindWords& words, FindWords tests, bool directory_only = false) {
    if (directory_only) append_words(tests, {"-type", "d"});
    const bool several = tests.size() > 2;
    words.emplace_back("!");
    if (several) words.emplace_back("(");
    append_words(words, tests);
    if (several) words.emplace_back(")");
  }

  /// Spares what the rule matches, what is under that, and the directories that it leads into.
  void spare(const PatternRule& rule) {
    const GlobParts parts = rule.glob.parts();
    add_exception(guards_, find_at_least(parts), rule.directory_only);
    add_exception(guards_, {"-path", *find_path(parts, Fit::at_least) + "/*"});
    for (std::size_t count = rule.floats() ? 2 : 1; count < parts.size(); ++count) {
      if (cost(guards_) >= budget) return;
      add_exception(guards_, find_at_least(parts.first(count)), true);
    }
  }

  void spare(const std::vector<std::string>& paths) {
    std::string_view previous;
    for (const std::string_view path : paths) {
      for (auto at = path; !at.empty() && at != "/" && !is_within(previous, at);) {
        spared_.emplace_back(at, base_name(at));
        at = parent_path(at);
      }
      previous = path;
    }
    std::sort(spared_.begin(), spared_.end());
    spared_.erase(std::unique(spared_.begin(), spared_.end()), spared_.end());
  }

  /// Those that probably name a directory come first, since they save the most.
  [[nodiscard]] std::vector<std::size_t> most_useful_rules() const {
    std::vector<std::size_t> order;
    for (const bool directories : {true, false}) {
      for (std::size_t at = 0; at < rules_.size() && order.size() < most_rules_tried; ++at) {
        const auto& [base, rule, parts] = rules_[at];
        const bool likely =
            rule->directory_only || parts.back().recursive || !has_star(GlobParts(parts).last(1));
        if (!rule->negated && likely == directories) order.push_back(at);
      }
    }
    return order;
  }

  /// One rule's tests, less what a later negation or a spared path takes back.
  [[nodiscard]] std::optional<FindWords> term(std::size_t at) const {
    const auto& placed = rules_[at];
    auto words = find_at_most(placed.parts);
    if (!words) return std::nullopt;
    while (++at < rules_.size()) {
      const auto& later = rules_[at];
      if (!later.rule->negated || !placed.may_overlap(later)) continue;
      add_exception(*words, find_at_least(later.parts), later.rule->directory_only);
      if (cost(*words) > largest_term) return std::nullopt;
    }
    for (const auto& [path, name] : spared_) {
      if (!placed.may_match(path, name)) continue;
      add_exception(*words, find_at_least(literal_parts(path)));
      if (cost(*words) > largest_term) return std::nullopt;
    }
    return words;
  }

  std::vector<PlacedRule> rules_;
  std::vector<std::pair<std::string_view, std::string_view>> spared_;  // With their ancestors.
  FindWords directories_;
  FindWords others_;
  FindWords guards_;
};

/// The unquoted words of one parenthesised expression for `find .` under `LC_ALL=C`, at most 8 KB,
/// or none. It is true only of entries that the rules ignore, later files overriding earlier ones.
/// It is never true of a spared path or a directory above one, nor where `spared_patterns` answers
/// `covers` or `may_match_below`. It may miss ignored entries, so what `find` lists needs the rules
/// applied again.
inline std::vector<std::string> prune_tests(const std::vector<RuleFile>& rules,
                                            const std::vector<std::string>& spared_paths,
                                            const Patterns& spared_patterns) {
  return PruneExpression(rules, spared_paths, spared_patterns).words();
}

}  // namespace sandsync::detail
