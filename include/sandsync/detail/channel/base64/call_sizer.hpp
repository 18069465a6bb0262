#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "sandsync/detail/channel/text_client.hpp"

namespace sandsync::detail {

struct TextCall {
  std::string script{};
  std::string input{};
  bool waits = false;  ///< It may wait for as long as `CallSizes::wait`.
};

/// Repeats text calls, and finds the provider's limits from the way that they fail.
class CallSizer {
 public:
  using Build = std::function<TextCall(const CallSizes&)>;

  /// The longest script that has no data in it fits in this.
  static constexpr std::size_t least_command = 4096;

  explicit CallSizer(TextClient& client) : client_(client) {}

  [[nodiscard]] TextClient& client() const { return client_; }

  /// `build` is asked again for each attempt. `accept` throws `corrupt_data` to ask for another.
  void call(const Build& build, const Sink& accept, const std::stop_token& stop) {
    client_.with_retries(stop, [&](unsigned failures) {
      const auto sizes = client_.sizes();
      auto call = build(sizes);
      const Sent sent{.command = TextClient::command_size(call.script, sizes),
                      .input = call.input.size()};
      if (sent.command > sizes.command) {
        throw Error(Errc::limit_exceeded,
                    "a command may have only " + std::to_string(sizes.command) +
                        " bytes, and sandsync needs " + std::to_string(sent.command));
      }
      const auto started = std::chrono::steady_clock::now();
      try {
        accept(client_.attempt(call.script, std::move(call.input), stop));
        raise(good_command_, sent.command);
        raise(good_input_, sent.input);
      } catch (const ReplyCut& cut) {
        lower(&Facts::max_output, std::min(cut.size, sizes.output / 4 * 3), least_limit);
        throw;
      } catch (const Error& error) {
        const bool refused = error.errc() == Errc::limit_exceeded;
        if (!refused && !is_transient(error)) throw;
        if (call.waits) note_time(std::chrono::steady_clock::now() - started);
        if (refused || failures > 0) suspect_size(sent, stop);
        if (refused) lower(&Facts::max_output, sizes.output / 4, least_limit);
        throw;
      }
    });
  }

 private:
  struct Sent {
    std::size_t command = 0;
    std::size_t input = 0;
  };

  static void raise(std::atomic<std::size_t>& most, std::size_t size) {
    for (auto seen = most.load(); seen < size && !most.compare_exchange_weak(seen, size);) {
    }
  }

  /// Throws `LimitLowered`, unless `size` is too small to be of use.
  void lower(std::optional<std::size_t> Facts::* limit, std::size_t size, std::size_t least) {
    if (size < least) return;
    client_.learn(
        [&](Facts& known) { known.*limit = std::min(size, (known.*limit).value_or(size)); });
    throw LimitLowered();
  }

  /// A call that was lost while it waited may have met the provider's time limit. Being wrong
  /// costs only more polls.
  void note_time(std::chrono::steady_clock::duration spent) {
    const auto time = static_cast<std::size_t>(std::chrono::floor<Duration>(spent).count());
    if (time < 200) return;
    client_.learn([&](Facts& known) {
      known.max_call_ms = std::min(time, known.max_call_ms.value_or(40'000));
    });
  }

  /// A size is to blame if none as large has ever got through, and a small call does.
  void suspect_size(const Sent& sent, const std::stop_token& stop) {
    const bool input = sent.input > good_input_;
    if (!input && sent.command <= std::max(good_command_.load(), least_command)) return;
    client_.attempt(":", {}, stop);
    if (client_.facts().recalled) {
      client_.probe({}, stop);
      throw LimitLowered();
    }
    if (input) lower(&Facts::max_input, std::max(sent.input / 2, good_input_.load()), 0);
    lower(&Facts::max_command, std::max({sent.command / 2, good_command_.load(), least_command}),
          0);
  }

  TextClient& client_;
  std::atomic<std::size_t> good_command_{0};
  std::atomic<std::size_t> good_input_{0};
};

}  // namespace sandsync::detail
