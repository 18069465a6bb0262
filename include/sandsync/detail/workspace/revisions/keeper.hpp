#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/revisions/pack_writer.hpp"
#include "sandsync/detail/workspace/session.hpp"

namespace sandsync::detail::workspace {

/// The repository whose commits revisions name: one whose top is the host directory.
inline const git::Repository* top_repository(Session& session) {
  const auto& repository = session.repository();
  return repository && repository->is_top() ? &*repository : nullptr;
}

inline git::Head host_head(Session& session) {
  const auto* repository = top_repository(session);
  return repository != nullptr ? repository->head() : git::Head{};
}

/// Puts files' content into a new pack, or only a reference where a commit holds the same bytes.
class ContentKeeper {
 public:
  using Produce = std::function<Content(const Sink&)>;

  /// Without a `commit`, the host's HEAD is the one that is referred to.
  explicit ContentKeeper(Session& session, std::optional<std::string> commit = {})
      : pack(session.revisions().content, session.revisions().folder, session.run()),
        session_(&session),
        commit_(std::move(commit)) {}

  revisions::PackWriter pack;

  /// False if git does not have what `produce` writes, or if asking is not yet worth its cost.
  bool refer_to_git(const Entry& entry, const Produce& produce, bool from_sandbox) {
    if (!asked_ && pack.size() + entry.content.size > worth_asking) ask_git();
    if (!committed_) return false;
    Content read;
    const auto object = committed_->object_with(entry.path, entry.content.size,
                                                [&](const Sink& sink) { read = produce(sink); });
    if (object.empty() || !same_bytes(read, entry.content)) return false;
    pack.add(read.digest, object + " " + *commit_, revisions::Blob::Form::git, from_sandbox);
    return true;
  }

  /// The same for a host file whose object is known.
  void refer_to_object(const Entry& entry, const std::string& object) {
    offered_ += entry.content.size;
    if (!asked_ && offered_ > worth_asking) ask_git();
    if (committed_ && committed_->has(entry.path, object))
      pack.add(entry.content.digest, object + " " + *commit_, revisions::Blob::Form::git, false);
  }

  /// For a file whose `blocks` are known: reads only those that the store lacks. False if one is
  /// not as its digest says.
  bool add_blocks(const Content& content, const Blocks& blocks, const Fd& file,
                  std::uint64_t offset, bool from_sandbox) {
    std::string block;
    for (std::uint64_t at = 0; at < blocks.size(); ++at) {
      throw_if_stopped(session_->stop);
      if (pack.has(blocks[at])) continue;
      block.resize(std::min(block_size, content.size - at * block_size));
      block.resize(read_at(file, block, offset + at * block_size, "a large file"));
      if (sha256(block) != blocks[at]) return false;
      pack.add(blocks[at], block, revisions::Blob::Form::bytes, from_sandbox);
    }
    pack.add(content.digest,
             {reinterpret_cast<const char*>(blocks.data()), blocks.size() * sizeof(Digest)},
             revisions::Blob::Form::blocks, from_sandbox);
    return true;
  }

 private:
  static constexpr std::uint64_t worth_asking = 1 << 20;

  void ask_git() {
    asked_ = true;
    const auto& repository = session_->repository();
    if (!repository) return;
    if (!commit_) commit_ = repository->head().commit;
    if (!commit_->empty() && session_->revisions().pins(*repository).add(*commit_))
      committed_.emplace(*repository, *commit_);
  }

  Session* session_;
  std::optional<std::string> commit_;
  bool asked_ = false;
  std::uint64_t offered_ = 0;
  std::optional<git::CommittedFiles> committed_;
};

/// Stores a first stage's small files as they are read for sending, so that they are read and
/// hashed once. It only saves time: recording the revision stores whatever it missed.
class FirstStageKeeper final : public SentFiles {
 public:
  FirstStageKeeper(Session& session, const Selection& selection)
      : session_(&session), send_only_(selection.send_only), keeper_(session) {
    const revisions::RevisionStore::Lock lock(session.revisions());
    room_ = session.retention().value_or(revisions::Retention{}).bytes;
  }

  void see(const Entry& entry, std::string_view bytes) override {
    if (send_only_.covers(entry.path, false)) return;
    attempt([&] {
      auto& pack = keeper_.pack;
      const auto produce = [&](const Sink& sink) { return sink(bytes), entry.content; };
      if (pack.has(entry.content.digest) || keeper_.refer_to_git(entry, produce, false)) return;
      if (pack.size() + bytes.size() <= room_)
        pack.add(entry.content.digest, bytes, revisions::Blob::Form::bytes, false);
    });
  }

  void see_object(const Entry& entry, const std::string& object) override {
    if (!send_only_.covers(entry.path, false))
      attempt([&] { keeper_.refer_to_object(entry, object); });
  }

  /// Syncing is left to the system, since the host has all of these files.
  void end() override {
    attempt([&] {
      const revisions::RevisionStore::Lock lock(session_->revisions());
      keeper_.pack.commit(Dir::Durability::cached);
    });
  }

 private:
  void attempt(const std::function<void()>& work) {
    const std::lock_guard lock(mutex_);
    try {
      if (!failed_) work();
    } catch (const Error& error) {
      if (error.errc() == Errc::cancelled) throw;
      failed_ = true;
      keeper_.pack.abandon();
    }
  }

  Session* session_;
  Patterns send_only_;
  ContentKeeper keeper_;
  std::uint64_t room_ = 0;
  std::mutex mutex_;
  bool failed_ = false;
};

}  // namespace sandsync::detail::workspace
