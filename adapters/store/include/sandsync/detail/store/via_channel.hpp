#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "sandsync/detail/store/via_transfer.hpp"
#include "sandsync/store/via_options.hpp"

namespace sandsync::detail {

inline std::string via_fallback_warning(std::string_view cause) {
  return "not using the store: " + std::string(cause);
}

/// Rewrites each step of an exchange to move its own bulk bytes, and leaves the rest to `inner`.
class ViaChannel final : public Channel {
 public:
  ViaChannel(std::shared_ptr<Channel> inner, StoreLocation location, ViaOptions options)
      : inner_(std::move(inner)), location_(std::move(location)), options_(std::move(options)) {}

  void exchange(std::span<const Exchange> exchanges, std::stop_token stop) override {
    std::for_each(exchanges.begin(), exchanges.end(), check_exchange);
    const ViaTools found(inner_->tools(stop));
    if (!found.lack().empty()) warn(via_fallback_warning(found.lack()));
    while (!exchanges.empty() && found.lack().empty() && !abandoned_) {
      if (carry(exchanges.front(), found, stop)) exchanges = exchanges.subspan(1);
    }
    if (!exchanges.empty()) inner_->exchange(exchanges, stop);
  }

  Diagnosis diagnose(std::stop_token stop) override {
    auto diagnosis = inner_->diagnose(stop);
    const ViaTools found(Tools{diagnosis.tools});
    diagnosis.facts.emplace_back("through the store",
                                 found.lack().empty() ? "yes" : "no: " + std::string(found.lack()));
    return diagnosis;
  }

  std::optional<std::string> probe(std::string_view question, std::stop_token stop) override {
    return inner_->probe(question, stop);
  }
  Tools tools(std::stop_token stop) override { return inner_->tools(stop); }
  RunResult run_after(const std::string& setup, const std::string& command,
                      const RunOptions& options) override {
    return inner_->run_after(setup, command, options);
  }
  void offer_room(const std::string& directory) override { inner_->offer_room(directory); }
  [[nodiscard]] std::string learned() const override { return inner_->learned(); }
  void recall(std::string_view learned) override { inner_->recall(learned); }
  [[nodiscard]] unsigned calls_at_once() const override { return inner_->calls_at_once(); }
  [[nodiscard]] Traffic traffic() const override { return inner_->traffic(); }

 private:
  /// One attempt at an exchange, and all that its steps refer to.
  struct Attempt {
    Exchange exchange{};
    std::list<ViaReply> replies{};
    UrlCensor censor{};
  };

  /// False if the store was given up. Steps are repeatable, and no command runs after one fails,
  /// so the exchange can then be made again.
  bool carry(const Exchange& exchange, const ViaTools& found, const std::stop_token& stop) {
    for (bool again = false;; again = true) {
      Attempt attempt{.exchange = exchange};
      for (auto& step : attempt.exchange.steps) reroute(step, attempt, found, again, stop);
      const auto failure = try_once(attempt, stop);
      if (!failure) return true;
      // An object under the right name may still hold the wrong bytes.
      if (*failure == via_damage && !again) continue;
      abandoned_ = true;
      warn(via_fallback_warning("in the sandbox, " + *failure));
      return false;
    }
  }

  void reroute(Step& step, Attempt& attempt, const ViaTools& found, bool again,
               const std::stop_token& stop) {
    ViaRoute route{.inline_bytes = options_.inline_bytes};
    if (step.upload) {
      ViaUpload upload(*step.upload, found, options_.inline_bytes, stop);
      if (upload.is_small()) {
        step.upload->produce = [bytes = upload.small()](const Sink& sink) { sink(bytes); };
      } else {
        const auto key = upload.publish(location_, again, stop);
        route.upload_url = use(location_.store.presign_get(key, options_.url_lifetime), attempt);
        route.upload_sum = upload.sum();
      }
    }
    if (step.open_reply) {
      auto& reply = attempt.replies.emplace_back(location_, found, stop);
      route.reply_url =
          use(location_.store.presign_put(reply.key(), options_.url_lifetime), attempt);
      step.open_reply = [&reply, open = std::move(step.open_reply)]() -> Sink {
        reply.open(open());
        return [&reply](std::string_view bytes) { reply.write(bytes); };
      };
    }
    if (route.upload_url.empty() && route.reply_url.empty()) return;
    step.script = via_script(attempt.exchange, step, found, route);
    if (!route.upload_url.empty()) step.upload.reset();
  }

  static std::string use(const std::optional<std::string>& url, Attempt& attempt) {
    if (!url) throw Error(Errc::remote_error, "the store no longer gives URLs");
    attempt.censor.add(*url);
    return *url;
  }

  /// Returns the cause if the sandbox failed to use the store.
  std::optional<std::string> try_once(Attempt& attempt, const std::stop_token& stop) {
    try {
      inner_->exchange({&attempt.exchange, 1}, stop);
      for (auto& reply : attempt.replies) reply.finish();
    } catch (const Error& raw) {
      tidy_up(attempt);
      const auto error = attempt.censor.clean(raw);
      if (auto failure = via_failure(error)) return failure;
      if (std::string_view(error.what()) == raw.what() &&
          error.details().output == raw.details().output) {
        throw;  // It may be of a type that the caller's own sink threw.
      }
      throw Error(error);
    } catch (...) {
      tidy_up(attempt);
      throw;
    }
    tidy_up(attempt);
    return std::nullopt;
  }

  void tidy_up(Attempt& attempt) {
    for (auto& reply : attempt.replies) {
      if (reply.was_refused()) {
        warn("the sandbox cannot upload to the store, so its replies come through the transport");
      }
      try {
        // The URL may have had the wrong region or old credentials, which asking puts right.
        if (reply.was_refused() && !has_asked_.exchange(true))
          static_cast<void>(location_.store.size_of(reply.key()));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the replies still come
      }
      try {
        reply.discard();
      } catch (const Error& error) {
        warn(std::string("a reply stays in the store: ") + error.what());
      }
    }
  }

  void warn(const std::string& text) {
    const std::lock_guard lock(mutex_);
    if (options_.on_warning && warned_.insert(text).second) options_.on_warning(text);
  }

  std::shared_ptr<Channel> inner_;
  StoreLocation location_;
  ViaOptions options_;
  std::atomic<bool> abandoned_{false};
  std::atomic<bool> has_asked_{false};
  std::mutex mutex_;
  std::set<std::string> warned_;
};

}  // namespace sandsync::detail
