#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sandsync/detail/channel/run_output.hpp"
#include "sandsync/detail/copy/survey.hpp"
#include "sandsync/detail/tree/place.hpp"
#include "sandsync/protocol/confine.hpp"

// From the host to the sandbox.
namespace sandsync::detail {

inline void end_archive(const Sink& out, std::string last_entries = {}) {
  append_tar_end(last_entries);
  out(last_entries);
}

inline std::string placing_script(const SandboxRoots& fence) {
  return fenced(fence) + assign("stage_name", temporary_name()) + std::string(place_script);
}

/// The step that delivers a directory. It refers to `item` and `watch`.
inline Step tree_step(CopyItem& item, const SandboxRoots& fence, const Watch& watch) {
  const auto produce = [&item, &watch](const Sink& out) {
    item.source.pack("new", out, watch);
    std::string names;
    for (const auto& path : item.doomed) names += "./" + path + '\0';
    std::string entry;
    if (!names.empty()) append_tar_file(entry, "doomed", names);
    // Some tars take an archive without entries for a damaged one.
    append_tar_file(entry, "end", "");
    end_archive(out, std::move(entry));
  };
  const auto mode = octal(item.new_mode());
  return {.script = placing_script(fence) +
                    call_line("place_tree", {item.target, item.merge ? "merge" : "replace", mode,
                                             item.mode ? mode : ""}),
          .upload = Upload{.produce = produce}};
}

/// The step that delivers single files. It refers to `items` and `watch`.
inline Step files_step(std::span<CopyItem> items, const SandboxRoots& fence, const Watch& watch) {
  const auto produce = [items, &watch](const Sink& out) {
    for (std::size_t n = 0; n < items.size(); ++n) {
      items[n].source.pack(std::to_string(n), out, watch);
    }
    end_archive(out);
  };
  std::vector<std::string> arguments;
  for (const auto& item : items) {
    arguments.insert(arguments.end(), {item.target, octal(item.new_mode())});
  }
  return {.script = placing_script(fence) + call_line("place_files", arguments),
          .upload = Upload{.produce = produce}};
}

/// A step for each directory, and one for each run of files.
inline std::vector<Step> steps_for(std::span<CopyItem> items, const SandboxRoots& fence,
                                   const Watch& watch) {
  constexpr std::size_t longest_run = 100;
  std::vector<Step> steps;
  while (!items.empty()) {
    std::size_t files = 0;
    while (files < std::min(items.size(), longest_run) && !items[files].source.is_directory()) {
      ++files;
    }
    steps.push_back(files == 0 ? tree_step(items[0], fence, watch)
                               : files_step(items.first(files), fence, watch));
    items = items.subspan(std::max<std::size_t>(files, 1));
  }
  return steps;
}

/// A path in a local sandbox, resolved as far as the fence allows.
inline std::string locate(const SandboxRoots& fence, const HostRoots& bounds,
                          const std::string& path) {
  if (!fence.strict) return bounds.resolve(path);
  return join_path(resolve_path(fence.roots.at(0)), relative_to(path, fence.roots.at(0)));
}

/// Runs the post-upload commands of a local sandbox, and fails as an exchange would.
inline void run_in_order(const Backend& backend, const std::vector<PostUploadCommand>& commands,
                         const std::stop_token& stop) {
  run_commands(commands, std::bind_front(&Channel::run, backend.channel.get()), stop);
}

/// Puts items in place, in order, and then runs commands.
inline void deliver(const Backend& backend, const SandboxRoots& fence, std::span<CopyItem> items,
                    const std::vector<PostUploadCommand>& commands, const Watch& watch) {
  if (backend.local) {
    const HostRoots bounds(fence.roots);
    for (auto& item : items) place(item, bounds, locate(fence, bounds, item.target), watch);
    for (const auto& command : commands) {
      if (command.cwd) locate(fence, bounds, *command.cwd);
    }
    run_in_order(backend, commands, watch.stop);
    return;
  }
  Exchange exchange{.steps = steps_for(items, fence, watch), .commands = commands};
  // The files may have brought a link that takes a command's directory elsewhere.
  std::string checks;
  for (const auto& command : commands) {
    if (command.cwd) checks += call_line("locate", {*command.cwd});
  }
  if (!checks.empty()) {
    if (exchange.steps.empty()) exchange.steps.push_back({.script = fenced(fence) + ":\n"});
    exchange.steps.back().script += checks;
  }
  if (!exchange.steps.empty() || !commands.empty()) perform(backend, exchange, watch.stop);
}

inline CopyItem item_for(const FileMapping& mapping, const HostRoots& host,
                         const std::stop_token& stop) {
  return {.source = mapping.kind == Kind::file
                        ? SourceTree::file(host, mapping.source_path, CopyItem::file_name)
                        : SourceTree::directory(host, mapping.source_path,
                                                {.exclude = mapping.exclude, .keep_reserved = true},
                                                mapping.follow_symlinks, stop),
          .target = mapping.target_path,
          .mode = mapping.mode,
          .merge = mapping.merge};
}

/// Checks both ends of every mapping, and each command's directory, before anything moves.
inline std::vector<CopyItem> admit_batch(const Backend& backend,
                                         const std::vector<SandboxSyncOperation>& operations,
                                         const Roots& roots, const std::stop_token& stop) {
  const auto mappings = mappings_of(operations);
  const HostRoots host(roots.host);
  BatchProblems problems;
  std::vector<CopyItem> items;
  for (const auto* mapping : mappings) {
    try {
      items.push_back(item_for(*mapping, host, stop));
      if (backend.local) problems.check_apart(mapping->source_path, mapping->target_path);
    } catch (const Error& error) {
      problems.add(error);
    }
  }
  auto paths = paths_of(mappings, &FileMapping::target_path);
  for (const auto& operation : operations) {
    for (const auto& command : operation.post_upload) {
      if (command.cwd) paths.push_back(*command.cwd);
    }
  }
  const auto sights = survey(backend, {.roots = roots.sandbox}, paths, stop);
  problems.check_targets(mappings, sights);
  for (auto n = mappings.size(); n < paths.size(); ++n) problems.check_inside(paths[n], sights[n]);
  problems.throw_if_any();
  return items;
}

/// Throws `error` again, as a failure of the operation.
[[noreturn]] inline void blame(const SandboxSyncOperation& operation, const Error& error) {
  const auto name = operation.id.empty() ? "" : "operation " + in_quotes(operation.id) + ": ";
  throw Error(error.errc(), name + error.message(), error.details());
}

inline SyncResult sync_in(const Backend& backend, const Confined<Direction::in>& batch,
                          const std::stop_token& stop) {
  throw_if_stopped(stop);
  const SandboxRoots fence{.roots = batch.roots().sandbox};
  auto operations = batch.operations();
  for (auto& operation : operations) {
    for (auto& command : operation.post_upload) {
      if (!command.cwd && !fence.roots.empty()) command.cwd = fence.roots.front();
    }
  }
  auto items = admit_batch(backend, operations, batch.roots(), stop);
  // A provider that has never heard of `merge` would replace the target.
  const auto merges = [](const CopyItem& item) { return item.merge; };
  if (backend.native_in && !operations.empty() &&
      std::none_of(items.begin(), items.end(), merges)) {
    return backend.native_in(operations, stop);
  }
  SyncResult result;
  std::span<CopyItem> rest = items;
  for (const auto& operation : operations) {
    const auto own = rest.first(operation.files.size());
    rest = rest.subspan(own.size());
    try {
      deliver(backend, fence, own, operation.post_upload, {.stop = stop});
    } catch (const Error& error) {
      blame(operation, error);
    }
    auto& moved = result.operations.emplace_back(OperationResult{.id = operation.id});
    for (std::size_t n = 0; n < own.size(); ++n) {
      const auto& source = own[n].source;
      tally(moved, operation.files[n].source_path, source.entries(), source.skipped());
    }
  }
  return result;
}

}  // namespace sandsync::detail
