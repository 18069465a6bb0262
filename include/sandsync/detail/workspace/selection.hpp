#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/ignore/filter.hpp"
#include "sandsync/detail/ignore/prune.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/workspace/state/state.hpp"
#include "sandsync/workspace/options.hpp"

// From the user's lists and the ignore rules to what travels.
namespace sandsync::detail::workspace {

inline std::vector<std::string> joined(std::vector<std::string> first,
                                       const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Selection choose(Selection remembered, const StageOptions& options) {
  if (options.forget_lists) remembered = {};
  const auto take = [](std::vector<std::string>& list, const std::vector<std::string>& given) {
    if (!given.empty()) list = given;
  };
  take(remembered.exclude, options.exclude);
  take(remembered.include, options.include);
  take(remembered.send_only, options.send_only);
  take(remembered.preserve, options.preserve);
  take(remembered.paths, options.paths);
  for (auto& path : remembered.paths) {
    const auto normal = normal_path(path);
    if (!normal || path.starts_with('/')) {
      fail(Errc::invalid_argument, path, "is not a path inside the workspace, relative to its top");
    }
    path = *normal;
  }
  if (std::count(remembered.paths.begin(), remembered.paths.end(), "") != 0) remembered.paths = {};
  return remembered;
}

/// The user's own choices, with no ignore rules.
inline FilterSpec filter_spec(const Selection& selection, const std::string& runtime_dir) {
  return {.exclude = selection.exclude,
          .include = joined(selection.include, selection.send_only),
          .subtrees = selection.paths,
          .runtime_dir = runtime_dir};
}

/// What a listing of the sandbox looks at.
struct Scope {
  Selection selection{};
  std::string runtime_dir{};
  std::optional<IgnoreRules> rules{};
  std::vector<std::string> spared{};

  [[nodiscard]] FilterSpec filter() const {
    auto spec = filter_spec(selection, runtime_dir);
    spec.rules = rules;
    spec.tracked = [paths = spared] { return paths; };
    return spec;
  }

  /// Tests for `find` that match only entries which stay, and never an ignore file.
  [[nodiscard]] std::vector<std::string> prune_words() const {
    std::vector<std::string> words{"-name", ".git"};
    const auto add = [&](const std::vector<std::string>& tests) {
      if (tests.empty()) return;
      words.emplace_back("-o");
      words = joined(joined(words, tests), {"!", "-name", std::string(ignore_file_name)});
    };
    add(prune_tests({{.patterns = Patterns(selection.exclude)}}, {}, {}));
    if (rules) add(prune_tests(rule_files(), spared, Patterns(filter().include)));
    return words;
  }

 private:
  [[nodiscard]] std::vector<RuleFile> rule_files() const {
    std::vector<RuleFile> files{{.patterns = default_excludes()}};
    for (const auto& [directory, patterns] : rules->outer()) {
      files.push_back({.patterns = directory == rules->prefix() ? patterns : from_above(patterns)});
    }
    for (const auto& [directory, patterns] : rules->inner()) {
      files.push_back({std::string(relative_to(directory, rules->prefix())), patterns});
    }
    return files;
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
    return Patterns(lines);
  }
};

inline bool same_rules(const IgnoreRules& a, const IgnoreRules& b) {
  const auto bytes = [](const IgnoreRules& rules) {
    RecordWriter out("rules", 1);
    rules.write(out);
    return std::move(out).finish();
  };
  return bytes(a) == bytes(b);
}

/// What stays home although a sandbox has since changed the rules or the index. It holds for every
/// sandbox of the host directory.
struct Withheld {
  static constexpr std::string_view file_name = "withheld";

  std::vector<IgnoreRules> rules{};
  std::vector<std::string> paths{};  ///< Ignored, and tracked only because a sandbox said so.

  static Withheld read(const Dir& folder) {
    Withheld withheld;
    const auto bytes = folder.read(file_name);
    if (!bytes) return withheld;
    RecordReader in(*bytes, file_name, 1, folder.path(file_name));
    withheld.paths = in.texts();
    while (in.flag()) withheld.rules.push_back(IgnoreRules::read(in));
    return withheld;
  }

  /// Adds rules that are being loosened. Past a bound it is the newest that go, since the oldest
  /// are the user's own.
  void hold(const IgnoreRules& loosened) {
    constexpr std::size_t most = 32;
    const auto covers = [&](const IgnoreRules& held) { return same_rules(loosened, held); };
    if (std::any_of(rules.begin(), rules.end(), covers)) return;
    if (rules.size() == most) rules.pop_back();
    rules.push_back(loosened);
  }

  void write(const Dir& folder) const {
    RecordWriter out(file_name, 1);
    out.texts(PathSet(paths).paths());
    for (const auto& held : rules) {
      out.flag(true);
      held.write(out);
    }
    out.flag(false);
    folder.write(file_name, std::move(out).finish(), Dir::Durability::synced);
  }
};

}  // namespace sandsync::detail::workspace
