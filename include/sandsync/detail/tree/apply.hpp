#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/journal.hpp"

namespace sandsync::detail {

/// The actions of a journal that were not carried out.
struct Leftovers {
  std::vector<Conflict> raced{};   ///< The path had changed again; the new version is beside it.
  std::vector<Skipped> refused{};  ///< The filesystem will not take this path.

  [[nodiscard]] std::vector<std::string> paths() const {
    auto all = paths_of(raced).paths();
    append(all, paths_of(refused).paths());
    return all;
  }
};

/// Carries out a journal. Everything is written beside its target and synced before the first
/// rename, so each file is wholly old or wholly new at every moment, and running it again after
/// any failure finishes the job.
///
/// One race remains: a file that is replaced by rename between its last check and our own rename.
class Applier {
 public:
  /// Files that are replaced or deleted go to `replaced`, under their own paths, if it is given.
  Applier(const Journal& journal, const Fd& spool, const Dir& root, const Dir* replaced)
      : journal_(&journal),
        spool_(&spool),
        root_(&root),
        shelves_(replaced != nullptr ? std::optional(Walker(*replaced)) : std::nullopt),
        progress_(journal.actions.size()) {}

  Leftovers run() && {
    try {
      TreeView view(*root_);
      for (std::size_t n = 0; n < progress_.size(); ++n) attempt(n, [&] { prepare(n, view); });
      batch_.flush();
      Walker leaving(*root_);
      for (auto n = progress_.size(); n-- > 0;) attempt(n, [&] { clear(n, leaving); });
      Walker arriving(*root_);
      for (std::size_t n = 0; n < progress_.size(); ++n) attempt(n, [&] { place(n, arriving); });
      if (!leftovers_.refused.empty()) remove_temporaries();
      relock();
      batch_.flush();
    } catch (...) {
      tidy_up();
      throw;
    }
    return std::move(leftovers_);
  }

  /// The name of the copy that action `n` leaves if its path has changed meanwhile.
  static std::string copy_name(const Journal& journal, std::size_t n) {
    return conflict_name(base_name(journal.actions[n].path), tag(journal, n));
  }

  /// Removes what an interrupted run left beside its targets.
  void remove_temporaries() {
    // Each lies in some directory above its target.
    std::set<std::string_view> homes;
    for (const auto& act : journal_->actions) {
      auto up = parent_path(act.path);
      while (act.after.has_bytes() && homes.insert(up).second) up = parent_path(up);
    }
    const auto prefix = std::string(temporary_prefix) + journal_->id + "-";
    Walker walker(*root_);
    for (const auto home : homes) {
      unless_refused([&] {
        const Dir* found = walker.find(home);
        for (const auto& name : found != nullptr ? found->names() : std::vector<std::string>()) {
          if (name.starts_with(prefix)) found->remove_file(name);
        }
      });
    }
  }

 private:
  enum class Stage : std::uint8_t { due, raced, finished };
  struct Progress {
    Stage stage = Stage::due;
    bool occupied = false;  ///< Whether `before` is still in place.
    std::uint64_t stamp = 0;
    std::size_t home = 0;  ///< The length of the ancestor that holds the temporary.
  };

  template <class Work>
  void attempt(std::size_t n, Work work) {
    if (progress_[n].stage == Stage::finished) return;
    try {
      work();
    } catch (const IoError& error) {
      if (!error.is_refusal()) throw;
      progress_[n].stage = Stage::finished;
      leftovers_.refused.push_back(make_skip(action(n).path, SkipCode::unwritable, error.cause()));
    }
  }

  void prepare(std::size_t n, TreeView& view) {
    const auto& act = action(n);
    auto& progress = progress_[n];
    const Entry planned{.content = act.before, .stamp = act.stamp};
    const auto seen = view.look(act.path, &planned);
    const auto& now = seen.content;
    progress.stamp = seen.stamp;
    const bool sets_mode = act.before.is_directory() && act.after.is_directory();
    if (sets_mode ? !now.is_directory() : same_work(now, act.after)) {
      progress.stage = Stage::finished;
      return;
    }
    progress.occupied = same_work(now, act.before) && now.exists();
    const bool cleared = !now.exists() && (!act.before.exists() || changes_shape(act));
    if (!progress.occupied && !cleared) progress.stage = Stage::raced;
    if (progress.occupied && now.has_bytes() && shelves_) keep(n, view.walker());
    const auto home = view.existing_parent(act.path);
    progress.home = home.size();
    if (act.after.is_file()) write_temporary(n, enter(view.walker(), home));
  }

  void keep(std::size_t n, Walker& walker) {
    const auto& act = action(n);
    const auto name = base_name(act.path);
    const Dir& parent = enter(walker, parent_path(act.path));
    const Dir& shelf = shelves_.value().make(parent_path(act.path), 0700);
    shelf.remove_file(name);
    // A second name also catches what a program that has the file open writes to it later.
    auto status = parent.status(name);
    const bool linked = status.links == 1 && parent.hard_link(name, shelf, std::string(name));
    if (!linked) copy_entry(parent, name, shelf);
    // Linking changes the ctime alone. A write would still show, in an mtime that is no longer old.
    if (linked && stamp_of(status) == progress_[n].stamp && !is_young(status.mtime)) {
      status.ctime = parent.status(name).ctime;
      progress_[n].stamp = stamp_of(status);
    }
    batch_.add(shelf.fd(), shelf.path());
  }

  void copy_entry(const Dir& from, std::string_view name, const Dir& to) {
    if (const auto file = from.open_file(name)) {
      Fd copy = to.clone_file(file->fd, name);
      if (!copy) {
        copy = to.create_file(name);
        copy_range(file->fd, 0, file->status.size, copy, to.path(name));
      }
      set_mode(copy, file->status.mode, to.path(name));
      set_mtime(copy, file->status.mtime, to.path(name));
      batch_.add(copy, to.path(name));
    } else if (const auto target = from.read_link(name)) {
      to.make_link(name, *target);
    }
  }

  void write_temporary(std::size_t n, const Dir& directory) {
    const auto& act = action(n);
    const auto path = root_->path(act.path);
    unlock(directory);
    const Fd file = directory.create_file(temporary(n));
    if (copy_range(*spool_, act.offset, act.after.size, file, path) != act.after.size) {
      fail(Errc::state_error, path, "has lost its downloaded content");
    }
    set_mode(file, act.after.is_file() ? act.after.mode : Mode{0644}, path);
    if (act.mtime) set_mtime(file, *act.mtime, path);
    batch_.add(file, path);
  }

  /// Removes what a rename cannot replace, and what is to be deleted.
  void clear(std::size_t n, Walker& walker) {
    const auto& act = action(n);
    auto& progress = progress_[n];
    if (progress.stage != Stage::due || !progress.occupied || !changes_shape(act)) return;
    progress.occupied = false;
    if (walker.parent_of(act.path) == nullptr) return;
    // Readied first, so that nothing comes between the last check and the removal.
    const Dir& parent = touch(enter(walker, parent_path(act.path)));
    if (act.before.has_bytes() && !still_there(n, walker)) {
      progress.stage = Stage::raced;
      return;
    }
    if (act.before.has_bytes()) {
      parent.remove_file(base_name(act.path));
    } else if (!parent.remove_dir(base_name(act.path)) && act.after.exists()) {
      progress.stage = Stage::raced;
    }
  }

  void place(std::size_t n, Walker& walker) {
    const auto& act = action(n);
    const bool due = progress_[n].stage == Stage::due;
    if (due && (!act.after.exists() || put(n, walker))) return;
    auto conflict = make_conflict(act.path, ConflictCode::changed_meanwhile);
    if (act.after.has_bytes()) {
      const auto home = home_of(n);
      const Dir& directory = touch(enter(walker, home));
      if (act.after.is_link()) {
        // As text in a file, because the copy may be at another depth than the link was meant for.
        directory.remove_file(temporary(n));
        write_temporary(n, directory);
      }
      const auto name = copy_name(*journal_, n);
      if (!directory.rename_if_absent(temporary(n), directory, name)) {
        directory.remove_file(temporary(n));
      }
      conflict.kept_at = join_path(home, name);
    }
    leftovers_.raced.push_back(std::move(conflict));
  }

  /// False if something else has taken the place.
  bool put(std::size_t n, Walker& walker) {
    const auto& act = action(n);
    const auto name = base_name(act.path);
    if (!make_parents(parent_path(act.path), walker)) return false;
    if (act.after.is_directory()) {
      // Made with its mode, so that an interruption here leaves at most the umask to show.
      touch(enter(walker, parent_path(act.path))).make_dir(name, act.after.mode);
      const Dir* made = walker.find(act.path);
      if (made != nullptr) set_mode(made->fd(), act.after.mode, made->path());
      return made != nullptr;
    }
    const Dir parent = touch(enter(walker, parent_path(act.path))).make("");
    std::optional<Dir> distant;
    if (act.after.is_link()) {
      progress_[n].home = parent_path(act.path).size();
      std::string target(act.after.size, '\0');
      target.resize(read_at(*spool_, target, act.offset, act.path));
      parent.make_link(temporary(n), target);
    } else if (home_of(n) != parent_path(act.path)) {
      distant = enter(walker, home_of(n)).make("");
    }
    const Dir& home = distant ? *distant : parent;
    if (!progress_[n].occupied) return home.rename_if_absent(temporary(n), parent, name);
    if (!still_there(n, walker)) return false;
    home.rename(temporary(n), parent, name);
    return true;
  }

  bool make_parents(std::string_view directory, Walker& walker) {
    if (walker.find(directory) != nullptr) return true;
    return make_parents(parent_path(directory), walker) &&
           touch(enter(walker, parent_path(directory))).make_dir(base_name(directory));
  }

  bool still_there(std::size_t n, Walker& walker) const {
    const auto& act = action(n);
    if (stamp_of(walker.status(act.path)) == progress_[n].stamp) return true;
    // It may have been too young for a stamp. Hashing takes a while, so the stat data must also
    // hold still across it.
    const auto before = walker.status(act.path);
    return same(read_entry(walker, act.path, act.before.kind).content, act.before) &&
           walker.status(act.path) == before;
  }

  const Dir& enter(Walker& walker, std::string_view directory) const {
    const Dir* found = walker.find(directory);
    if (found == nullptr) fail(Errc::busy, root_->path(directory), "vanished while in use");
    return *found;
  }

  /// Readies a directory for a change to its entries.
  const Dir& touch(const Dir& directory) {
    unlock(directory);
    batch_.add(directory.fd(), directory.path());
    return directory;  // NOLINT(bugprone-return-const-ref-from-parameter): a walker owns it
  }

  void unlock(const Dir& directory) {
    const auto mode = status_of(directory.fd(), directory.path()).mode;
    if ((mode & 0200U) != 0) return;
    set_mode(directory.fd(), mode | 0200U, directory.path());
    unlocked_.emplace_back(relative_to(directory.path(), root_->path()), mode);
  }

  void relock() {
    for (const auto& [path, mode] : std::exchange(unlocked_, {})) {
      if (const auto directory = root_->find(path)) set_mode(directory->fd(), mode, path);
    }
  }

  void tidy_up() noexcept {
    try {
      remove_temporaries();
      relock();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }

  static bool changes_shape(const Action& act) {
    return !act.after.exists() || act.before.is_directory() != act.after.is_directory();
  }

  [[nodiscard]] const Action& action(std::size_t n) const { return journal_->actions[n]; }
  [[nodiscard]] std::string_view home_of(std::size_t n) const {
    return std::string_view(action(n).path).substr(0, progress_[n].home);
  }
  static std::string tag(const Journal& journal, std::size_t n) {
    return journal.id + "-" + std::to_string(n);
  }
  [[nodiscard]] std::string temporary(std::size_t n) const {
    return std::string(temporary_prefix) + tag(*journal_, n);
  }

  const Journal* journal_;
  const Fd* spool_;
  const Dir* root_;
  std::optional<Walker> shelves_;
  std::vector<Progress> progress_;
  std::vector<std::pair<std::string, Mode>> unlocked_;
  SyncBatch batch_;
  Leftovers leftovers_;
};

}  // namespace sandsync::detail
