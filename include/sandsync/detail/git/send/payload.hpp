#pragma once

#include <future>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/lfs.hpp"
#include "sandsync/detail/git/repo/settings.hpp"
#include "sandsync/detail/git/send/offer.hpp"
#include "sandsync/detail/git/send/position.hpp"
#include "sandsync/detail/scripts/lfs.sh.hpp"

namespace sandsync::detail::git {

/// What a stage sends for one repository: a directory that is a whole `.git`, or an update for one.
/// git.sh describes it.
class GitPayload {
 public:
  GitPayload(const Repository& repository, const std::string& scratch)
      : repository_(repository), temp_(scratch), root_(Dir::open(temp_.path())) {}

  /// Waits until it is whole, and throws if it could not be made.
  [[nodiscard]] const Dir& root() const {
    if (making_.valid()) making_.get();
    return root_;
  }

  /// The sections of an update's settings.
  [[nodiscard]] const std::vector<std::string>& sections() const { return sections_; }

  /// Starts to make it a standalone `.git`, so that a first stage can read its files meanwhile.
  void start_clone(Position now, Offer offer, std::string runtime_dir) {
    making_ = std::async(std::launch::async | std::launch::deferred, &GitPayload::make_clone, this,
                         std::move(now), std::move(offer), std::move(runtime_dir));
  }

  /// Makes it the input of `add_history`, and of `move_head` for an index that changes at `paths`.
  void make_update(const Position& now, const Offer& offer, const std::set<std::string>& paths) {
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
    write("edges", joined(add_objects(now, offer, staged), '\n'));
    std::string refs;
    for (const auto& [name, id] : offer.refs) refs.append(name).append(" ").append(id) += '\n';
    write("refs", refs);
    for (std::size_t n = 0; n < sections_.size(); ++n)
      write("settings/" + std::to_string(n), sections_[n]);
    write("entries", index_info(repository_, entries));
    write("skip-worktree", paths_with(marks, &IndexMark::skipped));
    write("assume-unchanged", paths_with(marks, &IndexMark::assumed));
  }

  /// For a sandbox that has lost an object which a delta needs. False if there is no such delta.
  bool pack_without_deltas() {
    if (without_base_.empty()) return false;
    pack_thin(std::exchange(without_base_, {}));
    return true;
  }

 private:
  void make_clone(const Position& now, const Offer& offer, const std::string& runtime_dir) {
    Entries staged;
    for (const auto& [path, mark] : now.marks) {
      if (mark.staged) staged[path] = mark.entry;
    }
    const auto edges = add_objects(now, offer, staged);
    if (!edges.empty()) write("shallow", joined(edges, '\n'));
    for (const char* path : {"refs/heads", "refs/tags", "hooks"})
      static_cast<void>(root_.make(path));
    const auto& [commit, ref] = now.head;
    write("HEAD", (ref.empty() ? commit : "ref: " + ref) + "\n");
    if (!ref.empty() && !commit.empty()) write(ref, commit + "\n");
    std::string refs;
    for (const auto& [name, id] : offer.refs) refs.append(id).append(" ").append(name) += '\n';
    write("packed-refs", refs);
    write("sandsync.tags", refs);
    auto config = sandbox_config(repository_);
    for (const auto& section : sections_) {
      if (config.find(section) == std::string::npos) config += section;
    }
    write("config", config);
    make_index(now, staged);
    write("info/exclude", sandbox_excludes(repository_, runtime_dir));
    write("info/attributes", sandbox_attributes(repository_));
  }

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

  /// Gives the commits whose parents are left out. Only trees are named as present, since a shallow
  /// sandbox lacks the ancestors of what it has.
  Args add_objects(const Position& now, const Offer& offer, const Entries& staged) {
    std::string wanted;
    for (const auto& [id, parents] : offer.graph) wanted += id + "\n";
    for (const auto& [path, entry] : staged) {
      if (!entry.empty() && !is_submodule(entry)) wanted += object_of(entry) + "\n";
    }
    auto edges = edges_of(repository_, offer.graph);
    std::string shallow;
    for (const auto& id : edges) shallow += "--shallow " + id + "\n";
    std::string present;
    for (const auto& id : offer.present) present += "^" + id + "^{tree}\n";

    const auto objects = root_.make("objects");
    const auto git = layered_over(repository_, objects);
    const auto pack = [&](Args args, const std::string& input) {
      args.insert(args.begin(), {"pack-objects", "-q", "--delta-base-offset", "--compression=1"});
      if (repository_.is_partial()) args.emplace_back("--missing=allow-any");
      args.push_back(objects.path("pack/pack"));
      for (const auto& name : split(git(args, input), '\n')) {
        if (repository_.is_partial()) write("objects/pack/pack-" + name + ".promisor", "");
      }
    };
    if (!wanted.empty() && !offer.delta_base.empty()) {
      // As a shallow commit, the base stands for its own files alone.
      const auto& base = offer.delta_base;
      without_base_ = shallow + present + wanted;
      pack_thin("--shallow " + base + "\n^" + base + "\n" + without_base_);
    } else if (!wanted.empty()) {
      // Within one commit a search for new deltas finds few, and takes longer than sending them.
      pack({"--revs", offer.graph.size() > 1 ? "--window=10" : "--window=0"},
           shallow + present + wanted);
    }
    if (!offer.tag_objects.empty()) pack({}, joined(offer.tag_objects, '\n'));
    objects.make("info").remove_file("alternates");

    sections_ = offered_sections(repository_, now.head);
    // An image may have a commit and lack its objects.
    if (now.uses_lfs && offer.is_first) add_lfs(range_of({now.head.commit}, {}) + wanted);
    if (now.uses_lfs && !offer.is_first) add_lfs(wanted.empty() ? "" : present + wanted);
    return edges;
  }

  /// A pack with deltas against objects that it lacks, which `add_history` completes.
  void pack_thin(const std::string& input) const {
    const auto folder = root_.make("objects/pack");
    folder.remove_file("pack-thin.pack");
    const Fd file = folder.create_file("pack-thin.pack");
    repository_.git().stream(
        {"pack-objects", "-q", "--revs", "--thin", "--shallow", "--stdout", "--window=10",
         "--delta-base-offset", "--compression=1"},
        source_of(input), [&](std::string_view bytes) { write_all(file, bytes, folder.path()); });
  }

  /// The objects that the host has for the pointers in `range`, so that no server is needed.
  void add_lfs(const std::string& range) {
    append(sections_, lfs_sections());
    write("lfs/stand-in", as_program(sh::lfs::lfs_stand_in) + "\n");
    if (range.empty() || !path_exists(lfs_store(repository_))) return;
    const auto store = Dir::open(lfs_store(repository_));
    for (const auto& object : lfs_objects(repository_.git(), range, "--no-walk")) {
      const auto parent = parent_path(object.path);
      if (const auto from = store.find(parent)) {
        copy_file(*from, base_name(object.path), root_.make(join_path("lfs", parent)),
                  object.content.size);
      }
    }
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
  std::vector<std::string> sections_;
  std::string without_base_;         ///< What a thin pack was asked for, but for its base.
  std::shared_future<void> making_;  // Last, so that its thread ends before what it uses.
};

}  // namespace sandsync::detail::git
