#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sandsync/protocol/confine.hpp"
#include "sandsync/transport/run_output.hpp"
#include "sandsync/transport/survey.hpp"
#include "sandsync/tree/place.hpp"

// From the host to the sandbox.
namespace sandsync::detail {

inline void end_archive(const Sink& out, std::string last_entries = {}) {
  append_tar_end(last_entries);
  out(last_entries);
}

inline std::string placing_script(const Fence& fence) {
  return fenced(fence) + assign("stage_name", temporary_name()) + std::string(place_script);
}

/// The step that delivers a directory. It refers to `parcel` and `watch`.
inline Step tree_step(Parcel& parcel, const Fence& fence, const Watch& watch) {
  const auto produce = [&parcel, &watch](const Sink& out) {
    parcel.source.pack("new", out, watch);
    std::string names;
    for (const auto& path : parcel.doomed) names += "./" + path + '\0';
    std::string entry;
    if (!names.empty()) append_tar_file(entry, "doomed", names);
    // Some tars take an archive without entries for a damaged one.
    append_tar_file(entry, "end", "");
    end_archive(out, std::move(entry));
  };
  const auto mode = octal(parcel.new_mode());
  return {.script = placing_script(fence) +
                    call_line("place_tree", {parcel.target, parcel.merge ? "merge" : "replace",
                                             mode, parcel.mode ? mode : ""}),
          .upload = Upload{.produce = produce}};
}

/// The step that delivers single files. It refers to `parcels` and `watch`.
inline Step files_step(std::span<Parcel> parcels, const Fence& fence, const Watch& watch) {
  const auto produce = [parcels, &watch](const Sink& out) {
    for (std::size_t n = 0; n < parcels.size(); ++n) {
      parcels[n].source.pack(std::to_string(n), out, watch);
    }
    end_archive(out);
  };
  std::vector<std::string> arguments;
  for (const auto& parcel : parcels) {
    arguments.insert(arguments.end(), {parcel.target, octal(parcel.new_mode())});
  }
  return {.script = placing_script(fence) + call_line("place_files", arguments),
          .upload = Upload{.produce = produce}};
}

/// A step for each directory, and one for each run of files.
inline std::vector<Step> steps_for(std::span<Parcel> parcels, const Fence& fence,
                                   const Watch& watch) {
  constexpr std::size_t longest_run = 100;
  std::vector<Step> steps;
  while (!parcels.empty()) {
    std::size_t files = 0;
    while (files < std::min(parcels.size(), longest_run) && !parcels[files].source.is_directory()) {
      ++files;
    }
    steps.push_back(files == 0 ? tree_step(parcels[0], fence, watch)
                               : files_step(parcels.first(files), fence, watch));
    parcels = parcels.subspan(std::max<std::size_t>(files, 1));
  }
  return steps;
}

/// A path in a local sandbox, resolved as far as the fence allows.
inline std::string locate(const Fence& fence, const Bounds& bounds, const std::string& path) {
  if (!fence.strict) return bounds.resolve(path);
  return join_path(resolve_path(fence.roots.at(0)), relative_to(path, fence.roots.at(0)));
}

/// Runs the post-upload commands of a local sandbox, and fails as an exchange would.
inline void run_in_order(const Backend& backend, const std::vector<PostUploadCommand>& commands,
                         const std::stop_token& stop) {
  run_commands(commands, std::bind_front(&Channel::run, backend.channel.get()), stop);
}

/// Puts parcels in place, in order, and then runs commands.
inline void deliver(const Backend& backend, const Fence& fence, std::span<Parcel> parcels,
                    const std::vector<PostUploadCommand>& commands, const Watch& watch) {
  if (backend.local) {
    const Bounds bounds(fence.roots);
    for (auto& parcel : parcels) place(parcel, bounds, locate(fence, bounds, parcel.target), watch);
    for (const auto& command : commands) {
      if (command.cwd) locate(fence, bounds, *command.cwd);
    }
    run_in_order(backend, commands, watch.stop);
    return;
  }
  Exchange exchange{.steps = steps_for(parcels, fence, watch), .commands = commands};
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

inline Parcel parcel_for(const FileMapping& mapping, const Bounds& host,
                         const std::stop_token& stop) {
  return {.source = mapping.kind == Kind::file
                        ? SourceTree::file(host, mapping.source_path, Parcel::file_name)
                        : SourceTree::directory(host, mapping.source_path,
                                                {.exclude = mapping.exclude, .keep_reserved = true},
                                                mapping.follow_symlinks, stop),
          .target = mapping.target_path,
          .mode = mapping.mode,
          .merge = mapping.merge};
}

/// Checks both ends of every mapping, and each command's directory, before anything moves.
inline std::vector<Parcel> admit_batch(const Backend& backend,
                                       const std::vector<SandboxSyncOperation>& operations,
                                       const Roots& roots, const std::stop_token& stop) {
  const auto mappings = mappings_of(operations);
  const Bounds host(roots.host);
  Objections objections;
  std::vector<Parcel> parcels;
  for (const auto* mapping : mappings) {
    try {
      parcels.push_back(parcel_for(*mapping, host, stop));
      if (backend.local) objections.check_apart(mapping->source_path, mapping->target_path);
    } catch (const Error& error) {
      objections.add(error);
    }
  }
  auto paths = paths_of(mappings, &FileMapping::target_path);
  for (const auto& operation : operations) {
    for (const auto& command : operation.post_upload) {
      if (command.cwd) paths.push_back(*command.cwd);
    }
  }
  const auto sights = survey(backend, {.roots = roots.sandbox}, paths, stop);
  objections.check_targets(mappings, sights);
  for (auto n = mappings.size(); n < paths.size(); ++n)
    objections.check_inside(paths[n], sights[n]);
  objections.throw_if_any();
  return parcels;
}

/// Throws `error` again, as a failure of the operation.
[[noreturn]] inline void blame(const SandboxSyncOperation& operation, const Error& error) {
  const auto name = operation.id.empty() ? "" : "operation " + in_quotes(operation.id) + ": ";
  throw Error(error.errc(), name + error.message(), error.details());
}

inline SyncResult sync_in(const Backend& backend, const Confined<Direction::in>& batch,
                          const std::stop_token& stop) {
  throw_if_stopped(stop);
  const Fence fence{.roots = batch.roots().sandbox};
  auto operations = batch.operations();
  for (auto& operation : operations) {
    for (auto& command : operation.post_upload) {
      if (!command.cwd && !fence.roots.empty()) command.cwd = fence.roots.front();
    }
  }
  auto parcels = admit_batch(backend, operations, batch.roots(), stop);
  // A provider that has never heard of `merge` would replace the target.
  const auto merges = [](const Parcel& parcel) { return parcel.merge; };
  if (backend.native_in && !operations.empty() &&
      std::none_of(parcels.begin(), parcels.end(), merges)) {
    return backend.native_in(operations, stop);
  }
  SyncResult result;
  std::span<Parcel> rest = parcels;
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
