#pragma once

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/git/repo/commits.hpp"
#include "sandsync/detail/git/repo/lfs.hpp"
#include "sandsync/detail/git/repo/merge.hpp"
#include "sandsync/detail/tree/entry.hpp"

// Stores working files as `git add` on the host would: filtered, and with their line endings and
// encoding converted.
namespace sandsync::detail::git {

inline constexpr std::string_view snapshot_subject = "Uncommitted work from the sandbox";

/// One path of a commit to be made. Content that is neither a file nor a link removes the path.
struct CommitFile {
  std::string path{};
  Content content{};
  std::function<void(const Sink&)> read{};
};

struct WorkingFiles {
  std::vector<CommitFile> files{};
  Entries submodules{};  ///< Where the commit has a submodule, it gets this entry.
};

/// Runs git in a temporary working tree that holds just the files and the host's attributes.
class Snapshot {
 public:
  Snapshot(const QuarantineStore& store, const std::string& parent)
      : store_(&store),
        temp_(store.temp().path()),
        tree_(Dir::open(temp_.path())),
        git_(with_index_of(store, with_filters(), parent)) {}

  /// Files that are in a submodule belong to no commit here.
  std::vector<std::string> left_out;

  /// The parent's tree with the files laid over it.
  std::string tree_with(const WorkingFiles& work) {
    Entries entries;
    std::vector<std::string> submodules;
    for (const auto& [path, entry] : Index::read(git_).entries) {
      if (!is_submodule(entry)) continue;
      submodules.push_back(path);
      if (work.submodules.contains(path)) entries[path] = work.submodules.at(path);
    }
    const PathSet elsewhere(std::move(submodules));
    std::string added;
    for (const auto& file : work.files) {
      if (elsewhere.covers(parent_path(file.path))) {
        left_out.push_back(file.path);
      } else if (!file.content.has_bytes()) {
        entries[file.path] = "";
      } else if (!write(file)) {
        entries[file.path] = store_directly(file);
      } else {
        added.append(file.path) += '\0';
      }
    }
    if (!added.empty()) git_({"update-index", "--add", "--replace", "-z", "--stdin"}, added);
    return write_tree(*store_, git_, entries);
  }

  /// Under attributes that the host does not have yet, a file can look changed that is only checked
  /// out: as an LFS object, or with other line ends. This gives `tree` without such changes.
  std::string without_mere_checkouts(const std::string& parent, const std::string& tree,
                                     const WorkingFiles& work) {
    const auto changes = diff_trees(git_, parent, tree);
    Entries kept;
    for (const auto& file : work.files) {
      const auto change = changes.find(file.path);
      if (change == changes.end()) continue;
      const auto& [before, after] = change->second;
      const auto stored = is_regular(before) && mode_of(before) == mode_of(after)
                              ? small_blob(git_, object_of(before))
                              : std::nullopt;
      if (!stored) continue;
      const auto object = parse_lfs_pointer(*stored);
      if ((object ? object->digest : sha256(with_crlf(*stored))) == file.content.digest)
        kept[file.path] = before;
    }
    return write_tree(*store_, git_, kept);
  }

 private:
  /// A filter starts at the host's top, as always, and so finds none of the sandbox's files to run.
  /// LFS runs none, and must not see the host's file, whose size it would go by.
  [[nodiscard]] Git with_filters() const {
    const auto& repository = store_->repository();
    const auto& config = repository.config();
    auto git = store_->git().with("GIT_WORK_TREE", temp_.path());
    git.cwd = temp_.path();
    std::erase_if(git.settings, [](const auto& item) { return item.first.starts_with("filter."); });
    git.settings["core.safecrlf"] = "false";
    git.settings["core.attributesfile"] =
        config.user_file("core.attributesfile", "attributes", repository.top());
    git = git.with("SANDSYNC_TOP", repository.top());
    for (const auto& name : config.names_in("filter")) {
      for (const char* part : {".clean", ".process"}) {
        const auto command = config.get("filter." + name + part).value_or("");
        if (command.empty()) continue;
        // Git would store a file as it is when a filter fails that is not required.
        git.settings["filter." + name + ".required"] = "true";
        if (name == "lfs") continue;
        git.settings["filter." + name + part] =
            R"(cd "$SANDSYNC_TOP" || exit; GIT_WORK_TREE=$SANDSYNC_TOP; )" + command;
      }
    }
    return git;
  }

  /// Writes the attributes that govern a file, and then the file, unless it would take their place.
  /// Git falls back on the index only where there is no such file, so each directory gets one.
  bool write(const CommitFile& file) {
    std::string directory;
    for (std::string_view rest = file.path;;) {
      if (prepared_.insert(directory).second) {
        tree_.make(directory).write(attributes_name, store_->repository().attributes_at(
                                                         join_path(directory, attributes_name)));
      }
      const auto name = take_until(rest, '/');
      if (folded(name) == attributes_name) return false;
      if (rest.empty()) break;
      directory = join_path(directory, name);
    }
    const auto parent = tree_.make(directory);
    if (file.content.is_link()) {
      parent.make_link(base_name(file.path), text_of(file));
      return true;
    }
    const Fd copy = parent.create_file(base_name(file.path), 0600 | (file.content.mode & 0100));
    file.read([&](std::string_view bytes) { write_all(copy, bytes, temp_.path()); });
    return true;
  }

  [[nodiscard]] std::string store_directly(const CommitFile& file) const {
    if (file.content.is_link())
      return "120000 " + git_.line({"hash-object", "-w", "--stdin"}, text_of(file));
    return ((file.content.mode & 0100U) != 0 ? "100755 " : "100644 ") +
           git_.line({"hash-object", "-w", "--stdin", "--path=" + file.path}, text_of(file));
  }

  static std::string text_of(const CommitFile& file) {
    std::string text;
    file.read([&](std::string_view bytes) { text += bytes; });
    return text;
  }

  const QuarantineStore* store_;
  TempDir temp_;
  Dir tree_;
  Git git_;
  std::set<std::string> prepared_;
};

/// `parent` with the files laid over it, or `parent` itself if they change nothing. The commit has
/// its parent's date, so the same work always gives the same id.
inline std::string commit_files(const QuarantineStore& store, const std::string& parent,
                                const WorkingFiles& work, bool has_new_attributes,
                                std::vector<std::string>& left_out) {
  if (work.files.empty() && work.submodules.empty()) return parent;
  Snapshot snapshot(store, parent);
  auto tree = snapshot.tree_with(work);
  if (has_new_attributes && !parent.empty())
    tree = snapshot.without_mere_checkouts(parent, tree, work);
  append(left_out, snapshot.left_out);
  if (tree == store.git().line({"rev-parse", store.repository().tree_of(parent) + "^{tree}"}))
    return parent;
  return commit_tree(store, tree, {parent}, snapshot_subject, dated_as(store, parent));
}

/// The paths of those files that are just as `commit` has them.
inline PathSet as_committed(const QuarantineStore& store, const std::string& commit,
                            const WorkingFiles& work) {
  if (work.files.empty()) return {};
  Snapshot snapshot(store, commit);
  const auto changes = diff_trees(store.git(), commit, snapshot.tree_with(work));
  auto paths = paths_of(work.files).paths();
  std::erase_if(paths, [&](const std::string& path) {
    return changes.contains(path) || holds(snapshot.left_out, path);
  });
  return PathSet(std::move(paths));
}

}  // namespace sandsync::detail::git
