#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "sandsync/detail/copy/sync_out.hpp"
#include "sandsync/transport/copy_options.hpp"

namespace sandsync::detail {

/// One push or pull.
class CopyJob {
 public:
  CopyJob(const Backend& backend, const std::string& host_path, const std::string& sandbox_path,
          CopyOptions options)
      : backend_(&backend),
        options_(std::move(options)),
        before_(backend.channel->traffic()),
        host_path_(host_path),
        sandbox_path_(sandbox_path) {
    throw_if_stopped(options_.stop);
    if (host_path.empty() || host_path.find('\0') != std::string::npos) {
      fail(Errc::invalid_argument, host_path, "is not a path");
    }
    if (const auto fault = absolute_path_fault(sandbox_path); !fault.empty()) {
      fail(Errc::invalid_argument, sandbox_path, fault);
    }
    for (auto& path : options_.preserve) {
      const auto normal = normal_path(path);
      if (!normal || normal->empty() || path.starts_with('/')) {
        fail(Errc::invalid_argument, path, "is not a path inside the target");
      }
      path = *normal;
    }
    there_ = *normal_path(sandbox_path);
    fence_.roots = {sandbox_path.ends_with('/') ? there_ : std::string(parent_path(there_))};
    if (!options_.sandbox_root.empty()) fence_.roots = {options_.sandbox_root};
  }

  /// In place of the sandbox path's own directory, as what no link may lead out of.
  void confine_to(std::string root) { fence_.roots = {std::move(root)}; }

  Report push() {
    const auto here = resolve_path(host_path_);
    const auto kind = status_through_links(here).kind;
    if (kind == EntryKind::absent) fail(Errc::not_found, host_path_, "does not exist");
    auto mapping = mapping_for(here, there_, kind);
    const auto inside = join_path(there_, base_name(host_path_));
    const bool is_file = mapping.kind == Kind::file;
    if (is_file && host_path_.ends_with('/'))
      fail(Errc::invalid_argument, host_path_, "is not a directory");
    if (!is_file && there_ == "/") fail(Errc::invalid_argument, "/", "is the filesystem's root");
    auto item = item_for(mapping, HostRoots(), options_.stop);
    const auto sights =
        survey(*backend_, fence_, {there_, is_file ? inside : there_}, options_.stop);
    const bool goes_inside =
        is_file && (sights[0].kind == EntryKind::directory || sandbox_path_.ends_with('/'));
    const Sight& sight = sights[goes_inside ? 1 : 0];
    if (goes_inside && !sights[0].outside) fence_.roots = {there_};
    if (goes_inside) item.target = inside;

    BatchProblems problems;
    problems.check_target(item.target, sight, mapping.kind);
    if (backend_->local) problems.check_apart(here, item.target);
    problems.throw_if_any();

    Report report{.skipped = item.source.skipped()};
    Manifest old;
    if (is_file && sight.kind == EntryKind::file) {
      old.push_back({.path = CopyItem::file_name, .content = make_content(EntryKind::file)});
    } else if (!is_file && sight.kind == EntryKind::directory) {
      old = plan_over_existing(item, report);
    }
    total_ = total_size(item.source.entries());
    deliver(*backend_, fence_, {&item, 1}, {}, watch());
    for (const auto& entry : item.source.entries()) {
      const auto before = content_at(old, entry.path);
      if (before.is_directory() && entry.content.is_directory()) continue;
      report_change(report, is_file ? std::string(base_name(item.target)) : entry.path, before,
                    entry.content);
    }
    return finish(std::move(report));
  }

  Report pull() {
    const auto sights = survey(*backend_, fence_, {there_}, options_.stop);
    auto mapping = mapping_for(there_, resolve_path(host_path_), sights[0].kind);
    // Links that are followed stay in the source, and those on the host in the target.
    const std::vector<std::string> host_roots{mapping.target_path};
    if (mapping.kind == Kind::file &&
        (host_path_.ends_with('/') ||
         status_through_links(mapping.target_path).kind == EntryKind::directory)) {
      mapping.target_path = join_path(mapping.target_path, base_name(there_));
    }
    admit_outbound(*backend_, {&mapping}, sights, host_roots);
    if (mapping.kind == Kind::directory) fence_.roots = {there_};
    Spool spool = spool_near(mapping.target_path);
    const auto arrival = Fetcher(*backend_, fence_, spool, options_.limits, watch()).fetch(mapping);
    return finish(land_arrival(arrival, mapping, spool, HostRoots(host_roots),
                               {.preserve_absent = options_.preserve, .stop = options_.stop}));
  }

 private:
  [[nodiscard]] FileMapping mapping_for(std::string source, std::string target,
                                        EntryKind kind) const {
    return {.source_path = std::move(source),
            .target_path = std::move(target),
            .kind = kind == EntryKind::directory ? Kind::directory : Kind::file,
            .exclude = options_.exclude,
            .follow_symlinks = options_.follow_symlinks,
            .merge = !options_.replace};
  }

  /// Returns what the target holds, as far as it matters. For a replacement, reports what will
  /// go; if something must stay, the item becomes a merge that removes the rest.
  Manifest plan_over_existing(CopyItem& item, Report& report) const {
    const auto sent = item.source.entries();
    auto old = look_at_target(item.merge ? top_names(sent) : std::vector<std::string>{});
    if (item.merge) return std::move(old.entries);
    auto spared = absent_from(sent, options_.preserve);
    for (const auto& skip : old.skipped) {
      if (skip.reason != special_reason) spared.push_back(skip.path);
    }
    item.merge = !spared.empty();
    for (const auto& gone : surplus(old.entries, sent, PathSet(std::move(spared)))) {
      report_change(report, gone.path, content_at(old.entries, gone.path), {});
      if (item.doomed.empty() || !is_below(gone.path, item.doomed.back())) {
        item.doomed.push_back(gone.path);
      }
    }
    return std::move(old.entries);
  }

  /// Where a merge can meet anything; none if that is too many to be worth naming.
  static std::vector<std::string> top_names(const Manifest& entries) {
    constexpr std::size_t most = 100;
    std::vector<std::string> names;
    for (const auto& entry : entries) {
      if (parent_path(entry.path).empty()) names.push_back(entry.path);
    }
    if (names.size() > most) names.clear();
    return names;
  }

  [[nodiscard]] Scan look_at_target(const std::vector<std::string>& subtrees) const {
    FilterSpec spec{.exclude = options_.exclude, .subtrees = subtrees, .keep_reserved = true};
    if (backend_->local) {
      const HostRoots bounds(fence_.roots);
      PathFilter filter(std::move(spec));
      return scan(bounds.open(bounds.resolve(there_)), filter, options_.stop);
    }
    DirectoryListing listing(*backend_, fence_, there_, std::move(spec), options_.limits);
    listing.list(subtrees.empty() ? std::vector<std::string>{""} : subtrees, options_.stop);
    return {.entries = listing.entries(), .skipped = listing.skipped()};
  }

  Watch watch() {
    if (!options_.on_progress) return {.stop = options_.stop};
    const auto on_bytes = [this](std::uint64_t bytes) {
      const std::lock_guard lock(mutex_);
      done_ += bytes;
      options_.on_progress(total_ == 0 ? done_ : std::min(done_, total_), total_);
    };
    return {.on_bytes = on_bytes, .stop = options_.stop};
  }

  [[nodiscard]] Report finish(Report report) const {
    report.traffic = backend_->channel->traffic() - before_;
    return report;
  }

  const Backend* backend_;
  CopyOptions options_;
  Traffic before_;
  std::string host_path_;  // As the user wrote them.
  std::string sandbox_path_;
  std::string there_;  // The sandbox path in normal form.
  SandboxRoots fence_;
  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace sandsync::detail
