#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "sandsync/detail/manager/event_json.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/lock.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/toolkit/manager_options.hpp"

namespace sandsync::detail {

struct OwnerRecord : OwnerStatus {
  std::string unreported_loss{};  ///< What the next use must be told; "" when nothing was lost.
};

/// Who owns which sandbox: the part of a manager that survives a restart. A change takes effect
/// only once it is on disk.
class OwnerRegistry {
 public:
  using Records = std::map<std::string, OwnerRecord>;

  explicit OwnerRegistry(const std::string& state_dir)
      : directory_(Dir::create(state_dir, 0700)),
        lock_(directory_, DirLock::Kind::exclusive, {}, {}) {
    if (const auto text = directory_.read(file_name)) load(*text);
  }

  [[nodiscard]] const Dir& directory() const { return directory_; }

  [[nodiscard]] std::string new_id() const { return prefix_ + random_id(); }

  /// An id is recorded before its sandbox is created, so one of ours without a record is done with.
  [[nodiscard]] bool is_orphan(const std::string& id) const {
    const std::lock_guard lock(mutex_);
    const auto holds = [&](const auto& entry) { return entry.second.sandbox_id == id; };
    return id.starts_with(prefix_) && std::none_of(records_.begin(), records_.end(), holds);
  }

  [[nodiscard]] Records all() const {
    const std::lock_guard lock(mutex_);
    return records_;
  }

  [[nodiscard]] bool has_owner(const std::string& owner) const {
    const std::lock_guard lock(mutex_);
    return records_.contains(owner);
  }

  /// The record of the sandbox that `user` owns or shares.
  [[nodiscard]] OwnerRecord of(const std::string& user) const {
    const std::lock_guard lock(mutex_);
    return require(records_, user);
  }

  void change(const std::function<void(Records&)>& edit) {
    const std::lock_guard lock(mutex_);
    auto changed = records_;
    edit(changed);
    directory_.write(file_name, text_of(changed), Dir::Durability::synced);
    records_ = std::move(changed);
  }

  template <class Map>
  static auto find(Map& records, const std::string& user) -> decltype(&records.at(user)) {
    for (auto& [owner, record] : records) {
      if (owner == user || std::count(record.guests.begin(), record.guests.end(), user) != 0) {
        return &record;
      }
    }
    return nullptr;
  }

  template <class Map>
  static auto require(Map& records, const std::string& user) -> decltype(records.at(user)) {
    auto* record = find(records, user);
    if (record == nullptr) fail(Errc::not_found, user, "neither owns nor shares a sandbox");
    return *record;
  }

 private:
  static constexpr std::string_view file_name = "owners.json";
  static constexpr int version = 1;

  [[nodiscard]] std::string text_of(const Records& records) const {
    json::Writer json;
    json.begin_object().field("version", version).field("id_prefix", prefix_);
    json.key("owners").begin_array();
    for (const auto& [owner, record] : records) {
      const auto& resources = record.assignment.resources;
      json.begin_object().field("owner", owner).field("guests", record.guests);
      json.bytes_field("host_dir", record.assignment.host_dir);
      json.field("millicpus", resources.millicpus).field("hosts", resources.hosts);
      json.field("memory_bytes", std::min<std::uint64_t>(resources.memory_bytes, INT64_MAX));
      // After a restart, a sandbox that was not yet ready is an orphan.
      json.field("sandbox_id", record.state == SandboxState::ready ? record.sandbox_id : "");
      json.field("untold_loss", record.unreported_loss).end();
    }
    return json.end().end().take() + "\n";
  }

  void load(std::string_view text) {
    const auto path = directory_.path(file_name);
    JsonDocument document(text, in_quotes(path), Errc::state_error);
    auto top = document.root().object();
    require_version(top, version, path);
    prefix_ = top.required("id_prefix").string().value_or("");
    if (!prefix_.starts_with("sandsync-")) top.required("id_prefix").problem("is not a prefix");
    for (const auto& item : top.required("owners").array()) {
      const auto record = read_record(item.object());
      records_[record.owner] = record;
    }
    document.throw_if_failed();
  }

  static OwnerRecord read_record(JsonObject object) {
    const auto text = [&](const char* key) { return json_bytes(object, key, true).value_or(""); };
    const auto millicpus = object.required("millicpus").integer(0, UINT32_MAX).value_or(0);
    const Resources resources{static_cast<std::uint32_t>(millicpus),
                              json_count(object.required("memory_bytes")),
                              object.required("hosts").strings()};
    OwnerRecord record{{.owner = text("owner"),
                        .assignment = {text("host_dir"), resources},
                        .guests = object.required("guests").strings(),
                        .sandbox_id = text("sandbox_id")},
                       text("untold_loss")};
    if (!record.unreported_loss.empty()) record.state = SandboxState::lost;
    if (!record.sandbox_id.empty()) record.state = SandboxState::ready;
    return record;
  }

  Dir directory_;
  DirLock lock_;
  std::string prefix_ = "sandsync-" + random_id() + "-";
  mutable std::mutex mutex_;
  Records records_;
};

}  // namespace sandsync::detail
