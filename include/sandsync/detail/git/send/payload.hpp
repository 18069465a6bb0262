#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/settings.hpp"
#include "sandsync/detail/git/repo/state.hpp"
#include "sandsync/detail/git/repo/store.hpp"

// Builds what a stage sends: a whole `.git`, or an update for one.
namespace sandsync::detail::git {

/// The host's repository at one moment.
struct Position {
  Head head{};
  Index index{};
  IndexMarks marks{};

  static Position read(const Repository& repository) {
    Position now{.head = repository.head(), .index = Index::read(repository.git())};
    now.marks = read_marks(repository, now.index, now.head);
    return now;
  }

  /// As if `head` were checked out, with nothing staged.
  static Position at(const Repository& repository, const Head& head) {
    Position then{.head = head};
    const auto& git = repository.git();
    for (auto& [path, change] :
         diff_trees(git, repository.tree_of(""), repository.tree_of(head.commit)))
      then.index.entries.emplace(path, std::move(change.after));
    for (const auto& path : Index::read(git).skipped) {
      if (then.index.entries.contains(path)) then.marks[path].skipped = true;
    }
    for (const auto& path : filtered_paths(repository, then.index)) then.marks[path].assumed = true;
    return then;
  }
};

/// Commits and their parents.
using Graph = std::map<std::string, std::vector<std::string>>;

inline Graph read_graph(const Git& git, const std::vector<std::string>& revisions,
                        std::size_t most = 0) {
  Args args{"rev-list", "--parents", "--stdin"};
  if (most != 0) args.push_back("--max-count=" + std::to_string(most));
  Graph graph;
  for (const auto& line : split(git(args, joined(revisions, '\n')), '\n')) {
    const auto ids = split(line, ' ');
    graph[ids.front()] = {ids.begin() + 1, ids.end()};
  }
  return graph;
}

/// The last `depth` generations of a commit's history; all of them for 0.
inline Graph recent_history(const Git& git, const std::string& commit, unsigned depth) {
  if (commit.empty()) return {};
  auto all = read_graph(git, {commit}, depth == 1 ? 1 : 0);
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

/// A directory to be sent as a tar archive.
class GitPayload {
 public:
  GitPayload(const Repository& repository, const std::string& scratch)
      : repository_(repository), temp_(scratch), root_(Dir::open(temp_.path())) {}

  [[nodiscard]] const Dir& root() const { return root_; }

  /// Makes it a standalone `.git`.
  void make_clone(const Position& now, unsigned depth, std::string_view runtime_dir) const {
    const auto graph = recent_history(repository_.git(), now.head.commit, depth);
    const auto edges = edges_of(repository_, graph);
    Entries staged;
    for (const auto& [path, mark] : now.marks) {
      if (mark.staged) staged[path] = mark.entry;
    }
    pack(graph, edges, {}, staged);
    if (!edges.empty()) write("shallow", joined(edges, '\n'));
    for (const char* path : {"refs/heads", "refs/tags", "hooks"})
      static_cast<void>(root_.make(path));
    const auto& [commit, ref] = now.head;
    write("HEAD", (ref.empty() ? commit : "ref: " + ref) + "\n");
    if (!ref.empty() && !commit.empty()) write(ref, commit + "\n");
    write("config", sandbox_config(repository_));
    make_index(now, staged);
    write("info/exclude", sandbox_excludes(repository_, runtime_dir));
    write("info/attributes", sandbox_attributes(repository_));
  }

  /// Makes it the input of `update_repository`, for a sandbox that has the commits `shared` and
  /// whose index is to change at `paths`.
  void make_update(const Position& now, const std::vector<std::string>& shared,
                   const std::set<std::string>& paths, unsigned depth) const {
    Entries entries;
    Entries staged;
    IndexMarks marks;
    for (const auto& path : paths) {
      entries[path] = entry_at(now.index.entries, path);
      const auto mark = now.marks.find(path);
      if (mark == now.marks.end()) continue;
      marks.insert(*mark);
      if (mark->second.staged) staged[path] = mark->second.entry;
    }
    const auto graph = missing_history(now.head.commit, shared, depth);
    const auto edges = edges_of(repository_, graph);
    pack(graph, edges, shared, staged);
    write("edges", joined(edges, '\n'));
    write("entries", index_info(repository_, entries));
    write("skip-worktree", paths_with(marks, &IndexMark::skipped));
    write("assume-unchanged", paths_with(marks, &IndexMark::assumed));
  }

 private:
  static std::string paths_with(const IndexMarks& marks, bool IndexMark::* flag) {
    std::string paths;
    for (const auto& [path, mark] : marks) {
      if (mark.*flag) paths.append(path) += '\0';
    }
    return paths;
  }

  void write(std::string_view path, std::string_view content) const {
    root_.make(parent_path(path)).write(base_name(path), content, Dir::Durability::cached, 0666);
  }

  /// The commits that lead on from `shared`. Where none does, as after a reset, or where the way
  /// is long and does not start at a commit that the sandbox has, only the most recent.
  [[nodiscard]] Graph missing_history(const std::string& commit,
                                      const std::vector<std::string>& shared,
                                      unsigned depth) const {
    constexpr std::size_t longest_detour = 100;
    if (commit.empty() || holds(shared, commit)) return {};
    std::vector<std::string> revisions{commit};
    for (const auto& id : shared) revisions.push_back("^" + id);
    auto graph = shared.empty() ? Graph{} : read_graph(repository_.git(), revisions);
    bool joins = false;
    bool has_root = false;
    for (const auto& [id, parents] : graph) {
      has_root = has_root || parents.empty();
      for (const auto& parent : parents) joins = joins || holds(shared, parent);
    }
    if (joins || (!graph.empty() && !has_root && graph.size() <= longest_detour)) return graph;
    return recent_history(repository_.git(), commit, depth);
  }

  /// Only trees are named as present: a shallow sandbox lacks the ancestors of what it has.
  void pack(const Graph& graph, const std::vector<std::string>& edges,
            const std::vector<std::string>& shared, const Entries& staged) const {
    std::string wanted;
    for (const auto& [id, parents] : graph) wanted += id + "\n";
    for (const auto& [path, entry] : staged) {
      if (!entry.empty() && !is_submodule(entry)) wanted += object_of(entry) + "\n";
    }
    const auto objects = root_.make("objects");
    const auto git = layered_over(repository_, objects);
    std::string limits;
    for (const auto& id : edges) limits += "--shallow " + id + "\n";
    for (const auto& id : shared) limits += "^" + id + "^{tree}\n";
    // Within one commit a search for new deltas finds few, and takes longer than sending them.
    if (!wanted.empty()) {
      git({"pack-objects", "-q", "--revs", "--delta-base-offset", "--compression=1",
           graph.size() > 1 ? "--window=10" : "--window=0", objects.path("pack/pack")},
          limits + wanted);
    }
    objects.make("info").remove_file("alternates");
  }

  void make_index(const Position& now, const Entries& staged) const {
    const Git git{
        .cwd = root_.path(), .env = without_user_config(), .stop = repository_.git().stop};
    const auto inside = git.with("GIT_DIR", root_.path()).with("GIT_WORK_TREE", root_.path());
    if (!now.head.commit.empty()) inside({"read-tree", now.head.commit});
    if (!staged.empty())
      inside({"update-index", "-z", "--index-info"}, index_info(repository_, staged));
    for (const auto& [option, flag] : {std::pair{"--skip-worktree", &IndexMark::skipped},
                                       std::pair{"--assume-unchanged", &IndexMark::assumed}}) {
      const auto paths = paths_with(now.marks, flag);
      if (!paths.empty()) inside({"update-index", "-z", option, "--stdin"}, paths);
    }
  }

  Repository repository_;
  TempDir temp_;
  Dir root_;
};

}  // namespace sandsync::detail::git
