#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "advice.hpp"
#include "commands.hpp"
#include "present.hpp"
#include "sandsync/protocol/path.hpp"
#include "sandsync/workspace/workspace.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {
namespace {

/// stage, diff and restore for several sandboxes, of which each fails alone.
class Fleet {
 public:
  explicit Fleet(const Session& session)
      : session_(session),
        arguments_(session.arguments),
        sandboxes_(sandboxes_of(arguments_, session.stop())),
        results_(sandboxes_.size()) {}

  int perform() {
    check_destinations();
    allow_many_descriptors();
    open_all();
    if (arguments_.verb == Verb::stage) {
      auto staged = stage_all(workspaces_, stage_options(session_, sandboxes_), arguments_.jobs);
      for (std::size_t at = 0; at < staged.size(); ++at)
        results_[opened_[at]] = std::move(staged[at]);
    } else {
      fetch_all();
    }
    for (std::size_t at = 0; at < results_.size(); ++at) {
      auto& [report, error] = results_[at];
      report = for_command(std::move(report), arguments_, sandboxes_[at]);
      if (error) error = with_flag_names(for_command(*error, arguments_, sandboxes_[at]));
    }
    for (std::size_t at = 0; at < results_.size(); ++at) tell(at);
    session_.publish([this](json::Writer& json) { write(json); });
    return status();
  }

 private:
  /// Each sandbox may hold a connection, and the usual soft limit is 1,024.
  static void allow_many_descriptors() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65'536));
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }

  /// A wrong argument for any of them is found before the first is sent anything.
  void open_all() {
    for (std::size_t at = 0; at < sandboxes_.size(); ++at) {
      try {
        workspaces_.push_back(
            open_workspace(session_, sandboxes_[at],
                           [this](const ProgressEvent& event) { count_if_last(event); }));
        opened_.push_back(at);
      } catch (const Error& error) {
        const bool is_servers = sandboxes_[at].target.scheme == Scheme::http;
        if (!is_servers || error.errc() == Errc::invalid_argument) throw;
        results_[at].error = error;
      }
    }
  }

  void check_destinations() const {
    const auto& restore = arguments_.restore;
    if (restore.patch && !arguments_.output.json && arguments_.output.report.empty()) {
      refuse("a patch is for one sandbox; pick it with --id, or get them all with --json");
    }
    if (arguments_.verb != Verb::restore) return;
    if (restore.to_dir.empty() && restore.to_ref.empty()) {
      refuse("several sandboxes are restored with --to-dir or --to-ref; or pick one with --id");
    }
    for (const auto& sandbox : sandboxes_) {
      if (is_simple_name(sandbox.name)) continue;
      refuse("the id " + in_quotes(sandbox.name) + " cannot name a directory or a ref");
    }
  }

  [[nodiscard]] std::string destination(const std::string& parent, std::size_t at) const {
    return parent.empty() ? parent : join_path(parent, sandboxes_[at].name);
  }

  void fetch(Workspace& workspace, std::size_t at) {
    auto options = restore_options(session_);
    options.to_dir = destination(options.to_dir, at);
    options.to_ref = destination(options.to_ref, at);
    try {
      results_[at].report = arguments_.verb == Verb::diff ? workspace.diff(diff_options(session_))
                                                          : workspace.restore(options);
    } catch (const std::exception&) {
      results_[at].error = current_error();
    }
  }

  void fetch_all() {
    std::atomic<std::size_t> next{0};
    const auto work = [&] {
      for (auto at = next++; at < workspaces_.size(); at = next++)
        fetch(workspaces_[at], opened_[at]);
    };
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min<std::size_t>(arguments_.jobs, workspaces_.size()))
      threads.emplace_back(work);
    work();
  }

  void count_if_last(const ProgressEvent& event) {
    if (event.phase != Phase::finalize) return;
    const TransferProgress share{.done = ++finished_, .total = workspaces_.size()};
    session_.console.progress(
        "Sandboxes: " + std::to_string(share.done) + "/" + std::to_string(share.total), share);
  }

  void tell(std::size_t at) const {
    const auto& [report, error] = results_[at];
    const auto label = sandboxes_[at].name + " (" + sandboxes_[at].target.text + "): ";
    if (error) return session_.console.say(label + error->what());
    summarise(session_, arguments_.verb, report, label);
  }

  [[nodiscard]] std::optional<Error> overall_error() const {
    const auto has_failed = [](const FleetResult& result) { return result.error.has_value(); };
    const auto first = std::find_if(results_.begin(), results_.end(), has_failed);
    if (first == results_.end()) return std::nullopt;
    return Error(first->error->errc(),
                 std::to_string(std::count_if(first, results_.end(), has_failed)) + " of " +
                     std::to_string(results_.size()) + " sandboxes failed");
  }

  void write(json::Writer& json) const {
    json.key("targets").begin_array();
    for (std::size_t at = 0; at < results_.size(); ++at) {
      const auto& [report, error] = results_[at];
      json.begin_object().bytes_field("id", sandboxes_[at].name);
      json.bytes_field("target", sandboxes_[at].target.text);
      if (const auto dir = destination(arguments_.restore.to_dir, at); !dir.empty()) {
        json.bytes_field("to_dir", dir);
      }
      if (const auto ref = destination(arguments_.restore.to_ref, at); !ref.empty()) {
        json.bytes_field("to_ref", ref);
      }
      error ? json.fields(*error) : json.fields(report);
      json.end();
    }
    json.end();
    if (const auto error = overall_error()) {
      json.key("error").begin_object().field("code", to_string(error->errc()));
      json.field("message", error->what()).end();
    }
  }

  [[nodiscard]] int status() const {
    if (const auto error = overall_error()) {
      session_.console.say(error->what());
      return error->errc() == Errc::cancelled ? session_.status_of(*error) : exit_status::failed;
    }
    const bool conflicted = std::any_of(results_.begin(), results_.end(), [&](const auto& result) {
      return status_of(arguments_, result.report) != exit_status::done;
    });
    return conflicted ? exit_status::conflicts : exit_status::done;
  }

  const Session& session_;
  const Arguments& arguments_;
  std::vector<Sandbox> sandboxes_;
  std::vector<FleetResult> results_;
  std::vector<Workspace> workspaces_;
  std::vector<std::size_t> opened_;  ///< For each of those, its place among the sandboxes.
  std::atomic<std::uint64_t> finished_{0};
};

}  // namespace

int fleet_command(const Session& session) { return Fleet(session).perform(); }

}  // namespace sandsync::cli
