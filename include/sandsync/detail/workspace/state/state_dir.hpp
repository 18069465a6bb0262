#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/lock.hpp"
#include "sandsync/detail/tree/journal.hpp"
#include "sandsync/detail/tree/state.hpp"

// The state directory has a folder for each host directory, and in it one for each sandbox.
// docs/state.md lists their files.
namespace sandsync::detail::workspace {

inline std::string usual_state_dir() {
  if (const auto base = environment("XDG_STATE_HOME"); base.starts_with('/')) {
    return base + "/sandsync";
  }
  const auto home = environment("HOME");
  if (home.empty()) {
    throw Error(Errc::invalid_argument,
                "neither XDG_STATE_HOME nor HOME is set; name a state directory");
  }
  return home + "/.local/state/sandsync";
}

inline std::string folder_name_for(const std::string& text) {
  return to_hex(sha256(text)).substr(0, 20);
}

/// What all sandboxes of a host directory share. Both paths are resolved.
inline std::string shared_folder(const std::string& state_dir, const std::string& host_dir) {
  return state_dir + '/' + folder_name_for(host_dir);
}

/// Where the state of the workspace that resolved `options` describe is kept.
inline std::string state_folder(const WorkspaceOptions& options) {
  const auto sandbox = options.sandbox_id + '\0' + options.sandbox_dir + '\0' +
                       options.runtime_dir + '\0' + options.adapter_key;
  return shared_folder(options.state_dir, options.host_dir) + '/' + folder_name_for(sandbox);
}

/// Visits the folder of each sandbox that a host directory has been staged to.
inline void for_each_staged(const std::string& state_dir, const std::string& host_dir,
                            const std::function<void(const Dir&)>& visit) {
  const auto path = shared_folder(state_dir, host_dir);
  if (status_through_links(path).kind != EntryKind::directory) return;
  const auto shared = Dir::open(path);
  for (const auto& name : shared.names()) {
    const auto folder = shared.find(name);
    if (folder && folder->has("about") && folder->has(State::file_name)) visit(*folder);
  }
}

/// The ids of the host directory's other sandboxes at the same path, of those whose folder passes
/// `test`. They may be this one, spelt differently.
inline std::vector<std::string> other_ids(const WorkspaceOptions& options,
                                          const std::function<bool(const Dir&)>& test) {
  std::vector<std::string> ids;
  for_each_staged(options.state_dir, options.host_dir, [&](const Dir& folder) {
    const auto id = unless_damaged([&] {
      auto about = read_note(folder, "about");
      about.resize(3);
      return about[1] == options.sandbox_dir && test(folder) ? about[2] : "";
    });
    if (id > "" && id != options.sandbox_id) ids.push_back(id.value());
  });
  return ids;
}

inline std::optional<State> load_state(const Dir& folder) {
  const auto bytes = folder.read(State::file_name);
  if (!bytes) return std::nullopt;
  return State::parse(*bytes, folder.path(State::file_name));
}

/// A state that was parsed ahead of the command that needs it.
struct PreloadedState {
  std::string bytes{};
  std::optional<State> state{};
  bool was_outdated = false;  ///< Another command had saved a different one since.
};

/// One sandbox's folder, locked for as long as this lives.
class StateDir {
 public:
  static constexpr std::string_view connection_name = "connection";
  static constexpr std::string_view cleaned_name = "cleaned";      ///< Since the last stage.
  static constexpr std::string_view finished_name = "finished";    ///< A journal that was applied.
  static constexpr std::string_view abandoned_name = "abandoned";  ///< One to be rolled back.
  static constexpr std::string_view replaced_name = "replaced";    ///< What it took the place of.
  static constexpr std::string_view discarded_name = "discarded";  ///< Losers; kept for longer.

  StateDir(const std::string& path, Duration patience, const std::stop_token& stop,
           std::vector<std::string>* warnings = nullptr, PreloadedState* preloaded = nullptr)
      : folder_(Dir::create(path, 0700)),
        lock_(folder_, DirLock::Kind::exclusive, patience, stop, warnings),
        runs_(folder_.make("runs", 0700)),
        preloaded_(preloaded) {}

  [[nodiscard]] const Dir& folder() const { return folder_; }

  /// The folder that all sandboxes of the host directory share.
  [[nodiscard]] Dir shared() const { return Dir::open(std::string(parent_path(folder_.path()))); }

  [[nodiscard]] std::optional<State> load() const {
    if (preloaded_ == nullptr || !preloaded_->state) return load_state(folder_);
    auto state = std::exchange(preloaded_->state, std::nullopt);
    if (folder_.read(State::file_name) == preloaded_->bytes) return state;
    preloaded_->was_outdated = true;
    return load_state(folder_);
  }

  /// For commands that need no sandbox: an empty state where there is none, or it is damaged.
  [[nodiscard]] State load_or_empty() const {
    return unless_damaged([&] { return load().value_or(State{}); }).value_or(State{});
  }

  void save(const State& state) const {
    folder_.write(State::file_name, state.serialize(), Dir::Durability::synced);
  }

  /// Each command that moves content has a run: a numbered folder. Newest first.
  [[nodiscard]] std::vector<Dir> runs_with(std::string_view name) const {
    std::vector<Dir> found;
    const auto names = runs_.names();
    for (auto number = names.rbegin(); number != names.rend(); ++number) {
      auto run = runs_.find(*number);
      if (run && run->has(name)) found.push_back(std::move(*run));
    }
    return found;
  }

  [[nodiscard]] Dir new_run() const {
    constexpr std::uint64_t first = 1'000'000'000;  // Names of one length sort as numbers do.
    auto next = first;
    for (const auto& name : runs_.names()) {
      next = std::max(next, parse_number<std::uint64_t>(name).value_or(0) + 1);
    }
    return runs_.make(std::to_string(next), 0700);
  }

  /// Keeps unfinished runs, the last two finished ones, and for 30 days those that hold losers.
  void prune() const {
    constexpr std::int64_t month = std::int64_t{30} * 24 * 3600 * nanoseconds_per_second;
    constexpr int most_finished = 2;
    const auto names = runs_.names();
    int finished = 0;
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      const auto run = runs_.find(*name);
      if (!run || run->has(Journal::file_name) || run->has(abandoned_name)) continue;
      const auto losers = run->status(discarded_name);
      const bool recent = run->has(finished_name) && ++finished <= most_finished;
      if (recent ||
          (losers.kind != EntryKind::absent && losers.ctime > now_nanoseconds() - month)) {
        run->remove_file(Spool::file_name);
      } else {
        runs_.remove_tree(*name);
      }
    }
  }

 private:
  Dir folder_;
  DirLock lock_;
  Dir runs_;
  PreloadedState* preloaded_;
};

}  // namespace sandsync::detail::workspace
