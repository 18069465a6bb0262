#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/copy/sync_out.hpp"
#include "sandsync/detail/git/repo/repository.hpp"
#include "sandsync/detail/workspace/assets/extras_ledger.hpp"
#include "sandsync/detail/workspace/progress.hpp"
#include "sandsync/workspace/assets.hpp"

namespace sandsync::detail {

struct ExtrasContext {
  const Backend& backend;
  std::string runtime_root{};  ///< `<workspace>/<runtime directory>/<adapter key>`, in normal form.
  std::string owner{};         ///< Of the exchanges.
  ProgressEmitter& narrator;
  Limits limits{};
  std::stop_token stop{};

  [[nodiscard]] std::string path_of(std::string_view name) const {
    return join_path(runtime_root, name);
  }

  /// The agent may have put links in the runtime directory, so none of those is followed.
  [[nodiscard]] SandboxRoots fence() const {
    return {.roots = {std::string(parent_path(parent_path(runtime_root)))}, .strict = true};
  }

  [[nodiscard]] Exchange site() const { return {.owner = owner, .scratch = path_of(".sync")}; }
};

inline std::string project_name(const std::string& id) { return "project-" + id; }
inline std::string archive_name(const std::string& key) { return key + "-upload.tar"; }

/// A project travels under the rules of a git workspace, also where it is in no repository.
inline FilterSpec project_filter(const ExtrasContext& context, const Project& project) {
  FilterSpec spec{.runtime_dir = std::string(base_name(parent_path(context.runtime_root))),
                  .rules = IgnoreRules()};
  if (status_through_links(project.dir).kind != EntryKind::directory) return spec;
  if (auto repository = git::Repository::find(resolve_path(project.dir), context.stop)) {
    spec.rules = repository->ignore_rules();
    spec.tracked = [found = std::move(*repository)] { return found.tracked(); };
  }
  return spec;
}

/// `ready_asset DIRECTORY MODE ARCHIVE` prepares for a provision command.
inline constexpr std::string_view provision_script = R"sh(
ready_asset() {
  locate "$1"
  if ! is_dir "$1"; then rm -f "$1" || exit; fi
  mkdir -p "${1%/*}" && rm -rf "$3" || exit
  (umask 077 && mkdir -p "$1" && chmod "$2" "$1" && receive cat >"$3")
}
)sh";

/// One asset or project on its way to the runtime root. It refers to its arguments.
class Extra {
 public:
  Extra(const ExtrasContext& context, const Asset& asset)
      : Extra(context, asset.key, asset.dir, {.exclude = asset.exclude}, asset.follow_symlinks) {
    asset_ = &asset;
    if (!asset.provision) return;
    command_ = asset.provision(
        {.archive = archive(), .dir = item_.target, .runtime_root = context.runtime_root});
    if (command_->empty() || command_->find('\0') != std::string::npos) {
      fail(Errc::invalid_argument, asset.key, "has a provision command that is empty or holds NUL");
    }
  }

  Extra(const ExtrasContext& context, const Project& project)
      : Extra(context, project_name(project.id), project.dir, project_filter(context, project),
              false) {
    project_ = &project;
  }

  bool delivered = false;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Project* project() const { return project_; }

  /// Reads no file while the stat data is as it was.
  bool is_same_as(const ExtraReceipt& sent) {
    if (sent.content == Digest{}) return false;
    if (const auto now = stamps(); now != Digest{} && now == sent.stamps) {
      content_ = sent.content;
      return true;
    }
    try {
      item_.source.hash(context_->stop);
    } catch (const IoError&) {
      return false;  // Sending it meets the same fault, where a project's can be isolated.
    }
    content_ = content();
    return content_ == sent.content;
  }

  /// What a finished delivery leaves at some paths of the sandbox.
  [[nodiscard]] std::vector<std::pair<std::string, EntryKind>> traces() const {
    std::vector<std::pair<std::string, EntryKind>> all{{item_.target, EntryKind::directory}};
    if (command_) all.emplace_back(archive(), EntryKind::absent);
    for (const auto& helper : helpers()) {
      all.emplace_back(context_->path_of(helper.name), EntryKind::file);
    }
    return all;
  }

  void send() {
    TransferMeter meter(context_->narrator, Phase::config_sync, "Syncing " + name_ + " to sandbox",
                        total_size(item_.source.entries()));
    const Watch watch{.on_bytes = [&](std::uint64_t bytes) { meter.advance(bytes); },
                      .stop = context_->stop};
    try {
      context_->backend.local ? send_here(watch) : send_there(watch);
    } catch (const Error& error) {
      if (command_) empty_archive();
      if (project_ != nullptr) throw;
      throw Error(error.errc(), "asset " + in_quotes(name_) + ": " + error.message(),
                  error.details());
    }
    meter.finish();
    content_ = content();
  }

  [[nodiscard]] ExtraReceipt receipt() const {
    return {
        .content = content_, .stamps = stamps(), .has_hook = asset_ != nullptr && asset_->restore};
  }

  /// Skipped paths are the host's, and absolute.
  void describe(Report& report) const {
    (project_ != nullptr ? report.projects[project_->id] : report.assets[name_]) = item_.target;
    for (const auto& skip : item_.source.skipped()) {
      report.skipped.push_back(
          {.path = join_path(item_.source.path(), skip.path), .reason = skip.reason});
    }
  }

 private:
  Extra(const ExtrasContext& context, std::string name, const std::string& dir, FilterSpec filter,
        bool follow_links)
      : context_(&context),
        name_(std::move(name)),
        item_{.source = SourceTree::directory(HostRoots(), dir, std::move(filter), follow_links,
                                              context.stop),
              .target = context.path_of(name_)} {
    // A private directory may be all that protects the files in it.
    item_.mode = item_.source.mode();
  }

  [[nodiscard]] std::string archive() const { return context_->path_of(archive_name(name_)); }

  [[nodiscard]] std::span<const AssetHelper> helpers() const {
    return asset_ != nullptr ? std::span(asset_->helpers) : std::span<const AssetHelper>();
  }

  [[nodiscard]] PostUploadCommand provision() const {
    return {.command = *command_, .cwd = context_->runtime_root};
  }

  void write_archive(const Sink& out, const Watch& watch) {
    item_.source.pack("", out, watch);
    end_archive(out);
  }

  void send_there(const Watch& watch) {
    auto exchange = context_->site();
    Step step = tree_step(item_, context_->fence(), watch);
    if (command_) {
      step.script = fenced(context_->fence()) + std::string(provision_script) +
                    call_line("ready_asset", {item_.target, octal(*item_.mode), archive()});
      step.upload->produce = [&](const Sink& out) { write_archive(out, watch); };
      exchange.commands = {provision(), {.command = "rm -f " + shell_quote(archive())}};
    }
    if (asset_ != nullptr) {
      step.upload->access = Access::read_write;
      step.upload->writable_path = item_.target;
    }
    exchange.steps.push_back(std::move(step));
    for (const auto& helper : helpers()) {
      const auto produce = [&helper](const Sink& out) { out(helper.content); };
      exchange.steps.push_back(
          {.upload = Upload{
               .produce = produce, .path = context_->path_of(helper.name), .mode = helper.mode}});
    }
    perform(context_->backend, exchange, watch.stop);
  }

  void send_here(const Watch& watch) {
    const auto fence = context_->fence();
    const HostRoots bounds(fence.roots);
    const Dir root = local_root();
    for (const auto& helper : helpers()) {
      write_file(root, helper.name, helper.mode, [&](const Sink& out) { out(helper.content); });
    }
    if (!command_) return place(item_, bounds, locate(fence, bounds, item_.target), watch);
    write_file(root, archive_name(name_), 0600,
               [&](const Sink& out) { write_archive(out, watch); });
    if (root.status(name_).kind != EntryKind::directory) root.remove_file(name_);
    set_mode(root.make(name_, 0700).fd(), *item_.mode, item_.target);
    run_in_order(context_->backend, {provision()}, watch.stop);
    root.remove_file(archive_name(name_));
  }

  [[nodiscard]] Dir local_root() const {
    const auto fence = context_->fence();
    const HostRoots bounds(fence.roots);
    return bounds.make(locate(fence, bounds, context_->runtime_root));
  }

  static void write_file(const Dir& directory, const std::string& name, Mode mode,
                         const Producer& produce) {
    directory.remove_tree(name);
    const auto path = directory.path(name);
    const Fd file = directory.create_file(name);
    produce([&](std::string_view bytes) { write_all(file, bytes, path); });
    set_mode(file, mode, path);
  }

  /// After a failure, the archive's secrets go and its name stays, as the sign of unfinished work.
  void empty_archive() const noexcept {
    try {
      if (context_->backend.local) {
        return write_file(local_root(), archive_name(name_), 0600, [](const Sink&) {});
      }
      auto exchange = context_->site();
      exchange.steps = {
          {.script = assign("archive", archive()) +
                     "[ ! -f \"$archive\" ] || { rm \"$archive\" && : >\"$archive\"; }\n"}};
      perform(context_->backend, exchange, context_->stop);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }

  /// Of everything that decides what the sandbox gets, with `detail` for each entry.
  template <class Detail>
  [[nodiscard]] Digest digest(Detail detail) const {
    RecordWriter out("extra", 1);
    out.texts({item_.target, command_.value_or(""), octal(*item_.mode)});
    for (const auto& helper : helpers())
      out.texts({helper.name, helper.content, octal(helper.mode)});
    for (const auto& entry : item_.source.entries()) {
      out.text(entry.path);
      out.number(static_cast<std::uint64_t>(entry.content.kind));
      out.number(entry.content.mode);
      if (entry.content.has_bytes()) detail(out, entry);
    }
    return sha256(std::move(out).finish());
  }

  [[nodiscard]] Digest content() const {
    return digest([](RecordWriter& out, const Entry& entry) { out.digest(entry.content.digest); });
  }

  /// Zeros while a file is too young for its stat data to prove anything.
  [[nodiscard]] Digest stamps() const {
    bool proven = true;
    const auto sum = digest([&](RecordWriter& out, const Entry& entry) {
      proven = proven && entry.stamp != 0;
      out.number(entry.stamp);
    });
    return proven ? sum : Digest{};
  }

  const ExtrasContext* context_;
  std::string name_;
  CopyItem item_;
  const Asset* asset_ = nullptr;
  const Project* project_ = nullptr;
  std::optional<std::string> command_;
  Digest content_{};
};

}  // namespace sandsync::detail
