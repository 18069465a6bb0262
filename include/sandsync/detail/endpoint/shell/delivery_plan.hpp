#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/endpoint/shell/command_batches.hpp"
#include "sandsync/detail/scripts/update.sh.hpp"

namespace sandsync::detail {

/// The part of a later stage that names paths: the functions that `update_workspace` calls.
class DeliveryPlan {
 public:
  DeliveryPlan(const Delivery& delivery, const Tools& tools)
      : state_(delivery.state), has_gnu_cp_(tools.has("gnu-cp")) {
    for (const auto& update : delivery.updates) {
      if (update.delivered) updates_.push_back(&update);
    }
    for (const FileUpdate* update : updates_) {
      with_ancestors(checked_, update->entry.path);
      if (update->copy_of != nullptr) with_ancestors(checked_, update->copy_of->path);
    }
    checked_ = PathSet(std::move(checked_)).paths();
    choose_gathered();
  }

  /// Of the member that holds the new bytes of the patch for this path.
  static std::string patch_name(const std::string& path) {
    return "b/" + to_hex(sha256(path)).substr(0, 16);
  }

  /// Whether the file gets the sandbox's time, as one that replaces other bytes does.
  static bool is_stamped(const FileUpdate& update) {
    return update.after.is_file() && update.before.exists() && update.needs_bytes();
  }

  [[nodiscard]] Script script() const {
    using namespace sh::update;
    Script script;
    for (const auto* used :
         {&present, &writable, &try_rmdir, &sh::files::try_chmod, &sh::files::try_touch})
      script.define(*used);
    if (std::ranges::any_of(updates_, [](const FileUpdate* p) { return p->patch.has_value(); }))
      script.define(sh::files::copy_range).define(cut_to).define(verify);
    if (!gathered_.empty()) script.define(gather).define(name_copies);
    if (links_files()) script.define(link_in);
    return script.add(prepare() + before() + commit() + after());
  }

  /// The archive for `name_copies`; "" if none is needed.
  [[nodiscard]] std::string links() const {
    std::string archive;
    for (const auto& [path, source] : gathered_) {
      append_tar_header(archive, {.path = "t/" + path,
                                  .kind = TarKind::hard_link,
                                  .mtime = Status{.mtime = source->mtime}.mtime_seconds(),
                                  .link = "s/" + source->path});
    }
    return archive.empty() ? archive : archive + tar_end();
  }

  /// What `after` should print, given the time of the stamp. A file whose mode alone was changed
  /// has no time that the host knows, so it is left unhashed.
  [[nodiscard]] Manifest expected(std::int64_t stamp) const {
    Manifest entries;
    for (auto& path : described()) {
      const FileUpdate* update = update_at(path);
      Entry entry{.path = path, .content = afterwards(path)};
      if (update == nullptr || !update->needs_bytes()) {
        entry.content.hashed = false;
      } else {
        const auto seconds = Status{.mtime = update->entry.mtime}.mtime_seconds();
        entry.mtime = is_stamped(*update) ? stamp : seconds * nanoseconds_per_second;
      }
      entries.push_back(std::move(entry));
    }
    return entries;
  }

 private:
  /// The paths that `after` describes.
  [[nodiscard]] std::vector<std::string> described() const {
    std::vector<std::string> paths;
    std::copy_if(checked_.begin(), checked_.end(), std::back_inserter(paths),
                 [&](const std::string& path) { return afterwards(path).exists(); });
    return paths;
  }

  [[nodiscard]] const FileUpdate* update_at(std::string_view path) const {
    const auto found =
        std::partition_point(updates_.begin(), updates_.end(),
                             [&](const FileUpdate* p) { return path_less(p->entry.path, path); });
    return found != updates_.end() && (*found)->entry.path == path ? *found : nullptr;
  }

  [[nodiscard]] Content afterwards(std::string_view path) const {
    const FileUpdate* update = update_at(path);
    return update != nullptr ? update->after : state_->believed(path);
  }

  static void with_ancestors(std::vector<std::string>& paths, std::string_view path) {
    const std::string previous = paths.empty() ? "" : paths.back();
    for (auto up = parent_path(path); !up.empty() && !is_within(previous, up);) {
      paths.emplace_back(up);
      up = parent_path(up);
    }
    paths.emplace_back(path);
  }

  static std::string staged(std::string_view path) {
    return "\"$work\"" + shell_quote("/t/" + std::string(path));
  }

  /// More commands than this are worth saving by a detour.
  static constexpr std::size_t many_commands = 8;

  /// Small copies are gathered where `cp` would have to start for each. GNU tar would take a
  /// backslash in a name for an escape.
  void choose_gathered() {
    constexpr std::uint64_t largest = 1 << 20;
    std::set<const Entry*> sources;
    std::set<std::string> commands;
    for (const FileUpdate* update : updates_) {
      const Entry* source = update->copy_of;
      if (source == nullptr || source->content.size > largest ||
          source->path.find('\\') != std::string::npos || !sources.insert(source).second)
        continue;
      gathered_.emplace(update->entry.path, source);
      commands.insert(copy_target(source->path, update->entry.path));
    }
    if (commands.size() <= many_commands) gathered_.clear();
  }

  /// Copies that keep their names share a command.
  static std::string copy_target(const std::string& source, const std::string& path) {
    return staged(base_name(source) == base_name(path) ? parent_path(path) : path);
  }

  /// Builds under t/ what did not travel whole, and gives replacements the time of the stamp.
  [[nodiscard]] std::string prepare() const {
    CommandBatches lines;
    std::vector<const FileUpdate*> built;
    std::copy_if(updates_.begin(), updates_.end(), std::back_inserter(built),
                 [](const FileUpdate* update) { return update->is_built_there(); });
    for (const FileUpdate* update : built)
      lines.add("mkdir -p", staged(parent_path(update->entry.path)));
    lines.barrier();
    for (const FileUpdate* update : built) {
      const auto& path = update->entry.path;
      const auto& source = update->patch ? path : update->copy_of->path;
      if (gathered_.contains(path)) {
        lines.add("gather", placed(source));
      } else {
        lines.add("cp -p", placed(source), copy_target(source, path));
      }
    }
    if (!gathered_.empty()) lines.add_alone("name_copies");
    for (const FileUpdate* update : built) {
      if (update->patch) patch(lines, *update);
    }
    verify_patches(lines, built);
    lines.barrier();
    for (const FileUpdate* update : built) {
      const auto& path = update->entry.path;
      lines.add(chmod_command(update->after.mode), staged(path));
      const auto seconds = Status{.mtime = update->entry.mtime}.mtime_seconds();
      if (!is_stamped(*update) &&
          Status{.mtime = update->copy_of->mtime}.mtime_seconds() != seconds) {
        lines.add(touch_command(seconds), staged(path));
      }
    }
    for (const FileUpdate* update : updates_) {
      const auto& [path, content, mtime, stamp] = update->entry;
      if (is_stamped(*update)) lines.add("try_touch -r \"$work/stamp\"", staged(path));
      if (update->needs_bytes() && update->after.mode != content.mode) {
        lines.add(chmod_command(update->after.mode), staged(path));
      }
    }
    return std::move(lines).function("prepare");
  }

  /// The staged file starts as a copy of the old one, so what stays in its place needs no writing.
  static void patch(CommandBatches& lines, const FileUpdate& update) {
    const auto& path = update.entry.path;
    const auto file = staged(path);
    lines.add_alone("writable " + file);
    std::uint64_t at = 0;
    std::uint64_t used = 0;  // Of the new bytes.
    for (const auto& [size, old_offset] : update.patch.value().pieces) {
      if (old_offset != at) {
        lines.add_alone("copy_range " +
                        (old_offset ? placed(path) : "\"$work\"/" + patch_name(path)) + ' ' +
                        std::to_string(old_offset.value_or(used)) + ' ' + std::to_string(size) +
                        ' ' + file + ' ' + std::to_string(at));
      }
      if (!old_offset) used += size;
      at += size;
    }
    if (at < update.before.size) lines.add_alone("cut_to " + file + ' ' + std::to_string(at));
  }

  /// Many files share a hasher, but for those whose names it would print on several lines.
  static void verify_patches(CommandBatches& lines, const std::vector<const FileUpdate*>& built) {
    constexpr std::size_t longest = 16 * 1024;
    std::string digests;
    std::string files;
    for (const FileUpdate* update : built) {
      const auto& path = update->entry.path;
      if (update->patch && path.find('\n') != std::string::npos) {
        lines.add_alone("verify " + to_hex(update->after.digest) + " <" + staged(path));
      } else if (update->patch) {
        digests += to_hex(update->after.digest);
        files += ' ' + staged(path);
      }
      if (!files.empty() && (update == built.back() || digests.size() + files.size() > longest))
        lines.add_alone("verify " + std::exchange(digests, {}) + std::exchange(files, {}));
    }
  }

  /// `look` cannot tell of what is missing, so presence is checked on both sides of it.
  [[nodiscard]] std::string before() const {
    CommandBatches lines;
    for (const bool looking : {false, true, false}) {
      for (const auto& path : checked_) {
        const auto parent = parent_path(path);
        if (!parent.empty() && !is_real_directory(parent)) continue;
        if (looking || state_->believed(path).exists()) {
          lines.add(looking ? "look" : "present", placed(path));
        }
      }
      lines.barrier();
    }
    return std::move(lines).function("before");
  }

  [[nodiscard]] bool is_real_directory(std::string_view path) const {
    return state_->believed(path).is_directory();
  }

  [[nodiscard]] std::string commit() const {
    CommandBatches lines;
    lines.add("writable", ".");
    for (const auto& path : checked_) {
      if (is_real_directory(path)) lines.add("writable", placed(path));
    }
    lines.barrier();
    const auto leaves = [](const FileUpdate& p) {
      return !p.after.exists() || p.before.is_directory() != p.after.is_directory();
    };
    for (const FileUpdate* p : updates_) {
      if (p->before.has_bytes() && leaves(*p)) lines.add("rm -f", placed(p->entry.path));
    }
    lines.barrier();
    // A directory that gained something since the check stays; if it was to be replaced, mv fails.
    for (auto p = updates_.rbegin(); p != updates_.rend(); ++p) {
      if ((*p)->before.is_directory() && leaves(**p))
        lines.add("try_rmdir", placed((*p)->entry.path));
    }
    lines.barrier();
    const bool links = links_files();
    for (const FileUpdate* p : updates_) {
      if (links && can_be_linked(*p)) {
        lines.add("link_in", placed(p->entry.path));
      } else {
        place(lines, *p);
      }
    }
    // Removing a link changes the file's status, which is listed next.
    if (links) lines.add_alone("rm -rf \"$work/t\"");
    return std::move(lines).function("commit");
  }

  [[nodiscard]] bool can_be_linked(const FileUpdate& update) const {
    const auto parent = parent_path(update.entry.path);
    return update.after.is_file() && update.needs_bytes() &&
           (update.before.is_file() || !update.before.exists()) &&
           (parent.empty() || is_real_directory(parent));
  }

  /// `mv` would have to start for each directory.
  [[nodiscard]] bool links_files() const {
    std::set<std::string_view> directories;
    for (const FileUpdate* update : updates_) {
      if (has_gnu_cp_ && can_be_linked(*update))
        directories.insert(parent_path(update->entry.path));
    }
    return directories.size() > many_commands;
  }

  void place(CommandBatches& lines, const FileUpdate& update) const {
    const auto& path = update.entry.path;
    const auto parent = parent_path(path);
    // What is under a new directory moves with it.
    if (!update.after.exists() || (!parent.empty() && !is_real_directory(parent))) return;
    if (update.needs_bytes() || update.before.kind != update.after.kind) {
      lines.add("mv -f", staged(path), placed(parent.empty() ? "" : std::string(parent) + "/"));
    } else if (!update.after.is_link()) {
      lines.add(chmod_command(update.after.mode), placed(path));
    }
  }

  [[nodiscard]] std::string after() const {
    CommandBatches lines;
    for (const auto& path : described()) lines.add("look", placed(path));
    return std::move(lines).function("after");
  }

  const State* state_;
  bool has_gnu_cp_;
  std::vector<const FileUpdate*> updates_;
  std::map<std::string, const Entry*> gathered_;  ///< The sources of copies, by their targets.
  std::vector<std::string> checked_;  ///< Targets, sources and their ancestors, in tree order.
};

}  // namespace sandsync::detail
