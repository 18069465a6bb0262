#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/revisions/keeper.hpp"
#include "sandsync/detail/workspace/revisions/messages.hpp"

namespace sandsync::detail::workspace {

/// Says which entries of a tree belong in a revision.
class IsRecorded {
 public:
  explicit IsRecorded(const Selection& selection) : send_only_(selection.send_only) {}

  bool operator()(const Entry& entry) const {
    const auto& content = entry.content;
    return (content.is_directory() || (content.has_bytes() && content.hashed)) &&
           allows(entry.path, content.is_directory());
  }

  [[nodiscard]] bool allows(const std::string& path, bool is_directory) const {
    return path.find(conflict_marker) == std::string::npos &&
           !send_only_.covers(path, is_directory);
  }

  [[nodiscard]] Manifest among(Manifest entries) const {
    std::erase_if(entries, std::not_fn(std::cref(*this)));
    return entries;
  }

 private:
  Patterns send_only_;
};

/// Where content came from. It is taken from the spool if that has it, and else from the host.
enum class Origin : std::uint8_t { host, sandbox };

/// Adds revisions, and has the store locked for as long as it lives.
class Recorder {
 public:
  /// `commit` is as for `ContentKeeper`.
  Recorder(Session& session, std::vector<std::string>& warnings,
           std::optional<std::string> commit = {})
      : session_(&session),
        warnings_(&warnings),
        store_(&session.revisions()),
        lock_(*store_),
        keeper_(session, std::move(commit)),
        limit_(session.retention().value_or(revisions::Retention{}).bytes),
        walker_(session.host) {}

  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  ~Recorder() {
    if (previous_tree_) store_->spare_tree = std::move(previous_tree_);
  }

  /// Block digests that are known already, which saves reading most of a large file.
  std::vector<const BlockIndex*> blocks;

  [[nodiscard]] bool has(const Content& content) const {
    return content.hashed && keeper_.pack.has(content.digest);
  }

  /// Reads the stored copies of content that is about to be displaced, so that `has` is false for a
  /// damaged one.
  void verify(const Manifest& entries) {
    std::vector<Content> contents;
    for (const auto& [path, content, mtime, stamp] : entries) {
      if (content.has_bytes() && content.hashed) contents.push_back(content);
    }
    store_->content.verify(std::move(contents), session_->repository());
  }

  /// Stores content that may be nowhere else afterwards, whatever its size.
  void keep_all(const Manifest& entries, Origin origin) {
    verify(entries);
    for (const auto& entry : entries) {
      if (entry.content.has_bytes() && !has(entry.content)) keep(entry, origin, true);
    }
  }

  /// Stores content that the host has or gets, as far as it fits the size limit beside `tree`.
  void keep_what_fits(const Manifest& entries, Origin origin, const Manifest& tree) {
    auto room = room_beside(tree);
    for (const auto& entry : entries) {
      if (!entry.content.has_bytes() || has(entry.content)) continue;
      const auto before = keeper_.pack.size();
      const bool fits = entry.content.size <= room;
      keep(entry, origin, fits);
      if (keeper_.pack.size() - before > entry.content.size / 2)
        room -= std::min(room, entry.content.size);
    }
  }

  /// The last revision of this sandbox, or else of any.
  const std::optional<revisions::Header>& previous() {
    if (previous_tree_) return previous_;
    const auto& summary = store_->summary();
    previous_ = store_->find(summary.of(session_->sandbox_key()).last);
    if (!previous_) previous_ = store_->find(summary.last);
    if (previous_) previous_tree_ = store_->take_tree(*previous_);
    if (previous_tree_) return previous_;
    previous_tree_.emplace();
    return previous_ = std::nullopt;
  }

  /// Whether the previous revision may stand for a new one. An old one would go too soon.
  bool previous_is_recent() {
    return previous() &&
           previous()->about.time > std::chrono::system_clock::now() - std::chrono::hours(1);
  }

  const Manifest& previous_tree() {
    previous();
    return previous_tree_.value().entries;
  }

  /// Records `tree`, with what the store lacks of it taken from the host. For a sandbox's tree,
  /// `baseline` is what the host had taken of it. A revision that would only repeat the previous
  /// one gives that one's number.
  RevisionNumber record(revisions::Header header, const Manifest& tree,
                        const Manifest* baseline = nullptr) {
    const IsRecorded is_recorded(header.selection);
    std::optional<Manifest> copy;
    if (!std::ranges::all_of(tree, std::cref(is_recorded))) copy = is_recorded.among(tree);
    fill_gaps(copy ? *copy : tree);
    if (header.of_host && !reread_.empty()) {
      if (!copy) copy = tree;
      revisions::apply_changes(*copy, std::exchange(reread_, {}));
    }
    const auto& entries = copy ? *copy : tree;
    if (baseline != nullptr) {
      header.to_baseline = revisions::store_manifest(
          revisions::changes_between(entries, is_recorded.among(*baseline)), store_->content,
          keeper_.pack);
    }
    header.about.sandbox_id = session_->options.sandbox_id;
    header.sandbox_key = session_->sandbox_key();
    const auto number = add(std::move(header), entries);
    session_->spare_revision(number);
    warn_of_gaps(number, entries);
    return number;
  }

 private:
  RevisionNumber add(revisions::Header header, const Manifest& tree) {
    const auto& earlier = previous_tree();
    auto& about = header.about;
    // Of a first tree, only the count is needed, and no second copy.
    auto changes = previous_ ? revisions::changes_between(earlier, tree) : Manifest();
    if (!previous_) about.added = tree.size();
    for (const auto& change : changes) {
      const bool existed = find_entry(earlier, change.path) != nullptr;
      ++(!change.content.exists() ? about.deleted : existed ? about.modified : about.added);
    }
    const bool is_repeat = previous_is_recent() && changes.empty() && repeats_previous(header);
    if (!is_repeat) {
      header.layers = std::exchange(previous_tree_, {})
                          .value()
                          .extend(tree, std::move(changes), store_->content, keeper_.pack);
    }
    keeper_.pack.commit(Dir::Durability::synced);
    if (is_repeat) {
      if (header.holds_work && !previous_->holds_work) store_->mark_as_work(*previous_);
      return previous_->about.number;
    }
    const auto* repository = top_repository(*session_);
    const auto& commit = header.head.commit;
    if (repository != nullptr && !commit.empty() &&
        (!previous_ || previous_->head.commit != commit) &&
        !store_->pins(*repository).add(commit)) {
      warnings_->push_back("the host's repository took no ref for " + commit +
                           ", so git may one day prune that commit of a revision");
    }
    return store_->add(std::move(header));
  }

  [[nodiscard]] bool repeats_previous(const revisions::Header& next) const {
    const auto& last = previous_.value();
    if (next.head != last.head || next.selection != last.selection) return false;
    if (next.about.kind == RevisionKind::displaced && (next.of_host || !next.holds_work))
      return last.of_host == next.of_host;
    return !next.is_start && next.about.kind == last.about.kind &&
           next.sandbox_key == last.sandbox_key && next.of_host == last.of_host &&
           next.holds_work == last.holds_work && next.history == last.history &&
           next.to_baseline.digest == last.to_baseline.digest;
  }

  [[nodiscard]] std::uint64_t room_beside(const Manifest& tree) const {
    if (total_size(tree) <= limit_) return UINT64_MAX;
    auto room = limit_;
    for (const auto& entry : tree) {
      const auto* blob = store_->content.find(entry.content.digest);
      if (blob != nullptr && blob->form != revisions::Blob::Form::git)
        room -= std::min(room, entry.content.size);
    }
    return room;
  }

  /// These files are on the host and stay there, so a full disk need not fail the command.
  void fill_gaps(const Manifest& tree) {
    reread_.clear();
    gap_cause_ = "they do not fit within RevisionOptions::keep_bytes, or could not be read";
    if (std::ranges::none_of(tree, [&](const Entry& entry) { return is_gap(entry); })) return;
    keeper_.pack.commit(Dir::Durability::synced);
    try {
      keep_what_fits(tree, Origin::host, tree);
      keeper_.pack.commit(Dir::Durability::cached);
    } catch (const IoError& error) {
      keeper_.pack.abandon();
      gap_cause_ = error.message();
    }
  }

  [[nodiscard]] bool is_gap(const Entry& entry) const {
    return entry.content.has_bytes() && !has(entry.content);
  }

  void warn_of_gaps(RevisionNumber number, const Manifest& tree) {
    std::vector<std::string> paths;
    for (const auto& entry : tree) {
      if (is_gap(entry)) paths.push_back(entry.path);
    }
    if (paths.empty()) return;
    warnings_->push_back("revision " + std::to_string(number) + " has no copy of " +
                         name_some(paths) + ": " + gap_cause_);
  }

  void keep(const Entry& entry, Origin origin, bool may_copy) {
    const auto& content = entry.content;
    auto& spool = session_->spool();
    const bool spooled = spool.has(content);
    const bool from_sandbox = spooled && origin == Origin::sandbox;
    Entry read{.path = entry.path};
    const ContentKeeper::Produce produce = [&](const Sink& sink) {
      const Sink watched = [&](std::string_view bytes) {
        throw_if_stopped(session_->stop);
        sink(bytes);
      };
      if (spooled) return spool.read(content, watched), content;
      read_or_mark(read, [&] { read = read_entry(walker_, entry.path, content.kind, watched); });
      return read.content;
    };
    if (keeper_.refer_to_git(entry, produce, from_sandbox) || !may_copy) return;
    if (has_blocks(content) && keep_blocks(entry, spooled, from_sandbox)) return;
    keeper_.pack.add(produce, from_sandbox);
    if (!spooled && !read.content.is_special() && !same_bytes(read.content, content))
      reread_.push_back(std::move(read));
  }

  bool keep_blocks(const Entry& entry, bool spooled, bool from_sandbox) {
    const auto& content = entry.content;
    for (const BlockIndex* index : blocks) {
      const Blocks* known = blocks_of(*index, content);
      if (known == nullptr) continue;
      auto& spool = session_->spool();
      if (spooled) {
        return keeper_.add_blocks(content, *known, spool.file(), spool.offset_of(content),
                                  from_sandbox);
      }
      const auto file = open_unless_refused(walker_, entry.path);
      return file && keeper_.add_blocks(content, *known, file->fd, 0, false);
    }
    return false;
  }

  Session* session_;
  std::vector<std::string>* warnings_;
  revisions::RevisionStore* store_;
  revisions::RevisionStore::Lock lock_;
  ContentKeeper keeper_;
  std::uint64_t limit_;
  Walker walker_;
  std::optional<revisions::Header> previous_;
  std::optional<revisions::LayeredTree> previous_tree_;
  Manifest reread_;  ///< Host files that had changed again by the time that they were stored.
  std::string gap_cause_;
};

/// Where a sandbox's repository stands, and what the host has taken of it.
struct SandboxPosition {
  git::Head head{};
  std::string history{};

  /// As of the last stage or restore.
  static SandboxPosition known(const std::string& history) {
    if (history.empty()) return {};
    const auto state = git::HistoryState::parse(history);
    return {{state.base, state.sandbox_ref}, history};
  }

  [[nodiscard]] revisions::Header header(RevisionKind kind, const Selection& selection) const {
    return {.about = {.kind = kind},
            .of_host = false,
            .head = head,
            .selection = selection,
            .history = history};
  }
};

/// Records the sandbox as the baseline with `changes`, whose bytes are in the spool or the store.
inline RevisionNumber record_sandbox(Recorder& recorder, revisions::Header header,
                                     const Manifest& baseline, const Manifest& changes) {
  auto tree = baseline;
  revisions::apply_changes(tree, changes);
  recorder.keep_all(IsRecorded(header.selection).among(changes), Origin::sandbox);
  return recorder.record(std::move(header), tree, &baseline);
}

}  // namespace sandsync::detail::workspace
