#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <ranges>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/endpoint/receipt.hpp"
#include "sandsync/detail/endpoint/shell/inspection.hpp"
#include "sandsync/detail/endpoint/shell/uploads.hpp"
#include "sandsync/detail/scripts/workspace.sh.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail {

/// Throws `missing_tool` for a sandbox whose changes could not be listed.
inline void require_workspace_tools(const Tools& tools) {
  for (const char* name : {"find", "sort", "xargs"}) require_tool(tools, name);
  if (!tools.has("gnu-find")) require_tool(tools, "stat");
  if (!tools.has("comm")) require_tool(tools, "uniq");
}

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
    const auto question =
        open({}, "").call(sh::workspace::inspect_workspace, {fast::boot_id()}).text();
    auto answer = insist ? std::nullopt : channel_->probe(question, stop_);
    if (!answer && !insist) return std::nullopt;
    if (answer) tools();  // So that a sandbox is refused before anything is made in it.
    if (!answer) {
      exchange({{.script = question,
                 .open_reply = collect_reply(answer.emplace(), longest_inspection)}});
    }
    return parse_inspection(answer.value_or(""), *options_);
  }

  std::optional<Receipt> fill(Marker& marker, HostSnapshot& snapshot, const HistoryPush& push,
                              const ByteCounter& on_bytes) override {
    auto id = random_id();
    std::vector<Step> steps;
    if (push.sends()) {
      steps.push_back(
          {.script =
               open(marker, "").call(sh::workspace::claim_workspace).add(push_script(push)).text(),
           .upload = history_upload(push)});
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
        if (!check) check.emplace(sent, reply.value().modes.value_or(KeptModes{}));
        check->see(std::move(listed.entry));
      });
      return sink_of(*reply);
    };
    snapshot.keeps_holes = !tools().tar_kind().empty();
    const auto produce = [&](const Sink& out) {
      const std::lock_guard lock(packing_);
      snapshot.pack_all(out, on_bytes);
    };
    steps.push_back({.script = open_for_listing(marker, id)
                                   .call(sh::workspace::claim_workspace)
                                   .call(sh::workspace::fill_workspace, snapshot.scope.find_words())
                                   .text(),
                     .upload = upload(produce),
                     .open_reply = open_reply});
    if (exchange(std::move(steps)) == status_occupied) return std::nullopt;
    marker.step = std::move(id);
    if (!check) check.emplace(sent, KeptModes{});
    return Receipt{.listing = reply.value().listing(),
                   .mismatches = std::move(*check).mismatches(),
                   .modes = reply->modes};
  }

  void check(Marker& marker) override {
    read_step(marker, [&](const std::string& id) {
      return Step{.script = open(marker, id).call(sh::workspace::check_workspace).text()};
    });
  }

  Survey survey(Marker& marker, const SurveyRequest& request) override {
    constexpr std::uint64_t most_unasked = 1 << 20;
    room_ = Room::own;  // A listing that is kept is worth another try.
    const auto& limits = options_->limits;
    const auto unasked = with_any_path({.max_bytes = 8 * most_unasked, .max_files = 1024});
    Manifest listed;
    Manifest removed;
    std::optional<ListingReader> reply;
    const auto on_entry = [&](ListedEntry record) {
      auto& entry = record.entry;
      const bool is_removed = record.note == ListedEntry::Note::removed;
      entry.path = confined_path(entry.path);
      if (!entry.path.empty()) (is_removed ? removed : listed).push_back(std::move(entry));
    };
    const auto open_reply = [&] {
      listed.clear();
      removed.clear();
      reply.emplace(allowance_for({&request.state->baseline, &request.state->pending}), on_entry,
                    request.spool, unasked);
      reply->skips_overlong = true;
      return sink_of(*reply);
    };
    const auto budget = request.spool != nullptr ? std::min(most_unasked, limits.max_bytes) : 0;
    Script::Words words{request.take_over ? "yes" : "", std::to_string(request.base),
                        std::to_string(request.keep), std::to_string(budget)};
    append(words, request.scope->find_words());
    read_step(marker, [&](const std::string& id) {
      return Step{
          .script =
              open_for_listing(marker, id).call(sh::workspace::survey_workspace, words).text(),
          .open_reply = open_reply};
    });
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
            .has_repository = reply->has_repository,
            .modes = reply->modes};
  }

  [[nodiscard]] bool reads_are_cheap() const override { return false; }

  /// Each tool escapes a newline or a backslash in its own way, so such files are fetched instead.
  [[nodiscard]] bool can_hash(std::string_view path) override {
    return !hasher().empty() && path.find_first_of("\n\r\\") == std::string_view::npos;
  }

  [[nodiscard]] bool can_patch() override { return tools().has("dd"); }

  /// The sandbox's programs take whole paths, and a stage puts its own directories in front.
  [[nodiscard]] std::size_t longest_path() const override {
    constexpr std::size_t longest_for_a_program = 4095;
    const auto prefix = "./" + runtime_name(options_->runtime_dir) + "/" + options_->adapter_key;
    return longest_for_a_program - prefix.size() -
           std::string_view("/.sync/work.4194304/t/").size();
  }

  ContentAnswer query(Marker& marker, const ContentQuery& query, Spool& spool) override {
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
    read_step(marker, [&](const std::string& id) {
      const Script::Words words{hasher(), std::to_string(block_size)};
      return Step{
          .script = open(marker, id, tools()).call(sh::workspace::query_workspace, words).text(),
          .upload = upload([&](const Sink& out) { out(query_archive(query)); }),
          .open_reply = open_reply};
    });
    answer.digests = std::move(reply.value().digests);
    sort_manifest(answer.digests);
    answer.blocks = std::move(reply->blocks);
    answer.files = reply->take_files();
    return answer;
  }

  std::optional<Receipt> deliver(Marker& marker, Delivery& delivery) override {
    const bool was_full = room_ != Room::own;
    room_ = Room::own;  // A stage has no use for any other.
    if (was_full && marker.listing == 0) {
      fail(Errc::sandbox_failed, options_->sandbox_dir,
           "has no room for the host's changes, or cannot be written; make room there, and stage "
           "again");
    }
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
    const Script::Words words{std::to_string(marker.listing), std::to_string(delivery.keep),
                              std::to_string(block_size)};
    delivery.snapshot->keeps_holes = !tools().tar_kind().empty();
    auto id = random_id();
    const int status = exchange(
        {{.script =
              open_for_listing(marker, id).call(sh::workspace::update_workspace, words).text(),
          .upload = upload([&](const Sink& out) { write_updates(delivery, out); }),
          .open_reply = open_reply}});
    if (status == status_stale) return std::nullopt;
    marker.step = std::move(id);
    const auto listing = reply.value().listing();
    if (listed.empty()) fail_listing("it lacks the stamp");
    const auto expected = DeliveryPlan(delivery).expected(listed.front().mtime);
    SentCheck check(expected, delivery.state->modes.sandbox);
    for (auto& entry : std::span(listed).subspan(1)) check.see(std::move(entry));
    return Receipt{.listing = listing, .mismatches = std::move(check).mismatches()};
  }

  void read_git_status(Marker* marker, const std::vector<git::Question>& questions) override {
    Script script;
    for (const auto& [history, ask] : questions) {
      const auto& top = options_->sandbox_dir;
      const auto put_away = history->put_away(ask);
      history->add_question(script, join_path(top, history->directory()),
                            put_away.empty() ? "" : join_path(top, put_away), ask);
    }
    Step step{.script = script.text(), .open_reply = [&] { return git::open_answers(questions); }};
    if (marker == nullptr) {
      exchange({step});
      return;
    }
    read_step(*marker, [&](const std::string& id) { return signed_step(*marker, id, step); });
  }

  void push_git(Marker& marker, const HistoryPush& push) override {
    if (!push.sends()) return;
    auto id = random_id();
    exchange({signed_step(marker, id, {push_script(push), history_upload(push)})});
    if (room_ != Room::unmarked) marker.step = std::move(id);
  }

  void remember() const override { write_note(*folder_, "channel", {channel_->learned()}); }

  [[nodiscard]] bool is_unmarked() const override { return room_ == Room::unmarked; }

 private:
  /// Where a step keeps its files, as in workspace.sh. `read_step` moves down this list when the
  /// disk is full, and each survey and delivery starts at its top again.
  enum class Room : std::uint8_t { own, elsewhere, unmarked };

  // The statuses by which workspace.sh refuses.
  static constexpr int status_forked = 85;
  static constexpr int status_lost = 86;
  static constexpr int status_occupied = 87;
  static constexpr int status_stale = 88;
  static constexpr int status_unmarked = 89;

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
    require_workspace_tools(*tools_);
    return *tools_;
  }

  std::string hasher() {
    if (tools().has("openssl")) return "openssl";
    return tools().has("sha256sum") ? "sha256sum" : "";
  }

  /// The start of the step `id`.
  [[nodiscard]] Script open(const Marker& marker, const std::string& id, const Tools& known = {},
                            Script script = {}) const {
    auto own = own_dir(*options_);
    if (!has_outer_runtime(*options_))
      own = join_path(".", relative_to(own, options_->sandbox_dir));
    constexpr std::array rooms{"own", "elsewhere", "unmarked"};
    return script.call(
        sh::workspace::open_workspace,
        {options_->sandbox_dir, runtime_name(options_->runtime_dir), options_->adapter_key, own,
         known.tar_kind(), rooms.at(static_cast<std::size_t>(room_)), marker.token,
         std::to_string(marker.listing), id, marker.step, marker.saved_step});
  }

  Script open_for_listing(const Marker& marker, const std::string& id) {
    return open(marker, id, tools(),
                listing_functions(tools()).define(
                    tools().has("gnu-find") ? sh::gnu_find::changed_at : sh::any_find::changed_at));
  }

  /// A step that knows nothing of the marker, between checking and signing that.
  [[nodiscard]] Step signed_step(const Marker& marker, const std::string& id, Step step) const {
    step.script = open(marker, id)
                      .call(sh::workspace::check_marker)
                      .add("(\n" + step.script + ")\ncase $? in 0) ;; *) exit ;; esac\n")
                      .call(sh::workspace::sign)
                      .text();
    return step;
  }

  /// Takes a step that changes no file of the workspace, and so must work on a full disk too. A
  /// shell does not say why it could not write, so any failure is tried with less need of room.
  void read_step(Marker& marker, const std::function<Step(const std::string& id)>& make) {
    auto id = random_id();
    for (const auto before = room_;;) {
      try {
        exchange({make(id)});
        break;
      } catch (const UnwritableMarker&) {
        if (std::exchange(room_, Room::unmarked) != Room::unmarked) continue;
        room_ = before;
        throw;
      } catch (const Error& error) {
        const bool may_be_full = error.errc() == Errc::sandbox_failed && error.details().status;
        if (may_be_full && std::exchange(room_, Room::elsewhere) == Room::own) continue;
        room_ = before;
        throw;
      }
    }
    if (room_ != Room::unmarked) marker.step = std::move(id);
  }

  [[nodiscard]] std::string push_script(const HistoryPush& push) const {
    const auto& top = options_->sandbox_dir;
    const auto runtime = join_path(top, runtime_name(options_->runtime_dir));
    const auto incoming =
        has_outer_runtime(*options_) ? runtime + "-git" : runtime + "/git-incoming";
    Script script;
    script.call(sh::git::receive_payloads, {incoming});
    for (std::size_t n = 0; n < push.repositories.size(); ++n) {
      const auto& one = push.repositories[n];
      if (!one.sends()) continue;
      script.call(sh::git::open_repository, {join_path(top, one.history.directory()),
                                             join_path(incoming, std::to_string(n))});
      one.plan.add_calls(script);
    }
    for (const auto& [directory, commits] : std::views::reverse(push.deleted)) {
      Script::Words words{join_path(top, directory)};
      append(words, commits);
      script.call(sh::git::remove_repository, words);
    }
    return script.add(command_line({"rm", "-rf", incoming})).text();
  }

  [[nodiscard]] Upload history_upload(const HistoryPush& push) const {
    auto history = upload([&push](const Sink& sink) {
      // Some tars refuse an archive with no member.
      git::write_directory_header("payloads", sink);
      for (std::size_t n = 0; n < push.repositories.size(); ++n) {
        const auto& one = push.repositories[n];
        if (one.sends()) git::write_members(one.plan.payload->root(), std::to_string(n), sink);
      }
      sink(tar_end());
    });
    history.path = runtime_path(*options_) + "/history-" + exchange_owner(*options_) + ".tar";
    return history;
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
                       .steps = std::move(steps),
                       .turn_places = marker_paths(*options_)};
    try {
      channel_->exchange({&one, 1}, stop_);
      return 0;
    } catch (const Error& error) {
      const int status =
          error.errc() == Errc::sandbox_failed ? error.details().status.value_or(0) : 0;
      if (status == status_forked) throw ForkedSandbox(options_->sandbox_dir);
      if (status == status_unmarked) throw UnwritableMarker(options_->sandbox_dir);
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
  Room room_ = Room::own;
  std::mutex packing_;
};

}  // namespace sandsync::detail
