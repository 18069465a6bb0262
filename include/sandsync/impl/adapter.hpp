#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "sandsync/protocol/provider.hpp"

// The only templates that meet a user's adapter. They erase its type, so that all behind them is
// ordinary code.
namespace sandsync::detail {

/// A runner with its type erased. Copies share the runner.
class AnyRunner {
 public:
  template <Runner R>
  explicit AnyRunner(std::shared_ptr<R> runner)
      : exec_(
            [runner](const ExecRequest& request) -> ExecResult { return runner->exec(request); }) {
    if constexpr (StreamRunner<R>) {
      exec_stream_ = [runner](const ExecRequest& request, const ExecStreams& streams) -> int {
        return runner->exec_stream(request, streams);
      };
    }
    if constexpr (TerminalRunner<R>) {
      exec_terminal_ = [runner](const ExecRequest& request, const TerminalStreams& streams) -> int {
        return runner->exec_terminal(request, streams);
      };
    }
    if constexpr (requires { RunnerLimits(runner->limits()); }) limits_ = runner->limits();
  }

  template <class R>
    requires(!std::same_as<R, AnyRunner> && Runner<R>)
  explicit AnyRunner(R runner) : AnyRunner(std::make_shared<R>(std::move(runner))) {}

  [[nodiscard]] ExecResult exec(const ExecRequest& request) const { return exec_(request); }

  [[nodiscard]] bool has_streams() const { return static_cast<bool>(exec_stream_); }

  /// Needs `has_streams()`.
  [[nodiscard]] int exec_stream(const ExecRequest& request, const ExecStreams& streams) const {
    return exec_stream_(request, streams);
  }

  [[nodiscard]] bool has_terminal() const { return static_cast<bool>(exec_terminal_); }

  /// Needs `has_terminal()`.
  [[nodiscard]] int exec_terminal(const ExecRequest& request,
                                  const TerminalStreams& streams) const {
    return exec_terminal_(request, streams);
  }

  [[nodiscard]] const RunnerLimits& limits() const { return limits_; }

 private:
  std::function<ExecResult(const ExecRequest&)> exec_;
  std::function<int(const ExecRequest&, const ExecStreams&)> exec_stream_;
  std::function<int(const ExecRequest&, const TerminalStreams&)> exec_terminal_;
  RunnerLimits limits_;
};

/// A provider's own calls that copy one file, source first. One that it lacks is empty.
struct FileCalls {
  using Call = std::function<void(const std::string&, const std::string&, const std::stop_token&)>;
  Call upload{};
  Call download{};
};

/// A provider's own calls that carry out whole operations. Both are empty when it has none.
struct OperationCalls {
  using Call =
      std::function<SyncResult(const std::vector<SandboxSyncOperation>&, const std::stop_token&)>;
  Call sync_in{};
  Call sync_out{};
};

struct Adapter {
  AnyRunner runner;
  FileCalls files{};
  OperationCalls operations{};
};

/// A pointer or a `std::reference_wrapper`, to what is itself a runner.
template <class P>
concept PointsToRunner =
    !Runner<P> && (Runner<std::unwrap_reference_t<P>> || Runner<decltype(*std::declval<P&>())>);

template <class P>
concept HeldByValue = !PointsToRunner<P>;

enum class TransportKind : std::uint8_t { base64, stream, native, local };

template <class T>
concept Awaitable = requires(T& value) { value.await_ready(); } ||
                    requires(T value) { std::move(value).operator co_await(); } ||
                    requires(T value) { operator co_await(std::move(value)); } ||
                    requires { typename T::promise_type; };

template <class E>
std::string text_of(const E& error) {
  if constexpr (requires { std::string(error.what()); }) return std::string(error.what());
  if constexpr (requires { std::string(error.message()); }) return std::string(error.message());
  if constexpr (std::convertible_to<E, std::string>) return error;
  return "";
}

/// Makes one call of `upload` or `download`, waits for a future, and throws if the result says that
/// the copy failed. The error has the code that any exception from a provider gets.
template <class Call>
void finish_file_call(const char* name, const std::string& path, Call call) {
  using Result = std::remove_cvref_t<decltype(call())>;
  const auto fail = [&](const char* how, const std::string& cause) {
    throw Error(Errc::outcome_unknown,
                std::string("the provider's ") + name + " of '" + path + "' returned " + how,
                {.path = path, .output = cause});
  };
  if constexpr (requires(Result& future) {
                  future.wait();
                  std::move(future).get();
                }) {
    auto&& future = call();
    finish_file_call(name, path, [&]() -> decltype(auto) { return std::move(future).get(); });
  } else if constexpr (std::same_as<Result, bool>) {
    if (!call()) fail("false", "");
  } else if constexpr (std::convertible_to<Result, std::error_code>) {
    if (const std::error_code code = call()) fail("an error code", code.message());
  } else if constexpr (requires(Result& expected) {
                         !expected.has_value();
                         expected.error();
                       }) {
    if (auto&& expected = call(); !expected.has_value())
      fail("an error", text_of(expected.error()));
  } else {
    static_assert(!Awaitable<Result>,
                  "upload and download must have finished when they return, and nothing awaits "
                  "what yours return; start the coroutine and return a std::future, as "
                  "asio::co_spawn(executor, task, asio::use_future) does");
    (void)call();
  }
}

template <FileProvider P>
FileCalls file_calls(const std::shared_ptr<P>& provider) {
  using Path = const std::string&;
  return {[provider](Path from, Path to, const std::stop_token& /*stop*/) {
            finish_file_call("upload", to,
                             [&]() -> decltype(auto) { return provider->upload(from, to); });
          },
          [provider](Path from, Path to, const std::stop_token& /*stop*/) {
            finish_file_call("download", from,
                             [&]() -> decltype(auto) { return provider->download(from, to); });
          }};
}

/// Whole operations where the provider takes them, and otherwise its upload and download.
template <class P>
Adapter native_adapter(const std::shared_ptr<P>& provider) {
  Adapter adapter{AnyRunner(provider)};
  if constexpr (OperationProvider<P>) {
    using Batch = const std::vector<SandboxSyncOperation>&;
    adapter.operations = {[provider](Batch all, const std::stop_token& /*stop*/) -> SyncResult {
                            return provider->sync_in(all);
                          },
                          [provider](Batch all, const std::stop_token& /*stop*/) -> SyncResult {
                            return provider->sync_out(all);
                          }};
  } else {
    adapter.files = file_calls(provider);
  }
  return adapter;
}

}  // namespace sandsync::detail
