#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "sandsync/detail/channel/base64/job.hpp"
#include "sandsync/detail/channel/input_pump.hpp"

namespace sandsync::detail {

/// Sends a command's input to its job, between polls.
class JobFeed {
 public:
  JobFeed(Job& job, const Input& input) : job_(job), pump_(input) {}

  /// Sends some of what is ready, unless the command is far behind.
  void advance() {
    if (is_whole_) return;
    if (waiting_ >= most_waiting) waiting_ = job_.count_feed();
    for (unsigned calls = 0; calls < most_waiting && can_send(); ++calls) {
      if (unsent_.empty()) unsent_ = pump_.take();
      is_whole_ = unsent_.empty();
      if (is_whole_) return job_.end_feed();
      const auto fed = job_.feed(offset_, unsent_);
      offset_ += fed.bytes;
      unsent_.remove_prefix(fed.bytes);
      waiting_ = fed.waiting;
      wait_ = shortest_wait;
    }
  }

  /// The longest that the next poll should keep the input waiting.
  Duration next_wait() {
    if (is_whole_) return Duration::max();
    if (can_send()) return {};
    wait_ = std::min(wait_ * 2, longest_wait);
    return wait_;
  }

  [[nodiscard]] bool has_failed() const { return pump_.has_failed(); }

 private:
  static constexpr unsigned most_waiting = 4;
  static constexpr Duration shortest_wait{30};
  static constexpr Duration longest_wait{500};

  bool can_send() { return waiting_ < most_waiting && (!unsent_.empty() || pump_.is_ready()); }

  Job& job_;
  InputPump pump_;
  std::string_view unsent_;
  std::uint64_t offset_ = 0;
  unsigned waiting_ = 0;  // Pieces in the sandbox.
  bool is_whole_ = false;
  Duration wait_ = shortest_wait;
};

}  // namespace sandsync::detail
