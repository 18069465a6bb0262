#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/conflicts/merge.hpp"
#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/restore/merge_inputs.hpp"

namespace sandsync::detail::workspace {

/// Where one side edited a file that the other has renamed, carries the edit to the new name.
/// Renames are told by content, so they need not be committed.
class RenameFollower {
 public:
  RenameFollower(Session& session, const State& state, InboundPolicy& policy, MergeInputs& inputs)
      : session_(&session),
        state_(&state),
        policy_(&policy),
        inputs_(&inputs),
        view_(session.host) {}

  void run() && {
    Manifest moved_there;
    Manifest moved_here;
    for (const auto& [path, theirs, mtime, stamp] : inputs_->changes) {
      const Entry* base = find_entry(inputs_->baseline(), path);
      if (base == nullptr || !base->content.is_file()) continue;
      if (!theirs.exists()) {
        const auto ours = view_.look(path, base).content;
        if (ours.is_file() && !same(ours, base->content)) moved_there.push_back(*base);
      } else if (theirs.is_file() && !same(theirs, base->content) && !view_.walker().has(path)) {
        moved_here.push_back(*base);
      }
    }
    if (!moved_there.empty()) follow_sandbox(moved_there);
    if (!moved_here.empty()) follow_host(moved_here);
    inputs_->drop_changes(PathSet(std::move(dropped_)));
    inputs_->set_bases(std::move(bases_));
    inputs_->add_changes(std::move(changes_));
  }

 private:
  void follow_sandbox(const Manifest& sources) {
    Manifest added;
    std::ranges::copy_if(inputs_->changes, std::back_inserter(added), [&](const Entry& entry) {
      return is_new_file(entry) && !view_.walker().has(entry.path) && is_clear_above(entry.path);
    });
    for (const auto& [from, to] : match(sources, added)) {
      const auto ours = read_host(from);
      const auto merged = merge(from, ours, content_at(added, to));
      if (!merged) continue;
      bases_.push_back({from, ours});
      inputs_->merged.insert(from);
      add_merged(to, *merged);
    }
  }

  void follow_host(const Manifest& sources) {
    auto added = scan_host(*session_, *state_, state_->selection).found.entries;
    std::erase_if(added, [&](const Entry& entry) {
      return !is_new_file(entry) || find_entry(inputs_->changes, entry.path) != nullptr ||
             !is_candidate(sources, entry) || policy_->protects(entry.path, false);
    });
    if (added.size() > most_candidates) return;
    for (auto& entry : added) entry.content = read_host(entry.path);
    std::erase_if(added, [](const Entry& entry) { return !entry.content.is_file(); });
    for (const auto& [from, to] : match(sources, added)) {
      const auto ours = content_at(added, to);
      const auto merged = merge(from, ours, content_at(inputs_->changes, from));
      if (!merged) continue;
      dropped_.push_back(from);
      bases_.push_back({to, ours});
      add_merged(to, *merged);
    }
  }

  void add_merged(const std::string& path, const Content& content) {
    changes_.push_back({path, content, now_nanoseconds()});
    inputs_->merged.insert(path);
  }

  [[nodiscard]] bool is_new_file(const Entry& entry) const {
    return entry.content.is_file() && base_name(entry.path) != ignore_file_name &&
           find_entry(inputs_->baseline(), entry.path) == nullptr;
  }

  /// Otherwise the new name would end in a conflict copy, with the old one gone.
  bool is_clear_above(std::string_view path) {
    for (path = parent_path(path); !path.empty(); path = parent_path(path)) {
      const auto kind = view_.status(path).kind;
      if (kind != EntryKind::absent && kind != EntryKind::directory) return false;
    }
    return true;
  }

  /// Git takes two files for one where half of them is alike.
  static bool is_candidate(const Manifest& sources, const Entry& entry) {
    return std::ranges::any_of(sources, [size = entry.content.size](const Entry& source) {
      const auto old = source.content.size;
      return size == old || (size <= std::min<std::uint64_t>(2 * old, git::largest_merged_text) &&
                             old <= 2 * size);
    });
  }

  Content read_host(const std::string& path) {
    Entry entry;
    read_or_mark(entry,
                 [&] { entry = session_->spool().add(view_.walker(), path, EntryKind::file); });
    return entry.content;
  }

  /// `added` are in the spool. A file with the very same bytes wins, and git judges the rest.
  git::Renames match(const Manifest& sources, Manifest added) {
    git::Renames renames;
    const TempDir temp(session_->run().path());
    const auto folder = Dir::open(temp.path());
    std::map<std::string, std::string> names;
    const auto offer = [&](const char* side, const std::string& path, const std::string& text) {
      const auto name = std::to_string(names.size());
      folder.make(side).write(name, text);
      names[join_path(side, name)] = path;
    };
    for (const auto& source : sources) {
      const auto is_twin = [&](const Entry& entry) {
        return same_bytes(entry.content, source.content);
      };
      if (source.content.size != 0 && std::ranges::count_if(added, is_twin) == 1) {
        renames[source.path] = std::ranges::find_if(added, is_twin)->path;
        std::erase_if(added, is_twin);
      } else if (const auto text = source.content.size == 0
                                       ? std::nullopt
                                       : earlier_text(*session_, source.path, source.content)) {
        offer("old", source.path, *text);
      }
    }
    std::erase_if(added, [&](const Entry& entry) {
      return entry.content.size > git::largest_merged_text || !is_candidate(sources, entry);
    });
    if (names.empty() || added.empty() || added.size() > most_candidates) return renames;
    for (const auto& entry : added) offer("new", entry.path, session_->spool().read(entry.content));
    const git::Git git{
        .cwd = temp.path(), .env = git::without_user_config(), .stop = session_->stop};
    for (const auto& [from, to] : git::read_renames(git.with("GIT_DIR", temp / "none"),
                                                    {"diff", "--no-index"}, "old", "new"))
      renames[names.at(from)] = names.at(to);
    return renames;
  }

  /// A file with both sides' changes to what `path` held, if they do not overlap.
  std::optional<Content> merge(const std::string& path, const Content& ours,
                               const Content& theirs) {
    const auto base = content_at(inputs_->baseline(), path);
    if (!ours.is_file()) return std::nullopt;
    auto both = same_bytes(ours, base) ? theirs : ours;
    if (!same_bytes(ours, base) && !same_bytes(theirs, base)) {
      auto& spool = session_->spool();
      const auto old = earlier_text(*session_, path, base);
      if (!old || std::max(ours.size, theirs.size) > git::largest_merged_text) return std::nullopt;
      const auto text = git::merge_text(*old, spool.read(ours), spool.read(theirs), session_->stop);
      if (!text) return std::nullopt;
      spool.add(*text, both);
    }
    both.mode = theirs.mode != base.mode ? theirs.mode : ours.mode;
    return both;
  }

  static constexpr std::size_t most_candidates = 1000;

  Session* session_;
  const State* state_;
  InboundPolicy* policy_;
  MergeInputs* inputs_;
  TreeView view_;
  Manifest changes_;
  Manifest bases_;
  std::vector<std::string> dropped_;
};

}  // namespace sandsync::detail::workspace
