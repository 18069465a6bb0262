#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/room.hpp"
#include "sandsync/detail/workspace/incoming_patch.hpp"

namespace sandsync::detail::workspace {

/// Finds out what listed entries of the sandbox hold, in few calls and few bytes: it compares
/// digests before it moves content, takes from the host what the host already has, and fetches only
/// the changed ranges of a file that is not small.
class ContentReader {
 public:
  enum class Need : std::uint8_t {
    digests,
    changed_bytes,  ///< In the spool, unless an entry turns out to be as the baseline has it.
    unsaved_bytes,  ///< The same, or in a revision.
    all_bytes,
  };

  /// The block digests of files that it patches go to `state`.
  ContentReader(Session& session, State& state, Need need, TransferMeter* meter = nullptr)
      : session_(&session), state_(&state), need_(need), meter_(meter) {}

  /// Updates the entries in place. A doubtful one may become absent.
  void read(Manifest& entries) {
    for (int round = 0;; ++round) {
      throw_if_stopped(session_->stop);
      supply_from_revisions(entries);
      supply_from_host(entries);
      std::erase_if(patches_,
                    [&](const auto& one) { return is_settled(*find_entry(entries, one.first)); });
      const auto query = ask(entries, round == 0);
      if (query.empty() && patches_.empty()) return;
      const bool only_fetches = query.hash.empty() && query.hash_blocks.empty() && patches_.empty();
      auto answer = query.empty()
                        ? ContentAnswer{}
                        : session_->sandbox->query(state_->marker, query, session_->spool());
      const auto arrived = take(entries, query, std::move(answer));
      if (only_fetches && arrived == 0) return;
    }
  }

  /// False for an entry that could not be read.
  [[nodiscard]] bool is_settled(const Entry& entry) const {
    const auto& content = entry.content;
    if (!content.has_bytes()) return content.mark != Mark::doubtful;
    if (!content.hashed) return false;
    return need_ == Need::digests || session_->spool().has(content) ||
           saved_.contains({content.digest, content.size}) ||
           (need_ != Need::all_bytes && same(content, content_at(state_->baseline, entry.path)));
  }

  void withhold_unread(Manifest& entries, std::vector<Skipped>& skipped) const {
    withhold(entries, skipped, [&](const Entry& entry) {
      return is_settled(entry) ? std::nullopt : std::optional(SkipCode::unreadable);
    });
  }

 private:
  ContentQuery ask(const Manifest& entries, bool first) {
    ContentQuery query{.limits = with_any_path(session_->options.limits)};
    Manifest lookalikes;
    // Where many files keep their size they were likely only touched, which one process can tell.
    constexpr std::ptrdiff_t many = 64;
    const auto keeps_size = [&](const Entry& entry) {
      return !entry.content.hashed && !has_blocks(entry.content) &&
             content_at(state_->baseline, entry.path).size == entry.content.size &&
             may_patch(entry);
    };
    const bool hashes_first = first && std::ranges::count_if(entries, keeps_size) > many;
    for (const auto& entry : entries) {
      if (is_settled(entry)) continue;
      if (!entry.content.has_bytes()) {
        if (first) query.confirm.push_back(entry.path);
      } else if (const auto patch = patches_.find(entry.path); patch != patches_.end()) {
        patch->second.ask(query);
      } else if (may_patch(entry) && !(hashes_first && keeps_size(entry))) {
        ask_for_blocks(entry, query);
        if (first && !has_blocks(entry.content) && may_be_known(entry)) lookalikes.push_back(entry);
      } else {
        (first && may_be_known(entry) ? lookalikes : query.fetch).push_back(entry);
      }
    }
    constexpr std::uint64_t not_worth_a_call = 16 * 1024;
    if (total_size(lookalikes) + 64 * lookalikes.size() > not_worth_a_call ||
        need_ == Need::digests) {
      query.hash = std::move(lookalikes);
    } else {
      overlay(query.fetch, std::move(lookalikes));
    }
    query.limits.max_bytes -= spent_;
    check_file_count(query.fetch.size(), query.limits);
    std::uint64_t expected = 0;
    for (const auto& entry : query.fetch) expected = within_limit(expected, entry.content.size);
    RoomNeeded room;
    for (const auto& entry : query.fetch) room.add(session_->run(), entry.path, entry.content.size);
    room.require(room_advice_for_download);
    if (meter_ == nullptr) return query;
    for (const auto& range : query.fetch_ranges) expected += range.size;
    meter_->expect(spent_ + expected);
    meter_->advance(spent_);
    query.on_bytes = [meter = meter_](std::uint64_t bytes) { meter->advance(bytes); };
    return query;
  }

  /// The sum, unless it would take this read past the limit.
  [[nodiscard]] std::uint64_t within_limit(std::uint64_t so_far, std::uint64_t more) const {
    const auto& limits = session_->options.limits;
    check_byte_count(more, limits);
    check_byte_count(spent_ + so_far + more, limits);
    return so_far + more;
  }

  void spend(std::uint64_t bytes) { spent_ += within_limit(0, bytes); }

  /// A file gets one try at that.
  [[nodiscard]] bool may_patch(const Entry& entry) const {
    return need_ != Need::digests &&
           is_worth_a_delta(content_at(state_->baseline, entry.path), entry.content) &&
           !asked_for_blocks_.contains(entry.path) && session_->sandbox->can_patch();
  }

  void ask_for_blocks(const Entry& entry, ContentQuery& query) {
    const auto size = entry.content.size;
    const auto old_size = content_at(state_->baseline, entry.path).size;
    check_byte_count(size - std::min(size, old_size), session_->options.limits);
    asked_for_blocks_.insert(entry.path);
    query.hash_blocks.push_back({entry.path, HashedVersion::to_ask_for(size), old_size});
  }

  /// Whether its size suggests that it was only touched, moved or copied.
  bool may_be_known(const Entry& entry) {
    constexpr std::uint64_t smallest_copy = 256;
    const auto& content = entry.content;
    if (!content.is_file() || content.hashed || !session_->sandbox->can_hash(entry.path))
      return false;
    if (need_ == Need::digests || content_at(state_->baseline, entry.path).size == content.size) {
      return true;
    }
    if (session_->sandbox->reads_are_cheap() || content.size < smallest_copy) return false;
    if (sizes_.empty()) {
      for (const auto& known : state_->baseline) sizes_.push_back(known.content.size);
      std::sort(sizes_.begin(), sizes_.end());
    }
    return std::binary_search(sizes_.begin(), sizes_.end(), content.size);
  }

  /// Only what a sandbox once sent is offered, for the same reason as below.
  void supply_from_revisions(const Manifest& entries) {
    std::map<Digest, Content> missing;
    for (const auto& entry : entries) {
      if (entry.content.hashed && !is_settled(entry) && !tried_.contains(entry.content.digest))
        missing.emplace(entry.content.digest, entry.content);
    }
    if (missing.empty() || session_->options.revisions.off) return;
    auto& store = session_->revisions();
    const revisions::RevisionStore::Lock lock(store);
    std::vector<Content> found;
    for (const auto& [digest, content] : missing) {
      if (store.content.came_from_sandbox(content)) found.push_back(content);
    }
    if (need_ != Need::unsaved_bytes)
      return store.content.read(found, session_->repository(), session_->spool());
    store.content.verify(found, session_->repository());
    for (const auto& content : found) {
      if (store.content.came_from_sandbox(content)) saved_.emplace(content.digest, content.size);
    }
  }

  /// Only what was once transferred is offered, so a claimed digest reads nothing else of the host.
  void supply_from_host(const Manifest& entries) {
    std::set<Digest> missing;
    for (const auto& entry : entries) {
      if (entry.content.hashed && !is_settled(entry) &&
          tried_.insert(entry.content.digest).second) {
        missing.insert(entry.content.digest);
      }
    }
    Walker walker(session_->host);
    for (const auto& known : state_->baseline) {
      if (missing.empty()) break;
      if (!known.content.has_bytes() || !missing.contains(known.content.digest)) continue;
      throw_if_stopped(session_->stop);
      Entry read;
      read_or_mark(read,
                   [&] { read = session_->spool().add(walker, known.path, known.content.kind); });
      if (same_bytes(read.content, known.content)) missing.erase(known.content.digest);
    }
  }

  /// Returns how many files arrived.
  std::size_t take(Manifest& entries, const ContentQuery& query, ContentAnswer answer) {
    for (const auto& path : answer.gone) {
      Entry* entry = find_entry(entries, path);
      if (entry != nullptr && entry->content.mark == Mark::doubtful) entry->content = {};
    }
    for (const auto& asked : query.hash) {
      if (const Entry* found = find_entry(answer.digests, asked.path)) {
        find_entry(entries, asked.path)
            ->content.set_bytes(asked.content.size, found->content.digest);
      }
    }
    std::size_t arrived = 0;
    for (auto& file : answer.files) {
      spend(file.content.size);
      if (find_entry(query.fetch, file.path) == nullptr || !file.content.has_bytes()) continue;
      Entry* entry = find_entry(entries, file.path);
      *entry = std::move(file);
      state_->adjust_mode(*entry);
      ++arrived;
    }
    for (const auto& range : answer.ranges) spend(range.size);
    for (const auto& [path, patch] : std::exchange(patches_, {}))
      patch.assemble(*find_entry(entries, path), answer.ranges);
    for (std::size_t at = 0; at < query.hash_blocks.size(); ++at) {
      const auto& asked = query.hash_blocks[at];
      auto& content = find_entry(entries, asked.path)->content;
      const auto base = content_at(state_->baseline, asked.path);
      const Blocks* before = blocks_of(state_->blocks, base);
      if (before != nullptr && *before == answer.blocks[at].digests && need_ != Need::all_bytes) {
        content.set_bytes(base.size, base.digest);
      } else if (auto patch =
                     IncomingPatch::plan(*session_, *state_, asked, std::move(answer.blocks[at]))) {
        patches_.emplace(asked.path, std::move(*patch));
      }
    }
    return arrived;
  }

  Session* session_;
  State* state_;
  Need need_;
  TransferMeter* meter_;
  std::uint64_t spent_ = 0;
  std::vector<std::uint64_t> sizes_;
  std::set<Digest> tried_;
  std::set<std::pair<Digest, std::uint64_t>> saved_;
  std::set<std::string> asked_for_blocks_;
  std::map<std::string, IncomingPatch> patches_;  ///< Their new bytes are asked for next.
};

}  // namespace sandsync::detail::workspace
