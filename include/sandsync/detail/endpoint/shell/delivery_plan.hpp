#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/scripts/escape.hpp"

namespace sandsync::detail {

/// Shell lines that each give one command many operands, and return at a failure.
class CommandBatches {
 public:
  /// `word` is already quoted.
  void add(const std::string& head, const std::string& word, const std::string& tail = "") {
    constexpr std::size_t longest_line = 32 * 1024;
    auto& operands = open_[{head, tail}];
    if (operands.size() > longest_line) close(head, std::exchange(operands, {}), tail);
    operands += ' ' + word;
  }

  /// Ends the open lines, so that whatever is added next runs after them.
  void barrier() {
    for (const auto& [ends, operands] : std::exchange(open_, {})) {
      close(ends.first, operands, ends.second);
    }
  }

  std::string function(std::string_view name) && {
    barrier();
    return std::string(name) + "() {\n" + lines_ + ":\n}\n";
  }

 private:
  void close(const std::string& head, const std::string& operands, const std::string& tail) {
    lines_ += head + operands + (tail.empty() ? "" : " ") + tail + " || return\n";
  }

  std::map<std::pair<std::string, std::string>, std::string> open_;
  std::string lines_;
};

/// The part of a later stage that names paths: the four functions that `update_workspace` calls.
class DeliveryPlan {
 public:
  explicit DeliveryPlan(const Delivery& delivery) : state_(delivery.state) {
    for (const auto& update : delivery.updates) {
      if (update.delivered) updates_.push_back(&update);
    }
    for (const FileUpdate* update : updates_) {
      with_ancestors(checked_, update->entry.path);
      if (update->copy_of != nullptr) with_ancestors(checked_, update->copy_of->path);
    }
    checked_ = PathSet(std::move(checked_)).paths();
  }

  /// The name, under b/, of one block of the update with this path.
  static std::string block_name(const std::string& path, std::uint64_t index) {
    return "b/" + to_hex(sha256(path)).substr(0, 16) + "-" + std::to_string(index);
  }

  /// Whether the file gets the sandbox's time, as one that replaces other bytes does.
  static bool is_stamped(const FileUpdate& update) {
    return update.after.is_file() && update.before.exists() && update.needs_bytes();
  }

  [[nodiscard]] std::string script() const { return prepare() + before() + commit() + after(); }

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

  static std::string placed(std::string_view path) { return shell_quote("./" + std::string(path)); }
  static std::string staged(std::string_view path) {
    return "\"$work\"" + shell_quote("/t/" + std::string(path));
  }

  static std::string chmod(Mode mode) { return "try_chmod " + to_octal(mode); }

  /// In the one form that every `touch` takes.
  static std::string touch(std::time_t seconds) {
    std::tm fields{};
    std::array<char, 32> text{};
    ::gmtime_r(&seconds, &fields);
    const auto size = std::strftime(text.data(), text.size(), "%Y%m%d%H%M.%S", &fields);
    return "try_touch -t " + std::string(text.data(), size);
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
      const auto& source = update->blocks ? path : update->copy_of->path;
      const bool same_name = base_name(source) == base_name(path);
      lines.add("cp -p", placed(source), staged(same_name ? parent_path(path) : path));
    }
    for (const FileUpdate* update : built) {
      if (update->blocks) patch(lines, *update);
    }
    lines.barrier();
    for (const FileUpdate* update : built) {
      const auto& path = update->entry.path;
      lines.add(chmod(update->after.mode), staged(path));
      const auto seconds = Status{.mtime = update->entry.mtime}.mtime_seconds();
      if (!is_stamped(*update) &&
          Status{.mtime = update->copy_of->mtime}.mtime_seconds() != seconds) {
        lines.add(touch(seconds), staged(path));
      }
    }
    for (const FileUpdate* update : updates_) {
      const auto& [path, content, mtime, stamp] = update->entry;
      if (is_stamped(*update)) lines.add("try_touch -r \"$work/stamp\"", staged(path));
      if (update->needs_bytes() && update->after.mode != content.mode) {
        lines.add(chmod(update->after.mode), staged(path));
      }
    }
    return std::move(lines).function("prepare");
  }

  static void patch(CommandBatches& lines, const FileUpdate& update) {
    const auto file = staged(update.entry.path);
    lines.barrier();
    lines.add("writable", file);
    for (const auto index : *update.blocks) {
      lines.barrier();
      lines.add("put_block " + file, "\"$work\"/" + block_name(update.entry.path, index),
                std::to_string(index));
    }
    lines.barrier();
    lines.add("cut_to", file, std::to_string(update.after.size));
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
    for (const FileUpdate* p : updates_) place(lines, *p);
    return std::move(lines).function("commit");
  }

  void place(CommandBatches& lines, const FileUpdate& update) const {
    const auto& path = update.entry.path;
    const auto parent = parent_path(path);
    // What is under a new directory moves with it.
    if (!update.after.exists() || (!parent.empty() && !is_real_directory(parent))) return;
    if (update.needs_bytes() || update.before.kind != update.after.kind) {
      lines.add("mv -f", staged(path), placed(parent.empty() ? "" : std::string(parent) + "/"));
    } else if (!update.after.is_link()) {
      lines.add(chmod(update.after.mode), placed(path));
    }
  }

  [[nodiscard]] std::string after() const {
    CommandBatches lines;
    for (const auto& path : described()) lines.add("look", placed(path));
    return std::move(lines).function("after");
  }

  const State* state_;
  std::vector<const FileUpdate*> updates_;
  std::vector<std::string> checked_;  ///< Targets, sources and their ancestors, in tree order.
};

}  // namespace sandsync::detail
