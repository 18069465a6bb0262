#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/git/repo/merge.hpp"
#include "sandsync/detail/git/repo/settings.hpp"
#include "sandsync/detail/git/repo/store.hpp"

// Makes commits in a store, touching no ref, index or working file.
namespace sandsync::detail::git {

/// One path of a commit to be made. `read` writes exactly `content.size` bytes; content that is
/// neither a file nor a link removes the path.
struct CommitFile {
  std::string path{};
  Content content{};
  std::function<void(const Sink&)> read{};
};

inline constexpr std::string_view snapshot_subject = "Uncommitted work from the sandbox";

inline std::string write_tree(const QuarantineStore& store, const std::string& commit,
                              const Entries& changes) {
  const auto git = store.git().with("GIT_INDEX_FILE", store.temp() / ("index-" + random_id()));
  // A split index would leave its other half in the repository.
  const auto whole =
      git.with("GIT_CONFIG_PARAMETERS", "'core.splitindex=false' 'index.sparse=false'");
  if (!commit.empty()) whole({"read-tree", commit});
  whole({"update-index", "-z", "--index-info"}, index_info(store.repository(), changes));
  return whole.line({"write-tree"});
}

inline std::string commit_tree(const QuarantineStore& store, const std::string& tree,
                               const Args& parents, std::string_view subject,
                               const std::string& date = {}) {
  auto git = store.git();
  const auto identity = identity_of(store.repository());
  for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
    if (environment((role + "NAME").c_str()).empty())
      git.env.emplace_back(role + "NAME", identity.name);
    if (environment((role + "EMAIL").c_str()).empty())
      git.env.emplace_back(role + "EMAIL", identity.email);
    if (!date.empty()) git.env.emplace_back(role + "DATE", date);
  }
  Args args{"commit-tree", "--no-gpg-sign", tree};
  for (const auto& parent : parents) {
    if (!parent.empty()) args.insert(args.end(), {"-p", parent});
  }
  return git.line(args, std::string(subject) + "\n");
}

/// Stores the files' bytes as they are, through one process, and returns their entries.
inline Entries store_files(const QuarantineStore& store, const std::vector<CommitFile>& files) {
  const Fd script = Dir::open(store.temp().path()).create_file("blobs-" + random_id());
  const auto put = [&](std::string_view bytes) { write_all(script, bytes, store.temp().path()); };
  for (const auto& file : files) {
    if (!file.content.has_bytes()) continue;
    put("blob\nmark :1\ndata " + std::to_string(file.content.size) + "\n");
    file.read(put);
    put("\nget-mark :1\n");
  }
  std::string ids;
  store.git().stream({"fast-import", "--quiet"}, source_of_file(script),
                     [&](std::string_view bytes) { ids += bytes; });
  Entries entries;
  std::string_view rest = ids;
  for (const auto& [path, content, read] : files) {
    const char* mode = (content.mode & 0100U) != 0 ? "100755 " : "100644 ";
    entries[path] = !content.has_bytes() ? ""
                                         : (content.is_link() ? "120000 " : mode) +
                                               std::string(take_until(rest, '\n'));
  }
  return entries;
}

/// For a commit that gets the same id each time that it is made from this one.
inline std::string date_of(const QuarantineStore& store, const std::string& commit) {
  const auto stamp =
      commit.empty() ? "0" : store.git().line({"rev-list", "--timestamp", "-1", commit, "--"});
  return "@" + split(stamp, ' ').at(0) + " +0000";
}

/// `parent` with `files` laid over it, or `parent` itself if they change nothing. The commit has
/// its parent's date, so the same work always gives the same id.
inline std::string commit_files(const QuarantineStore& store, const std::string& parent,
                                const std::vector<CommitFile>& files) {
  if (files.empty()) return parent;
  const auto& git = store.git();
  const auto tree = write_tree(store, parent, store_files(store, files));
  if (tree == git.line({"rev-parse", store.repository().tree_of(parent) + "^{tree}"}))
    return parent;
  return commit_tree(store, tree, {parent}, snapshot_subject, date_of(store, parent));
}

/// One file's entry with both sides' changes, if they do not overlap.
inline std::optional<std::string> merge_entry(const QuarantineStore& store, const std::string& base,
                                              const std::string& ours, const std::string& theirs) {
  if (ours == theirs) return ours;
  std::vector<std::string> texts;
  for (const auto& entry : {base, ours, theirs}) {
    auto text = entry.starts_with("100") ? small_blob(store.git(), object_of(entry)) : std::nullopt;
    if (!text) return std::nullopt;
    texts.push_back(std::move(*text));
  }
  const auto merged = merge_text(texts[0], texts[1], texts[2], store.git().stop);
  if (!merged) return std::nullopt;
  return std::string(mode_of(mode_of(ours) == mode_of(base) ? theirs : ours)) + " " +
         store.git().line({"hash-object", "-w", "--no-filters", "--stdin"}, *merged);
}

struct Merged {
  std::string commit{};  ///< "" when there are conflicts.
  std::vector<std::string> conflicts{};
};

/// Merges path by path, as the working files are merged, so that the two agree and no merge driver
/// runs. A file renamed on one side and edited on the other is therefore a conflict.
inline Merged merge_commits(const QuarantineStore& store, const std::string& ours,
                            const std::string& theirs, const Limits& limits) {
  const auto& git = store.git();
  const auto base =
      store.repository().tree_of(chomp(git.attempt({"merge-base", ours, theirs}).value_or("")));
  const auto our_changes = diff_trees(git, base, ours);
  std::vector<std::string> written;
  for (const auto& [path, change] : our_changes) {
    if (!change.after.empty()) written.push_back(path);
  }
  const PathSet our_files(std::move(written));
  Merged merged;
  Entries entries;
  for (const auto& [path, change] : diff_trees(git, base, theirs, limits)) {
    std::optional<std::string> entry = change.after;
    if (const auto both = our_changes.find(path); both != our_changes.end()) {
      entry = merge_entry(store, change.before, both->second.after, change.after);
    } else if (!change.after.empty() && (our_files.covers(path) || our_files.reaches_into(path))) {
      entry.reset();
    }
    if (entry) {
      entries[path] = *entry;
    } else {
      merged.conflicts.push_back(path);
    }
  }
  if (merged.conflicts.empty()) {
    merged.commit = commit_tree(store, write_tree(store, ours, entries), {ours, theirs},
                                "Merge the sandbox's commits");
  }
  return merged;
}

}  // namespace sandsync::detail::git
