#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "message.hpp"
#include "outbox.hpp"

namespace sandsync::serve {

/// The number of an open transport or workspace.
using Handle = std::int64_t;

/// A request of the client's that is being carried out.
struct Call {
  Id id{};
  std::string method{};
  std::vector<Handle> subjects{};  ///< What it uses.
  std::stop_source first_cancel{};
  std::stop_source second_cancel{};

  [[nodiscard]] std::stop_token stop() const { return first_cancel.get_token(); }
  /// When to stop waiting for the client. A watch has a last round to go after its first cancel.
  [[nodiscard]] std::stop_token give_up() const {
    return (method == "workspace.watch" ? second_cancel : first_cancel).get_token();
  }
  [[nodiscard]] bool uses(Handle handle) const { return std::ranges::count(subjects, handle) != 0; }
};

/// The call that this thread was started for.
inline thread_local const Call* call_of_thread = nullptr;

/// A request or a notification of the engine's. It is for `call`, or else for whichever call is
/// using `subject`.
struct Question {
  std::string method{};
  Members params{};
  const Call* call = nullptr;
  Handle subject = 0;
  std::optional<std::stop_token> stop{};  ///< By default the call's `give_up`.
  std::optional<Duration> timeout{};
  Duration grace{2000};  ///< For the client to wind a cancelled question up.
};

/// The other side: its calls to us, and our questions to it. Every question names a call that has
/// not had its response, so a client can answer on the thread that waits for that.
class Client {
 public:
  explicit Client(Outbox& outbox) : outbox_(outbox) {}

  void begin(const std::shared_ptr<Call>& call) {
    constexpr std::size_t most_calls = 1024;
    const std::lock_guard lock(mutex_);
    if (std::ranges::any_of(calls_, [&](const auto& other) { return other->id == call->id; }))
      throw Error(Errc::invalid_argument, "a call with this id is in progress");
    if (calls_.size() == most_calls)
      throw Error(Errc::limit_exceeded, "1024 calls are in progress, which is the most");
    calls_.push_back(call);
  }

  void finish(const std::shared_ptr<Call>& call, std::string response) {
    const std::lock_guard lock(mutex_);
    calls_.remove(call);
    outbox_.add(std::move(response));
  }

  /// Cancels each call that `is_meant`: for the first time, or else for the second.
  void cancel(const std::function<bool(const Call&)>& is_meant) {
    std::unique_lock lock(mutex_);
    const auto calls = calls_;
    lock.unlock();  // A stop wakes questions, which take the lock.
    for (const auto& call : calls) {
      if (is_meant(*call) && !call->first_cancel.request_stop()) call->second_cancel.request_stop();
    }
  }

  void give_up(const std::function<bool(const Call&)>& is_meant) {
    cancel(is_meant);
    cancel(is_meant);
  }

  void notify(const Question& notice) {
    auto json = begin_question(notice, std::nullopt);
    const std::lock_guard lock(mutex_);
    if (const auto* call = call_for(notice)) send(json, call->id);
  }

  /// Waits for the answer, and gives what `read` makes of its result.
  template <class Read>
  auto ask(const Question& question, const Read& read) {
    const auto answer = wait_for_answer(question);
    if (const auto error = answer->top.optional("error"); error.present())
      throw read_error(error, question.method);
    auto result = answer->top.optional("result").object();
    auto value = read(result);
    try {
      answer->document.throw_if_failed();
    } catch (const Error& error) {
      throw Error(Errc::outcome_unknown,
                  "the client's " + question.method + " gave no valid result", error.details());
    }
    return value;
  }

  /// For a question whose answer holds nothing.
  void ask(const Question& question) {
    ask(question, [](detail::JsonObject& /*result*/) { return true; });
  }

  /// False if no such question was ever asked. An answer that nobody waits for any more is dropped.
  bool take_answer(std::int64_t id, std::shared_ptr<Message> answer) {
    const std::lock_guard lock(mutex_);
    if (const auto open = open_.find(id); open != open_.end())
      open->second.answer = std::move(answer);
    answered_.notify_all();
    return id > 0 && id <= last_id_;
  }

  /// After a line that could not be read, which may have been the answer to any question.
  void fail_questions(const Error& cause) {
    const std::lock_guard lock(mutex_);
    for (auto& [id, open] : open_) open.failure = Error(Errc::outcome_unknown, cause.what());
    answered_.notify_all();
  }

  /// The client has gone: no question is asked any more, and every call is cancelled.
  void hang_up() {
    {
      const std::lock_guard lock(mutex_);
      is_gone_ = true;
    }
    fail_questions(Error(Errc::cancelled, "the client has gone"));
    give_up([](const Call& /*call*/) { return true; });
  }

 private:
  struct Open {
    std::shared_ptr<Message> answer{};
    std::optional<Error> failure{};
  };

  /// Leaves `params` open, since the call is chosen later, under the lock.
  static json::Writer begin_question(const Question& question, std::optional<std::int64_t> id) {
    auto json = begin_message();
    if (id) json.field("id", *id);
    json.field("method", question.method).key("params").begin_object();
    if (question.subject != 0) json.field("subject", question.subject);
    question.params(json);
    return json;
  }

  void send(json::Writer& json, const Id& call) {
    outbox_.add(write_id(json.key("call"), call).end().end().take());
  }

  /// The library's own threads do not know their call. Then its stop token tells, or else the
  /// oldest call that may have started them.
  [[nodiscard]] const Call* call_for(const Question& question) const {
    const Call* best = nullptr;
    int best_rank = 0;
    for (const auto& call : calls_) {
      if (question.call != nullptr ? question.call != call.get() : !call->uses(question.subject))
        continue;
      int rank = call->method.ends_with(".run") ? 1 : 2;
      if (question.stop == call->stop() || question.stop == call->give_up()) rank = 3;
      if (call.get() == call_of_thread) rank = 4;
      if (rank > best_rank) std::tie(best, best_rank) = std::pair(call.get(), rank);
    }
    return best;
  }

  std::shared_ptr<Message> wait_for_answer(const Question& question) {
    const auto id = ++last_id_;
    auto json = begin_question(question, id);
    std::unique_lock lock(mutex_);
    const auto* call = call_for(question);
    if (is_gone_ || call == nullptr) throw Error(Errc::cancelled, "cancelled");
    const auto stop = question.stop.value_or(call->give_up());
    cli::throw_if_stopped(stop);
    const auto call_id = call->id;
    send(json, call_id);

    const auto& open = open_[id];
    const auto is_over = [&] { return open.answer || open.failure; };
    const bool in_time = question.timeout
                             ? answered_.wait_for(lock, stop, *question.timeout, is_over)
                             : answered_.wait(lock, stop, is_over);
    if (!in_time || !open.answer) {
      const auto name_it = [&](json::Writer& params) { params.field("id", id); };
      json = begin_question({.method = "cancel", .params = name_it}, std::nullopt);
      send(json, call_id);
      answered_.wait_for(lock, question.grace, is_over);
    }
    const auto over = std::move(open_.extract(id).mapped());
    if (in_time && over.answer) return over.answer;
    cli::throw_if_stopped(stop);
    if (over.failure) throw Error(*over.failure);
    throw Error(Errc::timed_out, "the client's " + question.method + " did not return in time");
  }

  Outbox& outbox_;
  std::atomic<std::int64_t> last_id_{0};
  std::mutex mutex_;
  std::condition_variable_any answered_;
  std::list<std::shared_ptr<Call>> calls_;  // Oldest first.
  std::map<std::int64_t, Open> open_;
  bool is_gone_ = false;
};

}  // namespace sandsync::serve
