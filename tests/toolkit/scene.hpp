#pragma once

#include <string>
#include <vector>

#include "sandsync/toolkit.hpp"
#include "support/every_transport.hpp"

namespace sandsync::test {

/// A sandbox's root and a host directory, side by side in `top`.
struct ToolkitScene {
  explicit ToolkitScene(const Transport& transport = LocalTransport())
      : sandbox(transport, {.root = root}) {
    sh(top.path(), "mkdir host " + shell_quote(root));
  }

  /// The files and links under a directory, sorted, on one line.
  static std::string files_in(const std::string& directory) {
    return sh(directory, "find . ! -type d -printf '%P\\n' | LC_ALL=C sort | paste -sd ' '");
  }

  static std::string paths(const std::vector<FileInfo>& files) {
    std::string all;
    for (const auto& file : files) all += (all.empty() ? "" : " ") + file.path;
    return all;
  }

  TempDir top;
  std::string root = top / "the root's $dir";
  std::string host = top / "host";
  Sandbox<> sandbox;
};

template <class Action>
Errc code_of_failure(Action action) {
  return error_of([&] { static_cast<void>(action()); }).errc();
}

using EveryUserland = std::tuple<OnStream, OnBusyBox>;

}  // namespace sandsync::test

/// For what depends on the sandbox's programs, and not on how bytes reach them.
#define EVERY_USERLAND_CASE(name)                                                 \
  void name##_body(const ::sandsync::Transport& transport);                       \
  BOOST_AUTO_TEST_CASE_TEMPLATE(name, Fixture, ::sandsync::test::EveryUserland) { \
    ::sandsync::test::on_transport<Fixture>(name##_body);                         \
  }                                                                               \
  void name##_body(const ::sandsync::Transport& transport)
