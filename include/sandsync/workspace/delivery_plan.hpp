#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "sandsync/shell/quote.hpp"
#include "sandsync/workspace/site.hpp"

namespace sandsync::detail::workspace {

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

/// The part of a later stage that names paths: the four functions that `scripts::deliver` calls.
class DeliveryPlan {
 public:
  explicit DeliveryPlan(const Delivery& delivery) : state_(delivery.state) {
    for (const auto& parcel : delivery.parcels) {
      if (parcel.delivered) parcels_.push_back(&parcel);
    }
    for (const Parcel* parcel : parcels_) {
      with_ancestors(checked_, parcel->entry.path);
      if (parcel->copy_of != nullptr) with_ancestors(checked_, parcel->copy_of->path);
    }
    checked_ = PathSet(std::move(checked_)).paths();
  }

  /// The name, under b/, of one block of the parcel with this path.
  static std::string block_name(const std::string& path, std::uint64_t index) {
    return "b/" + to_hex(sha256(path)).substr(0, 16) + "-" + std::to_string(index);
  }

  /// Whether the file gets the sandbox's time, as one that replaces other bytes does.
  static bool is_stamped(const Parcel& parcel) {
    return parcel.after.is_file() && parcel.before.exists() && parcel.needs_bytes();
  }

  [[nodiscard]] std::string script() const { return prepare() + before() + commit() + after(); }

  /// What `after` should print, given the time of the stamp. A file whose mode alone was changed
  /// has no time that the host knows, so it is left unhashed.
  [[nodiscard]] Manifest expected(std::int64_t stamp) const {
    Manifest entries;
    for (auto& path : described()) {
      const Parcel* parcel = parcel_at(path);
      Entry entry{.path = path, .content = afterwards(path)};
      if (parcel == nullptr || !parcel->needs_bytes()) {
        entry.content.hashed = false;
      } else {
        const auto seconds = Status{.mtime = parcel->entry.mtime}.mtime_seconds();
        entry.mtime = is_stamped(*parcel) ? stamp : seconds * nanoseconds_per_second;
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

  [[nodiscard]] const Parcel* parcel_at(std::string_view path) const {
    const auto found = std::partition_point(parcels_.begin(), parcels_.end(), [&](const Parcel* p) {
      return path_less(p->entry.path, path);
    });
    return found != parcels_.end() && (*found)->entry.path == path ? *found : nullptr;
  }

  [[nodiscard]] Content afterwards(std::string_view path) const {
    const Parcel* parcel = parcel_at(path);
    return parcel != nullptr ? parcel->after : state_->believed(path);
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

  static std::string chmod(Mode mode) {
    std::array<char, 16> text{};
    std::snprintf(text.data(), text.size(), "chmod %o", static_cast<unsigned>(mode));
    return text.data();
  }

  /// Builds under t/ what did not travel whole, and gives replacements the time of the stamp.
  [[nodiscard]] std::string prepare() const {
    CommandBatches lines;
    std::vector<const Parcel*> built;
    std::copy_if(parcels_.begin(), parcels_.end(), std::back_inserter(built),
                 [](const Parcel* parcel) { return parcel->is_built_there(); });
    for (const Parcel* parcel : built)
      lines.add("mkdir -p", staged(parent_path(parcel->entry.path)));
    lines.barrier();
    for (const Parcel* parcel : built) {
      const auto& path = parcel->entry.path;
      const auto& source = parcel->blocks ? path : parcel->copy_of->path;
      const bool same_name = base_name(source) == base_name(path);
      lines.add("cp -p", placed(source), staged(same_name ? parent_path(path) : path));
    }
    for (const Parcel* parcel : built) {
      if (parcel->blocks) patch(lines, *parcel);
    }
    lines.barrier();
    for (const Parcel* parcel : built) {
      const auto& path = parcel->entry.path;
      lines.add(chmod(parcel->after.mode), staged(path));
      const auto seconds = Status{.mtime = parcel->entry.mtime}.mtime_seconds();
      if (!is_stamped(*parcel) &&
          Status{.mtime = parcel->copy_of->mtime}.mtime_seconds() != seconds) {
        lines.add("touch -d @" + std::to_string(seconds), staged(path));
      }
    }
    for (const Parcel* parcel : parcels_) {
      const auto& [path, content, mtime, stamp] = parcel->entry;
      if (is_stamped(*parcel)) lines.add("touch -r \"$work/stamp\"", staged(path));
      if (parcel->needs_bytes() && parcel->after.mode != content.mode) {
        lines.add(chmod(parcel->after.mode), staged(path));
      }
    }
    return std::move(lines).function("prepare");
  }

  static void patch(CommandBatches& lines, const Parcel& parcel) {
    const auto file = staged(parcel.entry.path);
    lines.barrier();
    lines.add("writable", file);
    for (const auto index : *parcel.blocks) {
      lines.barrier();
      lines.add("put_block " + file, "\"$work\"/" + block_name(parcel.entry.path, index),
                std::to_string(index));
    }
    lines.barrier();
    lines.add("cut_to", file, std::to_string(parcel.after.size));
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
    const auto leaves = [](const Parcel& p) {
      return !p.after.exists() || p.before.is_directory() != p.after.is_directory();
    };
    for (const Parcel* p : parcels_) {
      if (p->before.has_bytes() && leaves(*p)) lines.add("rm -f", placed(p->entry.path));
    }
    lines.barrier();
    // A directory that gained something since the check stays; if it was to be replaced, mv fails.
    for (auto p = parcels_.rbegin(); p != parcels_.rend(); ++p) {
      if ((*p)->before.is_directory() && leaves(**p))
        lines.add("try_rmdir", placed((*p)->entry.path));
    }
    lines.barrier();
    for (const Parcel* p : parcels_) place(lines, *p);
    return std::move(lines).function("commit");
  }

  void place(CommandBatches& lines, const Parcel& parcel) const {
    const auto& path = parcel.entry.path;
    const auto parent = parent_path(path);
    // What is under a new directory moves with it.
    if (!parcel.after.exists() || (!parent.empty() && !is_real_directory(parent))) return;
    if (parcel.needs_bytes() || parcel.before.kind != parcel.after.kind) {
      lines.add("mv -f", staged(path), placed(parent.empty() ? "" : std::string(parent) + "/"));
    } else if (!parcel.after.is_link()) {
      lines.add(chmod(parcel.after.mode), placed(path));
    }
  }

  [[nodiscard]] std::string after() const {
    CommandBatches lines;
    for (const auto& path : described()) lines.add("look", placed(path));
    return std::move(lines).function("after");
  }

  const State* state_;
  std::vector<const Parcel*> parcels_;
  std::vector<std::string> checked_;  ///< Targets, sources and their ancestors, in tree order.
};

}  // namespace sandsync::detail::workspace
