#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <ranges>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/local/git.hpp"
#include "sandsync/detail/endpoint/local/marker.hpp"
#include "sandsync/detail/endpoint/receipt.hpp"
#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/git/repo/activity.hpp"
#include "sandsync/detail/tree/apply.hpp"

namespace sandsync::detail {

/// A sandbox whose files are on this machine. No link in it is followed. Its listings are kept in
/// the state folder, out of its reach; an entry without a stamp counts as changed.
class LocalWorkspace final : public SandboxWorkspace {
 public:
  LocalWorkspace(const Dir& folder, const WorkspaceOptions& options, std::stop_token stop)
      : folder_(&folder), options_(&options), stop_(std::move(stop)) {}

  std::optional<Inspection> inspect(bool /*insist*/) override {
    const auto box = open();
    if (!box) return Inspection{};
    auto names = box->names();
    std::erase(names, runtime_name(options_->runtime_dir));
    std::erase(names, lost_and_found);
    return Inspection{.occupied = !names.empty(), .token = read_marker(*box, *options_).token};
  }

  std::optional<Receipt> fill(Marker& marker, HostSnapshot& snapshot, const HistoryPush& push,
                              const ByteCounter& on_bytes) override {
    if (inspect(true)->occupied) return std::nullopt;
    push.wait_for_payloads();
    const auto box = Dir::create(options_->sandbox_dir);
    claim(box, marker);
    push_git(marker, push);
    snapshot.copy_all(box, on_bytes);
    std::vector<std::string> warnings;
    const auto listed = list(box, snapshot.scope, snapshot.found.entries.size(), warnings);
    const auto modes = find_kept_modes(box);
    SentCheck check(snapshot.found.entries, modes);
    for (const auto& entry : listed) check.see(entry);
    return Receipt{.listing = commit(marker, listed, {}),
                   .mismatches = std::move(check).mismatches(),
                   .modes = modes};
  }

  void check(Marker& marker) override { sign(marker); }

  Survey survey(Marker& marker, const SurveyRequest& request) override {
    if (request.take_over) claim(Dir::create(options_->sandbox_dir), marker);
    const auto box = begin(marker);
    clear_scratch(box);
    const auto known = request.state->baseline.size() + request.state->pending.size();
    Survey survey{.listing = request.base,
                  .has_repository = box.status(".git").kind == EntryKind::directory};
    auto now = list(box, *request.scope, known, survey.warnings);
    if (request.take_over && wait_for_stamps(now)) {
      survey.warnings.clear();
      now = list(box, *request.scope, known, survey.warnings);
    }
    const auto before = load(marker.token, request.base);
    survey.full = !before;
    if (before) survey.entries = difference(box, *before, now);
    if (before && survey.entries.empty()) {
      sign(marker);
      return survey;
    }
    survey.modes = find_kept_modes(box);
    survey.listing = commit(marker, now, {request.base, request.keep});
    if (!before) survey.entries = std::move(now);
    return survey;
  }

  [[nodiscard]] bool reads_are_cheap() const override { return true; }
  [[nodiscard]] bool can_hash(std::string_view /*path*/) override { return true; }
  [[nodiscard]] bool can_patch() override { return false; }
  [[nodiscard]] bool lacks_git() override { return false; }
  [[nodiscard]] std::size_t longest_path() const override { return SIZE_MAX; }

  ContentAnswer query(Marker& marker, const ContentQuery& query, Spool& spool) override {
    const auto box = enter(marker);
    Walker walker(box);
    ContentAnswer answer{.digests = query.hash};
    std::copy_if(query.confirm.begin(), query.confirm.end(), std::back_inserter(answer.gone),
                 [&](const std::string& path) { return is_gone(walker, path); });
    std::vector<Entry*> unread;
    for (auto& entry : answer.digests) unread.push_back(&entry);
    hash_entries(box, unread, stop_);
    std::erase_if(answer.digests, [](const Entry& entry) { return !entry.content.hashed; });
    std::uint64_t total = 0;
    for (auto entry : query.fetch) {
      const auto count = [&](std::string_view bytes) {
        throw_if_stopped(stop_);
        check_byte_count(total += bytes.size(), query.limits);
        if (query.on_bytes) query.on_bytes(bytes.size());
      };
      read_or_mark(entry,
                   [&] { entry = spool.add(walker, entry.path, entry.content.kind, count); });
      entry.mtime = std::clamp<std::int64_t>(entry.mtime, 0, now_nanoseconds());
      if (entry.content.hashed) answer.files.push_back(std::move(entry));
    }
    sign(marker);
    return answer;
  }

  std::optional<Receipt> deliver(Marker& marker, Delivery& delivery) override {
    const auto box = begin(marker);
    auto listing = load(marker.token, marker.listing);
    if (is_unmarked_) fail_io("write to", box.path(), ENOSPC);
    if (!listing) return std::nullopt;
    clear_scratch(box);
    const auto scratch = folder_->make(scratch_name, 0700);
    Spool spool(scratch);
    const auto journal = plan(delivery, box, spool);
    if (!journal) return std::nullopt;
    scratch.write(Journal::file_name, journal->serialize());
    const auto leftovers = Applier(*journal, spool.file(), box, nullptr).run();
    folder_->remove_tree(scratch_name);
    for (const auto& raced : leftovers.raced) {
      const auto parent = box.find(parent_path(raced.kept_at));
      if (parent && !raced.kept_at.empty()) parent->remove_file(base_name(raced.kept_at));
    }
    for (const auto& [path, reason] : leftovers.refused) {
      const auto action = std::ranges::find(journal->actions, path, &Action::path);
      if (!action->before.is_directory() || !action->after.is_directory())
        fail(Errc::sandbox_failed, box.path(path), "cannot be changed: " + reason);
    }
    // What did arrive is recognised by the survey that follows.
    if (!leftovers.raced.empty()) return std::nullopt;
    Manifest written;
    Manifest stuck;
    Walker walker(box);
    for (const auto& action : journal->actions) {
      const auto& after = action.after;
      const auto shown =
          after.exists() ? entry_of(action.path, walker.status(action.path)) : Entry{};
      const bool took =
          shown.content.kind != after.kind ||
          delivery.state->modes.sandbox.of(after).mix(shown.content.mode, after.mode) == after.mode;
      if (!took) stuck.push_back({action.path, shown.content, shown.mtime});
      written.push_back({action.path, after});
    }
    overlay(*listing, std::move(written));
    std::erase_if(*listing, [](const Entry& entry) { return !entry.content.exists(); });
    return Receipt{.listing = commit(marker, *listing, {marker.listing, delivery.keep}),
                   .mismatches = std::move(stuck)};
  }

  void read_git_status(Marker* marker, const std::vector<git::Question>& questions) override {
    if (marker != nullptr) static_cast<void>(begin(*marker));
    for (const auto& question : questions) git::read_local_status(question, options_->sandbox_dir);
    if (marker != nullptr) sign(*marker);
  }

  void push_git(Marker& marker, const HistoryPush& push) override {
    if (!push.sends()) return;
    static_cast<void>(enter(marker));
    for (const auto& [history, plan] : push.repositories)
      git::push_locally(history, options_->sandbox_dir, plan);
    for (const auto& [directory, commits] : std::views::reverse(push.deleted)) {
      git::remove_locally(
          options_->sandbox_dir,
          {.directory = directory, .scratch = folder_->path(), .limits = options_->limits}, commits,
          stop_);
    }
    sign(marker);
  }

  Glance glance(const Marker& marker, const Scope& scope,
                const std::vector<std::string>& repositories) override {
    const auto box = open();
    const auto before = load(marker.token, marker.listing);
    if (!box || !before || read_marker(*box, *options_).token != marker.token) return {};
    std::vector<std::string> unused;
    Glance seen{difference(*box, *before, list(*box, scope, before->size(), unused)).empty()};
    for (const auto& git_dir : git_dirs(*box, repositories)) seen.git += git::stamps_of(git_dir);
    return seen;
  }

  void clean() override { remove_own_files(Dir::open(options_->sandbox_dir), *options_); }

  void remember() const override {}
  [[nodiscard]] bool is_unmarked() const override { return is_unmarked_; }

 private:
  static constexpr std::string_view scratch_name = "delivery";

  [[nodiscard]] std::optional<Dir> open() const {
    struct stat raw{};
    if (::stat(options_->sandbox_dir.c_str(), &raw) != 0 && errno == ENOENT) return std::nullopt;
    return Dir::open(options_->sandbox_dir);
  }

  [[nodiscard]] Dir enter(const Marker& marker) const {
    auto box = open();
    if (!box) fail_lost(options_->sandbox_dir);
    read_marker(*box, *options_).require(marker, options_->sandbox_dir);
    return std::move(*box);
  }

  static std::vector<Dir> git_dirs(const Dir& box, const std::vector<std::string>& repositories) {
    std::vector<Dir> found;
    for (const auto& top : repositories) {
      auto git_dir = box.find(join_path(top, ".git"));
      if (!git_dir && !top.empty()) git_dir = box.find(".git/modules/" + top);
      if (git_dir) found.push_back(std::move(*git_dir));
    }
    return found;
  }

  /// For the start of a step.
  [[nodiscard]] Dir begin(const Marker& marker) const {
    auto box = enter(marker);
    for (const auto& git_dir : git_dirs(box, yields_to_git)) {
      if (git::is_in_use(git_dir) && !git_dir.has("sandsync.updating"))
        throw GitAtWork(options_->sandbox_dir);
    }
    return box;
  }

  void claim(const Dir& box, const Marker& marker) const {
    if (!write_marker(box, *options_, marker, marker.listing, ""))
      throw UnwritableMarker(options_->sandbox_dir);
  }

  /// Ends a step, as `sign` in workspace.sh does. False if the sandbox has no room for that.
  bool sign(Marker& marker, std::uint64_t listing = 0) {
    const auto box = enter(marker);
    const auto count = std::max(listing, read_marker(box, *options_).count);
    auto id = random_id();
    const bool written = write_marker(box, *options_, marker, count, id);
    is_unmarked_ = !written;
    if (written) marker.step = std::move(id);
    return written;
  }

  Manifest list(const Dir& box, const Scope& scope, std::size_t known,
                std::vector<std::string>& warnings) const {
    PathFilter filter(scope.filter());
    std::atomic<std::size_t> count{0};
    const auto guard = [&](const std::string& /*directory*/, std::size_t names) {
      constexpr std::size_t own_names = 2;
      const auto total = count += names;
      check_file_count(total - std::min(total, known + own_names), options_->limits);
      return true;
    };
    auto found = Scanner(box, filter, stop_, guard).run();
    for (const auto& [path, reason] : found.unreadable) {
      warnings.push_back(in_quotes(path) + " is " + reason);
    }
    Walker walker(box);
    Manifest held_back;
    for (const auto& skipped : found.skipped) {
      auto entry = entry_of(skipped.path, walker.status(skipped.path));
      auto& content = entry.content;
      if (!content.exists() || skipped.code == SkipCode::runtime_directory) continue;
      if (!content.is_special() && !(content.is_file() && is_ignore_file(entry))) {
        const auto mark = content.is_directory() ? Mark::pruned_directory : Mark::pruned_file;
        content = {.kind = EntryKind::special, .mark = mark};
      }
      held_back.push_back(std::move(entry));
    }
    overlay(found.entries, std::move(held_back));
    return std::move(found.entries);
  }

  /// An image's own file that is too young for a stamp would later pass for the sandbox's work.
  /// False if there is none.
  static bool wait_for_stamps(const Manifest& listed) {
    const auto young = std::ranges::find_if(
        listed, [](const Entry& entry) { return entry.content.has_bytes() && entry.stamp == 0; });
    if (young == listed.end()) return false;
    std::this_thread::sleep_for(std::chrono::nanoseconds(clock_step(young->mtime)));
    return true;
  }

  static bool is_gone(Walker& walker, const std::string& path) {
    Entry entry;
    read_or_mark(entry, [&] { entry.content.kind = walker.status(path).kind; });
    return !entry.content.exists();
  }

  static Manifest difference(const Dir& box, const Manifest& before, const Manifest& now) {
    const auto unchanged = [](const Entry& a, const Entry& b) {
      const auto& [x, y] = std::tie(a.content, b.content);
      return x.kind == y.kind && x.mode == y.mode && x.mark == y.mark &&
             (!x.has_bytes() || (a.stamp != 0 && a.stamp == b.stamp));
    };
    Walker walker(box);
    Manifest changes;
    merge_manifests(before, now, [&](const Entry* old, const Entry* entry) {
      if (entry == nullptr) {
        const Content doubtful{.kind = EntryKind::special, .mark = Mark::doubtful};
        changes.push_back({old->path, is_gone(walker, old->path) ? Content{} : doubtful});
      } else if (old == nullptr || !unchanged(*old, *entry)) {
        changes.push_back(*entry);
      }
    });
    return changes;
  }

  static std::string listing_name(const std::string& token, std::uint64_t number) {
    return "listing." + token + "." + std::to_string(number);
  }

  /// A listing is only a cache, and is not synced: one that is damaged counts as gone.
  [[nodiscard]] std::optional<Manifest> load(const std::string& token, std::uint64_t number) const {
    const auto name = listing_name(token, number);
    const auto bytes = folder_->read(name);
    if (!bytes) return std::nullopt;
    try {
      return RecordReader(*bytes, "listing", 1, folder_->path(name)).manifest();
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// Gives the listing's number, or 0 if the sandbox could not count it.
  std::uint64_t commit(Marker& marker, const Manifest& listing, std::array<std::uint64_t, 2> keep) {
    const auto number = read_marker(enter(marker), *options_).count + 1;
    for (const auto& name : folder_->names()) {
      if (name.starts_with("listing.") && name != listing_name(marker.token, keep[0]) &&
          name != listing_name(marker.token, keep[1])) {
        folder_->remove_file(name);
      }
    }
    RecordWriter out("listing", 1);
    out.manifest(listing);
    folder_->write(listing_name(marker.token, number), std::move(out).finish());
    return sign(marker, number) ? number : 0;
  }

  /// Also clears what an interrupted delivery left beside its targets.
  void clear_scratch(const Dir& box) const {
    if (const auto old = folder_->find(scratch_name); old && old->read(Journal::file_name) > "") {
      const auto journal = Journal::read(*old);
      Applier(journal, old->fd(), box, nullptr).remove_temporaries();
    }
    folder_->remove_tree(scratch_name);
  }

  static std::optional<Journal> plan(Delivery& delivery, const Dir& box, Spool& spool) {
    Journal journal;
    TreeView view(box);
    Walker host(delivery.snapshot->host());
    for (auto& update : delivery.updates) {
      const auto path = update.entry.path;
      const auto now = view.look(path);
      auto believable = now;
      delivery.state->adjust_mode(believable);
      const auto parent = parent_path(path);
      const bool unread = update.before.needs_hash() && now.content.kind == update.before.kind &&
                          now.content.size == update.before.size;
      if ((!unread && !same(believable.content, update.before)) ||
          (delivery.state->believed(parent).is_directory() &&
           view.existing_parent(path) != parent)) {
        return std::nullopt;
      }
      if (update.needs_bytes()) {
        Entry read;
        read_or_mark(read, [&] { read = spool.add(host, path, update.after.kind); });
        delivery.on_bytes(read.content.size);
        update.note_read(std::move(read));
      } else if (update.after.has_bytes()) {
        spool.add(view.walker(), path, update.after.kind);
        if (!spool.has(update.after)) return std::nullopt;
      }
      if (!update.delivered) continue;
      journal.actions.push_back(make_action(now, {path, update.after, update.entry.mtime}, spool));
    }
    return journal;
  }

  const Dir* folder_;
  const WorkspaceOptions* options_;
  std::stop_token stop_;
  bool is_unmarked_ = false;
};

}  // namespace sandsync::detail
