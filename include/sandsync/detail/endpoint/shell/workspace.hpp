#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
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
#include "sandsync/detail/endpoint/shell/checkout.hpp"
#include "sandsync/detail/endpoint/shell/inspection.hpp"
#include "sandsync/detail/endpoint/shell/uploads.hpp"
#include "sandsync/detail/scripts/watch.sh.hpp"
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
    if (answer) {
      tools_.reset();
      tools();  // So that a sandbox is refused before anything is made in it.
    } else {
      exchange({{.script = question,
                 .open_reply = collect_reply(answer.emplace(), longest_inspection)}});
    }
    return parse_inspection(answer.value_or(""), *options_);
  }

  std::optional<Receipt> fill(Marker& marker, HostSnapshot& snapshot, const HistoryPush& push,
                              const ByteCounter& on_bytes) override {
    auto id = random_id();
    std::vector<Step> steps;
    if (push.sends())
      steps.push_back(history_step(push, open(marker, "").call(sh::workspace::claim_workspace)));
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
    Checkout checkout(snapshot, push, stop_);
    bool checks_out = tools().has("git") && !checkout.empty();
    // The files are read while the history is packed and sent.
    const std::shared_future<void> reading =
        checks_out
            ? std::async(std::launch::async | std::launch::deferred, [&] { checkout.read(); })
            : std::future<void>();
    const auto produce = [&](const Sink& out) {
      const std::lock_guard lock(packing_);
      if (!checks_out) return snapshot.pack_all(out, on_bytes);
      reading.get();
      checkout.write(
          runtime_name(options_->runtime_dir) + "/" + options_->adapter_key + ".checkout", out,
          on_bytes);
    };
    const Step files{.script = open_for_listing(marker, id)
                                   .call(sh::workspace::claim_workspace)
                                   .call(sh::workspace::fill_workspace, snapshot.scope.find_words())
                                   .text(),
                     .upload = upload(produce),
                     .open_reply = open_reply};
    steps.push_back(files);
    push.wait_for_payloads();
    int status = exchange(std::move(steps));
    if (status == status_unbuilt && std::exchange(checks_out, false)) status = exchange({files});
    if (status != 0) return std::nullopt;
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
    const auto make = [&](const std::string& id) {
      return Step{
          .script =
              open_for_listing(marker, id).call(sh::workspace::survey_workspace, words).text(),
          .open_reply = open_reply};
    };
    // Whatever is wrong with the history must not fail the survey, so that is then taken alone.
    const bool has_answers = !request.questions.empty() && !git::unless_unacceptable([&] {
      auto id = random_id();
      exchange({checked_step(marker, id, status_step(request.questions)), make(id)});
      marker.step = std::move(id);
    });
    if (!has_answers) read_step(marker, make);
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
            .modes = reply->modes,
            .has_answers = has_answers};
  }

  [[nodiscard]] bool reads_are_cheap() const override { return false; }

  /// Each tool escapes a newline or a backslash in its own way, so such files are fetched instead.
  [[nodiscard]] bool can_hash(std::string_view path) override {
    return !hasher().empty() && path.find_first_of("\n\r\\") == std::string_view::npos;
  }

  [[nodiscard]] bool can_patch() override { return tools().has("dd") && !hasher().empty(); }
  [[nodiscard]] bool lacks_git() override {
    return relies_on_no_git_ = !tools().is_declared && !tools().has("git");
  }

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
      for (const auto& file : query.hash_blocks)
        allowance.known_records += 8 * (file.version.count() + 2);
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
      return Step{
          .script = open(marker, id, tools()).call(sh::query::query_workspace, {hasher()}).text(),
          .upload = upload([&](const Sink& out) { out(query_archive(query)); }),
          .open_reply = open_reply};
    });
    answer.digests = std::move(reply.value().digests);
    sort_manifest(answer.digests);
    answer.blocks = std::move(reply->blocks).finish();
    answer.files = reply->take_files();
    sort_out_ranges(query, answer);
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
                              hasher()};
    const auto known = tools();
    delivery.snapshot->keeps_holes = !known.tar_kind().empty();
    auto id = random_id();
    const int status = exchange(
        {{.script = open_for_listing(marker, id).call(sh::update::update_workspace, words).text(),
          .upload =
              upload([&](const Sink& out) { write_updates(delivery, *options_, known, out); }),
          .open_reply = open_reply}});
    delivery.shortcut_failed = status == status_unbuilt;
    if (status != 0) return std::nullopt;
    marker.step = std::move(id);
    const auto listing = reply.value().listing();
    if (listed.empty()) fail_listing("it lacks the stamp");
    const auto expected = DeliveryPlan(delivery, tools()).expected(listed.front().mtime);
    SentCheck check(expected, delivery.state->modes.sandbox);
    for (auto& entry : std::span(listed).subspan(1)) check.see(std::move(entry));
    return Receipt{.listing = listing,
                   .mismatches = std::move(check).mismatches(),
                   .has_history = reply->has_history};
  }

  void read_git_status(Marker* marker, const std::vector<git::Question>& questions) override {
    const auto step = status_step(questions);
    if (marker == nullptr) {
      exchange({step});
      return;
    }
    read_step(*marker, [&](const std::string& id) {
      return checked_step(*marker, id, step, &sh::workspace::sign);
    });
  }

  void push_git(Marker& marker, const HistoryPush& push) override {
    if (!push.sends()) return;
    auto id = random_id();
    exchange({checked_step(marker, id, history_step(push), &sh::workspace::check_workspace)});
    if (room_ != Room::unmarked) marker.step = std::move(id);
  }

  Glance glance(const Marker& marker, const Scope& scope,
                const std::vector<std::string>& repositories) override {
    constexpr std::size_t longest_reply = std::size_t{16} << 20U;
    std::string reply;
    exchange_apart({.script = open_for_listing(marker, "")
                                  .call(sh::watch::glance_at_files, scope.find_words())
                                  .call(sh::watch::glance_at_git, absolute(repositories))
                                  .text(),
                    .open_reply = collect_reply(reply, longest_reply)});
    std::string_view rest = reply;
    return {.has_same_files = take_until(rest, '\n') == "same", .git = std::string(rest)};
  }

  void clean() override {
    exchange_apart({.script = open({}, "").call(sh::workspace::clean_workspace).text()});
  }

  void remember() const override { write_note(*folder_, "channel", {channel_->learned()}); }

  [[nodiscard]] bool is_unmarked() const override { return room_ == Room::unmarked; }

 private:
  /// Where a step keeps its files, as in workspace.sh. `read_step` moves down this list when the
  /// disk is full, and each survey and delivery starts at its top again.
  enum class Room : std::uint8_t { own, elsewhere, unmarked };

  // The statuses by which workspace.sh refuses.
  static constexpr int status_git_arrived = 84;
  static constexpr int status_forked = 85;
  static constexpr int status_lost = 86;
  static constexpr int status_occupied = 87;
  static constexpr int status_stale = 88;
  static constexpr int status_unmarked = 89;
  static constexpr int status_unbuilt = 90;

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
    if (!yields_to_git.empty()) script.run(sh::watch::yield_to_git, absolute(yields_to_git));
    if (relies_on_no_git_) script.run(sh::workspace::require_no_git);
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

  [[nodiscard]] Step status_step(const std::vector<git::Question>& questions) const {
    Script script;
    for (const auto& [history, ask] : questions) {
      const auto& top = options_->sandbox_dir;
      const auto put_away = history->put_away(ask);
      history->add_question(script, join_path(top, history->directory()),
                            put_away.empty() ? "" : join_path(top, put_away), ask);
    }
    return {.script = script.text(), .open_reply = [&] { return git::open_answers(questions); }};
  }

  /// A step that knows nothing of the marker, after checking that, and before a call of `then`.
  [[nodiscard]] Step checked_step(const Marker& marker, const std::string& id, Step step,
                                  const ShellFunction* then = nullptr) const {
    auto script = open(marker, id)
                      .call(sh::workspace::check_marker)
                      .add("(\n" + step.script + ")\ncase $? in 0) ;; *) exit ;; esac\n");
    if (then != nullptr) script.call(*then);
    step.script = script.text();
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

  [[nodiscard]] Step history_step(const HistoryPush& push, Script script = {}) const {
    script.call(sh::git::receive_payloads, {incoming_history_dir(*options_)});
    auto history = upload([&push](const Sink& out) {
      write_payloads(push, "", out);
      out(tar_end());
    });
    history.path = runtime_path(*options_) + "/history-" + exchange_owner(*options_) + ".tar";
    return {add_push(script, push, *options_).text(), std::move(history)};
  }

  [[nodiscard]] Upload upload(Producer produce) const {
    return {.produce = std::move(produce),
            .path = transit_dir(*options_) + "/workspace.tar",
            .access = Access::read_write,
            .writable_path = options_->sandbox_dir};
  }

  [[nodiscard]] Script::Words absolute(Script::Words directories) const {
    for (auto& path : directories) path = join_path(options_->sandbox_dir, path);
    return directories;
  }

  /// For a step that must leave nothing in the workspace, and takes no turn from another.
  void exchange_apart(Step step) {
    const Exchange one{.steps = {std::move(step)}};
    channel_->exchange({&one, 1}, stop_);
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
      if (status == GitAtWork::exit_status) throw GitAtWork(options_->sandbox_dir);
      if (status == status_forked) throw ForkedSandbox(options_->sandbox_dir);
      if (status == status_unmarked) throw UnwritableMarker(options_->sandbox_dir);
      if (status == status_lost) fail_lost(options_->sandbox_dir);
      if (status == status_git_arrived && std::exchange(relies_on_no_git_, false)) {
        tools_.reset();
        channel_->probe({}, stop_);
        throw GitArrived(options_->sandbox_dir);
      }
      if (status != status_occupied && status != status_stale && status != status_unbuilt) throw;
      return status;
    }
  }

  Channel* channel_;
  const Dir* folder_;
  const WorkspaceOptions* options_;
  std::stop_token stop_;
  std::optional<Tools> tools_;
  Room room_ = Room::own;
  bool relies_on_no_git_ = false;
  std::mutex packing_;
};

}  // namespace sandsync::detail
