#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/channel/runner_client.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/escape.hpp"

namespace sandsync::detail {

/// The sizes that the next text call keeps within.
struct CallSizes {
  std::size_t command = 0;
  std::size_t input = 0;  ///< 0 without standard input.
  std::size_t output = 0;
  Duration wait{};  ///< How long a call may wait for work in the sandbox.
};

/// A limit was lowered, so the call must be built again. That is progress, and costs no retry.
struct LimitLowered : std::exception {};

/// A call succeeded, but one end of its output is missing.
struct ReplyCut : Error {
  explicit ReplyCut(std::size_t received)
      : Error(Errc::corrupt_data,
              "the sandbox's reply was cut to " + std::to_string(received) + " bytes"),
        size(received) {}

  std::size_t size;
};

/// Framed text calls, and what they and the probe find out about the sandbox.
class TextClient : public RunnerClient {
 public:
  /// The size of the command that `attempt` makes of a script.
  static std::size_t command_size(std::string_view script, const CallSizes& sizes) {
    return as_command(framed(random_id(), script), sizes.command).size();
  }

  TextClient(AnyRunner runner, TransportOptions options, bool text_only)
      : RunnerClient(std::move(runner), std::move(options)), text_only_(text_only) {}

  [[nodiscard]] Facts facts() const {
    const std::lock_guard lock(mutex_);
    return facts_;
  }

  void learn(const std::function<void(Facts&)>& change) {
    const std::lock_guard lock(mutex_);
    change(facts_);
  }

  [[nodiscard]] std::optional<bool> has_stdin() const {
    return limits().has_stdin ? limits().has_stdin : facts().has_stdin;
  }

  [[nodiscard]] CallSizes sizes() const {
    // A provider's process holds a chunk several times over, and several chunks are in flight.
    static constexpr std::size_t chunk = std::size_t{4} << 20U;
    constexpr std::size_t command = 60'000;
    const auto known = facts();
    const auto least = [](auto declared, auto found, std::size_t otherwise) {
      return std::min({declared.value_or(otherwise), found.value_or(chunk), chunk});
    };
    const Duration found_time(static_cast<Duration::rep>(known.max_call_ms.value_or(40'000)));
    return {.command = least(limits().max_command_bytes, known.max_command, command),
            .input = has_stdin().value_or(false)
                         ? least(limits().max_input_bytes, known.max_input, chunk)
                         : 0,
            .output = least(limits().max_output_bytes, known.max_output, chunk),
            .wait = std::min(found_time, call_timeout()) / 2};
  }

  /// One attempt. Returns the script's output; throws `sandbox_failed` when its status is not 0.
  std::string attempt(std::string_view script, std::string input, const std::stop_token& stop) {
    const auto nonce = random_id();
    const auto result = exec({.command = as_command(framed(nonce, script), sizes().command),
                              .input = std::move(input),
                              .timeout = call_timeout(),
                              .stop = stop});
    std::string body;
    const auto after_mark = [&](std::string_view name) {
      if (name == "stale") throw StaleFacts();
      if (name == "begin") body.clear();
    };
    MarkedStream out(nonce, [&](std::string_view bytes) { body += bytes; }, after_mark);
    out.write(result.out);
    if (out.has_begun() && out.status() == 0) return body;
    auto noise = out.noise();
    keep_tail(noise, result.err);
    if (out.has_begun() && out.status()) {
      throw Error(Errc::sandbox_failed, "the sandbox could not handle a transfer",
                  {.output = noise});
    }
    if (result.status == 0 && (out.status() || body.size() >= least_limit / 2)) {
      throw ReplyCut(result.out.size());
    }
    throw no_reply(result.status, noise);
  }

  /// Makes attempts at a repeatable call until one succeeds.
  void with_retries(const std::stop_token& stop,
                    const std::function<void(unsigned failures)>& action) {
    for (Retries retries(options(), stop);;) {
      try {
        action(retries.failures());
        return;
      } catch (const LimitLowered&) {
        continue;
      } catch (const Error& error) {
        retries.after(error);
      }
    }
  }

  /// The output of a repeatable script that has no input.
  std::string ask(const Script& script, const std::stop_token& stop) {
    std::string answer;
    with_retries(stop, [&](unsigned /*failures*/) { answer = attempt(script.text(), {}, stop); });
    return answer;
  }

  /// Probes even when the runner declares its tools.
  std::string probe(std::string_view question, const std::stop_token& stop) {
    std::optional<ProbeResult> result;
    InputTest test = InputTest::none;
    with_retries(stop, [&](unsigned failures) {
      // Some providers refuse a call that has input, so the last attempts go without.
      test = failures < std::max(options().retries, 3U) - 1 ? input_test() : InputTest::none;
      const std::string input(test == InputTest::none ? "" : stdin_sample);
      const auto tools = probe_script(test);
      const auto answer = question_script(question, text_only_);
      // A failure may be of a command that was too long.
      const bool at_once =
          failures == 0 && command_size(tools + answer, sizes()) <= sizes().command;
      auto output = attempt(at_once ? tools + answer : tools, input, stop);
      if (!at_once && !answer.empty()) output += attempt(answer, {}, stop);
      result = parse_probe(output);
      if (!result) throw Error(Errc::corrupt_data, "the sandbox's reply to a probe is damaged");
    });
    learn([&](Facts& known) {
      // Limits from saved state are found again, in case they have been raised.
      if (known.recalled) known = {};
      known.tools = result->tools;
      known.has_stdin =
          test != InputTest::none || text_only_ ? std::optional(result->has_stdin) : std::nullopt;
      known.input_is_endless = result->input_is_endless;
    });
    return std::move(result->answer);
  }

  [[nodiscard]] Duration call_timeout() const {
    const Duration wanted = options().call_timeout.value_or(std::chrono::minutes(2));
    return std::min(wanted, limits().max_call_time.value_or(wanted));
  }

 private:
  /// Text calls read their input by its length, so only streams care whether it ends.
  [[nodiscard]] InputTest input_test() const {
    if (text_only_) return limits().has_stdin ? InputTest::none : InputTest::arrives;
    return limits().has_stdin.value_or(true) ? InputTest::ends : InputTest::none;
  }

  bool text_only_;
  mutable std::mutex mutex_;
  Facts facts_;
};

}  // namespace sandsync::detail
