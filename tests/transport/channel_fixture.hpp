#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "sandsync/detail/channel/native/native_channel.hpp"
#include "sandsync/detail/channel/stream/stream_channel.hpp"
#include "sandsync/testing/faulty_runner.hpp"
#include "support/providers.hpp"
#include "support/quirky_runner.hpp"
#include "support/test.hpp"

namespace sandsync::test {

/// A sandbox directory, and exchanges to try on it.
struct ChannelFixture {
  using Channel = detail::Channel;

  TempDir root;
  std::string box = root / "it's a b\xF6x";
  std::string scratch = box + "/scratch";
  std::string temp = root / "tmp";
  TransportOptions options{.backoff = Duration(1)};

  ChannelFixture() { std::filesystem::create_directory(temp); }

  std::shared_ptr<Channel> quirky(Quirks quirks = {}) const {
    quirks.temp = temp;
    return text_channel(QuirkyRunner{quirks});
  }

  template <Runner R>
  std::shared_ptr<Channel> text_channel(const R& runner) const {
    return std::make_shared<detail::Base64Channel>(detail::AnyRunner(runner), options);
  }

  std::shared_ptr<Channel> stream(const std::string& path = detail::environment("PATH")) const {
    return detail::make_stream_channel(
        detail::AnyRunner(ProcessRunner({.prefix = {"env", "PATH=" + path}})), options);
  }

  static detail::Upload upload_of(const std::string& bytes, std::string path = {}) {
    return {.produce = [bytes](const Sink& out) { out(bytes); }, .path = std::move(path)};
  }

  static std::function<Sink()> reply_into(std::string& text) {
    return [&text]() -> Sink {
      text.clear();
      return [&text](std::string_view bytes) { text += bytes; };
    };
  }

  /// A script that starts in the sandbox directory.
  [[nodiscard]] std::string in_box(const std::string& script) const {
    return "set -eu\nmkdir -p " + shell_quote(box) + "\ncd " + shell_quote(box) + "\n" + script;
  }

  void exchange(Channel& channel, std::vector<detail::Step> steps,
                std::vector<PostUploadCommand> commands = {},
                const std::stop_token& stop = {}) const {
    const detail::Exchange one{.owner = "owner1",
                               .scratch = scratch,
                               .steps = std::move(steps),
                               .commands = std::move(commands)};
    channel.exchange({&one, 1}, stop);
  }

  /// Sends random bytes and has them sent back.
  void round_trip(Channel& channel, std::size_t size = 150'000) const {
    const auto bytes = random_bytes(size, size);
    std::string reply;
    exchange(channel, {{.script = in_box("receive cat >file; echo noise >&2; cat file"),
                        .upload = upload_of(bytes),
                        .open_reply = reply_into(reply)}});
    BOOST_TEST((read_file(box + "/file") == bytes));
    BOOST_TEST((reply == bytes));
  }

  [[nodiscard]] std::string litter() const {
    return sh(root.path(), "find . -name 'sandsync-*' -o -name '.sandsync-*'");
  }

  /// A PATH that holds only the programs that `script` links into the current directory.
  [[nodiscard]] std::string path_with(const std::string& script) const {
    const auto folder = root / ("bin" + detail::random_id());
    std::filesystem::create_directory(folder);
    sh(folder, script);
    return folder;
  }

  [[nodiscard]] std::string busybox_without(const std::string& names = "") const {
    return path_with("busybox --install -s .; rm -f busybox " + names);
  }

  /// Debian's BusyBox shell runs its own applets whatever PATH says, so hiding one needs dash.
  [[nodiscard]] std::string dash_without(const std::string& names) const {
    return path_with("busybox --install -s .; rm -f busybox sh " + names + "; ln -s /bin/sh sh");
  }

  [[nodiscard]] std::string toybox() const {
    return path_with(
        "for name in $(toybox); do ln -s \"$(command -v toybox)\" \"./$name\"; done\n"
        "ln -sf /bin/sh sh");
  }

  /// Whether the process whose number is in `file` ends soon. A zombie has ended.
  [[nodiscard]] bool ends(const std::string& file) const {
    return try_sh(root.path(), "pid=$(cat " + file + R"()
      for n in $(seq 200); do grep -qs '^State:.[^Z]' /proc/$pid/status || exit 0; sleep 0.05; done
      exit 1)")
               .first == 0;
  }
};

}  // namespace sandsync::test
