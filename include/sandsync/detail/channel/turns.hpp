#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/report.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/turn.sh.hpp"

// The host's side of scripts/turn.sh, by which a request that arrives late or twice does nothing.
namespace sandsync::detail {

/// The sandbox refused a try, because it has seen that turn or a later one. Since the host was
/// still listening, the call was delivered twice, or an earlier host's clock was ahead.
struct Overtaken : std::exception {
  explicit Overtaken(std::string_view number)
      : newest(parse_number<std::uint64_t>(number).value_or(0)) {}
  std::uint64_t newest;
};

/// Numbers a channel's turns, and lends it lanes. Members may be called from several threads.
class Turns {
 public:
  /// The clock in microseconds, so that numbers rise from one process to the next.
  std::uint64_t next() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const auto ticks = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
    const std::lock_guard lock(mutex_);
    return last_ =
               std::max(last_ + 1, static_cast<std::uint64_t>(std::max<std::int64_t>(ticks, 0)));
  }

  void pass(const Overtaken& refusal) {
    constexpr std::uint64_t highest = 1'000'000'000'000'000'000;  // The shell reads none as long.
    const std::lock_guard lock(mutex_);
    last_ = std::max(last_, std::min(refusal.newest, highest));
  }

  std::string borrow_lane() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return random_id();
    auto name = std::move(idle_.back());
    idle_.pop_back();
    return name;
  }

  void return_lane(std::string name) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(name));
  }

 private:
  std::mutex mutex_;
  std::uint64_t last_ = 0;
  std::vector<std::string> idle_;
};

/// A line of turns of which no two overlap. An exchange with places has its owner's, which lasts
/// from one process to the next. Anything else borrows one of the channel's.
class Lane {
 public:
  explicit Lane(Turns& turns, const Exchange& exchange = {})
      : turns_(&turns),
        places_(exchange.turn_places),
        name_(places_.empty() ? turns.borrow_lane() : exchange.owner),
        floor_(places_.empty() ? floor_of(exchange.subject) : "") {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() {
    if (places_.empty()) turns_->return_lane(std::move(name_));
  }

  /// Makes the rest of `script` a new turn, which first ends any earlier one that still runs.
  /// `nonce` must be in its shell's command line. A late turn calls `refuse` instead.
  Script& take_turn(Script& script, const std::string& nonce,
                    const ShellFunction& refuse = sh::turn::ss_refuse_turn,
                    const Script::Words& refuse_arguments = {}) {
    last_ = turns_->next();
    return add_turn(script, nonce, refuse, refuse_arguments);
  }

  /// The same for a further script of one request, all of which an open lane lets run twice.
  Script& take_further_turn(Script& script, const std::string& nonce, const ShellFunction& refuse,
                            const Script::Words& refuse_arguments) {
    if (!is_open()) last_ = turns_->next();
    return add_turn(script, nonce, refuse, refuse_arguments);
  }

  /// A turn that was refused did nothing, so it costs no retry.
  void note(const Overtaken& refusal) {
    constexpr unsigned most_refusals = 30;
    turns_->pass(refusal);
    if (refusal.newest == last_) ++doubles_;
    if (++refusals_ <= most_refusals) return;
    throw Error(Errc::busy,
                "the sandbox keeps getting later requests for these files; is another sandsync "
                "command using it?");
  }

  /// Some providers run every call twice, and pass on the second reply. Once that shows, a turn may
  /// be repeated, and one more must follow it to put an end to that.
  [[nodiscard]] bool is_open() const { return doubles_ >= 2; }

 private:
  static std::string floor_of(const std::string& subject) {
    return subject.empty() ? "" : "floor" + to_hex(sha256(subject)).substr(0, 16);
  }

  Script& add_turn(Script& script, const std::string& nonce, const ShellFunction& refuse,
                   const Script::Words& refuse_arguments) const {
    const auto number = std::to_string(last_);
    if (!floor_.empty())
      script.run_or_else(sh::turn::ss_raise_floor, {floor_, number, nonce}, refuse,
                         refuse_arguments);
    Script::Words take{nonce, name_, number};
    Script::Words end{std::string(sh::turn::ss_end_turn.name)};
    append(take, places_);
    append(end, places_);
    const auto& begin = is_open() ? sh::turn::ss_take_or_repeat_turn : sh::turn::ss_take_turn;
    return script.run_or_else(begin, take, refuse, refuse_arguments)
        .define(sh::turn::ss_end_turn)
        .add(command_line({"trap", command_line(end), "EXIT"}));
  }

  Turns* turns_;
  std::vector<std::string> places_;
  std::string name_;
  std::string floor_;
  std::uint64_t last_ = 0;
  unsigned refusals_ = 0;
  unsigned doubles_ = 0;
};

}  // namespace sandsync::detail
