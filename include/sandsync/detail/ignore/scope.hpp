#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/ignore/filter.hpp"
#include "sandsync/workspace/options.hpp"

// From the user's lists and the ignore rules to what travels in a workspace.
namespace sandsync::detail {

/// The lists of `StageOptions` that are remembered.
struct Selection {
  std::vector<std::string> exclude{};
  std::vector<std::string> include{};
  std::vector<std::string> send_only{};
  std::vector<std::string> paths{};
  std::vector<std::string> preserve{};

  bool operator==(const Selection&) const = default;
};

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

/// Lists under which only what both allow travels; nothing if their subtrees do not meet.
inline std::optional<Selection> common_selection(const Selection& a, const Selection& b) {
  using Lines = std::vector<std::string>;
  // One list's exception would undo a pattern of the other.
  const auto either = [](const Lines& first, const Lines& second) {
    if (first == second || second.empty()) return first;
    if (first.empty()) return second;
    auto all = first;
    append(all, second);
    std::erase_if(all, [](const std::string& line) { return line.starts_with('!'); });
    return all;
  };
  Selection common{.exclude = either(a.exclude, b.exclude),
                   .send_only = either(a.send_only, b.send_only),
                   .paths = a.paths.empty()   ? b.paths
                            : b.paths.empty() ? a.paths
                                              : Lines(),
                   .preserve = either(a.preserve, b.preserve)};
  for (const auto& line : a.include) {
    if (line.starts_with('!') || std::ranges::count(b.include, line) != 0)
      common.include.push_back(line);
  }
  for (const auto& first : a.paths) {
    for (const auto& second : b.paths) {
      if (is_within(first, second) || is_within(second, first))
        common.paths.push_back(first.size() > second.size() ? first : second);
    }
  }
  if (common.paths.empty() && !a.paths.empty()) return std::nullopt;
  return common;
}

/// The user's own choices, with no ignore rules.
inline FilterSpec filter_spec(const Selection& selection, const std::string& runtime_dir) {
  FilterSpec spec{.exclude = selection.exclude,
                  .include = selection.include,
                  .subtrees = selection.paths,
                  .runtime_dir = runtime_dir};
  append(spec.include, selection.send_only);
  return spec;
}

/// What a listing of the sandbox looks at.
struct Scope {
  Selection selection{};
  std::string runtime_dir{};
  IgnoreRules rules{};
  std::vector<std::string> spared{};
  PathBounds bounds{};

  [[nodiscard]] FilterSpec filter() const {
    auto spec = filter_spec(selection, runtime_dir);
    spec.rules = rules;
    spec.bounds = bounds;
    spec.tracked = [paths = spared](const std::string& top) {
      return top.empty() ? paths : std::vector<std::string>();
    };
    return spec;
  }

  /// How deep `find` goes, which is one level too far so that this shows. Then tests that match
  /// only entries which stay, and never an ignore file.
  [[nodiscard]] std::vector<std::string> find_words() const {
    constexpr std::size_t deepest = 1'000'000;
    std::vector<std::string> words{std::to_string(std::min(bounds.depth, deepest) + 1), "-name",
                                   ".git"};
    const auto add = [&](const std::vector<std::string>& tests) {
      if (tests.empty()) return;
      words.emplace_back("-o");
      append(words, tests);
      append(words, {"!", "-name", std::string(ignore_file_name)});
    };
    add(prune_tests({{.patterns = Patterns(selection.exclude)}}, {}, {}));
    const Patterns included(filter().include);
    add(prune_tests(rules.files(default_excludes()), spared, included));
    add(prune_tests({{.patterns = Patterns({std::string(lost_and_found) + "/"})}}, spared,
                    included));
    return words;
  }
};

}  // namespace sandsync::detail
