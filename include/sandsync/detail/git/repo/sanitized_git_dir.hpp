#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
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
  SanitizedGitDir(const Repository& repository, const std::string& sandbox_dir,
                  const std::string& scratch, const Limits& limits)
      : temp_(scratch), limits_(limits) {
    if (!path_exists(join_path(sandbox_dir, ".git"))) return;
    copy_ = Dir::create(temp_ / ".git");
    real_ = Dir::open(sandbox_dir).find(".git");
    if (!real_) return;
    for (const auto& name : real_->names()) {
      if (!is_data(name)) continue;
      visit(*real_, name, [&](const Dir& parent, const std::string& path, const Status& status) {
        take(parent, path, status);
      });
    }
    copy_->write("config", bare_config(repository));
  }

  /// The directory that holds the copy as its `.git`.
  [[nodiscard]] const std::string& path() const { return temp_.path(); }

  /// Gives the sandbox what has changed in the copy: objects first, and HEAD last.
  void write_back() {
    if (!real_) return;
    std::map<std::string, Status> now;
    visit_all(*copy_, [&](const Dir&, const std::string& path, const Status& status) {
      if (status.kind == EntryKind::file && path != "config") now[path] = status;
    });
    for (int turn = 0; turn <= last_turn; ++turn) {
      for (const auto& [path, status] : now) {
        if (turn_of(path) != turn || is_unchanged(path, status)) continue;
        copy_file(*copy_->find(parent_path(path)), base_name(path), real_->make(parent_path(path)),
                  status.size);
      }
    }
    for (auto old = taken_.rbegin(); old != taken_.rend(); ++old) {
      const auto parent = real_->find(parent_path(old->first));
      if (parent && !path_exists(copy_->path(old->first)))
        parent->remove_tree(base_name(old->first));
    }
  }

  /// Removes the locks that a killed git would have left on the index, HEAD and `ref`.
  void remove_locks(const std::string& ref) const {
    for (const auto& path : Args{"index", "HEAD", ref}) {
      const auto parent = real_ && !path.empty() ? real_->find(parent_path(path)) : std::nullopt;
      if (parent) parent->remove_tree(std::string(base_name(path)) + ".lock");
    }
  }

  /// Adds an identity to the sandbox's configuration, if that has none.
  void offer(const Identity& identity) const {
    const auto config = real_ ? real_->read("config", std::uint64_t{1} << 20U) : std::nullopt;
    if (!config || config->find("[user]") != std::string::npos) return;
    real_->write("config", *config + "\n" + identity_section(identity), Dir::Durability::cached,
                 0666);
  }

 private:
  static constexpr int last_turn = 3;

  static int turn_of(std::string_view path) {
    if (path.starts_with("objects/") || path == "shallow") return path.ends_with(".idx") ? 1 : 0;
    return path == "HEAD" ? last_turn : 2;
  }

  static bool is_data(const std::string& name) {
    static const auto names = split(
        "HEAD packed-refs refs logs index shallow objects info MERGE_HEAD MERGE_MSG "
        "CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer",
        ' ');
    return name.starts_with("sharedindex.") ||
           std::find(names.begin(), names.end(), name) != names.end();
  }

  static bool is_data_file(std::string_view path) {
    if (path.starts_with("info/")) return path == "info/exclude";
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

/// Makes a copy of `clone` the `.git` of a local sandbox, sparing sandsync's markers.
inline void install_clone(const Dir& clone, const std::string& sandbox_dir) {
  const auto sandbox = Dir::create(sandbox_dir);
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
