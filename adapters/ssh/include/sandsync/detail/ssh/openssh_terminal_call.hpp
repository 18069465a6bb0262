#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/os/terminal_process.hpp"
#include "sandsync/detail/ssh/envelope.hpp"
#include "sandsync/detail/ssh/openssh_master.hpp"

namespace sandsync::detail {

/// One script with a terminal through the system's client, which runs on a terminal of ours. That
/// client carries on when the server refuses it one, so the script first says whether it has one.
class OpenSshTerminalCall {
 public:
  OpenSshTerminalCall(const OpenSshMaster& master, const TerminalStreams& streams)
      : master_(master), streams_(streams) {}

  int run(std::string_view script, const WaitLimit& limit) {
    auto argv = master_.command_for({"-q", "-e", "none"}, "-tt");
    argv.push_back(terminal_command(
        Script().run(sh::envelope::require_terminal, {nonce_}).add(script).text(), false));
    TerminalStreams ours{.terminal = streams_.terminal, .out = [this](auto text) { take(text); }};
    if (streams_.input)
      ours.input = [this](auto keys, const auto& stop) { return read(keys, stop); };
    const auto use = master_.use();
    const int status = run_in_terminal(
        {.argv = std::move(argv), .timeout = limit.timeout, .stop = limit.stop}, ours);

    constexpr int client_failed = 255;
    if (is_refused_) throw terminal_refused();
    if (status == client_failed) master_.doubt();
    if (status == client_failed && master_.is_gone())
      throw Error(Errc::outcome_unknown, "the SSH connection ended before its command did");
    if (has_begun_) return status;
    throw status == client_failed ? command_refused() : shell_did_not_start(noise_, status);
  }

 private:
  void take(std::string_view bytes) {
    if (has_begun_) return show(bytes);
    marks_.write(
        bytes, [this](auto text) { has_begun_ ? show(text) : keep_tail(noise_, text); },
        [this](auto name) {
          const std::lock_guard lock(mutex_);
          (name == "begin" ? has_begun_ : is_refused_) = true;
          begun_.notify_all();
        });
    if (has_begun_) show(marks_.take_held());
  }

  void show(std::string_view bytes) const {
    if (streams_.out && !bytes.empty()) streams_.out(bytes);
  }

  /// Until the client has made our terminal raw, that would itself act on the keys.
  std::size_t read(std::span<char> buffer, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!begun_.wait(lock, stop, [this] { return has_begun_; })) return 0;
    lock.unlock();
    return streams_.input(buffer, stop);
  }

  const OpenSshMaster& master_;
  const TerminalStreams& streams_;
  std::string nonce_ = random_id();
  MarkReader marks_{nonce_};
  std::string noise_;
  std::mutex mutex_;
  std::condition_variable_any begun_;
  bool has_begun_ = false;
  bool is_refused_ = false;
};

}  // namespace sandsync::detail
