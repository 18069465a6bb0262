#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/copy/download.hpp"
#include "sandsync/detail/workspace/assets/upload.hpp"
#include "sandsync/protocol/path.hpp"

// Assets and referenced projects: the trees that a stage sends beside the workspace.
namespace sandsync::detail {

/// Checks every name that would be made in the runtime root, and touches nothing.
inline void check_extras(const std::vector<Asset>& assets, const std::vector<Project>& projects) {
  ProblemList problems;
  // Each name, with its content if it is a helper's: assets may share a helper.
  std::map<std::string, const AssetHelper*> taken{{".sync", nullptr}};
  const auto claim = [&](const std::string& name, const AssetHelper* helper = nullptr) {
    const auto [found, is_new] = taken.emplace(name, helper);
    const AssetHelper* other = found->second;
    if (is_new || (helper != nullptr && other != nullptr && helper->content == other->content &&
                   helper->mode == other->mode)) {
      return;
    }
    problems.add(Errc::invalid_argument, name, in_quotes(name) + " is taken in the runtime root");
  };
  const auto require = [&](bool holds, const char* role, const std::string& name,
                           const char* fault) {
    if (!holds) problems.add(Errc::invalid_argument, name, role + in_quotes(name) + fault);
  };
  constexpr const char* not_simple = " is not a simple basename";
  for (const auto& asset : assets) {
    require(is_simple_name(asset.key), "the asset key ", asset.key, not_simple);
    require(!asset.dir.empty(), "the asset ", asset.key, " has no directory");
    claim(asset.key);
    if (asset.provision) claim(archive_name(asset.key));
    for (const auto& helper : asset.helpers) {
      require(is_simple_name(helper.name), "the helper's name ", helper.name, not_simple);
      require(helper.mode <= 0777, "the helper ", helper.name, " has a mode above 0777");
      claim(helper.name, &helper);
    }
  }
  for (const auto& project : projects) {
    require(is_simple_name(project.id), "the project id ", project.id, not_simple);
    claim(project_name(project.id));
  }
  problems.throw_if_any();
}

/// Marks the extras that the sandbox already has, in at most one call.
inline void find_delivered(const ExtrasContext& context, const ExtrasLedger& ledger,
                           std::vector<Extra>& extras) {
  std::vector<Extra*> unchanged;
  std::vector<std::string> paths;
  for (auto& extra : extras) {
    const auto sent = ledger.sent.find(extra.name());
    if (sent == ledger.sent.end() || !extra.is_same_as(sent->second)) continue;
    unchanged.push_back(&extra);
    for (const auto& trace : extra.traces()) paths.push_back(trace.first);
  }
  const auto states = context.endpoint.inspect(context.roots(false), paths, context.stop);
  auto state = states.begin();
  for (Extra* extra : unchanged) {
    extra->delivered = true;
    for (const auto& trace : extra->traces()) {
      if (state++->kind != trace.second) extra->delivered = false;
    }
  }
}

/// Sends what the sandbox lacks. `remembered` is "" for a sandbox that has nothing, and is kept
/// up to date also when this throws. A project's failure is only reported.
inline void stage_extras(const ExtrasContext& context, const std::vector<Asset>& assets,
                         const std::vector<Project>& projects, std::string& remembered,
                         Report& report) {
  if (assets.empty() && projects.empty()) return;
  check_extras(assets, projects);
  context.progress.open(Phase::config_sync, "Syncing runtime assets to sandbox");
  const auto isolate = [&](const Project* project, const Error& error) {
    if (project == nullptr || error.errc() == Errc::cancelled) throw error;
    report.failed_projects.push_back({.id = project->id, .cause = error.what()});
  };
  std::vector<Extra> extras;
  extras.reserve(assets.size() + projects.size());
  for (const auto& asset : assets) extras.emplace_back(context, asset);
  for (const auto& project : projects) {
    try {
      extras.emplace_back(context, project);
    } catch (const Error& error) {
      isolate(&project, error);
    }
  }
  auto ledger = ExtrasLedger::parse(remembered);
  find_delivered(context, ledger, extras);
  for (auto& extra : extras) {
    try {
      if (!extra.delivered) extra.send();
      ledger.sent[extra.name()] = extra.receipt();
      remembered = ledger.serialize();
      extra.describe(report);
    } catch (const Error& error) {
      ledger.sent[extra.name()].forget_content();
      remembered = ledger.serialize();
      isolate(extra.project(), error);
    }
  }
}

/// One regular sandbox file for a restore hook. Links may not take a path out of the workspace
/// or, if it is elsewhere, out of its own directory.
inline std::optional<std::string> read_for_hook(const ExtrasContext& context,
                                                const std::string& path) {
  if (const auto fault = absolute_path_fault(path); !fault.empty()) {
    fail(Errc::not_confined, path, fault);
  }
  DownloadRequest request{.roots = context.roots(false),
                          .path = *normal_path(path),
                          .limits = context.limits,
                          .control = {.stop = context.stop}};
  auto& root = request.roots.roots[0];
  if (!is_within(request.path, root)) root = parent_path(request.path);
  const auto state = context.endpoint.inspect(request.roots, {request.path}, context.stop)[0];
  if (state.outside) fail(Errc::not_confined, path, escape_cause);
  if (state.kind != EntryKind::file) return std::nullopt;
  request.limits.max_bytes = std::min(request.limits.max_bytes, std::uint64_t{64} << 20U);
  Spool spool = spool_near("");
  return spool.read(fetch(context.endpoint, request, spool).entries[0].content);
}

/// Calls the hooks of the assets that were staged, and warns of each hook that is missing. A hook
/// that throws does not stop the others; the first exception is passed on at the end.
inline void restore_extras(const ExtrasContext& context, const std::vector<Asset>& assets,
                           const std::string& remembered, Report& report) {
  const auto ledger = ExtrasLedger::parse(remembered);
  std::exception_ptr failure;
  for (const auto& sent : ledger.sent) {
    const auto asset = std::ranges::find_if(
        assets, [&](const Asset& given) { return given.key == sent.first && given.restore; });
    if (asset == assets.end()) {
      if (!sent.second.has_hook) continue;
      report.warnings.push_back("the asset " + in_quotes(sent.first) +
                                " was not restored: its restore hook must be supplied again");
      continue;
    }
    throw_if_stopped(context.stop);
    const auto dir = context.path_of(asset->key);
    const auto read_file = [&](const std::string& path) {
      return read_for_hook(context, path.starts_with('/') ? path : join_path(dir, path));
    };
    try {
      asset->restore({.dir = dir, .runtime_root = context.runtime_root, .read_file = read_file});
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  for (const auto& asset : assets) {
    if (!asset.restore || ledger.sent.contains(asset.key)) continue;
    report.warnings.push_back("the asset " + in_quotes(asset.key) +
                              " was never staged here, so its restore hook was not called");
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sandsync::detail
