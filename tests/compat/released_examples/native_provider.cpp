// A provider with file calls of its own: archives travel through them, and not as base64.
#include <sandsync/sandsync.hpp>
#include <sandsync/testing/conformance.hpp>

#include "demo_sdk.hpp"

struct NativeBox {
  Sdk& sdk;

  sandsync::ExecResult exec(const sandsync::ExecRequest& request) {
    auto reply = sdk.exec(request.command);
    return {.status = reply.code, .out = reply.out, .err = reply.err};
  }
  void upload(const std::string& from, const std::string& to) { Sdk::copy_file(from, to); }
  void download(const std::string& from, const std::string& to) { Sdk::copy_file(from, to); }

  // Optional: whatever is declared need not be found out by trying.
  [[nodiscard]] sandsync::RunnerLimits limits() const {
    return {.has_stdin = false, .max_command_bytes = 65'536, .max_concurrent_calls = 4};
  }
};
static_assert(sandsync::FileProvider<NativeBox>);

int main() {
  Sdk sdk;
  NativeBox box{sdk};
  const auto transport = sandsync::make_transport(box);

  const auto calls = sandsync::testing::check_runner(box, {.sandbox_dir = sdk.home});
  const auto transfers = sandsync::testing::check_transport(transport, {.sandbox_dir = sdk.home});
  std::cout << to_string(calls) << to_string(transfers);
  return calls.passed() && transfers.passed() ? 0 : 1;
}
