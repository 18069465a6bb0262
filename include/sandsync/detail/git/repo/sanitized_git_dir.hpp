#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/git/repo/files.hpp"
#include "sandsync/detail/git/repo/settings.hpp"

namespace sandsync::detail::git {

/// A private copy of the data in a local sandbox's `.git`, for the host's git to work on. It has
/// none of the sandbox's configuration, hooks, links or pointers to other repositories.
class SanitizedGitDir {
 public:
  /// `directory` is the repository's top, relative to `sandbox_dir`. If that has no `.git`, the
  /// data at `fallback` is taken.
  SanitizedGitDir(const std::string& sandbox_dir, const std::string& directory, bool uses_sha256,
                  const std::string& scratch, const Limits& limits,
                  const std::string& fallback = {})
      : temp_(scratch), limits_(limits) {
    if (!path_exists(sandbox_dir)) return;
    const auto sandbox = Dir::open(sandbox_dir);
    const auto top = sandbox.find(directory);
    const bool is_in_place = top && top->has(".git");
    if (is_in_place) real_ = top->find(".git");
    if (is_in_place && !real_) real_ = follow_pointer(sandbox, *top, directory);
    if (!is_in_place && !fallback.empty()) real_ = sandbox.find(fallback);
    if (is_in_place || real_) copy_ = Dir::create(temp_ / ".git");
    if (!real_) return;
    if (const auto modules = real_->find("modules"); modules && has_worktree(*modules, 0))
      copy_->make("modules/any/worktrees/any").write("gitdir", "");
    for (const auto& name : real_->names()) {
      if (!is_data(name)) continue;
      visit(*real_, name, [&](const Dir& parent, const std::string& path, const Status& status) {
        take(parent, path, status);
      });
    }
    copy_->write("config", bare_config(uses_sha256, copy_->has("reftable")));
    const auto worktrees = copy_->find("worktrees");
    for (const auto& name : worktrees ? worktrees->names() : Args{}) {
      if (const auto worktree = worktrees->find(name)) worktree->write("commondir", "../..\n");
    }
  }

  /// The directory that holds the copy as its `.git`.
  [[nodiscard]] const std::string& path() const { return temp_.path(); }

  /// Gives the sandbox what has changed in the copy: objects first, and HEAD last.
  void write_back() {
    if (!real_) return;
    std::map<std::string, Status> now;
    visit_all(*copy_, [&](const Dir&, const std::string& path, const Status& status) {
      if (status.kind == EntryKind::file && path != "config" && !is_within(path, "worktrees") &&
          !is_within(path, "modules"))
        now[path] = status;
    });
    remove_gone(true);
    for (int turn = 0; turn <= last_turn; ++turn) {
      for (const auto& [path, status] : now) {
        if (turn_of(path) != turn || is_unchanged(path, status)) continue;
        copy_file(*copy_->find(parent_path(path)), base_name(path), real_->make(parent_path(path)),
                  status.size);
      }
    }
    remove_gone(false);
  }

  /// Removes the locks that a killed git would have left on the index, HEAD and `ref`.
  void remove_locks(const std::string& ref) const {
    for (const auto& path : Args{"index", "HEAD", ref}) {
      const auto parent = real_ && !path.empty() ? real_->find(parent_path(path)) : std::nullopt;
      if (parent) parent->remove_tree(std::string(base_name(path)) + ".lock");
    }
  }

  /// Adds a section to the sandbox's configuration, unless that has one with the same first line.
  void offer(const std::string& section) const {
    const auto config = real_ ? real_->read("config", std::uint64_t{1} << 20U) : std::nullopt;
    if (!config || config->find(section.substr(0, section.find('\n'))) != std::string::npos) return;
    real_->write("config", *config + "\n" + section, Dir::Durability::cached, 0666);
  }

 private:
  static constexpr int last_turn = 3;

  /// A submodule's `.git` may be a file that names its data, which must lie in the sandbox.
  static std::optional<Dir> follow_pointer(const Dir& sandbox, const Dir& top,
                                           const std::string& directory) {
    const auto target = gitdir_in(top.read(".git", 8192).value_or(""));
    const auto path =
        normal_path((std::filesystem::path(directory) / target).lexically_normal().string());
    auto found =
        !target.empty() && path && !path->starts_with('/') ? sandbox.find(*path) : std::nullopt;
    return found && !found->has("commondir") ? std::move(found) : std::nullopt;
  }

  static bool has_worktree(const Dir& directory, int depth) {
    constexpr int deepest = 16;
    return depth < deepest &&
           std::ranges::any_of(
               directory.names(),
               [&](const std::string& name) {
                 const auto inner = name != "objects" ? directory.find(name) : std::nullopt;
                 return inner && ((name == "worktrees" && !inner->names().empty()) ||
                                  has_worktree(*inner, depth + 1));
               });
  }

  /// Refs go before anything is written, since a new one may need the place of an old one.
  void remove_gone(bool refs) const {
    Walker copy(*copy_);
    for (const auto& [path, status] : std::views::reverse(taken_)) {
      if ((is_within(path, "refs") || is_within(path, "logs")) != refs ||
          copy.status(path).kind == status.kind)
        continue;
      if (const auto parent = real_->find(parent_path(path))) parent->remove_tree(base_name(path));
    }
  }

  static int turn_of(std::string_view path) {
    if (path.starts_with("objects/") || path == "shallow") return path.ends_with(".idx") ? 1 : 0;
    return path == "HEAD" || path == "reftable/tables.list" ? last_turn : 2;
  }

  static bool is_data(const std::string& name) {
    static const auto names = split(
        "HEAD packed-refs refs logs index shallow objects info MERGE_HEAD MERGE_MSG "
        "CHERRY_PICK_HEAD REVERT_HEAD FETCH_HEAD BISECT_LOG rebase-merge rebase-apply sequencer "
        "reftable worktrees sandsync.tags",
        ' ');
    return name.starts_with("sharedindex.") ||
           std::find(names.begin(), names.end(), name) != names.end();
  }

  static bool is_data_file(std::string_view path) {
    if (path.starts_with("info/")) return path == "info/exclude";
    if (path.starts_with("worktrees/")) {
      return path.ends_with("/HEAD") || path.ends_with("/gitdir") ||
             parent_path(path).ends_with("/reftable");
    }
    if (path.starts_with("objects/pack/")) return path.ends_with(".pack") || path.ends_with(".idx");
    return !path.starts_with("objects/info/");
  }

  [[nodiscard]] bool is_unchanged(const std::string& path, const Status& status) const {
    const auto old = taken_.find(path);
    if (old == taken_.end()) return false;
    return path.starts_with("objects/") || old->second == status;
  }

  void take(const Dir& parent, const std::string& path, const Status& status) {
    admit_path(path, limits_);
    if (status.kind == EntryKind::file && !is_data_file(path)) return;
    // The history that was sent is in here too, so the user's limits on what returns do not apply.
    check_file_count(taken_.size(), Limits{});
    check_byte_count(bytes_ += status.size,
                     {.max_bytes = std::max(limits_.max_bytes, Limits{}.max_bytes)});
    const auto to = copy_->make(parent_path(path));
    const auto name = base_name(path);
    if (status.kind == EntryKind::directory) {
      to.make_dir(name);
    } else if (path.starts_with("objects/")) {
      link_file(parent, name, to, status.size);
    } else {
      copy_file(parent, name, to, status.size);
    }
    if (const auto made = to.status(name); made.kind != EntryKind::absent) taken_[path] = made;
  }

  TempDir temp_;
  Limits limits_;
  std::optional<Dir> real_;
  std::optional<Dir> copy_;
  std::map<std::string, Status> taken_;
  std::uint64_t bytes_ = 0;
};

/// Makes a copy of `clone` the `.git` in a directory of a local sandbox, sparing sandsync's
/// markers.
inline void install_clone(const Dir& clone, const Dir& sandbox) {
  if (sandbox.status(".git").kind != EntryKind::directory) sandbox.remove_tree(".git");
  const auto target = sandbox.make(".git");
  for (const auto& name : target.names()) {
    if (!name.starts_with("sandsync-")) target.remove_tree(name);
  }
  visit_all(clone, [&](const Dir& parent, const std::string& path, const Status& status) {
    if (status.kind == EntryKind::directory) {
      static_cast<void>(target.make(path));
    } else {
      link_file(parent, base_name(path), target.make(parent_path(path)), status.size);
    }
  });
}

}  // namespace sandsync::detail::git
