#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/workspace/host_scan.hpp"
#include "sandsync/detail/workspace/workspace_impl.hpp"
#include "sandsync/workspace/workspace.hpp"

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Workspace::Workspace(Transport transport, WorkspaceOptions options)
    : impl_(std::make_unique<detail::workspace::WorkspaceImpl>(std::move(transport), options)) {}
SANDSYNC_DECL Workspace::Workspace(Workspace&& other) noexcept = default;
SANDSYNC_DECL Workspace& Workspace::operator=(Workspace&& other) noexcept = default;
SANDSYNC_DECL Workspace::~Workspace() = default;

SANDSYNC_DECL Report Workspace::stage(const StageOptions& options) { return impl_->stage(options); }
SANDSYNC_DECL Report Workspace::restore(const RestoreOptions& options) {
  return impl_->restore(options);
}
SANDSYNC_DECL Report Workspace::diff(const DiffOptions& options) { return impl_->diff(options); }
SANDSYNC_DECL Report Workspace::undo(const std::stop_token& stop) { return impl_->undo(stop); }
SANDSYNC_DECL Report Workspace::save(const CallOptions& options) { return impl_->save(options); }

SANDSYNC_DECL Report Workspace::log(const CallOptions& options) const {
  return detail::workspace::log(impl_->options, options.stop);
}

SANDSYNC_DECL Report Workspace::rewind(const RewindOptions& options) {
  return impl_->rewind(options);
}

SANDSYNC_DECL Report Workspace::status(const CallOptions& options) {
  return impl_->status(options);
}

SANDSYNC_DECL Report Workspace::resolve(const ResolveOptions& options) {
  return impl_->resolve(options);
}

SANDSYNC_DECL Report Workspace::watch(const WatchOptions& options) { return impl_->watch(options); }

SANDSYNC_DECL Report Workspace::clean(const CallOptions& options) { return impl_->clean(options); }

SANDSYNC_DECL const Transport& Workspace::transport() const { return impl_->transport; }
SANDSYNC_DECL const WorkspaceOptions& Workspace::options() const { return impl_->options; }

SANDSYNC_DECL void Workspace::check(const RestoreOptions& options) const {
  detail::workspace::check_restore(options, impl_->options.host_dir);
}

SANDSYNC_DECL RunResult Workspace::run(const std::string& command, RunOptions options) const {
  return impl_->run(command, std::move(options));
}

SANDSYNC_DECL std::string Workspace::runtime_root() const {
  return detail::runtime_root(options());
}

SANDSYNC_DECL std::vector<FleetResult> stage_all(std::span<Workspace> workspaces,
                                                 const StageOptions& options,
                                                 unsigned concurrency) {
  if (concurrency == 0) throw Error(Errc::invalid_argument, "the concurrency must be at least 1");
  std::vector<FleetResult> results(workspaces.size());
  detail::workspace::SharedSnapshots shared;
  const auto stage_one = [&](std::size_t index) {
    auto& impl = *workspaces[index].impl_;
    const auto source = [&](const auto& selection, const auto& scan_own) {
      return workspaces.size() == 1 ? scan_own() : shared.get(impl.options, selection, scan_own);
    };
    try {
      results[index].report = impl.stage(options, source);
    } catch (const Error& error) {
      results[index] = {.report = error.details().report, .error = error};
    }
  };
  detail::parallel_for(workspaces.size(), stage_one, concurrency);
  return results;
}

SANDSYNC_DECL std::string projects_json(const Report& report) {
  std::string members;
  for (const auto& [id, directory] : report.projects) {
    if (!members.empty()) members += ',';
    detail::append_json_string(members, id);
    members += ':';
    detail::append_json_string(members, directory);
  }
  return '{' + members + '}';
}

}  // namespace SANDSYNC_NAMESPACE
