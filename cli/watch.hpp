#pragma once

#include <array>
#include <ctime>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "advice.hpp"
#include "hang_watch.hpp"
#include "present.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {

/// `sandsync watch`.
class Watch {
 public:
  explicit Watch(const Session& session)
      : session_(session),
        arguments_(session.arguments),
        sandbox_(only_sandbox(arguments_, session.stop())),
        workspace_(open_workspace(session, sandbox_)) {}

  int perform() {
    std::stop_source give_up;
    const auto last = in_commands_words(arguments_, sandbox_, [&] { return watch(give_up); });
    return present(session_, last);
  }

 private:
  Report watch(std::stop_source& give_up) {
    const WatchOptions options{.stage = stage_options(session_, {&sandbox_, 1}),
                               .restore = restore_options(session_),
                               .on_round = [this](const WatchRound& round) { show(round); },
                               .stop = session_.stop(),
                               .give_up = give_up.get_token()};
    const std::stop_callback on_first(session_.stop(), [this] {
      session_.console.note("ending with a last round (interrupt again to leave that for later)");
    });
    const std::stop_callback on_second(session_.interrupts.second(),
                                       [&] { give_up.request_stop(); });
    std::optional<HangWatch> hang_watch;
    if (sandbox_.target.scheme != Scheme::local)
      hang_watch.emplace(workspace_.transport(), session_.stop(), HangWatch::longest_patience,
                         give_up);
    try {
      return workspace_.watch(options);
    } catch (const Error&) {
      if (give_up.stop_requested() && !session_.interrupts.second().stop_requested())
        session_.console.say("the sandbox does not answer");
      throw;
    }
  }

  static std::string time_of_day() {
    const auto now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 16> text{};
    ::localtime_r(&now, &parts);
    return {text.data(), std::strftime(text.data(), text.size(), "%H:%M:%S", &parts)};
  }

  void show(WatchRound round) {
    round.report = for_command(std::move(round.report), arguments_, sandbox_);
    if (round.error) round.error = with_flag_names(for_command(*round.error, arguments_, sandbox_));
    const bool is_first = std::exchange(is_first_, false);
    if (is_first) session_.console.pause_progress();
    if (arguments_.output.json) write(round);
    if (round.error)
      return session_.console.say(round.error->what() + std::string("; trying again"));
    if (!is_first) return tell(round);
    summarise(session_, Verb::stage, round.report);
    session_.tell("Watching both sides; Ctrl-C ends it.\n");
  }

  void write(const WatchRound& round) const {
    json::Writer json;
    json.begin_object().field("from",
                              std::string_view(round.from == Side::host ? "host" : "sandbox"));
    round.error ? json.fields(*round.error) : json.fields(round.report);
    session_.write_out(json.end().take() + "\n");
  }

  void tell(const WatchRound& round) const {
    const auto& report = round.report;
    const auto most = session_.listed();
    Words paths;
    for (const auto* changes : {&report.added, &report.modified, &report.deleted}) {
      for (const auto& change : *changes) paths.push_back(describe(change));
    }
    auto line = time_of_day() + (round.from == Side::host ? "  to sandbox  " : "  to host     ") +
                tally(report);
    if (!paths.empty() && !arguments_.output.verbose) line += ": " + printable(first_few(paths));
    const auto attention = attention_rows(report, most);
    attention.empty() ? session_.tell(line + "\n") : session_.alert(line + "\n" + attention);
    session_.tell(unusual_skip_rows(report, most));
    if (arguments_.output.verbose)
      return session_.tell(change_rows(report, most) + detail_rows(report, most));
    session_.tell(git_rows(report, most));
  }

  const Session& session_;
  const Arguments& arguments_;
  Sandbox sandbox_;
  Workspace workspace_;
  bool is_first_ = true;
};

}  // namespace sandsync::cli
