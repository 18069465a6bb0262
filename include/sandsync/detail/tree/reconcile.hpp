#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/entry.hpp"

namespace sandsync::detail {

/// One path as last transferred, as the sender has it, and as the receiver has it.
struct Versions {
  std::string path{};
  Content base{};
  Content from{};
  Content to{};
  std::optional<Content> merged{};  ///< Both sides' edits in one text, where they do not overlap.
  std::uint64_t stamp = 0;          ///< Of `to`, where the receiver is the host.
  std::int64_t mtime = 0;           ///< Likewise.
  bool untouched = false;  ///< The receiver is known to hold `base`, whether or not that was read.
  bool yields = false;     ///< In a clash the receiver's version loses, whoever was to win.

  struct Marked {
    Content base{};
    Content ours{};
    /// Whether the receiver's text, and the sender's, has no newline at its end.
    std::array<bool, 2> ends_bare{};
  };
  std::optional<Marked> marked{};  ///< What `merged` was made from, if it has conflict markers.
  bool too_large = false;          ///< No merge was tried, for its size.

  /// For a database and each of its logs: how far before this one the database is in the list.
  std::optional<std::size_t> in_database{};

  /// Whether two versions of such a file differ in data. An empty log and a `-shm` hold none.
  [[nodiscard]] bool differ(const Content& a, const Content& b) const {
    const auto is_idle = [&](const Content& content) {
      return !content.exists() || (in_database != 0U && (path.ends_with("-shm") ||
                                                         (content.is_file() && content.size == 0)));
    };
    return !same_bytes(a, b) && !(is_idle(a) && is_idle(b));
  }

  [[nodiscard]] bool changed() const { return !same(from, base); }
  [[nodiscard]] bool receiver_changed() const { return !untouched && !same(to, base); }
};

/// The indexes of the database at `first`, and of its logs.
inline std::vector<std::size_t> database_files(std::span<const Versions> versions,
                                               std::size_t first) {
  std::vector<std::size_t> files;
  for (auto at = first; at < versions.size() && versions[at].path.starts_with(versions[first].path);
       ++at) {
    if (versions[at].in_database == at - first) files.push_back(at);
  }
  return files;
}

enum class Winner : std::uint8_t { receiver, sender };

/// Indexes refer to the list that was reconciled.
struct Reconciliation {
  struct Write {
    std::size_t index = 0;
    Content content{};  ///< What the receiver should hold; absent for a deletion.
  };
  struct Clash {
    std::size_t index = 0;
    ConflictCode code{};
    Winner winner = Winner::receiver;
    /// The sender's entries, at and under the path, that lost and must be kept somewhere else.
    std::vector<std::size_t> losers{};
    std::vector<std::size_t> logs{};  ///< Those that share the fate of a database.
  };

  std::vector<Write> writes{};  ///< In tree order.
  std::vector<Clash> clashes{};
};

class Reconciler {
 public:
  Reconciler(std::span<const Versions> versions, Winner winner)
      : versions_(versions), winner_(winner) {}

  Reconciliation run() && {
    visit_all(0, versions_.size());
    std::sort(result_.writes.begin(), result_.writes.end(),
              [](const auto& a, const auto& b) { return a.index < b.index; });
    return std::move(result_);
  }

 private:
  /// A path, and one past the last of its descendants.
  struct Subtree {
    std::size_t root;
    std::size_t end;
  };

  void visit_all(std::size_t first, std::size_t last) {
    while (first < last) {
      auto end = first + 1;
      while (end < last && is_below(versions_[end].path, versions_[first].path)) ++end;
      visit({first, end});
      first = end;
    }
  }

  void visit_children(Subtree tree) { visit_all(tree.root + 1, tree.end); }

  void visit(Subtree tree) {
    const auto& v = versions_[tree.root];
    if (v.in_database == 0U) return database(database_files(versions_, tree.root));
    if (v.in_database) return;
    if (v.from.is_directory() && v.to.is_directory()) return both_directories(tree);
    if (v.from.is_directory()) return incoming_directory(tree);
    if (!v.changed() || same(v.from, v.to)) return;
    if (v.to.is_directory()) return outgoing_directory(tree);
    leaf(tree);
  }

  void both_directories(Subtree tree) {
    const auto& v = versions_[tree.root];
    // Two new directories whose modes differ are two umasks, not a disagreement.
    if (v.changed() && !same(v.from, v.to) && v.base.is_directory()) {
      if (!v.receiver_changed() ||
          sender_wins({tree.root, tree.root}, ConflictCode::different_modes)) {
        write(tree.root, v.from);
      }
    }
    visit_children(tree);
  }

  void incoming_directory(Subtree tree) {
    const auto& v = versions_[tree.root];
    const bool is_new = !v.base.is_directory();
    if (!is_new && count_below(tree, brings_something) == 0) return;
    if (v.to.exists() && v.receiver_changed() && !sender_wins(tree, ConflictCode::different_types))
      return;
    const auto earlier = result_.writes.size();
    visit_children(tree);
    // A directory that the receiver deleted comes back only to hold something.
    if (is_new || v.to.exists() || result_.writes.size() > earlier) write(tree.root, v.from);
  }

  void outgoing_directory(Subtree tree) {
    const auto& v = versions_[tree.root];
    if (!v.from.exists() && !v.base.is_directory()) return;
    const bool in_use = !v.base.is_directory() || count_below(tree, has_receivers_work) != 0;
    if (v.from.exists() && in_use) {
      if (!sender_wins(tree, ConflictCode::different_types)) return visit_children(tree);
      for (auto index = tree.root; index < tree.end; ++index) {
        if (versions_[index].to.exists()) write(index, index == tree.root ? v.from : Content{});
      }
      return;
    }
    const auto earlier = result_.writes.size();
    visit_children(tree);
    const auto held = count_below(tree, [](const Versions& below) { return below.to.exists(); });
    if (result_.writes.size() - earlier == held) write(tree.root, v.from);
  }

  void leaf(Subtree tree) {
    const auto& v = versions_[tree.root];
    if (!v.receiver_changed()) return write(tree.root, v.from);
    if (v.to.is_special() && !v.from.exists()) return;
    if (const auto both = combined(v)) {
      if (!same(*both, v.to)) write(tree.root, *both);
    } else if (sender_wins(tree, leaf_code(v))) {
      write(tree.root, v.from);
    }
  }

  /// One side's log would corrupt the other's database, so all come from one side.
  void database(const std::vector<std::size_t>& files) {
    const auto any = [&](auto test) {
      return std::ranges::any_of(files, [&](std::size_t index) { return test(versions_[index]); });
    };
    const auto is_edited = [](const Versions& v) { return !v.untouched && v.differ(v.base, v.to); };
    if (!any(is_edited) || !any([](const Versions& v) { return v.differ(v.base, v.from); }) ||
        !any([](const Versions& v) { return v.differ(v.from, v.to); })) {
      for (const auto index : files) {
        const auto& v = versions_[index];
        if (!v.changed() || same(v.from, v.to)) continue;
        if (index == files.front() || v.differ(v.to, {})) {
          leaf({index, index + 1});
        } else if (!any(is_edited) && !v.to.is_special()) {
          write(index, v.from);
        }
      }
      return;
    }
    Reconciliation::Clash clash{.index = files.front(),
                                .code = ConflictCode::both_changed,
                                .winner = winner_,
                                .logs = {files.begin() + 1, files.end()}};
    if (!any([&](const Versions& v) { return is_edited(v) && !v.yields; }))
      clash.winner = Winner::sender;
    if (any([&](const Versions& v) { return is_edited(v) && v.to.is_special(); })) {
      clash.code = ConflictCode::obstructed;
      clash.winner = Winner::receiver;
    }
    for (const auto index : files) {
      const auto& v = versions_[index];
      if (clash.winner == Winner::receiver && v.from.exists()) clash.losers.push_back(index);
      if (clash.winner == Winner::sender && !same(v.from, v.to) && !v.to.is_special())
        write(index, v.from);
    }
    result_.clashes.push_back(std::move(clash));
  }

  /// A file with both sides' changes, when bytes and mode can each be settled.
  static std::optional<Content> combined(const Versions& v) {
    if (!v.base.is_file() || !v.from.is_file() || !v.to.is_file()) return std::nullopt;
    auto both = v.merged;
    if (same_bytes(v.to, v.base)) both = v.from;
    if (same_bytes(v.from, v.base) || same_bytes(v.from, v.to)) both = v.to;
    const bool sender_set_mode = v.from.mode != v.base.mode;
    if (both && !both->hashed) both.reset();
    if (sender_set_mode && v.to.mode != v.base.mode && v.to.mode != v.from.mode) both.reset();
    if (both) both->mode = sender_set_mode ? v.from.mode : v.to.mode;
    return both;
  }

  static ConflictCode leaf_code(const Versions& v) {
    if (v.to.is_special()) return ConflictCode::obstructed;
    if (!v.from.exists() || !v.to.exists()) return ConflictCode::changed_and_deleted;
    if (v.from.kind != v.to.kind) return ConflictCode::different_types;
    if (same_bytes(v.from, v.to)) return ConflictCode::different_modes;
    return v.base.exists() ? ConflictCode::both_changed : ConflictCode::both_created;
  }

  /// Records a clash, and says who won it. Special entries are never replaced.
  bool sender_wins(Subtree tree, ConflictCode code) {
    Reconciliation::Clash clash{.index = tree.root, .code = code, .winner = winner_};
    if (versions_[tree.root].yields) clash.winner = Winner::sender;
    for (auto index = tree.root; index < tree.end; ++index) {
      if (versions_[index].to.is_special()) clash.winner = Winner::receiver;
    }
    const bool won = clash.winner == Winner::sender;
    for (auto index = tree.root; !won && index < tree.end; ++index) {
      if (brings_something(versions_[index])) clash.losers.push_back(index);
    }
    result_.clashes.push_back(std::move(clash));
    return won;
  }

  static bool brings_something(const Versions& v) { return v.changed() && v.from.exists(); }
  static bool has_receivers_work(const Versions& v) {
    return v.to.exists() && !v.untouched && !same_work(v.to, v.base);
  }

  std::size_t count_below(Subtree tree, bool (*test)(const Versions&)) const {
    const auto below = versions_.subspan(tree.root + 1, tree.end - tree.root - 1);
    return static_cast<std::size_t>(std::ranges::count_if(below, test));
  }

  void write(std::size_t index, const Content& content) {
    result_.writes.push_back({.index = index, .content = content});
  }

  std::span<const Versions> versions_;
  Winner winner_;
  Reconciliation result_;
};

/// Plans one direction of a sync. `versions` is in tree order, and holds each path that the sender
/// changed, its ancestors, and all that the receiver has under a directory that the sender removed
/// or replaced.
inline Reconciliation reconcile(std::span<const Versions> versions, Winner winner) {
  return Reconciler(versions, winner).run();
}

/// The paths of `changes` and their ancestors, in tree order, with `base` and `from` filled in.
inline std::vector<Versions> versions_of(const Manifest& changes, const Manifest& baseline) {
  std::vector<Versions> versions;
  versions.reserve(changes.size());
  std::string_view previous;
  for (const auto& change : changes) {
    for (auto slash = change.path.find('/'); slash != std::string::npos;
         slash = change.path.find('/', slash + 1)) {
      const auto ancestor = std::string_view(change.path).substr(0, slash);
      if (is_within(previous, ancestor)) continue;
      const auto base = content_at(baseline, ancestor);
      // Whatever the baseline says of an ancestor, it can only have been a directory.
      const bool implied = !base.is_directory();
      versions.push_back({.path = std::string(ancestor),
                          .base = implied ? make_content(EntryKind::directory, 0755) : base});
      versions.back().from = versions.back().base;
    }
    versions.push_back(
        {.path = change.path, .base = content_at(baseline, change.path), .from = change.content});
    previous = change.path;
  }
  return versions;
}

/// Adds entries that the receiver holds under directories that are to go, unless they are listed.
inline void add_bystanders(std::vector<Versions>& versions, Manifest bystanders) {
  const auto before = [](const Versions& a, const Versions& b) {
    return path_less(a.path, b.path);
  };
  const auto known = std::ssize(versions);
  for (auto& entry : bystanders) {
    Versions bystander{.path = std::move(entry.path), .to = entry.content};
    if (!std::binary_search(versions.begin(), versions.begin() + known, bystander, before)) {
      versions.push_back(std::move(bystander));
    }
  }
  if (std::ssize(versions) > known) std::sort(versions.begin(), versions.end(), before);
}

}  // namespace sandsync::detail
