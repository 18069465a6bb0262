#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/channel/producer_thread.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// Reads a command's input on its own thread, so that nothing else has to wait for it.
class InputPump {
 public:
  /// `input` must outlive the pump.
  explicit InputPump(const Input& input)
      : producer_([&input, stop = over_.get_token()](const Sink& out) { pump(input, out, stop); }) {
  }
  InputPump(const InputPump&) = delete;
  InputPump& operator=(const InputPump&) = delete;
  ~InputPump() { over_.request_stop(); }

  /// Whether `take` has something to give, after waiting at most `time` or until `wake` is stopped.
  bool is_ready(Duration time = {}, const std::stop_token& wake = {}) {
    return producer_.wait_for(time, wake);
  }

  /// The next bytes, valid until the next call; none at the end. Throws what the input threw.
  std::string_view take() {
    has_failed_ = true;
    const auto count = producer_.read(buffer_, {});
    has_failed_ = false;
    return {buffer_.data(), count};
  }

  /// Whether an exception on its way came from the input.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  static void pump(const Input& input, const Sink& out, const std::stop_token& stop) {
    std::string buffer(std::size_t{256} << 10U, '\0');
    while (const auto count = input(buffer, stop)) {
      throw_if_stopped(stop);
      out(std::string_view(buffer).substr(0, count));
    }
  }

  std::string buffer_ = std::string(std::size_t{1} << 20U, '\0');
  bool has_failed_ = false;
  std::stop_source over_;
  ProducerThread producer_;
};

}  // namespace sandsync::detail
