#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/path_set.hpp"
#include "sandsync/detail/ignore/scope.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/blocks.hpp"
#include "sandsync/detail/tree/modes.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail {

/// What a sandbox's marker must say.
struct Marker {
  std::string token{};
  std::uint64_t listing = 0;  ///< The listing that the host committed; the count may be higher.
  /// The id of the last step that the host knows to have ended there. Each step leaves a new one,
  /// which no other fork of the sandbox can have. It is "" in what version 1 stored.
  std::string step{};
  std::string saved_step{};  ///< The one in the saved state, which the sandbox must remember too.
};

/// The part of a token that outlasts a rebuild or an adoption, so that a snapshot from before one
/// is still known for a fork.
inline std::string_view family_of(std::string_view token) { return take_until(token, '-'); }

inline bool is_same_family(std::string_view token, std::string_view other) {
  return !family_of(token).empty() && family_of(token) == family_of(other);
}

inline std::string token_after(std::string_view old) {
  return old.empty() ? random_id() : std::string(family_of(old)) + '-' + random_id();
}

/// For adopting a sandbox that is no fork. It is always the same, so that a second try knows it.
inline std::string adoption_token(std::string_view old) {
  if (old.empty()) return random_id();
  return std::string(family_of(old)) + '-' + to_hex(sha256(old)).substr(0, 16);
}

/// All that the host knows of one sandbox.
struct State {
  static constexpr std::string_view file_name = "state";

  Marker marker{};
  bool attached = false;  ///< It was a prepared image, whose own files stay.
  Selection selection{};
  std::size_t excludes_from_file = 0;  ///< The first so many of `selection.exclude`.
  IgnoreRules rules{};                 ///< The host's.
  std::vector<std::string> spared{};   ///< Paths that travel although the rules ignore them.
  std::vector<std::string> tracked{};  ///< Paths that the sandbox's repository began to track.
  std::map<Digest, std::string> ignore_texts{};  ///< Of the ignore files in `pending`.
  std::string history{};                         ///< The git layer's own state, for the top.
  std::map<std::string, std::string> nested{};   ///< The same for each repository below it.
  bool has_image_repository = true;              ///< False for an image that came with no `.git`.
  Manifest baseline{};                           ///< What was last transferred.
  Manifest pending{};  ///< Where the committed listing differs from that; absent for a deletion.
  BlockIndex blocks{};
  ModeRules modes{};

  [[nodiscard]] std::vector<std::string> file_patterns() const {
    auto patterns = selection.exclude;
    patterns.resize(excludes_from_file);
    return patterns;
  }

  /// The selection with `patterns` in place of those that the exclude file had.
  [[nodiscard]] Selection selection_with(const std::vector<std::string>& patterns) const {
    auto next = selection;
    next.exclude = patterns;
    next.exclude.insert(next.exclude.end(),
                        selection.exclude.begin() + static_cast<std::ptrdiff_t>(excludes_from_file),
                        selection.exclude.end());
    return next;
  }

  /// What the sandbox holds at `path`, as of the committed listing.
  [[nodiscard]] Content believed(std::string_view path) const {
    const Entry* entry = find_entry(pending, path);
    return entry != nullptr ? entry->content : content_at(baseline, path);
  }

  /// For an entry as the sandbox shows it.
  void adjust_mode(Entry& entry) const {
    if (!modes.change_nothing()) modes.adjust(entry, content_at(baseline, entry.path));
  }

  /// "" for a repository whose history has not been sent.
  [[nodiscard]] std::string history_at(const std::string& directory) const {
    if (directory.empty()) return history;
    return nested.contains(directory) ? nested.at(directory) : "";
  }

  void set_history(const std::string& directory, std::string saved) {
    if (!saved.empty()) (directory.empty() ? history : nested[directory]) = std::move(saved);
  }

  /// Moves the baseline to `entries`, leaving what is believed of the sandbox to `pending`.
  void advance(Manifest entries) {
    overlay(baseline, std::move(entries));
    std::erase_if(baseline, [](const Entry& entry) { return !entry.content.exists(); });
    drop_settled();
  }

  /// The paths of the baseline that the last listing did not show.
  [[nodiscard]] PathSet missing() const {
    std::vector<std::string> paths;
    for (const auto& known : baseline) {
      const auto now = believed(known.path);
      if (!now.exists() || now.mark == Mark::doubtful) paths.push_back(known.path);
    }
    return PathSet(std::move(paths));
  }

  /// As if these paths had never been transferred.
  void forget(const PathSet& paths) {
    std::erase_if(baseline, [&](const Entry& known) { return paths.contains(known.path); });
    drop_settled();
  }

  /// Takes out of `pending` whatever is no difference from the baseline.
  void drop_settled() {
    std::erase_if(pending, [&](const Entry& entry) {
      const auto base = content_at(baseline, entry.path);
      return same(entry.content, base) || (entry.content.mark == Mark::doubtful && !base.exists());
    });
  }

  [[nodiscard]] std::string serialize() const {
    RecordWriter out(file_name, 4);
    out.text(marker.token);
    out.number(marker.listing);
    out.text(marker.step);
    out.flag(attached);
    for (const auto* list : {&selection.exclude, &selection.include, &selection.send_only,
                             &selection.paths, &selection.preserve, &spared, &tracked}) {
      out.texts(*list);
    }
    out.flag(!rules.outer.empty());
    if (!rules.outer.empty()) out.rules(rules);
    out.text(history);
    out.manifest(baseline);
    out.manifest(pending);
    write_in_use(out, pending, ignore_texts, [&](const std::string& text) { out.text(text); });
    write_in_use(out, baseline, blocks, [&](const Blocks& digests) {
      out.number(digests.size());
      for (const auto& digest : digests) out.digest(digest);
    });
    out.flag(has_image_repository);
    out.number(nested.size());
    for (const auto& [directory, saved] : nested) {
      out.text(directory);
      out.text(saved);
    }
    for (const auto& bits : {modes.sandbox.files, modes.sandbox.directories, modes.host.files,
                             modes.host.directories}) {
      out.number(bits.kept);
      out.number(bits.fixed);
    }
    for (const auto* by_path : {&modes.stuck, &modes.sandbox_only}) {
      for (const auto& [path, mode] : *by_path) {
        if (find_entry(baseline, path) == nullptr && !believed(path).exists()) continue;
        out.flag(true);
        out.text(path);
        out.number(mode);
      }
      out.flag(false);
    }
    out.number(excludes_from_file);
    return std::move(out).finish();
  }

  static State parse(std::string_view bytes, const std::string& path) {
    RecordReader in(bytes, file_name, 4, path);
    State state{.marker = {.token = in.text(), .listing = in.number()}};
    if (in.version() > 1) state.marker.saved_step = state.marker.step = in.text();
    state.attached = in.flag();
    auto& chosen = state.selection;
    for (auto* list : {&chosen.exclude, &chosen.include, &chosen.send_only, &chosen.paths,
                       &chosen.preserve, &state.spared, &state.tracked}) {
      *list = in.texts();
    }
    if (in.flag()) state.rules = in.rules();
    state.history = in.text();
    state.baseline = in.manifest();
    state.pending = in.manifest();
    while (in.flag()) {
      auto& text = state.ignore_texts[in.digest()];
      text = in.text();
    }
    while (in.flag()) {
      auto& digests = state.blocks[in.digest()];
      digests.resize(in.count());
      for (auto& digest : digests) digest = in.digest();
    }
    if (in.version() < 3) return state;
    state.has_image_repository = in.flag();
    for (auto left = in.count(); left > 0; --left) {
      auto& saved = state.nested[in.text()];
      saved = in.text();
    }
    const auto mode = [&] { return static_cast<Mode>(in.number() & 0777U); };
    auto& [there, here, stuck, sandbox_only] = state.modes;
    for (auto* bits : {&there.files, &there.directories, &here.files, &here.directories})
      *bits = {mode(), mode()};
    for (auto* by_path : {&stuck, &sandbox_only}) {
      while (in.flag()) {
        auto& shown = (*by_path)[in.text()];
        shown = mode();
      }
    }
    if (in.version() > 3)
      state.excludes_from_file = std::min<std::uint64_t>(in.number(), chosen.exclude.size());
    return state;
  }

 private:
  /// Writes the values whose key is the digest of some entry.
  template <class Value, class Write>
  static void write_in_use(RecordWriter& out, const Manifest& entries,
                           const std::map<Digest, Value>& values, Write write) {
    for (const auto& entry : entries) {
      const auto found = values.find(entry.content.digest);
      if (found == values.end()) continue;
      out.flag(true);
      out.digest(found->first);
      write(found->second);
    }
    out.flag(false);
  }
};

}  // namespace sandsync::detail
