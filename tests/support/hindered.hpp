#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/testing/faulty_runner.hpp"
#include "support/every_transport.hpp"
#include "support/host_operations.hpp"

// Every transport, over calls that can be lost or interleaved with edits.
namespace sandsync::test {

using Faulty = testing::FaultyRunner<ProcessRunner>;

/// Uploads of these providers are calls of the runner, so that they too can be lost, late or
/// doubled. A download lies between two calls, so that it can fail both before and after it is
/// made.
struct FaultyProvider {
  Faulty runner;

  ExecResult exec(const ExecRequest& request) const { return runner.exec(request); }

  void between_calls(const std::function<void()>& transfer) const {
    runner.exec({.command = ":"});
    transfer();
    runner.exec({.command = ":"});
  }

  void must(const ExecRequest& request) const {
    const auto done = runner.exec(request);
    if (done.status == 0) return;
    throw Error(Errc::command_failed, "a command failed",
                {.output = done.err, .status = done.status});
  }
};

struct FaultyFileProvider : FaultyProvider {
  void upload(const std::string& from, const std::string& to) const {
    must({.command = "cat >" + shell_quote(to), .input = read_file(from)});
  }
  void download(const std::string& from, const std::string& to) const {
    between_calls([&] { FakeFileProvider().download(from, to); });
  }
};

struct FaultyOperationProvider : FaultyProvider {
  SyncResult sync_in(const ProviderCalls::Operations& operations) const {
    ExecRequest request{.command = "set -e\n"};
    SyncResult result;
    for (const auto& operation : operations) {
      result.operations.push_back({.id = operation.id});
      for (const auto& file : operation.files) {
        const auto bytes = read_file(file.source_path);
        request.input += bytes;
        request.command += "to=" + shell_quote(file.target_path) + "; mkdir -p \"${to%/*}\"\n" +
                           "head -c " + std::to_string(bytes.size()) + " >\"$to\"\n";
      }
      for (const auto& command : operation.post_upload)
        request.command += "sh -c " + shell_quote(command.command) + " </dev/null\n";
    }
    must(request);
    return result;
  }
  SyncResult sync_out(const ProviderCalls::Operations& operations) const {
    SyncResult result;
    between_calls([&] { result = FakeOperationProvider().sync_out(operations); });
    return result;
  }
};

struct Hindered {
  std::string name;
  Faulty runner;  ///< The local transport makes no calls.
  Transport transport;

  [[nodiscard]] bool is_local() const { return name == "local"; }
};

struct HinderOptions {
  unsigned retries = 0;
  std::vector<std::string> environment{};  ///< NAME=VALUE, for the sandbox.
  /// `busybox` and `files` make the same calls as `base64` on a small tree, so a slow proof leaves
  /// them out unless one is named.
  bool with_variants = true;
};

/// Runs `body` on each transport, or on the one that `$SANDSYNC_TRANSPORT` names.
inline void on_every_hindered(const HinderOptions& how,
                              const std::function<void(Hindered&)>& body) {
  const TransportOptions options{.retries = how.retries, .backoff = Duration(1)};
  const auto only = detail::environment("SANDSYNC_TRANSPORT");
  const auto on = [&](const std::string& name, const auto& make, const std::string& path = "") {
    if (!only.empty() && only != name) return;
    auto prefix = how.environment;
    if (!path.empty()) prefix.push_back("PATH=" + path);
    if (!prefix.empty()) prefix.insert(prefix.begin(), "env");
    const Faulty runner(ProcessRunner({.prefix = prefix}));
    Hindered way{name, runner, make(runner)};
    BOOST_TEST_CONTEXT("on the transport " << name) { body(way); }
  };
  const auto base64 = [&](const Faulty& runner) { return Base64TarTransport(runner, options); };
  on("local", [](const Faulty&) { return LocalTransport(); });
  on("stream", [&](const Faulty& runner) { return StreamTransport(runner, options); });
  on("base64", base64);
  if (how.with_variants || !only.empty()) {
    if (OnBusyBox::present()) on("busybox", base64, OnBusyBox::bin());
    on("files", [&](const Faulty& r) { return NativeTransport(FaultyFileProvider{{r}}, options); });
  }
  on("operations",
     [&](const Faulty& r) { return NativeTransport(FaultyOperationProvider{{r}}, options); });
}

/// A number from the environment, by which a proof is made longer than the everyday run.
inline unsigned setting(const char* name, unsigned usual) {
  return detail::parse_number<unsigned>(detail::environment(name)).value_or(usual);
}

}  // namespace sandsync::test
