#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/endpoint/receipt.hpp"
#include "sandsync/detail/endpoint/shell/inspection.hpp"
#include "sandsync/detail/endpoint/shell/uploads.hpp"
#include "sandsync/detail/scripts/workspace.sh.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail {

/// A sandbox that is reached through its shell.
class ShellWorkspace final : public SandboxWorkspace {
 public:
  ShellWorkspace(Channel& channel, const Dir& folder, const WorkspaceOptions& options,
                 std::stop_token stop)
      : channel_(&channel), folder_(&folder), options_(&options), stop_(std::move(stop)) {
    try {
      channel.recall(read_note_text(folder, "channel"));
    } catch (const Error& error) {
      if (error.errc() != Errc::state_error) throw;  // It only saves a probe.
    }
  }

  std::optional<Inspection> inspect(bool insist) override {
    const auto question = open({}).call(sh::workspace::inspect_workspace, {boot_id()}).text();
    auto answer = insist ? std::nullopt : channel_->probe(question, stop_);
    if (!answer && !insist) return std::nullopt;
    if (!answer) {
      exchange({{.script = question,
                 .open_reply = collect_reply(answer.emplace(), longest_inspection)}});
    }
    return parse_inspection(answer.value_or(""), *options_);
  }

  std::optional<Receipt> fill(const std::string& token, HostSnapshot& snapshot,
                              const HistoryPush* push, const ByteCounter& on_bytes) override {
    const Marker marker{.token = token};
    std::vector<Step> steps;
    if (push != nullptr && push->plan.payload) {
      steps.push_back(git_step(*push, open(marker).call(sh::workspace::claim_workspace)));
    }
    // The listing can only be judged once the upload has ended, and the reply may start earlier.
    std::optional<SentCheck> check;
    std::optional<ListingReader> reply;
    const auto& sent = snapshot.found.entries;
    const auto allowance = allowance_for({&sent});
    const auto open_reply = [&] {
      check.reset();
      reply.emplace(allowance, [&](ListedEntry listed) {
        const std::lock_guard lock(packing_);
        if (!check) check.emplace(sent, options_->limits);
        check->see(std::move(listed.entry));
      });
      return sink_of(*reply);
    };
    const auto produce = [&](const Sink& out) {
      const std::lock_guard lock(packing_);
      snapshot.pack_all(out, on_bytes);
    };
    steps.push_back(
        {.script = open_for_listing(marker)
                       .call(sh::workspace::claim_workspace)
                       .call(sh::workspace::fill_workspace, snapshot.scope.prune_words())
                       .text(),
         .upload = upload(produce),
         .open_reply = open_reply});
    if (exchange(std::move(steps)) == status_occupied) return std::nullopt;
    if (!check) check.emplace(sent, options_->limits);
    return Receipt{.listing = reply.value().listing(),
                   .mismatches = std::move(*check).mismatches()};
  }

  void check(const Marker& marker) override {
    exchange({{.script = open(marker).call(sh::workspace::check_workspace).text()}});
  }

  Survey survey(const SurveyRequest& request) override {
    constexpr std::uint64_t most_unasked = 1 << 20;
    const auto& limits = options_->limits;
    const Limits unasked{.max_bytes = 8 * most_unasked,
                         .max_files = 1024,
                         .max_path_length = limits.max_path_length,
                         .max_depth = limits.max_depth};
    Manifest listed;
    Manifest removed;
    std::optional<ListingReader> reply;
    const auto on_entry = [&](ListedEntry record) {
      auto& entry = record.entry;
      const bool is_removed = record.note == ListedEntry::Note::removed;
      if (find_entry(request.state->baseline, entry.path) == nullptr) {
        entry.path = admit_path(entry.path, limits);
      }
      if (!entry.path.empty()) (is_removed ? removed : listed).push_back(std::move(entry));
    };
    const auto open_reply = [&] {
      listed.clear();
      removed.clear();
      reply.emplace(allowance_for({&request.state->baseline, &request.state->pending}), on_entry,
                    request.spool, unasked);
      return sink_of(*reply);
    };
    const auto budget = request.spool != nullptr ? std::min(most_unasked, limits.max_bytes) : 0;
    Script::Words words{request.take_over ? "yes" : "", std::to_string(request.base),
                        std::to_string(request.keep), std::to_string(budget)};
    append(words, request.scope->prune_words());
    exchange(
        {{.script =
              open_for_listing(request.marker).call(sh::workspace::survey_workspace, words).text(),
          .open_reply = open_reply}});
    sort_manifest(listed);
    sort_manifest(removed);
    for (auto& file : reply.value().take_files()) {
      Entry* entry = find_entry(listed, file.path);
      if (entry != nullptr && entry->content.has_bytes() && file.content.has_bytes()) {
        *entry = std::move(file);
      }
    }
    overlay(listed, without(std::move(removed), listed));
    return {.listing = reply->listing(),
            .full = reply->full,
            .entries = std::move(listed),
            .warnings = std::move(reply->warnings),
            .has_repository = reply->has_repository};
  }

  [[nodiscard]] bool reads_are_cheap() const override { return false; }

  /// Each tool escapes a newline or a backslash in its own way, so such files are fetched instead.
  [[nodiscard]] bool can_hash(std::string_view path) override {
    return !hasher().empty() && path.find_first_of("\n\r\\") == std::string_view::npos;
  }

  [[nodiscard]] bool can_patch() override { return tools().has("dd"); }

  ContentAnswer query(const Marker& marker, const ContentQuery& query, Spool& spool) override {
    ContentAnswer answer;
    std::optional<ListingReader> reply;
    const auto open_reply = [&]() -> Sink {
      answer.gone.clear();
      auto allowance = allowance_for({&query.hash});
      allowance.known_records += query.confirm.size();
      for (const auto& path : query.confirm) allowance.known_bytes += path.size();
      for (const auto& file : query.hash_blocks) {
        allowance.known_records += block_count(file.content.size) + 1;
      }
      const auto on_entry = [&](ListedEntry listed) {
        if (!listed.entry.content.exists()) answer.gone.push_back(std::move(listed.entry.path));
      };
      reply.emplace(allowance, on_entry, &spool, query.limits);
      return [&](std::string_view bytes) {
        reply->write(bytes);
        if (query.on_bytes) query.on_bytes(bytes.size());
      };
    };
    exchange({{.script =
                   open(marker, tools())
                       .call(sh::workspace::query_workspace, {hasher(), std::to_string(block_size)})
                       .text(),
               .upload = upload([&](const Sink& out) { out(query_archive(query)); }),
               .open_reply = open_reply}});
    answer.digests = std::move(reply.value().digests);
    sort_manifest(answer.digests);
    answer.blocks = std::move(reply->blocks);
    answer.files = reply->take_files();
    return answer;
  }

  std::optional<Receipt> deliver(Delivery& delivery) override {
    const State& state = *delivery.state;
    Manifest listed;
    std::optional<ListingReader> reply;
    ListingReader::Allowance allowance{.limits = options_->limits};
    for (const auto& update : delivery.updates) {
      const auto& path = update.entry.path;
      allowance.known_records += 2 + 2 * static_cast<std::size_t>(std::ranges::count(path, '/'));
      allowance.known_bytes += path.size();
    }
    const auto open_reply = [&] {
      listed.clear();
      reply.emplace(allowance,
                    [&](ListedEntry record) { listed.push_back(std::move(record.entry)); });
      return sink_of(*reply);
    };
    const Script::Words words{std::to_string(state.marker.listing), std::to_string(delivery.keep),
                              std::to_string(block_size)};
    const int status = exchange(
        {{.script =
              open_for_listing(state.marker).call(sh::workspace::update_workspace, words).text(),
          .upload = upload([&](const Sink& out) { write_updates(delivery, out); }),
          .open_reply = open_reply}});
    if (status == status_stale) return std::nullopt;
    const auto listing = reply.value().listing();
    if (listed.empty()) fail_listing("it lacks the stamp");
    const auto expected = DeliveryPlan(delivery).expected(listed.front().mtime);
    SentCheck check(expected, options_->limits);
    for (auto& entry : std::span(listed).subspan(1)) check.see(std::move(entry));
    return Receipt{.listing = listing, .mismatches = std::move(check).mismatches()};
  }

  void read_git_status(git::History& history, bool objects) override {
    auto script = Script().call(sh::git::open_repository, {options_->sandbox_dir});
    exchange({{.script = script.add(history.status_script(objects).text()).text(),
               .open_reply = [&] { return history.open_status(); }}});
  }

  void push_git(const HistoryPush& push) override {
    if (push.plan.payload) exchange({git_step(push, {})});
  }

  void remember() const override { write_note(*folder_, "channel", {channel_->learned()}); }

 private:
  // The statuses by which workspace.sh refuses.
  static constexpr int status_lost = 86;
  static constexpr int status_occupied = 87;
  static constexpr int status_stale = 88;

  static Sink sink_of(ListingReader& reply) {
    return [&reply](std::string_view bytes) { reply.write(bytes); };
  }

  static Manifest without(Manifest entries, const Manifest& others) {
    std::erase_if(entries, [&](const Entry& e) { return find_entry(others, e.path) != nullptr; });
    return entries;
  }

  /// A known path may come twice: as it is now, and as removed.
  [[nodiscard]] ListingReader::Allowance allowance_for(
      std::initializer_list<const Manifest*> known) const {
    ListingReader::Allowance allowance{.limits = options_->limits};
    for (const Manifest* entries : known) {
      allowance.known_records += 2 * entries->size();
      for (const auto& entry : *entries) allowance.known_bytes += 2 * entry.path.size();
    }
    return allowance;
  }

  const Tools& tools() {
    if (!tools_) tools_ = channel_->tools(stop_);
    for (const char* name : {"find", "sort", "xargs"}) require(name);
    if (!tools_->has("gnu-find")) require("stat");
    if (!tools_->has("comm")) require("uniq");
    return *tools_;
  }

  void require(const std::string& name) const {
    if (tools_->has(name)) return;
    throw Error(Errc::missing_tool, "the sandbox has no " + in_quotes(name) +
                                        "; it needs findutils and coreutils, or BusyBox");
  }

  std::string hasher() {
    if (tools().has("openssl")) return "openssl";
    return tools().has("sha256sum") ? "sha256sum" : "";
  }

  [[nodiscard]] Script open(const Marker& marker, const Tools& known = {},
                            Script script = {}) const {
    // Other systems have a comm too, but only GNU's takes -z.
    const bool has_comm = known.has("gnu-find") && known.has("gnu-tar") && known.has("comm");
    return script.call(
        sh::workspace::open_workspace,
        {options_->sandbox_dir, options_->runtime_dir, options_->adapter_key, marker.token,
         std::to_string(marker.listing), has_comm ? "yes" : "", known.has("gnu-tar") ? "yes" : ""});
  }

  Script open_for_listing(const Marker& marker) {
    return open(marker, tools(),
                listing_functions(tools()).define(
                    tools().has("gnu-find") ? sh::gnu_find::changed_at : sh::any_find::changed_at));
  }

  [[nodiscard]] Step git_step(const HistoryPush& push, Script script) const {
    script.call(sh::git::open_repository, {options_->sandbox_dir})
        .call(sh::git::receive_payload, {options_->runtime_dir});
    const auto produce = [&push](const Sink& sink) {
      git::write_tar(push.plan.payload->root(), sink);
    };
    auto history = upload(produce);
    history.path = join_path(options_->sandbox_dir, options_->runtime_dir + "/history-" +
                                                        exchange_owner(*options_) + ".tar");
    return {.script = script.add(push.plan.script.text()).text(), .upload = std::move(history)};
  }

  [[nodiscard]] Upload upload(Producer produce) const {
    return {.produce = std::move(produce),
            .path = transit_dir(*options_) + "/workspace.tar",
            .access = Access::read_write,
            .writable_path = options_->sandbox_dir};
  }

  /// Gives 0, or a status by which a script refuses.
  int exchange(std::vector<Step> steps) {
    const Exchange one{.owner = exchange_owner(*options_),
                       .scratch = transit_dir(*options_),
                       .steps = std::move(steps)};
    try {
      channel_->exchange({&one, 1}, stop_);
      return 0;
    } catch (const Error& error) {
      const int status =
          error.errc() == Errc::sandbox_failed ? error.details().status.value_or(0) : 0;
      if (status == status_lost) fail_lost(options_->sandbox_dir);
      if (status != status_occupied && status != status_stale) throw;
      return status;
    }
  }

  Channel* channel_;
  const Dir* folder_;
  const WorkspaceOptions* options_;
  std::stop_token stop_;
  std::optional<Tools> tools_;
  std::mutex packing_;
};

}  // namespace sandsync::detail
