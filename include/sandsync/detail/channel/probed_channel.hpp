#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/channel/terminal_run.hpp"
#include "sandsync/detail/channel/text_client.hpp"

namespace sandsync::detail {

/// What all channels share: the probe, and the memory of it.
class ProbedChannel : public Channel {
 public:
  std::optional<std::string> probe(std::string_view question, std::stop_token stop) final {
    std::optional<std::string> answer;
    if (!client_.limits().tools) answer = client_.probe(question, stop);
    tools(stop);
    return answer;
  }

  Tools tools(std::stop_token stop) final {
    const auto& declared = client_.limits().tools;
    if (!declared && !client_.facts().tools) client_.probe({}, stop);
    Tools found = declared ? Tools{*declared, true} : *client_.facts().tools;
    require_tool(found, "tar");
    return found;
  }

  RunResult run_after(const std::string& setup, const std::string& command,
                      const RunOptions& options) final {
    if (!options.terminal) return run_without_terminal(setup, command, options);
    return TerminalRun(client_, options, *options.terminal).run(setup, command);
  }

  [[nodiscard]] std::string learned() const final { return to_text(client_.facts()); }

  void recall(std::string_view learned) final {
    const auto saved = parse_facts(learned);
    client_.learn([&](Facts& known) {
      if (saved && saved->tools->has("tar") && (!known.tools || known.recalled)) known = *saved;
    });
  }

  void offer_room(const std::string& directory) final {
    const std::lock_guard lock(mutex_);
    spare_ = directory;
  }

  [[nodiscard]] unsigned calls_at_once() const final {
    return client_.limits().max_concurrent_calls.value_or(1);
  }

  [[nodiscard]] Traffic traffic() const final { return client_.traffic(); }

  Diagnosis diagnose(std::stop_token stop) final {
    client_.probe({}, stop);
    const Tools found = tools(stop);
    const Codecs codecs = choose_codecs(found, client_.options().compression);
    Diagnosis diagnosis{.tools = found.names};
    describe(found, diagnosis);
    diagnosis.facts.emplace_back("upload compression", codec_name(codecs.upload));
    diagnosis.facts.emplace_back("download compression", codec_name(codecs.reply));
    diagnosis.facts.emplace_back("calls at once", std::to_string(calls_at_once()));
    if (!found.has("zstd")) {
      diagnosis.advice.emplace_back(
          found.has("gzip") ? "Install zstd in the sandbox: it is several times faster than gzip."
                            : "Install zstd or gzip in the sandbox: downloads are not compressed.");
    }
    if (!found.has("dd") || (!found.has("openssl") && !found.has("sha256sum"))) {
      diagnosis.advice.emplace_back(
          "Install dd and openssl in the sandbox, so that a small edit does not move a whole "
          "file.");
    }
    if (!found.has("gnu-find")) {
      diagnosis.advice.emplace_back("Install GNU findutils in the sandbox to list files faster.");
    }
    return diagnosis;
  }

 protected:
  ProbedChannel(AnyRunner runner, TransportOptions options, bool text_only)
      : client_(std::move(runner), std::move(options), text_only) {}

  virtual RunResult run_without_terminal(const std::string& setup, const std::string& command,
                                         const RunOptions& options) = 0;

  /// Adds what is particular to this channel.
  virtual void describe(const Tools& tools, Diagnosis& diagnosis) = 0;

  TextClient& client() { return client_; }

  [[nodiscard]] std::string spare_directory() const {
    const std::lock_guard lock(mutex_);
    return spare_;
  }

  /// The programs for `ss_check_tools`: none, unless what is known of them was recalled.
  [[nodiscard]] Script::Words unconfirmed_programs() const {
    const auto known = client_.facts();
    if (!known.recalled || client_.limits().tools) return {};
    return optional_programs(*known.tools);
  }

  /// Follows the last turn of an exchange.
  void close(Lane& lane, const std::stop_token& stop) {
    Script script;
    if (lane.is_open()) client_.ask(lane.take_turn(script, random_id()), stop);
  }

  /// Runs `action`, and once more after a probe if it finds that what was recalled is stale.
  void with_tools(const std::stop_token& stop, const std::function<void(const Tools&)>& action) {
    for (bool first = true;; first = false) {
      try {
        action(tools(stop));
        return;
      } catch (const StaleFacts&) {
        if (!first) throw Error(Errc::missing_tool, "the sandbox's programs keep changing");
        client_.probe({}, stop);
      }
    }
  }

 private:
  TextClient client_;
  mutable std::mutex mutex_;
  std::string spare_;
};

}  // namespace sandsync::detail
