#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/protocol/runner.hpp"
#include "support/test.hpp"

namespace sandsync::test {

inline Input input_of(std::string bytes) {
  return [bytes = std::move(bytes), at = std::size_t{0}](std::span<char> buffer,
                                                         const std::stop_token&) mutable {
    const auto count = bytes.copy(buffer.data(), buffer.size(), at);
    at += count;
    return count;
  };
}

/// Someone who answers a command's prompts in turn, and then ends the input.
class Conversation {
 public:
  struct Turn {
    std::string prompt{};
    std::string answer{};  ///< An empty one ends the input.
    std::function<void()> first{};
  };

  Conversation(std::initializer_list<Turn> turns) : turns_(turns) {}

  RunOptions options() {
    return {.timeout = std::chrono::seconds(60),
            .on_out =
                [this](std::string_view bytes) {
                  const std::lock_guard lock(mutex_);
                  shown += bytes;
                  changed_.notify_all();
                },
            .input = std::bind_front(&Conversation::answer, this)};
  }

  std::string shown;

 private:
  std::size_t answer(std::span<char> buffer, const std::stop_token& stop) {
    if (next_ == turns_.size()) return 0;
    const auto& turn = turns_[next_++];
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return contains(shown, turn.prompt); })) return 0;
    if (turn.first) turn.first();
    return turn.answer.copy(buffer.data(), buffer.size());
  }

  std::vector<Turn> turns_;
  std::size_t next_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
};

}  // namespace sandsync::test
