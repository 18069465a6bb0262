#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/os/stop.hpp"
#include "sandsync/detail/ssh/envelope.hpp"
#include "sandsync/detail/ssh/openssh_master.hpp"

namespace sandsync::detail {

/// One script through the system's client. It keeps the promises of `SshCall`.
class OpenSshCall {
 public:
  OpenSshCall(const SshOptions& options, std::string_view script, const ExecStreams& streams)
      : options_(options),
        input_(streams.input),
        envelope_(put_in_envelope(script, nonce_, input_ != nullptr, false)),
        early_input_(envelope_.preamble),
        streams_{MarkedStream(nonce_, streams.out), MarkedStream(nonce_, streams.err)} {}

  /// The script's status. It waits while the server allows no further channel. `connect` gives the
  /// connection, which must be our own if it is told so.
  int run(const std::function<std::shared_ptr<OpenSshMaster>(bool own)>& connect,
          const WaitLimit& limit) {
    master_ = connect(false);
    const auto patience = deadline_in(options_.connect_timeout);
    for (Duration pause(10);; pause = std::min(2 * pause, Duration(500))) {
      if (const auto status = attempt(limit)) return *status;
      if (master_->is_the_users()) {
        master_ = connect(true);
      } else if (!master_->is_in_use() && SshClock::now() > patience) {
        throw command_refused();
      }
      pause_for(pause, limit.stop);
    }
  }

 private:
  /// Nothing if the server refused a channel.
  std::optional<int> attempt(const WaitLimit& limit) {
    int status = 0;
    replayed_ = 0;
    complaints_.clear();
    try {
      const auto use = master_->use();
      const std::jthread watch([&](const std::stop_token& over) { give_up_at(limit, over); });
      status = run_client();
    } catch (const Error& error) {
      if (error.errc() != Errc::cancelled || !end_.stop_requested()) throw;
    }
    if (gave_up_) {
      throw_if_stopped(limit.stop);
      throw ssh_timeout(options_.host, limit.timeout);
    }
    if (streams_[0].status()) return streams_[0].status();

    constexpr int client_failed = 255;
    for (auto& stream : streams_) stream.finish();
    const bool has_begun = streams_[0].has_begun() || streams_[1].has_begun();
    if (status != client_failed && !has_begun)
      throw shell_did_not_start(streams_[0].noise() + complaints_, status);
    if (status != client_failed && status != 0) return status;
    if (!has_begun && complaints_.find("Session open refused") != std::string::npos)
      return std::nullopt;
    master_->doubt();
    throw Error(Errc::outcome_unknown,
                "a command on " + in_quotes(options_.host) +
                    " ended without a status, or its connection did",
                {.output = streams_[1].noise()});
  }

  int run_client() {
    auto argv = master_->command_for({});
    argv.push_back(envelope_.command);
    const auto sink = [this](std::size_t stream) -> Sink {
      return [this, stream](std::string_view bytes) { or_kill([&] { take(stream, bytes); }); };
    };
    const Source input = [this](std::span<char> buffer) {
      return or_kill([&] { return read(buffer); });
    };
    return run_process({.argv = std::move(argv), .stop = end_.get_token()},
                       {.input = input_ || !early_input_.empty() ? input : Source(),
                        .out = sink(0),
                        .err = sink(1)});
  }

  void take(std::size_t stream, std::string_view bytes) {
    if (stream == 1 && !streams_[1].has_begun()) keep_tail(complaints_, bytes);
    try {
      streams_[stream].write(bytes);
    } catch (...) {
      group_ = streams_[stream].process().value_or(0);
      throw;
    }
    if (const auto group = streams_[stream].process()) group_ = *group;
    // The client would also wait for whatever the script has left in the background.
    if (streams_[0].status() && streams_[1].status()) end_.request_stop();
  }

  /// What is read before the script has begun is kept, to be sent again after a refusal.
  std::size_t read(std::span<char> buffer) {
    auto count = early_input_.copy(buffer.data(), buffer.size(), replayed_);
    if (count == 0 && input_ && !input_ended_) {
      count = input_(buffer);
      input_ended_ = count == 0;
      if (group_ == 0) early_input_.append(buffer.data(), count);
    }
    replayed_ = std::min(replayed_ + count, early_input_.size());
    return count;
  }

  /// The script must be gone before its input ends, or it could take a cut one for whole.
  template <class Action>
  auto or_kill(Action action) -> decltype(action()) {
    try {
      return action();
    } catch (...) {
      kill();
      throw;
    }
  }

  void give_up_at(const WaitLimit& limit, const std::stop_token& over) {
    std::stop_source wake;
    const StopRelay on_stop(limit.stop, wake);
    const StopRelay on_over(over, wake);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, wake.get_token(), limit.deadline,
                                             [] { return false; });
    if (over.stop_requested()) return;
    gave_up_ = true;
    if (!is_killer_) kill();
    end_.request_stop();
  }

  void kill() noexcept {
    std::call_once(killed_, [this] {
      for (int waits = 0; waits < 50 && group_ == 0; ++waits)
        std::this_thread::sleep_for(Duration(10));
      if (group_ <= 1) return;
      try {
        if (kill_through(master_, Duration(1500))) return;
        // The server allows no further channel, as under `MaxSessions 1`.
        auto quiet = options_;
        quiet.use_terminal = false;
        quiet.on_banner = nullptr;
        const WaitLimit limit{.timeout = std::chrono::seconds(5)};
        kill_through(std::make_shared<OpenSshMaster>(quiet, limit, false), limit.timeout);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the error that led here is the one to report
      }
    });
  }

  bool kill_through(std::shared_ptr<OpenSshMaster> master, Duration timeout) {
    const ExecStreams none;
    OpenSshCall call(options_, script_to_end(group_), none);
    call.master_ = std::move(master);
    call.is_killer_ = true;
    return call.attempt({.timeout = timeout}).has_value();
  }

  std::shared_ptr<OpenSshMaster> master_;
  const SshOptions& options_;
  const Source& input_;
  std::string nonce_ = random_id();
  Envelope envelope_;
  std::string early_input_;
  std::size_t replayed_ = 0;
  bool input_ended_ = false;
  std::array<MarkedStream, 2> streams_;
  std::string complaints_;  ///< The client's own, and a login profile's.
  std::atomic<int> group_ = 0;
  std::atomic<bool> gave_up_ = false;
  bool is_killer_ = false;
  std::once_flag killed_;
  std::stop_source end_;
};

}  // namespace sandsync::detail
