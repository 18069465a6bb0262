#pragma once

#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>

#include "sandsync/detail/channel/exec_by_stream.hpp"
#include "sandsync/detail/testing/runner_checks.hpp"

namespace sandsync::detail {

/// The requirements of `StreamRunner`. Each command ends by itself, so that no fault hangs a check.
class StreamChecks {
 public:
  StreamChecks(Examiner& examiner, const AnyRunner& runner)
      : examiner_(examiner), runner_(runner) {}

  void run() const {
    examiner_.check("stream.separate", [&] { separate(); });
    if (examiner_.check("stream.end-of-input", [&] { end_of_input(); })) {
      examiner_.check("stream.bytes", [&] { bytes(); });
    }
    examiner_.check("stream.live", [&] { live(); });
    examiner_.check("stream.exceptions", [&] { exceptions(); });
  }

 private:
  struct Marker : std::runtime_error {
    Marker() : std::runtime_error("thrown by a stream") {}
  };

  [[nodiscard]] std::string seconds() const {
    const auto patience = examiner_.options().patience;
    return std::to_string(std::chrono::ceil<std::chrono::seconds>(patience).count());
  }

  [[nodiscard]] ExecResult exec(const std::string& script, std::string input = {}) const {
    auto request = request_for(examiner_, script);
    request.input = std::move(input);
    return exec_by_stream(runner_, request, std::size_t{16} << 20U);
  }

  void separate() const {
    const auto result = exec("printf '<%s>' out; printf '<%s>' err >&2; exit 3");
    expect_text(result.out, "<out>", "standard output must reach `out`");
    expect(!mentions(result.out, "<err>"), "standard error is mixed into `out`");
    expect(result.status == 3, "`exit 3` gave the status " + std::to_string(result.status));
  }

  void end_of_input() const {
    const auto script = "if command -v timeout >/dev/null; then timeout " + seconds() +
                        " cat; else cat; fi && printf '<%s>' ended";
    expect_text(exec(script, "input").out, "input<ended>", "input must arrive, and then its end");
  }

  void bytes() const {
    // Larger than pipes and SSH's window, so that it hangs a runner that writes before it reads.
    const auto sent = noise(std::size_t{5} << 20U);
    const auto out = exec("printf '<%s>' begin; cat; printf '<%s>' end", sent).out;
    const auto begin = out.find("<begin>");
    const auto end = out.rfind("<end>");
    expect(begin < end && end != std::string::npos, "a long stream was cut short");
    const auto first = begin + std::string_view("<begin>").size();
    expect_bytes(std::string_view(out).substr(first, end - first), sent, "a stream");
  }

  /// The command has not ended when its first output arrives, so ending it then is quick.
  void live() const {
    using Clock = std::chrono::steady_clock;
    const auto patience = examiner_.options().patience;
    const auto started = Clock::now();
    auto request = request_for(examiner_, "echo first; sleep " + seconds());
    request.timeout = 2 * patience;
    const Sink leave = [](std::string_view) { throw Marker(); };
    throws([&] { std::ignore = runner_.exec_stream(request, {.out = leave}); });
    expect(Clock::now() - started < patience,
           "output must be delivered as it comes, and a sink that throws must end the call");
  }

  void exceptions() const {
    const auto passes_on = [&](const std::string& script, const ExecStreams& streams) {
      try {
        std::ignore = runner_.exec_stream(request_for(examiner_, script), streams);
      } catch (const Marker&) {
        return true;
      } catch (const std::exception&) {
        return false;
      }
      return false;
    };
    expect(passes_on("echo x", {.out = [](std::string_view) { throw Marker(); }}),
           "an exception from a sink must reach the caller as it is");
    expect(
        passes_on("head -c 1", {.input = [](std::span<char>) -> std::size_t { throw Marker(); }}),
        "an exception from the source must reach the caller as it is");
  }

  Examiner& examiner_;
  const AnyRunner& runner_;
};

}  // namespace sandsync::detail
