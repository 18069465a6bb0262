#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "advice.hpp"
#include "present.hpp"
#include "sandsync/protocol/path.hpp"
#include "workspace_options.hpp"

namespace sandsync::cli {

/// Several sandboxes of one workspace, of which each fails alone.
class Fleet {
 public:
  static constexpr unsigned usual_jobs = 8;

  Fleet(const Session& session, std::vector<Sandbox> sandboxes)
      : session_(session),
        arguments_(session.arguments),
        sandboxes_(std::move(sandboxes)),
        results_(sandboxes_.size()) {
    check_destinations();
    allow_many_descriptors();
    open_all();
  }

  [[nodiscard]] std::size_t size() const { return sandboxes_.size(); }
  [[nodiscard]] const Sandbox& sandbox(std::size_t at) const { return sandboxes_[at]; }
  [[nodiscard]] const FleetResult& result(std::size_t at) const { return results_[at]; }

  [[nodiscard]] RestoreOptions restore_options_of(std::size_t at) const {
    auto options = restore_options(session_);
    for (auto* place : {&options.to_dir, &options.to_ref}) {
      if (!place->empty()) *place = join_path(*place, sandboxes_[at].name);
    }
    return options;
  }

  /// Throws if a restore of any of them cannot work.
  void check_restores() const {
    for (std::size_t at = 0; at < workspaces_.size(); ++at)
      workspaces_[at].check(restore_options_of(opened_[at]));
  }

  void stage() {
    auto staged = stage_all(workspaces_, stage_options(session_, sandboxes_),
                            arguments_.jobs.value_or(usual_jobs));
    for (std::size_t at = 0; at < staged.size(); ++at) keep(opened_[at], std::move(staged[at]));
  }

  /// Makes a call on each sandbox that has not failed yet, and keeps its report or its error.
  void for_each(std::size_t at_once, const std::function<Report(Workspace&, std::size_t)>& call) {
    std::atomic<std::size_t> next{0};
    const auto work = [&] {
      for (auto one = next++; one < workspaces_.size(); one = next++) {
        const auto at = opened_[one];
        if (results_[at].error) continue;
        try {
          keep(at, {.report = call(workspaces_[one], at)});
        } catch (const std::exception&) {
          keep(at, {.error = current_error()});
        }
      }
    };
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min(at_once, workspaces_.size())) threads.emplace_back(work);
    work();
  }

  void tell(Verb verb, std::size_t at) const {
    const auto& [report, error] = results_[at];
    const auto label = sandboxes_[at].name + " (" + sandboxes_[at].target.text + "): ";
    if (error) return session_.console.say(label + error->what());
    summarise(session_, verb, report, label);
  }

  [[nodiscard]] std::optional<Error> overall_error() const {
    const auto has_failed = [](const FleetResult& result) { return result.error.has_value(); };
    const auto first = std::find_if(results_.begin(), results_.end(), has_failed);
    if (first == results_.end()) return std::nullopt;
    return Error(first->error->errc(),
                 std::to_string(std::count_if(first, results_.end(), has_failed)) + " of " +
                     std::to_string(results_.size()) + " sandboxes failed");
  }

  /// `fields` writes the rest of one sandbox's entry.
  void write(json::Writer& json, const std::function<void(std::size_t)>& fields) const {
    json.key("targets").begin_array();
    for (std::size_t at = 0; at < size(); ++at) {
      const auto options = restore_options_of(at);
      json.begin_object().bytes_field("id", sandboxes_[at].name);
      json.bytes_field("target", sandboxes_[at].target.text);
      if (!options.to_dir.empty()) json.bytes_field("to_dir", options.to_dir);
      if (!options.to_ref.empty()) json.bytes_field("to_ref", options.to_ref);
      fields(at);
      json.end();
    }
    json.end();
    if (const auto error = overall_error()) {
      json.key("error").begin_object().field("code", to_string(error->errc()));
      json.field("message", error->what()).end();
    }
  }

  void write_result(json::Writer& json, std::size_t at) const {
    const auto& [report, error] = results_[at];
    error ? json.fields(*error) : json.fields(report);
  }

 private:
  void check_destinations() const {
    const auto& restore = arguments_.restore;
    if (restore.patch && !arguments_.output.json && arguments_.output.report.empty()) {
      refuse("a patch is for one sandbox; pick it with --id, or get them all with --json");
    }
    if (!is_any(arguments_.verb, {Verb::restore, Verb::run})) return;
    if (restore.to_dir.empty() && restore.to_ref.empty()) {
      refuse("several sandboxes are restored with --to-dir or --to-ref; or pick one with --id");
    }
    for (const auto& sandbox : sandboxes_) {
      if (is_simple_name(sandbox.name)) continue;
      refuse("the id " + in_quotes(sandbox.name) + " cannot name a directory or a ref");
    }
  }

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
        keep(at, {.error = error});
      }
    }
  }

  void count_if_last(const ProgressEvent& event) {
    if (event.phase != Phase::finalize) return;
    const TransferProgress share{.done = ++finished_, .total = workspaces_.size()};
    session_.console.progress(
        "Sandboxes: " + std::to_string(share.done) + "/" + std::to_string(share.total), share);
  }

  void keep(std::size_t at, FleetResult result) {
    auto& [report, error] = results_[at];
    report = for_command(std::move(result.report), arguments_, sandboxes_[at]);
    if (result.error)
      error = with_flag_names(for_command(*result.error, arguments_, sandboxes_[at]));
  }

  const Session& session_;
  const Arguments& arguments_;
  std::vector<Sandbox> sandboxes_;
  std::vector<FleetResult> results_;
  std::vector<Workspace> workspaces_;
  std::vector<std::size_t> opened_;  ///< For each of those, its place among the sandboxes.
  std::atomic<std::uint64_t> finished_{0};
};

}  // namespace sandsync::cli
