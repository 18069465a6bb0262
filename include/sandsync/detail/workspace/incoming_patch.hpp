#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

/// Builds a file of the sandbox from the host's file at the same path, and the ranges that differ.
/// The host's may have changed in any way, since only digests decide what is taken from it.
class IncomingPatch {
 public:
  /// Nothing if the file is better fetched whole.
  static std::optional<IncomingPatch> plan(Session& session, State& state,
                                           const BlockRequest& asked, HashedVersion answer) {
    auto& digests = answer.digests;
    IncomingPatch patch(session, state, asked);
    auto& now = patch.now_;
    const bool has_seam = seam_of(now, asked.old_size).second != 0;
    const auto file = patch.open();
    if (!file || digests.size() != now.count() + (has_seam ? 1 : 0)) return std::nullopt;
    const auto seam = digests.back();
    digests.resize(now.count());
    now.digests = std::move(digests);
    now.starts = std::move(answer.starts);
    const auto base = content_at(state.baseline, asked.path);
    const auto size = file->status.size;
    patch.delta_ =
        delta_between({&file->fd, asked.path, size,
                       size == base.size ? blocks_of(state.blocks, base) : nullptr, session.stop},
                      now, seam);
    return patch.delta_.is_worthwhile(now.size) ? std::optional(std::move(patch)) : std::nullopt;
  }

  void ask(ContentQuery& query) {
    first_range_ = query.fetch_ranges.size();
    delta_.each_new_range([&](std::uint64_t offset, std::uint64_t size) {
      query.fetch_ranges.push_back({path_, offset, size});
    });
  }

  /// Puts the file into the spool. Leaves the entry as it is, to be fetched whole, unless every
  /// block has the digest that the sandbox gave.
  void assemble(Entry& entry, const std::vector<Content>& ranges) const {
    const auto file = open();
    if (!file) return;
    auto& spool = session_->spool();
    BlockHasher check(now_.block);
    const Sink take = [&](std::string_view bytes) {
      throw_if_stopped(session_->stop);
      check.update(bytes);
      spool.append(bytes);
    };
    spool.begin();
    for (auto next = first_range_; const auto& [size, old_offset] : delta_.pieces) {
      if (old_offset) {
        if (read_range(file->fd, *old_offset, size, path_, take) != size) return;
        continue;
      }
      const auto& range = ranges.at(next++);
      if (range.size != size || !spool.has(range)) return;
      spool.read(range, take);
    }
    if (check.finish() != now_.digests) return;
    spool.end(entry.content);
    if (now_.block == block_size) state_->blocks[entry.content.digest] = now_.digests;
  }

 private:
  IncomingPatch(Session& session, State& state, const BlockRequest& asked)
      : session_(&session), state_(&state), path_(asked.path), now_(asked.version) {}

  [[nodiscard]] std::optional<Dir::OpenFile> open() const {
    Walker walker(session_->host);
    return open_unless_refused(walker, path_);
  }

  Session* session_;
  State* state_;
  std::string path_;
  HashedVersion now_;
  Delta delta_;
  std::size_t first_range_ = 0;
};

}  // namespace sandsync::detail::workspace
