#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/shell/copy_steps.hpp"
#include "sandsync/detail/endpoint/shell/directory_listing.hpp"
#include "sandsync/detail/endpoint/shell/workspace.hpp"

namespace sandsync::detail {

/// A sandbox that is reached through its shell.
class ShellEndpoint final : public Endpoint {
 public:
  using HandOver =
      std::function<SyncResult(const std::vector<SandboxSyncOperation>&, const std::stop_token&)>;

  /// `provider` is set for one that takes whole operations.
  explicit ShellEndpoint(std::shared_ptr<Channel> way, HandOver provider = {})
      : Endpoint(std::move(way)), provider_(std::move(provider)) {}

  std::vector<PathState> inspect(const SandboxRoots& roots, const std::vector<std::string>& paths,
                                 const std::stop_token& stop) override {
    if (paths.empty()) return {};
    const auto script = within(roots).call(sh::paths::inspect_paths, paths).text();
    // On such a provider an exchange is an operation of its own, and a probe is not.
    constexpr std::size_t longest_question = 4096;
    auto letters = provider_ && script.size() <= longest_question ? channel->probe(script, stop)
                                                                  : std::nullopt;
    if (!letters) {
      perform(
          roots,
          {{.script = script, .open_reply = collect_reply(letters.emplace(), paths.size() + 1)}},
          stop);
    }
    letters->erase(letters->find_last_not_of('\n') + 1);
    if (letters->size() != paths.size() ||
        letters->find_first_not_of("afdso") != std::string::npos) {
      throw Error(Errc::corrupt_data, "the sandbox's answer about its paths is malformed");
    }
    std::vector<PathState> states(paths.size());
    for (std::size_t n = 0; n < states.size(); ++n) {
      const char letter = (*letters)[n];
      states[n].outside = letter == 'o';
      if (letter == 'f') states[n].kind = EntryKind::file;
      if (letter == 'd') states[n].kind = EntryKind::directory;
      if (letter == 's') states[n].kind = EntryKind::special;
    }
    return states;
  }

  Scan list(const ListRequest& request) override { return list(request, false).first; }

  void upload(const UploadRequest& request) override {
    std::string targets;
    for (const auto& item : request.items) targets += item.target;
    for (const auto& file : request.files) targets += file.path;
    auto tuned = request;
    tuned.control.keeps_holes =
        !request.items.empty() && !channel->tools(request.control.stop).tar_kind().empty();
    perform(request.roots, upload_steps(tuned), request.control.stop, request.commands, targets);
  }

  Download download(const DownloadRequest& request, Spool& spool) override {
    if (request.kind == Kind::file) return {.entries = fetch(request, sh::copy::pack_file, spool)};
    auto [wanted, mode] =
        list({request.roots, request.path, request.filter, 0, request.limits, request.control.stop},
             request.follow_links);
    for (const auto& directory : wanted.unreadable) {
      fail(Errc::sandbox_failed, join_path(request.path, directory.path), "may not be read");
    }
    Download got{.skipped = std::move(wanted.skipped), .directory_mode = mode};
    if (wanted.entries.empty()) return got;
    std::string names;
    for (const auto& entry : wanted.entries) names += "./" + entry.path + '\0';
    got.entries =
        fetch(request, sh::copy::pack_listed, spool, Upload{[&](const Sink& out) { out(names); }});
    withhold(got.entries, got.skipped, [&, &asked = wanted.entries](const Entry& entry) {
      return find_entry(asked, entry.path) == nullptr ? std::optional(SkipCode::not_requested)
                                                      : std::nullopt;
    });
    for (const auto& entry : wanted.entries) {
      if (find_entry(got.entries, entry.path) != nullptr) continue;
      fail(Errc::busy, join_path(request.path, entry.path), "was listed and did not arrive");
    }
    return got;
  }

  std::unique_ptr<SandboxWorkspace> open_workspace(const Dir& folder,
                                                   const WorkspaceOptions& options,
                                                   const std::stop_token& stop) override {
    return std::make_unique<ShellWorkspace>(*channel, folder, options, stop);
  }

  Diagnosis diagnose(const std::string& /*directory*/, const std::stop_token& stop) override {
    auto diagnosis = channel->diagnose(stop);
    require_workspace_tools({diagnosis.tools});
    return diagnosis;
  }

  [[nodiscard]] std::optional<std::string> host_path(const std::string& /*path*/) const override {
    return std::nullopt;
  }

  std::optional<SyncResult> hand_over(const std::vector<SandboxSyncOperation>& operations,
                                      const std::stop_token& stop) override {
    return provider_ ? std::optional(provider_(operations, stop)) : std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<Endpoint> through(std::shared_ptr<Channel> other) const override {
    return std::make_shared<ShellEndpoint>(std::move(other), provider_);
  }

 private:
  /// Gives the refusals of paths.sh and copy.sh the codes that they have on a local sandbox.
  void perform(const SandboxRoots& roots, std::vector<Step> steps, const std::stop_token& stop,
               std::vector<PostUploadCommand> commands = {},
               const std::string& subject = {}) const {
    constexpr int escapes = 77;
    constexpr int clashes = 73;
    if (steps.empty() && commands.empty()) return;
    const Exchange exchange{roots.owner,         roots.scratch,     std::move(steps),
                            std::move(commands), roots.turn_places, subject};
    try {
      channel->exchange({&exchange, 1}, stop);
    } catch (const Error& error) {
      const auto status = error.errc() == Errc::sandbox_failed ? error.details().status : 0;
      if (status != escapes && status != clashes) throw;
      throw Error(status == escapes ? Errc::not_confined : Errc::conflict, "refused in the sandbox",
                  error.details());
    }
  }

  /// Also gives the directory's own mode.
  std::pair<Scan, Mode> list(const ListRequest& request, bool follow_links) const {
    constexpr int most_hops = 40;
    DirectoryListing listing(request);
    Script::Words links;
    for (int hops = 0; hops == 0 || !links.empty(); ++hops) {
      if (hops > most_hops) {
        fail(Errc::limit_exceeded, join_path(request.path, links[0].substr(2)),
             "lies behind too many links");
      }
      auto script = within(request.roots, listing_functions(channel->tools(request.stop)));
      script.call(sh::listing::enter_directory, {request.path});
      if (hops == 0) listing.list_all(script);
      if (hops != 0) script.call(sh::listing::list_through, links);
      perform(request.roots,
              {{.script = script.text(), .open_reply = [&] { return listing.open_reply(); }}},
              request.stop);
      listing.end_reply();
      if (follow_links) links = listing.links();
    }
    return {listing.take(), listing.mode()};
  }

  Manifest fetch(const DownloadRequest& request, const ShellFunction& pack, Spool& spool,
                 std::optional<Upload> names = {}) const {
    const auto& control = request.control;
    Script::Words words{request.path};
    if (names && request.follow_links) words.emplace_back("-h");
    const auto tar_kind = channel->tools(control.stop).tar_kind();
    if (tar_kind == "gnu") words.emplace_back("--no-unquote");
    if (tar_kind == "bsd") append(words, {"--format", "gnutar"});
    std::optional<Unpacker> unpacker;
    const auto open_reply = [&] {
      unpacker.emplace(spool, request.limits);
      return [&](std::string_view bytes) {
        unpacker->write(bytes);
        if (control.on_bytes) control.on_bytes(bytes.size());
      };
    };
    perform(request.roots,
            {{within(request.roots).call(pack, words).text(), std::move(names), open_reply}},
            control.stop);
    if (!unpacker) open_reply();
    unpacker->finish();
    return unpacker->take();
  }

  HandOver provider_;
};

}  // namespace sandsync::detail
