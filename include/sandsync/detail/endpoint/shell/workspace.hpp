#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandsync/detail/endpoint/receipt.hpp"
#include "sandsync/detail/endpoint/shell/delivery_plan.hpp"
#include "sandsync/detail/endpoint/shell/inspection.hpp"
#include "sandsync/detail/endpoint/shell/listing.hpp"
#include "sandsync/detail/endpoint/shell/uploads.hpp"
#include "sandsync/detail/scripts/workspace_scripts.hpp"

namespace sandsync::detail::workspace {

/// A sandbox that is reached through its shell.
class ShellWorkspace final : public SandboxWorkspace {
 public:
  ShellWorkspace(Channel& channel, const WorkspaceOptions& options, std::stop_token stop)
      : channel_(&channel), options_(&options), stop_(std::move(stop)) {}

  std::optional<Inspection> inspect(bool insist) override {
    const auto question = variables({}) + assign("host_boot", boot_id()) +
                          compact({scripts::workspace_prelude, scripts::inspect});
    auto answer = insist ? std::nullopt : channel_->probe(question, stop_);
    if (!answer && !insist) return std::nullopt;
    if (!answer) {
      const auto collect = [&]() -> Sink {
        return [&text = answer.emplace()](std::string_view bytes) {
          text += bytes.substr(0, longest_inspection - text.size());
        };
      };
      exchange({{.script = question, .open_reply = collect}});
    }
    return parse_inspection(answer.value_or(""), *options_);
  }

  std::optional<Receipt> fill(const std::string& token, HostSnapshot& snapshot,
                              const HistoryLoad& history, const ByteCounter& on_bytes) override {
    const Marker marker{.token = token};
    std::vector<Step> steps;
    if (history.step) {
      const auto claim = variables(marker) + compact({scripts::workspace_prelude, scripts::claim});
      steps.push_back(*history.step);
      steps[0].script = "(\n" + claim + ") || exit\n" + steps[0].script;
    }
    // The listing can only be judged once the upload has ended, and the reply may start earlier.
    std::optional<SentCheck> check;
    std::optional<ListingReader> reply;
    const auto& sent = snapshot.found.entries;
    const auto bounds = bounds_for({&sent});
    const auto open_reply = [&] {
      check.reset();
      reply.emplace(bounds, [&](Entry entry, bool) {
        const std::lock_guard lock(packing_);
        if (!check) check.emplace(sent, options_->limits);
        check->see(std::move(entry));
      });
      return sink_of(*reply);
    };
    const auto produce = [&](const Sink& out) {
      const std::lock_guard lock(packing_);
      snapshot.pack_all(out, on_bytes);
    };
    steps.push_back({.script = arguments(snapshot.scope) + listing_script(marker) +
                               compact({scripts::claim, scripts::fill}),
                     .upload = upload(produce),
                     .open_reply = open_reply});
    if (exchange(std::move(steps)) == scripts::status_occupied) return std::nullopt;
    if (!check) check.emplace(sent, options_->limits);
    return Receipt{.listing = reply.value().listing(),
                   .mismatches = std::move(*check).mismatches()};
  }

  void check(const Marker& marker) override {
    exchange(
        {{.script = variables(marker) + compact({scripts::workspace_prelude, scripts::check})}});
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
    const auto on_entry = [&](Entry entry, bool is_removed) {
      if (find_entry(request.state->baseline, entry.path) == nullptr) {
        entry.path = admit_path(entry.path, limits);
      }
      if (!entry.path.empty()) (is_removed ? removed : listed).push_back(std::move(entry));
    };
    const auto open_reply = [&] {
      listed.clear();
      removed.clear();
      reply.emplace(bounds_for({&request.state->baseline, &request.state->pending}), on_entry,
                    request.spool, unasked);
      return sink_of(*reply);
    };
    const auto budget = request.spool != nullptr ? std::min(most_unasked, limits.max_bytes) : 0;
    exchange({{.script = arguments(*request.scope) + listing_script(request.marker) +
                         assign("take_over", request.take_over ? "yes" : "") +
                         number("base", request.base) + number("keep", request.keep) +
                         number("budget", budget) + assign("history", request.history_script) +
                         compact({scripts::reading_tools, scripts::survey}),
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
            .history = std::move(reply->history)};
  }

  /// Each tool escapes a newline or a backslash in its own way, so such files are fetched instead.
  [[nodiscard]] bool can_hash(std::string_view path) override {
    return !hasher().empty() && path.find_first_of("\n\r\\") == std::string_view::npos;
  }

  [[nodiscard]] bool can_patch() override { return tools().has("dd"); }

  Answer query(const Marker& marker, const Query& query, Spool& spool) override {
    Answer answer;
    std::optional<ListingReader> reply;
    const auto open_reply = [&]() -> Sink {
      answer.gone.clear();
      auto bounds = bounds_for({&query.hash});
      bounds.known_records += query.confirm.size();
      for (const auto& path : query.confirm) bounds.known_bytes += path.size();
      for (const auto& file : query.hash_blocks) {
        bounds.known_records += block_count(file.content.size) + 1;
      }
      const auto on_entry = [&](Entry entry, bool) {
        if (!entry.content.exists()) answer.gone.push_back(std::move(entry.path));
      };
      reply.emplace(bounds, on_entry, &spool, query.limits);
      return [&](std::string_view bytes) {
        reply->write(bytes);
        if (query.on_bytes) query.on_bytes(bytes.size());
      };
    };
    exchange(
        {{.script = variables(marker) + assign("hasher", hasher()) + number("block", block_size) +
                    gnu_tar() +
                    compact({scripts::workspace_prelude, scripts::reading_tools, scripts::query}),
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
    ListingReader::Bounds bounds{.limits = options_->limits};
    for (const auto& update : delivery.updates) {
      const auto& path = update.entry.path;
      bounds.known_records += 2 + 2 * static_cast<std::size_t>(std::ranges::count(path, '/'));
      bounds.known_bytes += path.size();
    }
    const auto open_reply = [&] {
      listed.clear();
      reply.emplace(bounds, [&](Entry entry, bool) { listed.push_back(std::move(entry)); });
      return sink_of(*reply);
    };
    const int status =
        exchange({{.script = listing_script(state.marker) + number("base", state.marker.listing) +
                             number("keep", delivery.keep) + number("block", block_size) +
                             compact({scripts::deliver}),
                   .upload = upload([&](const Sink& out) { write_updates(delivery, out); }),
                   .open_reply = open_reply}});
    if (status == scripts::status_stale) return std::nullopt;
    const auto listing = reply.value().listing();
    if (listed.empty()) fail_reply("it lacks the stamp");
    const auto expected = DeliveryPlan(delivery).expected(listed.front().mtime);
    SentCheck check(expected, options_->limits);
    for (auto& entry : std::span(listed).subspan(1)) check.see(std::move(entry));
    return Receipt{.listing = listing, .mismatches = std::move(check).mismatches()};
  }

 private:
  /// Scripts without their comments and indentation, which every call would pay for.
  static std::string compact(std::initializer_list<std::string_view> parts) {
    std::string text;
    for (auto part : parts) {
      while (!part.empty()) {
        auto line = take_until(part, '\n');
        line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
        if (!line.empty() && line[0] != '#') text.append(line) += '\n';
      }
    }
    return text;
  }

  static std::string number(std::string_view name, std::uint64_t value) {
    return assign(name, std::to_string(value));
  }

  static std::string arguments(const Scope& scope) {
    std::string line = "set --";
    for (const auto& word : scope.prune_words()) line += ' ' + shell_quote(word);
    return line + '\n';
  }

  static Sink sink_of(ListingReader& reply) {
    return [&reply](std::string_view bytes) { reply.write(bytes); };
  }

  static Manifest without(Manifest entries, const Manifest& others) {
    std::erase_if(entries, [&](const Entry& e) { return find_entry(others, e.path) != nullptr; });
    return entries;
  }

  /// A known path may come twice: as it is now, and as removed.
  [[nodiscard]] ListingReader::Bounds bounds_for(
      std::initializer_list<const Manifest*> known) const {
    ListingReader::Bounds bounds{.limits = options_->limits};
    for (const Manifest* entries : known) {
      bounds.known_records += 2 * entries->size();
      for (const auto& entry : *entries) bounds.known_bytes += 2 * entry.path.size();
    }
    return bounds;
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

  [[nodiscard]] std::string variables(const Marker& marker) const {
    return assign("dir", options_->sandbox_dir) + assign("runtime", options_->runtime_dir) +
           assign("key", options_->adapter_key) + assign("token", marker.token) +
           number("count", marker.listing);
  }

  std::string listing_script(const Marker& marker) {
    const bool gnu = tools().has("gnu-find");
    // Other systems have a comm too, but only GNU's takes -z.
    const bool has_comm = gnu && tools().has("gnu-tar") && tools().has("comm");
    return variables(marker) + assign("has_comm", has_comm ? "yes" : "") + gnu_tar() +
           compact({scripts::workspace_prelude,
                    gnu ? scripts::gnu_listing : scripts::portable_listing,
                    scripts::listing_tools});
  }

  std::string gnu_tar() { return assign("gnu_tar", tools().has("gnu-tar") ? "yes" : ""); }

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
      if (status == scripts::status_lost) fail_lost(options_->sandbox_dir);
      if (status != scripts::status_occupied && status != scripts::status_stale) throw;
      return status;
    }
  }

  Channel* channel_;
  const WorkspaceOptions* options_;
  std::stop_token stop_;
  std::optional<Tools> tools_;
  std::mutex packing_;
};

}  // namespace sandsync::detail::workspace
