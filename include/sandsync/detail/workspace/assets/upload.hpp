#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/workspace/assets/ledger.hpp"
#include "sandsync/detail/workspace/progress.hpp"

namespace sandsync::detail {

struct ExtrasContext {
  Endpoint& endpoint;
  std::string runtime_root{};
  std::string bounds{};  ///< The workspace, or a runtime directory that lies outside it.
  std::string runtime_name{};
  std::string owner{};  ///< Of the exchanges.
  std::vector<std::string> turn_places{};
  ProgressEmitter& progress;
  Limits limits{};
  std::stop_token stop{};

  [[nodiscard]] std::string path_of(std::string_view name) const {
    return join_path(runtime_root, name);
  }

  /// The agent may have put links in the runtime directory, so none of those is followed.
  [[nodiscard]] SandboxRoots roots(bool strict = true) const {
    return {{bounds}, strict, owner, path_of(".sync"), turn_places};
  }
};

inline std::string project_name(const std::string& id) { return "project-" + id; }
inline std::string archive_name(const std::string& key) { return key + "-upload.tar"; }

/// A project travels under the rules of a git workspace, also where it is in no repository.
inline FilterSpec project_filter(const ExtrasContext& context, const Project& project) {
  FilterSpec spec{.exclude = project.exclude, .runtime_dir = context.runtime_name};
  if (status_through_links(project.dir).kind != EntryKind::directory) return spec;
  return git::ignore_filter(project.dir, spec, context.stop);
}

/// One asset or project on its way to the runtime root. It refers to its arguments.
class Extra {
 public:
  Extra(const ExtrasContext& context, const Asset& asset)
      : Extra(context, asset.key, asset.dir, {.exclude = asset.exclude}, asset.follow_symlinks) {
    asset_ = &asset;
    item_.writable_path = item_.target;
    if (!asset.provision) return;
    item_.archive = archive();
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
    TransferMeter meter(context_->progress, Phase::config_sync, "Syncing " + name_ + " to sandbox",
                        total_size(item_.source.entries()));
    UploadRequest request{
        .roots = context_->roots(),
        .items = {&item_, 1},
        .control = {[&](std::uint64_t bytes) { meter.advance(bytes); }, context_->stop}};
    for (const auto& helper : helpers())
      request.files.push_back({context_->path_of(helper.name), helper.content, helper.mode});
    if (command_)
      request.commands = {{*command_, context_->runtime_root}, {"rm -f " + shell_quote(archive())}};
    try {
      context_->endpoint.upload(request);
    } catch (const Error& error) {
      if (command_ && error.errc() != Errc::not_confined) empty_archive();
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
      report.skipped.push_back({join_path(item_.source.path(), skip.path), skip.reason, skip.code});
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

  /// After a failure, the archive's secrets go and its name stays, as the sign of unfinished work.
  void empty_archive() const noexcept {
    try {
      context_->endpoint.upload({.roots = context_->roots(),
                                 .files = {{archive()}},
                                 .control = {.stop = context_->stop}});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }

  /// Of everything that decides what the sandbox gets, with `detail` for each entry.
  template <class Detail>
  [[nodiscard]] Digest digest(Detail detail) const {
    RecordWriter out("extra", 1);
    out.texts({item_.target, command_.value_or(""), to_octal(*item_.mode)});
    for (const auto& helper : helpers())
      out.texts({helper.name, helper.content, to_octal(helper.mode)});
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
