#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/content_reader.hpp"

namespace sandsync::detail::workspace {

/// What a later stage was about to send. If the host never learns how that ended, this tells its
/// own changes from the sandbox's.
struct PendingUpload {
  static constexpr std::string_view file_name = "flight";

  static Manifest read(const Dir& folder) {
    const auto bytes = folder.read(file_name);
    if (!bytes) return {};
    return RecordReader(*bytes, file_name, 1, folder.path(file_name)).manifest();
  }

  /// Earlier tries' changes are in the baseline only in memory, so they stay on the list.
  static void add(const Dir& folder, const std::vector<FileUpdate>& updates) {
    Manifest newer;
    for (const auto& update : updates) newer.push_back({update.entry.path, update.entry.content});
    auto entries = read(folder);
    overlay(entries, std::move(newer));
    RecordWriter out(file_name, 1);
    out.manifest(entries);
    folder.write(file_name, std::move(out).finish(), Dir::Durability::synced);
  }
};

/// Brings what the state believes of the sandbox up to date, in memory.
class SandboxChangeTracker {
 public:
  struct Options {
    bool everything = false;  ///< Lists the whole tree, trusting no earlier listing.
    bool take_over = false;   ///< Marks the sandbox as this state's, whatever it was.
    bool with_content = false;
    std::vector<git::Question> questions{};
  };

  SandboxChangeTracker(Session& session, State& state, std::vector<std::string>& warnings)
      : session_(&session),
        state_(&state),
        warnings_(&warnings),
        committed_(state.marker.listing) {}

  /// The listing that the saved state names.
  [[nodiscard]] std::uint64_t committed() const { return committed_; }

  void survey(const Scope& scope, const Options& options) {
    const bool all = options.everything || options.take_over;
    auto survey = session_->sandbox->survey(
        state_->marker, {.base = all ? 0 : state_->marker.listing,
                         .keep = committed_,
                         .take_over = options.take_over,
                         .scope = &scope,
                         .state = state_,
                         .spool = options.with_content ? &session_->spool() : nullptr,
                         .questions = options.questions});
    if (session_->watch != nullptr) session_->watch->surveyed = scope;
    has_answers = survey.has_answers;
    has_repository = survey.has_repository;
    is_partial = !survey.warnings.empty();
    for (const auto& warning : survey.warnings)
      warn("not all of the sandbox could be listed: " + warning);
    if (session_->sandbox->is_unmarked()) {
      warn(
          "the sandbox's marker cannot be written, so a rollback to before this command would go "
          "unnoticed; make room there");
    }
    state_->marker.listing = survey.listing;
    state_->modes.sandbox = survey.modes.value_or(state_->modes.sandbox);
    for (const auto& entry : survey.entries) state_->modes.note_shown(entry);
    if (survey.full) {
      start_over(std::move(survey.entries));
    } else {
      overlay(state_->pending, std::move(survey.entries));
    }
    tidy();
    if (!options.take_over && !state_->marker.token.empty()) require_any_file();
  }

  /// Reads the pending entries that `wanted` picks.
  void identify(const std::function<bool(const Entry&)>& wanted) {
    Manifest entries;
    std::copy_if(state_->pending.begin(), state_->pending.end(), std::back_inserter(entries),
                 wanted);
    ContentReader(*session_, *state_, ContentReader::Need::digests).read(entries);
    learn(std::move(entries));
  }

  /// Takes note of entries of `pending` that have been read.
  void learn(Manifest entries) {
    overlay(state_->pending, std::move(entries));
    tidy();
  }

  /// Notes the modes that did not take, such as on another user's file or a mount with fixed ones.
  void note_stuck_modes(const Manifest& sent, const Manifest& mismatches) {
    auto& modes = state_->modes;
    for (auto entry = sent.begin(); !modes.stuck.empty() && entry != sent.end(); ++entry)
      modes.stuck.erase(entry->path);
    std::vector<std::string> paths;
    for (const auto& [path, shown, mtime, stamp] : mismatches) {
      const auto wanted = content_at(sent, path);
      if (!(shown.is_file() || shown.is_directory()) || shown.kind != wanted.kind ||
          shown.size != wanted.size ||
          modes.sandbox.of(shown).mix(shown.mode, wanted.mode) == wanted.mode)
        continue;
      modes.stuck[path] = shown.mode;
      paths.push_back(path);
    }
    if (!paths.empty())
      warn("the sandbox did not take the mode of " + name_some(paths) + "; the host keeps its own");
  }

  /// Advances the baseline over what an interrupted stage did deliver. Needs a survey first.
  void recover_upload() {
    auto upload = PendingUpload::read(session_->saved.folder());
    if (upload.empty()) return;
    identify([&](const Entry& entry) { return find_entry(upload, entry.path) != nullptr; });
    for (auto& sent : upload) {
      // A directory and a file take each other's place in two steps, of which one may be done.
      const auto base = content_at(state_->baseline, sent.path);
      if (base.exists() && base.is_directory() != sent.content.is_directory() &&
          !state_->believed(sent.path).exists()) {
        sent.content = {};
      }
    }
    std::erase_if(upload, [&](const Entry& sent) {
      return !same(sent.content, state_->believed(sent.path));
    });
    for (const auto& sent : upload) {
      if (find_entry(state_->pending, sent.path) != nullptr)
        landed.push_back({sent.path, content_at(state_->baseline, sent.path)});
    }
    state_->advance(std::move(upload));
  }

  void warn(const std::string& text) {
    if (std::ranges::count(*warnings_, text) == 0) warnings_->push_back(text);
  }

  /// The paths that `recover_upload` advanced, with what they held before.
  Manifest landed;
  bool is_partial = false;  ///< The last survey could not list everything.
  bool has_repository = false;
  bool has_answers = false;  ///< To the last survey's questions.

 private:
  /// A marker outside the workspace outlives an emptying of that.
  void require_any_file() const {
    if (!has_outer_runtime(session_->options) || count_with_bytes(state_->baseline) == 0) return;
    const auto is_there = [&](const Entry& known) {
      const auto now = state_->believed(known.path);
      return now.exists() && now.mark != Mark::doubtful && !now.is_directory();
    };
    if (std::ranges::none_of(state_->baseline, is_there) && count_with_bytes(state_->pending) == 0)
      fail_lost(session_->options.sandbox_dir);
  }

  void start_over(Manifest listed) {
    for (auto& entry : listed) {
      const Entry* old = find_entry(state_->pending, entry.path);
      if (old != nullptr && old->content.mark == Mark::foreign && old->mtime == entry.mtime &&
          old->content.kind == entry.content.kind && old->content.size == entry.content.size) {
        entry.content.mark = Mark::foreign;
      }
    }
    Manifest missing;
    merge_manifests(state_->baseline, listed, [&](const Entry* known, const Entry* entry) {
      if (entry != nullptr) return;
      missing.push_back({known->path, {.kind = EntryKind::special, .mark = Mark::doubtful}});
    });
    overlay(listed, std::move(missing));
    state_->pending = std::move(listed);
  }

  /// Nothing is under a file, a link or a deletion, whatever a path through a link may reach.
  void tidy() {
    const Entry* leaf = nullptr;
    for (auto& entry : state_->pending) {
      state_->adjust_mode(entry);
      if (leaf != nullptr && is_below(entry.path, leaf->path)) {
        entry.content = {};
      } else if (entry.content.has_bytes() || !entry.content.exists()) {
        leaf = &entry;
      }
    }
    state_->drop_settled();
  }

  Session* session_;
  State* state_;
  std::vector<std::string>* warnings_;
  std::uint64_t committed_;
};

}  // namespace sandsync::detail::workspace
