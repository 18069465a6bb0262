#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/git/repo/store.hpp"

// Which commits a stage sends.
namespace sandsync::detail::git {

/// Commits and their parents.
using Graph = std::map<std::string, std::vector<std::string>>;

inline Graph read_graph(const Git& git, const std::string& range, std::size_t most = 0) {
  Args args{"rev-list", "--parents", "--stdin"};
  if (most != 0) args.push_back("--max-count=" + std::to_string(most));
  Graph graph;
  for (const auto& line : split(git(args, range), '\n')) {
    const auto ids = split(line, ' ');
    graph[ids.front()] = {ids.begin() + 1, ids.end()};
  }
  return graph;
}

/// The last `depth` generations of a commit's history; all of them for 0.
inline Graph recent_history(const Git& git, const std::string& commit, unsigned depth) {
  if (commit.empty()) return {};
  auto all = read_graph(git, range_of({commit}, {}), depth == 1 ? 1 : 0);
  if (depth <= 1) return all;
  Graph recent;
  for (std::vector<std::string> level{commit}; depth > 0 && !level.empty(); --depth) {
    for (const auto& id : std::exchange(level, {})) {
      const auto [found, is_new] = recent.emplace(id, all[id]);
      if (is_new) level.insert(level.end(), found->second.begin(), found->second.end());
    }
  }
  return recent;
}

/// The commits of `graph` that have a parent outside it.
inline std::vector<std::string> edges_of(const Repository& repository, const Graph& graph) {
  const auto cut = split(read_own_file(repository.common_dir() + "/shallow"), '\n');
  const auto is_outside = [&](const std::string& id) { return !graph.contains(id); };
  std::vector<std::string> edges;
  for (const auto& [id, parents] : graph) {
    if (std::ranges::any_of(parents, is_outside) || (parents.empty() && holds(cut, id))) {
      edges.push_back(id);
    }
  }
  return edges;
}

/// The commits that lead on from `present`. Where none does, as after a reset, or where the way is
/// long and does not start at a commit that the sandbox has, only the most recent.
inline Graph missing_history(const Git& git, const std::string& commit, const Args& present,
                             unsigned depth) {
  constexpr std::size_t longest_detour = 100;
  if (commit.empty() || holds(present, commit)) return {};
  auto graph = present.empty() ? Graph{} : read_graph(git, range_of({commit}, present));
  bool joins = false;
  bool has_root = false;
  for (const auto& [id, parents] : graph) {
    has_root = has_root || parents.empty();
    for (const auto& parent : parents) joins = joins || holds(present, parent);
  }
  if (joins || (!graph.empty() && !has_root && graph.size() <= longest_detour)) return graph;
  return recent_history(git, commit, depth);
}

/// Takes out the commits whose trees a partial clone has not fetched. False if there is none.
inline bool drop_treeless(const Git& git, Graph& graph) {
  std::string ids;
  for (const auto& [id, parents] : graph) ids += id + "\n";
  if (ids.empty()) return false;
  const PathSet listed(split(
      git({"rev-list", "--stdin", "--no-walk", "--objects", "--missing=print", "--filter=tree:1"},
          ids),
      '\n'));
  const auto count = graph.size();
  for (const auto& line :
       split(git({"rev-list", "--stdin", "--no-walk", "--format=?%T %H"}, ids), '\n')) {
    const auto words = split(line, ' ');
    if (listed.contains(words.at(0))) graph.erase(words.at(1));
  }
  return graph.size() != count;
}

/// Whether the user keeps a path of the repository out of the sandbox.
using IsExcluded = std::function<bool(const std::string& path)>;

/// The first excluded file of a commit. A submodule's entry holds nothing of its content.
inline std::optional<std::string> excluded_file(const Repository& repository,
                                                const std::string& commit,
                                                const IsExcluded& is_excluded) {
  if (!is_excluded || commit.empty()) return std::nullopt;
  for (const auto& [path, change] : diff_trees(repository.git(), repository.tree_of(""), commit)) {
    if (!is_submodule(change.after) && is_excluded(path)) return path;
  }
  return std::nullopt;
}

/// Leaves in `graph` the commits that can be reached from `start`, which has no excluded file, by
/// steps between parent and child that touch none. Gives one file that stopped it.
inline std::optional<std::string> cut_at_excluded(const Git& git, Graph& graph,
                                                  const std::string& start,
                                                  const IsExcluded& is_excluded) {
  if (!is_excluded || graph.empty()) return std::nullopt;
  std::vector<std::pair<std::string, std::string>> steps;
  std::string pairs;
  for (const auto& [id, parents] : graph) {
    for (const auto& parent : parents) {
      if (parent != start && !graph.contains(parent)) continue;
      steps.emplace_back(id, parent);
      pairs.append(id).append(" ").append(parent) += '\n';
    }
  }
  // Each step is answered by an id, and then by a record and a path for each change.
  const auto listing =
      git({"diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--ignore-submodules"}, pairs);
  std::optional<std::string> found;
  std::multimap<std::string, std::string> neighbours;
  std::string_view rest = listing;
  for (const auto& [child, parent] : steps) {
    bool is_clean = !take_until(rest, '\0').empty();
    while (rest.starts_with(':')) {
      take_until(rest, '\0');
      const std::string path(take_until(rest, '\0'));
      if (!is_clean || !is_excluded(path)) continue;
      is_clean = false;
      found = path;
    }
    if (is_clean) neighbours.insert({{child, parent}, {parent, child}});
  }
  std::set<std::string> reached{start};
  for (Args left{start}; !left.empty();) {
    auto [next, end] = neighbours.equal_range(left.back());
    for (left.pop_back(); next != end; ++next) {
      if (reached.insert(next->second).second) left.push_back(next->second);
    }
  }
  std::erase_if(graph, [&](const auto& commit) { return !reached.contains(commit.first); });
  return found;
}

}  // namespace sandsync::detail::git
