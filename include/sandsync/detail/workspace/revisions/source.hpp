#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/revisions/messages.hpp"
#include "sandsync/detail/workspace/revisions/reading.hpp"
#include "sandsync/detail/workspace/state/held_rules.hpp"

namespace sandsync::detail::workspace {

/// A revision in the place of the host directory, for one stage. Only the files that are sent are
/// written out, to a temporary directory.
class RevisionSource {
 public:
  RevisionSource(Session& session, RevisionNumber number)
      : session_(&session),
        opened_(open_revision(session, number)),
        temporary_(session.run().path()),
        files_(Dir::open(temporary_.path())) {
    auto& store = session.revisions();
    const revisions::RevisionStore::Lock lock(store);
    if (header().to_baseline.exists()) {
      auto changes = revisions::load_manifest(header().to_baseline, store.content);
      if (!changes) store.fail_damaged_list(header());
      untaken_ = std::move(*changes);
      drop_taken();
    }
    host_has_changed_ = differs_from_host();
  }

  void warn_of_host_changes(Report& report) const {
    if (!host_has_changed_) return;
    report.warnings.push_back(
        "the host has changed since revision " + std::to_string(header().about.number) +
        ", and the next plain stage sends that. To take the host back too, use " +
        rewind_call(header().about.number));
  }

  [[nodiscard]] const revisions::Header& header() const { return opened_.header; }

  /// Turns the host's scan into the revision's. Files that are only sent stay the host's.
  HostSnapshot replace(HostSnapshot host) {
    std::vector<Skipped> skipped;
    auto& tree = opened_.tree;
    const auto& selection = host.scope.selection;
    // What a restore displaced may never have been sent, and ignore rules may keep it on the host.
    const bool was_sent = !header().of_host || header().about.kind == RevisionKind::stage;
    auto spec = was_sent ? filter_spec(selection, host.scope.runtime_dir) : host.scope.filter();
    if (!was_sent) spec.held_rules = HeldRules::read(session_->saved.shared()).rules;
    const PathFilter chosen(std::move(spec));
    withhold(tree, skipped, [&](const Entry& entry) {
      return chosen.check(entry.path, entry.content.is_directory()).skip;
    });
    add_send_only(host);

    host_rules_ = host.scope.rules;
    for (const auto& entry : host.found.entries) {
      if (is_ignore_file(entry)) host_rules_.set(parent_path(entry.path), "");
    }
    Scope scope{selection, host.scope.runtime_dir, rules_of(tree)};
    const PathFilter by_rules(scope.filter());
    for (const auto& entry : tree) {
      if (by_rules.check(entry.path, entry.content.is_directory()).ignored)
        scope.spared.push_back(entry.path);
    }
    HostSnapshot snapshot(files_, std::move(scope), std::move(tree), session_->stop);
    snapshot.found.skipped = std::move(skipped);
    const revisions::RevisionStore::Lock lock(session_->revisions());
    auto& content = session_->revisions().content;
    for (const auto& entry : snapshot.found.entries) {
      const auto* blob = has_blocks(entry.content) ? content.find(entry.content.digest) : nullptr;
      if (blob != nullptr && blob->form == revisions::Blob::Form::blocks)
        snapshot.blocks[entry.content.digest] = content.blocks_of(*blob);
    }
    return snapshot;
  }

  /// Writes out entries that are about to be sent.
  void provide(Manifest entries) {
    spool_content(*session_, header().about.number, entries);
    Report unseen;
    InboundPolicy policy(files_, {.destination = Destination::storage});
    const auto admitted = policy.admit(std::move(entries), {}, session_->spool(), unseen.skipped);
    land_whole(admitted, unseen);
  }

  /// After the stage, when the baseline is the revision: makes the work in it that the host has not
  /// taken the sandbox's own again, so that a restore brings it.
  void rebase(State& state, Scope& scope) {
    const PathFilter chosen(filter_spec(scope.selection, scope.runtime_dir));
    std::erase_if(untaken_, [&](const Entry& base) {
      return !chosen.check(base.path, base.content.is_directory()).travels();
    });
    Manifest pending;
    for (const auto& base : untaken_) {
      const Entry* sent = find_entry(state.baseline, base.path);
      pending.push_back(sent != nullptr ? *sent : Entry{.path = base.path});
    }
    overlay(pending, std::move(state.pending));
    state.pending = std::move(pending);
    state.advance(std::move(untaken_));
    scope.rules = rules_of(state.baseline);
  }

  /// The same for commits. `sent` is the git layer's state after the stage.
  [[nodiscard]] std::string rebase(const std::string& sent) const {
    if (header().history.empty()) return sent;
    const auto then = git::HistoryState::parse(header().history);
    auto state = git::HistoryState::parse(sent);
    state.base = then.base;
    state.host_ref = then.host_ref;
    // A linked worktree keeps its own branch, which is then no change of branch.
    if (state.sandbox_ref == header().head.ref) state.sandbox_ref = then.sandbox_ref;
    state.brought = then.brought;
    git::add_once(state.shared, then.base);
    return state.serialize();
  }

  /// The same for a submodule, of which a revision knows only the commit that its parent records.
  [[nodiscard]] static std::string rebase(const git::History& history, const std::string& sent) {
    auto state = git::HistoryState::parse(sent);
    const auto host = history.repository().head().commit;
    if (git::QuarantineStore(history.repository(), history.options().scratch)
            .is_ancestor(host, state.base)) {
      state.base = host;
      git::add_once(state.shared, host);
    }
    return state.serialize();
  }

  /// How many commits the sandbox had made on what the host gave it.
  [[nodiscard]] unsigned own_commits(const git::Repository& repository) const {
    if (header().history.empty() || header().head.commit.empty()) return 0;
    const auto base = git::HistoryState::parse(header().history).base;
    const auto range = (base.empty() ? "" : base + "..") + header().head.commit;
    const auto count = repository.git().attempt({"rev-list", "--count", range, "--"}, {}, 128);
    return parse_number<unsigned>(git::chomp(count.value_or(""))).value_or(0);
  }

 private:
  /// Takes out of `untaken_` the paths that the host has since held just as the revision does.
  void drop_taken() {
    auto& store = session_->revisions();
    std::map<Digest, Manifest> layers;
    for (const auto number : store.numbers()) {
      const auto later = number > header().about.number ? store.find(number) : std::nullopt;
      if (untaken_.empty() || !later || !later->of_host) continue;
      std::erase_if(layers, [&](const auto& loaded) {
        return std::ranges::count(later->layers, loaded.first, &Content::digest) == 0;
      });
      bool is_whole = true;
      for (const auto& layer : later->layers) {
        if (layers.contains(layer.digest)) continue;
        auto entries = revisions::load_manifest(layer, store.content);
        is_whole = is_whole && entries;
        if (entries) layers[layer.digest] = std::move(*entries);
      }
      if (!is_whole) continue;
      std::erase_if(untaken_, [&](const Entry& base) {
        Content held;
        for (const auto& layer : later->layers) {
          if (const Entry* entry = find_entry(layers[layer.digest], base.path))
            held = entry->content;
        }
        return same(held, content_at(opened_.tree, base.path));
      });
    }
  }

  /// Whether the host's newest revision is a later one, and is not what the baseline will be.
  bool differs_from_host() {
    auto& store = session_->revisions();
    for (auto number = store.summary().last; number > header().about.number; --number) {
      const auto later = store.find(number);
      if (!later || !later->of_host) continue;
      const auto host = revisions::LayeredTree::load(later->layers, store.content);
      auto baseline = opened_.tree;
      revisions::apply_changes(baseline, untaken_);
      return host && !revisions::changes_between(baseline, host->entries).empty();
    }
    return false;
  }

  void add_send_only(HostSnapshot& host) {
    const Patterns send_only(host.scope.selection.send_only);
    Manifest own;
    std::ranges::copy_if(host.found.entries, std::back_inserter(own), [&](const Entry& entry) {
      return send_only.covers(entry.path, entry.content.is_directory());
    });
    const auto wanted = paths_of(own);
    std::vector<Entry*> unread;
    for (auto& entry : own) {
      if (entry.content.needs_hash()) unread.push_back(&entry);
    }
    host.hash(std::move(unread), false);
    std::erase_if(own, [](const Entry& entry) { return entry.content.is_special(); });
    for (const auto& entry : host.found.entries) {
      if (wanted.reaches_into(entry.path) && !wanted.contains(entry.path) &&
          !content_at(opened_.tree, entry.path).is_directory()) {
        own.push_back(entry);
      }
    }
    sort_manifest(own);
    revisions::apply_changes(opened_.tree, std::move(own));
  }

  /// The host's rules, with a tree's ignore files in place of its own.
  IgnoreRules rules_of(const Manifest& tree) {
    auto rules = host_rules_;
    Manifest files;
    std::ranges::copy_if(tree, std::back_inserter(files), [&](const Entry& entry) {
      return is_ignore_file(entry) && entry.content.is_file() && entry.content.hashed &&
             entry.content.size <= largest_ignore_file && !rules.outer.empty();
    });
    try_to_spool(*session_, files);
    auto& spool = session_->spool();
    for (const auto& [path, content, mtime, stamp] : files) {
      if (spool.has(content)) rules.set(parent_path(path), spool.read(content));
    }
    return rules;
  }

  Session* session_;
  OpenedRevision opened_;
  TempDir temporary_;
  Dir files_;
  Manifest untaken_;  ///< What the baseline held where the revision has work of the sandbox's.
  IgnoreRules host_rules_;
  bool host_has_changed_ = false;
};

}  // namespace sandsync::detail::workspace
