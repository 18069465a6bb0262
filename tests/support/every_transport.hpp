#pragma once

#include <tuple>

#include "sandsync/transport/make_transport.hpp"
#include "support/providers.hpp"
#include "support/test.hpp"

// Every transport, with this machine as its sandbox. A fixture must outlive what it makes.
namespace sandsync::test {

struct OnLocal {
  static constexpr const char* name = "local";
  Transport make() const { return LocalTransport(); }
};

struct OnStream {
  static constexpr const char* name = "stream";
  Transport make() const { return StreamTransport(ProcessRunner()); }
};

struct OnBase64 {
  static constexpr const char* name = "base64";
  Transport make() const { return Base64TarTransport(ProcessRunner()); }
};

/// Base64, in a sandbox with nothing but BusyBox.
class OnBusyBox {
 public:
  static constexpr const char* name = "busybox";

  static bool present() { return have_tool("busybox"); }

  /// A directory with a link for each of its programs.
  static const std::string& bin() {
    static const TempDir links = [] {
      TempDir directory;
      sh(directory.path(), "chmod 755 .; busybox --install -s .");
      return directory;
    }();
    return links.path();
  }

  Transport make() const {
    return Base64TarTransport(ProcessRunner({.prefix = {"env", "PATH=" + bin()}}));
  }
};

struct OnFileProvider {
  static constexpr const char* name = "file provider";
  FakeFileProvider provider{};
  Transport make() const { return NativeTransport(provider); }
};

struct OnOperationProvider {
  static constexpr const char* name = "operation provider";
  FakeOperationProvider provider{};
  Transport make() const { return NativeTransport(provider); }
};

/// Two of them stand for `OnBase64` too: BusyBox's has its chunks, and the file provider's is the
/// same with GNU's programs for all that fits in one call.
using EveryTransport =
    std::tuple<OnLocal, OnStream, OnBusyBox, OnFileProvider, OnOperationProvider>;

/// Runs `body` on a fixture's transport, unless the fixture lacks a tool.
template <class Fixture>
void on_transport(void (*body)(const Transport&)) {
  if constexpr (requires { Fixture::present(); }) {
    if (!Fixture::present()) return;
  }
  Fixture fixture;
  body(fixture.make());
}

}  // namespace sandsync::test

/// A test case for each transport. Its body, which is compiled once, gets `transport`.
#define EVERY_TRANSPORT_CASE(name)                                                 \
  void name##_body(const ::sandsync::Transport& transport);                        \
  BOOST_AUTO_TEST_CASE_TEMPLATE(name, Fixture, ::sandsync::test::EveryTransport) { \
    ::sandsync::test::on_transport<Fixture>(name##_body);                          \
  }                                                                                \
  void name##_body(const ::sandsync::Transport& transport)
