#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/copy/checks.hpp"
#include "sandsync/protocol/confine.hpp"

// From the host to the sandbox.
namespace sandsync::detail {

inline CopyItem item_for(const CopySpec& spec, const HostRoots& host, const std::stop_token& stop) {
  return {.source = spec.kind == Kind::file
                        ? SourceTree::file(host, spec.source_path, CopyItem::file_name)
                        : SourceTree::directory(host, spec.source_path, spec.filter(true),
                                                spec.follow_symlinks, stop),
          .target = spec.target_path,
          .mode = spec.mode,
          .merge = spec.merge};
}

/// Reads the sources, and checks both ends of every copy before anything moves. `states` says what
/// each target leads to.
inline std::vector<CopyItem> prepare_upload(const Endpoint& endpoint,
                                            std::span<const CopySpec> specs,
                                            std::span<const PathState> states,
                                            const HostRoots& host, ProblemList& problems,
                                            const std::stop_token& stop) {
  std::vector<CopyItem> items;
  for (const auto& spec : specs) {
    try {
      items.push_back(item_for(spec, host, stop));
      check_apart(problems, endpoint, spec);
    } catch (const Error& error) {
      if (error.errc() == Errc::cancelled) throw;
      problems.add(error.errc(), error.details().path, error.message());
    }
  }
  check_targets(problems, specs, states);
  problems.throw_if_any();
  return items;
}

/// Lists what an existing directory holds, as far as it matters to `item`. For a replacement, it
/// reports what will go; if something must stay, the item becomes a merge that removes the rest.
inline Manifest plan_over_existing(Endpoint& endpoint, ListRequest target, const CopySpec& spec,
                                   CopyItem& item, Report& report) {
  constexpr std::size_t most_named = 100;
  const auto sent = item.source.entries();
  auto& subtrees = target.filter.subtrees;
  for (const auto& entry : sent) {
    if (item.merge && parent_path(entry.path).empty()) subtrees.push_back(entry.path);
  }
  if (subtrees.size() > most_named) subtrees.clear();
  auto old = endpoint.list(target);
  if (item.merge) return std::move(old.entries);
  std::erase_if(old.skipped,
                [](const Skipped& skip) { return skip.code == SkipCode::special_file; });
  item.merge =
      !old.skipped.empty() || std::ranges::any_of(spec.preserve, [&](const std::string& path) {
        return find_entry(sent, path) == nullptr;
      });
  for (const auto& gone : surplus(old, sent, spec.preserve)) {
    report_change(report, gone.path, content_at(old.entries, gone.path), {});
    if (item.to_remove.empty() || !is_below(gone.path, item.to_remove.back()))
      item.to_remove.push_back(gone.path);
  }
  return std::move(old.entries);
}

inline SyncResult sync_in(Endpoint& endpoint, const Confined<Direction::in>& batch,
                          const std::stop_token& stop) {
  throw_if_stopped(stop);
  const SandboxRoots roots{.roots = batch.roots().sandbox};
  auto operations = batch.operations();
  const auto specs = specs_of(operations);
  auto paths = side_of(specs, &FileMapping::target_path);
  for (auto& operation : operations) {
    for (auto& command : operation.post_upload) {
      if (!command.cwd && !roots.roots.empty()) command.cwd = roots.roots.front();
      if (command.cwd) paths.push_back(*command.cwd);
    }
  }
  const auto states = endpoint.inspect(roots, paths, stop);
  ProblemList problems;
  for (auto n = specs.size(); n < paths.size(); ++n) check_path(problems, paths[n], states[n]);
  auto items =
      prepare_upload(endpoint, specs, states, HostRoots(batch.roots().host), problems, stop);

  // A provider that has never heard of `merge` would replace the target.
  if (!operations.empty() && std::ranges::none_of(specs, &CopySpec::merge)) {
    if (auto result = endpoint.hand_over(operations, stop)) return std::move(*result);
  }
  SyncResult result;
  std::span<CopyItem> rest = items;
  for (const auto& operation : operations) {
    const auto own = rest.first(operation.files.size());
    rest = rest.subspan(own.size());
    as_operation(operation, [&] {
      endpoint.upload({.roots = roots,
                       .items = own,
                       .commands = operation.post_upload,
                       .control = {.stop = stop}});
    });
    auto& moved = result.operations.emplace_back(OperationResult{.id = operation.id});
    for (std::size_t n = 0; n < own.size(); ++n) {
      tally(moved, operation.files[n].source_path, own[n].source.entries(),
            own[n].source.skipped());
    }
  }
  return result;
}

}  // namespace sandsync::detail
