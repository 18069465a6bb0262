#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "sandsync/workspace/progress.hpp"

namespace sandsync::detail {

/// Numbers a workspace's progress events and hands them over one at a time.
class ProgressEmitter {
 public:
  explicit ProgressEmitter(ProgressHandler handler = {}) : handler_(std::move(handler)) {}

  void open(Phase phase, std::string status) { emit({.phase = phase, .label = std::move(status)}); }

  void emit(ProgressEvent event) {
    const std::lock_guard lock(mutex_);
    event.sequence = ++sequence_;
    if (handler_) handler_(event);
  }

 private:
  ProgressHandler handler_;
  std::mutex mutex_;
  std::uint64_t sequence_ = 0;
};

/// Reports one transfer at each tenth of its way. Only `finish` reports 100%, so a retry or a file
/// that grew never shows more.
class TransferMeter {
 public:
  TransferMeter(ProgressEmitter& progress, Phase phase, std::string label, std::uint64_t total = 0)
      : progress_(&progress), phase_(phase), label_(std::move(label)), total_(total) {}

  void expect(std::uint64_t total) {
    const std::lock_guard lock(mutex_);
    total_ = total;
    done_ = 0;
  }

  /// May be called from several threads.
  void advance(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    done_ += bytes;
    const auto tenth = TransferProgress{.done = done_, .total = total_}.percent() / 10;
    if (tenth <= reported_ || tenth >= 10) return;
    reported_ = tenth;
    emit(done_);
  }

  void finish() {
    const std::lock_guard lock(mutex_);
    emit(total_);
  }

 private:
  void emit(std::uint64_t done) {
    progress_->emit({.phase = phase_,
                     .label = label_,
                     .transfer = TransferProgress{.done = done, .total = total_}});
  }

  ProgressEmitter* progress_;
  Phase phase_;
  std::string label_;
  std::mutex mutex_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  unsigned reported_ = 0;
};

}  // namespace sandsync::detail
