#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/os/lock.hpp"
#include "sandsync/detail/revisions/header.hpp"
#include "sandsync/detail/revisions/layers.hpp"

namespace sandsync::detail::revisions {

/// What every command needs to know of the headers, so that it need not read them. It is a cache.
struct Summary {
  static constexpr std::string_view file_name = "summary";

  struct OfSandbox {
    RevisionNumber start = 0;  ///< 0 when there is none.
    RevisionNumber last = 0;
  };

  RevisionNumber last = 0;
  std::uint64_t oldest_seconds = 0;
  std::map<std::string, OfSandbox> sandboxes{};

  /// Headers come oldest first.
  void add(const Header& header) {
    const auto time =
        static_cast<std::uint64_t>(std::chrono::system_clock::to_time_t(header.about.time));
    oldest_seconds = oldest_seconds == 0 ? time : std::min(oldest_seconds, time);
    auto& own = sandboxes[header.sandbox_key];
    last = own.last = header.about.number;
    if (header.is_start) own.start = last;
  }

  [[nodiscard]] OfSandbox of(const std::string& key) const {
    const auto found = sandboxes.find(key);
    return found != sandboxes.end() ? found->second : OfSandbox{};
  }

  [[nodiscard]] std::string serialize() const {
    RecordWriter out(file_name, 1);
    out.number(last);
    out.number(oldest_seconds);
    out.number(sandboxes.size());
    for (const auto& [key, own] : sandboxes) {
      out.text(key);
      out.number(own.start);
      out.number(own.last);
    }
    return std::move(out).finish();
  }

  static Summary parse(std::string_view bytes, const std::string& path) {
    RecordReader in(bytes, file_name, 1, path);
    Summary summary{.last = in.number(), .oldest_seconds = in.number()};
    for (auto left = in.count(); left > 0; --left) {
      auto& own = summary.sandboxes[in.text()];
      own = {.start = in.number(), .last = in.number()};
    }
    return summary;
  }
};

/// The revisions of one host directory, which all of its sandboxes share. Members need a `Lock`.
class RevisionStore {
 public:
  static constexpr std::string_view folder_name = "revisions";

  /// `shared` is the host directory's state folder.
  RevisionStore(const Dir& shared, Duration patience, std::stop_token stop)
      : folder(shared.make(folder_name, 0700)),
        content(folder, stop),
        patience_(patience),
        stop_(std::move(stop)) {}

  RevisionStore(const RevisionStore&) = delete;
  RevisionStore& operator=(const RevisionStore&) = delete;

  /// Has the store alone, and up to date. One thread may nest these. It comes after the locks of a
  /// sandbox's state and of the host directory, and is never held during a call to a sandbox.
  class Lock {
   public:
    explicit Lock(RevisionStore& store) : store_(&store) {
      if (store.is_locked_) return;
      held_.emplace(store.folder, DirLock::Kind::exclusive, store.patience_, store.stop_);
      store.content.refresh();
      store.summary_.reset();
      store.is_locked_ = true;
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() {
      if (held_) store_->is_locked_ = false;
    }

   private:
    RevisionStore* store_;
    std::optional<DirLock> held_;
  };

  const Dir folder;
  ContentStore content;
  std::optional<LayeredTree> spare_tree;  ///< One that was loaded, and may be wanted again.

  /// As `LayeredTree::load`, or else the spare one.
  [[nodiscard]] std::optional<LayeredTree> take_tree(const Header& header) {
    auto spare = std::exchange(spare_tree, std::nullopt);
    if (spare &&
        std::ranges::equal(spare->layers(), header.layers, {}, &Content::digest, &Content::digest))
      return spare;
    spare.reset();
    return LayeredTree::load(header.layers, content);
  }

  static std::string header_name(RevisionNumber number) { return std::to_string(number); }

  /// In order.
  [[nodiscard]] std::vector<RevisionNumber> numbers() const {
    std::vector<RevisionNumber> all;
    for (const auto& name : folder.names()) {
      if (const auto number = parse_number<RevisionNumber>(name)) all.push_back(*number);
    }
    std::ranges::sort(all);
    return all;
  }

  /// Throws `not_found` or `state_error`.
  [[nodiscard]] Header header(RevisionNumber number) {
    const auto name = header_name(number);
    if (const auto bytes = folder.read(name)) return Header::parse(*bytes, folder.path(name));
    const auto last = summary().last;
    std::string cause = "there are no revisions";
    if (last != 0) cause = "revisions count from 1, and the last is " + std::to_string(last);
    if (number != 0 && number <= last)
      cause = "it is no longer kept; revisions go when they are too old or have made room";
    throw Error(Errc::not_found, "there is no revision " + name + ": " + cause,
                {.path = folder.path(name)});
  }

  /// Nothing if it is gone, damaged or unreadable.
  static std::optional<Header> find(const Dir& headers, RevisionNumber number) try {
    const auto name = header_name(number);
    const auto bytes = headers.read(name);
    if (!bytes) return std::nullopt;
    return unless_damaged([&] { return Header::parse(*bytes, headers.path(name)); });
  } catch (const IoError&) {
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Header> find(RevisionNumber number) const {
    return find(folder, number);
  }

  /// Throws `state_error` if a piece of it is missing or damaged.
  [[nodiscard]] Manifest tree(const Header& header) {
    auto loaded = LayeredTree::load(header.layers, content);
    if (!loaded) fail_damaged_list(header);
    return std::move(loaded->entries);
  }

  [[noreturn]] void fail_damaged_list(const Header& header) const {
    fail(Errc::state_error, folder.path(),
         "has lost the list of files of revision " + std::to_string(header.about.number) +
             ", or it is damaged");
  }

  [[nodiscard]] const Summary& summary() {
    if (summary_) return *summary_;
    summary_ = unless_damaged([&] {
      return Summary::parse(folder.read(Summary::file_name).value_or(""), folder.path());
    });
    // A command may have died between a header and the summary.
    if (!summary_ || folder.has(header_name(summary_->last + 1))) summarize();
    return *summary_;
  }

  /// Gives it the next number and the time. Its content must be committed.
  RevisionNumber add(Header header) {
    header.about.number = summary().last + 1;
    header.about.time = std::chrono::system_clock::now();
    folder.write(header_name(header.about.number), header.serialize(), Dir::Durability::synced);
    summary_->add(header);
    folder.write(Summary::file_name, summary_->serialize());
    return header.about.number;
  }

  /// For a revision that turns out to hold displaced work.
  void mark_as_work(Header header) const {
    header.holds_work = true;
    folder.write(header_name(header.about.number), header.serialize(), Dir::Durability::synced);
  }

  /// Before content is removed: what this command merely failed to read must not count as gone.
  void read_strictly() {
    content = ContentStore(folder, stop_, ContentStore::Unreadable::is_error);
    content.refresh();
  }

  /// Makes the summary afresh from the headers.
  void summarize() {
    summary_.emplace();
    const auto all = numbers();
    for (const auto number : all) {
      if (const auto found = find(number)) summary_->add(*found);
      summary_->last = number;
    }
    if (!all.empty()) folder.write(Summary::file_name, summary_->serialize());
  }

  /// Names this store's refs in the host's repository.
  [[nodiscard]] git::Pins pins(const git::Repository& repository) const {
    return {repository, to_hex(sha256(folder.path())).substr(0, 12)};
  }

 private:
  Duration patience_;
  std::stop_token stop_;
  bool is_locked_ = false;
  std::optional<Summary> summary_;
};

}  // namespace sandsync::detail::revisions
