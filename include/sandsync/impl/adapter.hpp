#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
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

  [[nodiscard]] const RunnerLimits& limits() const { return limits_; }

 private:
  std::function<ExecResult(const ExecRequest&)> exec_;
  std::function<int(const ExecRequest&, const ExecStreams&)> exec_stream_;
  RunnerLimits limits_;
};

/// A provider's own calls that copy one file, source first. Both are empty when it has none.
struct FileCalls {
  std::function<void(const std::string&, const std::string&)> upload{};
  std::function<void(const std::string&, const std::string&)> download{};
};

/// A provider's own calls that carry out whole operations. Both are empty when it has none.
struct OperationCalls {
  using Call = std::function<SyncResult(const std::vector<SandboxSyncOperation>&)>;
  Call sync_in{};
  Call sync_out{};
};

struct Adapter {
  AnyRunner runner;
  FileCalls files{};
  OperationCalls operations{};
};

enum class TransportKind : std::uint8_t { base64, stream, native, local };

/// Whole operations where the provider takes them, and otherwise its upload and download.
template <class P>
Adapter native_adapter(const std::shared_ptr<P>& provider) {
  Adapter adapter{AnyRunner(provider)};
  if constexpr (OperationProvider<P>) {
    using Batch = const std::vector<SandboxSyncOperation>&;
    adapter.operations = {[provider](Batch all) -> SyncResult { return provider->sync_in(all); },
                          [provider](Batch all) -> SyncResult { return provider->sync_out(all); }};
  } else {
    using Path = const std::string&;
    adapter.files = {[provider](Path from, Path to) { (void)provider->upload(from, to); },
                     [provider](Path from, Path to) { (void)provider->download(from, to); }};
  }
  return adapter;
}

}  // namespace sandsync::detail
