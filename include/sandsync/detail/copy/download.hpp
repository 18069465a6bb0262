#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/copy/checks.hpp"
#include "sandsync/detail/inbound/landing.hpp"
#include "sandsync/protocol/confine.hpp"

// From the sandbox to the host.
namespace sandsync::detail {

/// A spool without a name, on the filesystem of `target` if it can be written to.
inline Spool spool_near(const std::string& target) {
  const auto near = nearest_directory(target);
  const bool writable = near.size() > 1 && ::access(near.c_str(), W_OK) == 0;
  const TempDir directory(writable ? near : environment("TMPDIR"));
  return Spool(Dir::open(directory.path()));
}

/// As `Endpoint::download`, which a file must come out of as one regular file.
inline Download fetch(Endpoint& endpoint, const DownloadRequest& request, Spool& spool) {
  auto got = endpoint.download(request, spool);
  if (request.kind == Kind::file &&
      (got.entries.size() != 1 || !got.entries[0].content.is_file())) {
    fail(Errc::corrupt_data, request.path, "did not arrive as one regular file");
  }
  return got;
}

/// A batch of copies out of a sandbox. All of it arrives, within one set of limits, before any of
/// it lands, and it lands only through the inbound policy.
class DownloadBatch {
 public:
  DownloadBatch(std::vector<CopySpec> specs, const std::vector<std::string>& host_roots,
                TransferControl control)
      : specs_(std::move(specs)), host_(host_roots), control_(std::move(control)) {}

  /// `sources` says what each source leads to. Both ends are checked before anything moves.
  void fetch_all(Endpoint& endpoint, const SandboxRoots& roots,
                 const std::vector<PathState>& sources, const Limits& limits) {
    ProblemList problems;
    for (std::size_t n = 0; n < specs_.size(); ++n) {
      check_source(problems, specs_[n].source_path, sources[n], specs_[n].kind);
      check_apart(problems, endpoint, specs_[n]);
    }
    check_targets(problems, specs_, host_.inspect(side_of(specs_, &FileMapping::target_path)));
    problems.throw_if_any();

    spool_.emplace(spool_near(specs_.empty() ? "" : specs_[0].target_path));
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    for (const auto& spec : specs_) {
      const auto& got =
          fetched_.emplace_back(fetch(endpoint,
                                      {roots, spec.source_path, spec.kind, spec.filter(false),
                                       spec.follow_symlinks, limits, control_},
                                      *spool_));
      check_file_count(files += got.entries.size(), limits);
      check_byte_count(bytes += file_bytes(got.entries), limits);
    }
  }

  [[nodiscard]] const Manifest& entries(std::size_t n) const { return fetched_[n].entries; }

  /// The report's paths are relative to the target, or for a file to its directory.
  Report land(std::size_t n) {
    const auto& spec = specs_[n];
    auto& got = fetched_[n];
    const auto target = host_.resolve(spec.target_path);
    if (target == "/") fail(Errc::invalid_argument, spec.target_path, "is the filesystem's root");
    const std::string parent(parent_path(target));
    Report report{.skipped = got.skipped};
    if (spec.kind == Kind::file) {
      got.entries[0].path = base_name(target);
      got.entries[0].content.mode = spec.mode.value_or(got.entries[0].content.mode);
      land_in(host_.make(parent), spec, got.entries, report);
      return report;
    }
    const bool is_new =
        host_.status(target).kind == EntryKind::absent &&
        host_.make(parent).make_dir(base_name(target), spec.mode ? Mode{0700} : got.directory_mode);
    try {
      const Dir root = host_.open(target);
      if (spec.mode)
        set_mode(root.fd(), make_content(EntryKind::directory, *spec.mode).mode, target);
      auto changes = got.entries;
      if (!spec.merge) overlay(changes, deletions(root, spec, got));
      land_in(root, spec, std::move(changes), report);
    } catch (const Error&) {
      if (is_new) ::rmdir(target.c_str());
      throw;
    }
    return report;
  }

 private:
  /// Git directories stay, and so does the host's version of each path that did not travel.
  [[nodiscard]] Manifest deletions(const Dir& root, const CopySpec& spec,
                                   const Download& got) const {
    PathFilter filter({.exclude = spec.exclude});
    auto host = scan(root, filter, control_.stop);
    append(host.skipped, host.unreadable);
    append(host.skipped, got.skipped);
    return surplus(host, got.entries, spec.preserve);
  }

  void land_in(const Dir& root, const CopySpec& spec, Manifest changes, Report& report) {
    const auto destination = spec.kind == Kind::file ? Destination::file : Destination::directory;
    InboundPolicy policy(
        root, {.destination = destination, .stop = control_.stop, .named_as = spec.target_path});
    const auto admitted = policy.admit(std::move(changes), {}, *spool_, report.skipped);
    throw_if_stopped(control_.stop);
    land_whole(admitted, report);
  }

  std::vector<CopySpec> specs_;
  HostRoots host_;
  TransferControl control_;
  std::optional<Spool> spool_;
  std::vector<Download> fetched_;
};

/// Adds a mapping that has landed to its operation's result.
inline void tally_landed(OperationResult& result, const FileMapping& mapping, Manifest entries,
                         Report report) {
  for (const auto& conflict : report.conflicts) {
    auto& skip = report.skipped.emplace_back(make_skip(conflict.path, SkipCode::place_taken));
    if (!conflict.kept_at.empty()) skip.reason += "; it is in " + in_quotes(conflict.kept_at);
  }
  const auto left = paths_of(report.skipped);
  std::erase_if(entries, [&](const Entry& entry) { return left.covers(entry.path); });
  for (auto& skip : report.skipped) {
    if (mapping.kind == Kind::file) skip.path.clear();
  }
  tally(result, mapping.source_path, entries, report.skipped);
}

inline SyncResult sync_out(Endpoint& endpoint, const Confined<Direction::out>& batch,
                           const Limits& limits, const std::stop_token& stop) {
  throw_if_stopped(stop);
  const SandboxRoots roots{.roots = batch.roots().sandbox};
  const auto specs = specs_of(batch.operations());
  DownloadBatch downloads(specs, batch.roots().host, {.stop = stop});
  downloads.fetch_all(endpoint, roots,
                      endpoint.inspect(roots, side_of(specs, &FileMapping::source_path), stop),
                      limits);
  SyncResult result;
  std::size_t next = 0;
  for (const auto& operation : batch.operations()) {
    auto& moved = result.operations.emplace_back(OperationResult{.id = operation.id});
    for (const auto& file : operation.files) {
      as_operation(operation, [&] {
        auto report = downloads.land(next);
        tally_landed(moved, file, downloads.entries(next++), std::move(report));
      });
    }
  }
  return result;
}

}  // namespace sandsync::detail
