#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "sandsync/detail/channel/input_pump.hpp"
#include "sandsync/detail/channel/running_command.hpp"
#include "sandsync/detail/os/stop.hpp"

namespace sandsync::detail {

/// A command's input in the form that `ss_read_blocks` reads.
class InputBlocks {
 public:
  explicit InputBlocks(const Input& input) : pump_(input) {}

  /// The input of one try. `cut` ends it without its last block; `unwanted` brings that at once.
  /// It never blocks for long, because a runner cannot end a call while it waits for its input.
  Source for_try(const RunningCommand& running, const std::stop_token& cut,
                 const std::stop_token& unwanted) {
    sent_ = 0;
    return [this, &running, cut, unwanted](std::span<char> buffer) -> std::size_t {
      if (sent_ == blocks_.size() && !is_whole_) {
        if (running.has_begun()) {
          blocks_.clear();
          sent_ = 0;
        }
        if (!add_block(cut, unwanted) && !cut.stop_requested()) {
          buffer[0] = '\n';
          return 1;
        }
      }
      if (cut.stop_requested()) return 0;
      const auto count = blocks_.copy(buffer.data(), buffer.size(), sent_);
      sent_ += count;
      return count;
    };
  }

 private:
  bool add_block(const std::stop_token& cut, const std::stop_token& unwanted) {
    std::stop_source wake;
    const StopRelay on_cut(cut, wake);
    const StopRelay on_unwanted(unwanted, wake);
    const bool is_ready = pump_.is_ready(std::chrono::seconds(1), wake.get_token());
    const bool is_over = unwanted.stop_requested();
    if (!is_ready && !is_over) return false;
    const auto bytes = is_over ? std::string_view() : pump_.take();
    blocks_.append(std::to_string(bytes.size())).append("\n").append(bytes);
    is_whole_ = bytes.empty();
    return true;
  }

  InputPump pump_;
  std::string blocks_;  // All of them until the command has begun, for another try.
  std::size_t sent_ = 0;
  bool is_whole_ = false;
};

}  // namespace sandsync::detail
