#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/channel/base64/job_transfer.hpp"
#include "sandsync/detail/copy/directory_listing.hpp"
#include "sandsync/detail/copy/sync_in.hpp"
#include "sandsync/detail/inbound/mirror.hpp"
#include "sandsync/detail/inbound/unpack.hpp"

// From the sandbox to the host. Whatever the transport, bytes come as tar, go through the limits
// into a spool, and are screened before they get a name.
namespace sandsync::detail {

/// A spool without a name, on the filesystem of `target` if it can be written to.
inline Spool spool_near(const std::string& target) {
  const auto near = nearest_directory(target);
  const bool writable = near.size() > 1 && ::access(near.c_str(), W_OK) == 0;
  const TempDir directory(writable ? near : environment("TMPDIR"));
  return Spool(Dir::open(directory.path()));
}

/// What came for one mapping. Its bytes are in a spool.
struct Arrival {
  Manifest entries{};  ///< For a file, that alone.
  std::vector<Skipped> skipped{};
  Mode directory_mode = 0700;
};

/// Brings sources out of a sandbox. Its limits cover all of them together.
class Fetcher {
 public:
  Fetcher(const Backend& backend, SandboxRoots fence, Spool& spool, const Limits& limits,
          Watch watch, Exchange site = {})
      : backend_(&backend),
        fence_(std::move(fence)),
        spool_(&spool),
        limits_(limits),
        watch_(std::move(watch)),
        site_(std::move(site)) {}

  Arrival fetch(const FileMapping& mapping) {
    auto arrival = backend_->local              ? fetch_here(mapping)
                   : mapping.kind == Kind::file ? fetch_file(mapping.source_path)
                                                : fetch_tree(mapping);
    if (mapping.kind == Kind::file &&
        (arrival.entries.size() != 1 || !arrival.entries[0].content.is_file())) {
      fail(Errc::corrupt_data, mapping.source_path, "did not arrive as one regular file");
    }
    check_file_count(files_ += arrival.entries.size(), limits_);
    check_byte_count(bytes_ += file_bytes(arrival.entries), limits_);
    return arrival;
  }

 private:
  Arrival fetch_here(const FileMapping& mapping) {
    const HostRoots bounds(fence_.roots);
    auto source =
        mapping.kind == Kind::file
            ? SourceTree::file(bounds, mapping.source_path, CopyItem::file_name)
            : SourceTree::directory(bounds, mapping.source_path, {.exclude = mapping.exclude},
                                    mapping.follow_symlinks, watch_.stop);
    Unpacker unpacker(*spool_, limits_);
    source.pack("", [&](std::string_view bytes) { unpacker.write(bytes); }, watch_);
    return {
        .entries = unpacker.take(), .skipped = source.skipped(), .directory_mode = source.mode()};
  }

  Arrival fetch_file(const std::string& path) { return {.entries = download("pack_file", {path})}; }

  Arrival fetch_tree(const FileMapping& mapping) {
    DirectoryListing listing(*backend_, fence_, mapping.source_path, {.exclude = mapping.exclude},
                             limits_, site_);
    listing.list({""}, watch_.stop);
    if (mapping.follow_symlinks) listing.follow_links(watch_.stop);
    listing.require_whole();
    Arrival arrival{.skipped = listing.skipped(), .directory_mode = listing.mode()};
    const auto wanted = listing.entries();
    if (wanted.empty()) return arrival;

    std::string names;
    for (const auto& entry : wanted) names += "./" + entry.path + '\0';
    std::vector<std::string> arguments{mapping.source_path};
    if (mapping.follow_symlinks) arguments.emplace_back("-h");
    arrival.entries = download("pack_listed", std::move(arguments),
                               Upload{.produce = [&](const Sink& out) { out(names); }});
    withhold(arrival.entries, arrival.skipped, [&](const Entry& entry) {
      return find_entry(wanted, entry.path) == nullptr ? "it was not asked for" : "";
    });
    for (const auto& entry : wanted) {
      if (find_entry(arrival.entries, entry.path) != nullptr) continue;
      fail(Errc::busy, join_path(mapping.source_path, entry.path), "was listed and did not arrive");
    }
    return arrival;
  }

  Manifest download(std::string_view function, std::vector<std::string> arguments,
                    std::optional<Upload> upload = {}) {
    if (backend_->channel->tools(watch_.stop).has("gnu-tar"))
      arguments.emplace_back("--no-unquote");
    std::optional<Unpacker> unpacker;
    const auto open_reply = [&] {
      unpacker.emplace(*spool_, limits_);
      return [&](std::string_view bytes) {
        unpacker->write(bytes);
        if (watch_.on_bytes) watch_.on_bytes(bytes.size());
      };
    };
    auto exchange = site_;
    exchange.steps = {
        {.script = fenced(fence_) + std::string(list_script) + call_line(function, arguments),
         .upload = std::move(upload),
         .open_reply = open_reply}};
    perform(*backend_, exchange, watch_.stop);
    if (!unpacker) open_reply();
    unpacker->finish();
    return unpacker->take();
  }

  const Backend* backend_;
  SandboxRoots fence_;
  Spool* spool_;
  Limits limits_;
  Watch watch_;
  Exchange site_;
  std::uint64_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

inline void land_file(Entry file, const FileMapping& mapping, Spool& spool, const HostRoots& host,
                      Report& report) {
  const auto target = host.resolve(mapping.target_path);
  file.path = base_name(target);
  file.content.mode = mapping.mode.value_or(file.content.mode);
  land_whole({std::move(file)}, spool, host.make(std::string(parent_path(target))), report);
}

inline void land_tree(const Arrival& arrival, const FileMapping& mapping, Spool& spool,
                      const HostRoots& host, MirrorOptions options, Report& report) {
  const auto target = host.resolve(mapping.target_path);
  if (target == "/") fail(Errc::invalid_argument, mapping.target_path, "is the filesystem's root");
  const std::string parent(parent_path(target));
  const bool is_new = host.status(target).kind == EntryKind::absent &&
                      host.make(parent).make_dir(
                          base_name(target), mapping.mode ? Mode{0700} : arrival.directory_mode);
  try {
    const Dir root = host.open(target);
    if (mapping.mode) {
      set_mode(root.fd(), make_content(EntryKind::directory, *mapping.mode).mode, target);
    }
    options.merge = mapping.merge;
    options.exclude = mapping.exclude;
    mirror(arrival.entries, spool, root, options, report);
  } catch (const Error&) {
    if (is_new) ::rmdir(target.c_str());
    throw;
  }
}

/// Gives what arrived its place on the host. The report's paths are relative to the target, or
/// for a file to its directory.
inline Report land_arrival(const Arrival& arrival, const FileMapping& mapping, Spool& spool,
                           const HostRoots& host, MirrorOptions options) {
  Report report{.skipped = arrival.skipped};
  if (mapping.kind == Kind::file) {
    land_file(arrival.entries[0], mapping, spool, host, report);
  } else {
    land_tree(arrival, mapping, spool, host, std::move(options), report);
  }
  return report;
}

/// Checks both ends of every mapping before anything moves, given what each source leads to.
inline void admit_outbound(const Backend& backend, const std::vector<const FileMapping*>& mappings,
                           const std::vector<Sight>& sources,
                           const std::vector<std::string>& host_roots) {
  BatchProblems problems;
  for (std::size_t n = 0; n < mappings.size(); ++n) {
    problems.check_source(mappings[n]->source_path, sources[n], mappings[n]->kind);
    if (backend.local) problems.check_apart(mappings[n]->source_path, mappings[n]->target_path);
  }
  problems.check_targets(
      mappings, survey_here({.roots = host_roots}, paths_of(mappings, &FileMapping::target_path)));
  problems.throw_if_any();
}

/// Lands one mapping, and adds it to its operation's result.
inline void settle(Arrival& arrival, const FileMapping& mapping, Spool& spool,
                   const HostRoots& host, const std::stop_token& stop, OperationResult& result) {
  auto report = land_arrival(arrival, mapping, spool, host, {.stop = stop});
  for (const auto& conflict : report.conflicts) {
    const auto copy = conflict.kept_at.empty() ? "" : "; it is in " + in_quotes(conflict.kept_at);
    report.skipped.push_back({.path = conflict.path, .reason = "its place is taken" + copy});
  }
  std::vector<std::string> paths;
  paths.reserve(report.skipped.size());
  for (const auto& skip : report.skipped) paths.push_back(skip.path);
  const PathSet left(std::move(paths));
  std::erase_if(arrival.entries, [&](const Entry& entry) { return left.covers(entry.path); });
  tally(result, mapping.source_path, arrival.entries, report.skipped);
}

inline SyncResult sync_out(const Backend& backend, const Confined<Direction::out>& batch,
                           const Limits& limits, const std::stop_token& stop) {
  throw_if_stopped(stop);
  const SandboxRoots fence{.roots = batch.roots().sandbox};
  const auto mappings = mappings_of(batch.operations());
  admit_outbound(backend, mappings,
                 survey(backend, fence, paths_of(mappings, &FileMapping::source_path), stop),
                 batch.roots().host);
  // Everything arrives before anything lands, so that a limit refuses the whole batch.
  Spool spool = spool_near(mappings.empty() ? "" : mappings[0]->target_path);
  Fetcher fetcher(backend, fence, spool, limits, {.stop = stop});
  std::vector<Arrival> arrivals;
  arrivals.reserve(mappings.size());
  for (const auto* mapping : mappings) arrivals.push_back(fetcher.fetch(*mapping));

  const HostRoots host(batch.roots().host);
  SyncResult result;
  auto arrival = arrivals.begin();
  for (const auto& operation : batch.operations()) {
    auto& moved = result.operations.emplace_back(OperationResult{.id = operation.id});
    try {
      for (const auto& file : operation.files) settle(*arrival++, file, spool, host, stop, moved);
    } catch (const Error& error) {
      blame(operation, error);
    }
  }
  return result;
}

}  // namespace sandsync::detail
