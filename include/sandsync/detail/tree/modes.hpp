#pragma once

#include <map>
#include <string>

#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/entry.hpp"

// Filesystems that keep only some bits of a mode, or none, such as FAT, SMB and many FUSE mounts.

namespace sandsync::detail {

/// What a filesystem does with the modes of one kind of entry.
struct KeptBits {
  Mode kept = 0777;
  Mode fixed = 0;  ///< What it shows for the other bits.

  /// From what it shows of an entry that was closed to all, and of one that was opened to all.
  static KeptBits between(Mode one, Mode other) {
    return {static_cast<Mode>(one ^ other), static_cast<Mode>(one & other)};
  }

  /// `mode`, with the bits that are not kept taken from `otherwise`.
  [[nodiscard]] Mode mix(Mode mode, Mode otherwise) const {
    return static_cast<Mode>((mode & kept) | (otherwise & ~kept));
  }

  bool operator==(const KeptBits&) const = default;
};

struct KeptModes {
  KeptBits files{};
  KeptBits directories{.kept = 0077, .fixed = 0700};  ///< As in `make_content`.

  [[nodiscard]] const KeptBits& of(const Content& content) const {
    return content.is_directory() ? directories : files;
  }

  bool operator==(const KeptModes&) const = default;
};

/// Finds out by trying, unless the kind of filesystem tells. One that may not be written counts as
/// keeping everything. `try_modes` in workspace.sh does the same.
inline KeptModes find_kept_modes(const Dir& directory) {
  KeptModes found;
  if (fast::surely_keeps_modes(directory.fd())) return found;
  const auto name = std::string(temporary_prefix) + random_id();
  const auto try_on = [&](const Dir& parent, const std::string& entry, const Fd& open,
                          Mode closed) {
    const auto shown = [&](Mode mode) {
      set_mode(open, mode, parent.path(entry));
      return static_cast<Mode>(parent.status(entry).mode | closed);
    };
    const auto first = shown(closed);
    return KeptBits::between(first, shown(0777));
  };
  unless_full([&] {
    unless_refused([&] {
      const auto inner = directory.make(name, 0700);
      found = {try_on(inner, "file", inner.create_file("file"), 0),
               try_on(inner, "directory", inner.make("directory").fd(), 0700)};
    });
  });
  directory.remove_tree(name);
  return found;
}

/// Keeps a mode that one side could not store from passing for an edit.
struct ModeRules {
  KeptModes sandbox{};
  KeptModes host{};
  /// What the sandbox shows for paths whose mode could not be set, such as another user's.
  std::map<std::string, Mode> stuck{};

  /// The sandbox's modes of the files that it changed, if the host cannot keep all of a mode.
  std::map<std::string, Mode> sandbox_only{};

  void note_shown(const Entry& entry) {
    if (host.files != KeptBits{} && entry.content.is_file())
      sandbox_only[entry.path] = entry.content.mode;
  }

  /// The mode for a host's file that replaces the sandbox's.
  [[nodiscard]] Mode for_sandbox(const std::string& path, Mode mode) const {
    return sandbox_only.contains(path) ? host.files.mix(mode, sandbox_only.at(path)) : mode;
  }

  /// Whether the path seems to lie on a mount that shows everything as open to all.
  [[nodiscard]] bool is_on_open_mount(std::string_view path) const {
    for (auto up = parent_path(path); !up.empty(); up = parent_path(up)) {
      if (const auto shown = stuck.find(std::string(up)); shown != stuck.end())
        return shown->second == 0777;
    }
    return false;
  }

  [[nodiscard]] bool change_nothing() const {
    return sandbox == KeptModes{} && host == KeptModes{} && stuck.empty();
  }

  /// Gives an entry of the sandbox the mode that it would have on the host. `base` is what was last
  /// synced there. Doing it again changes nothing.
  void adjust(Entry& entry, const Content& base) const {
    auto& content = entry.content;
    if (!content.is_file() && !content.is_directory()) return;
    const Mode usual = content.is_file() ? 0644 : 0755;
    const bool is_known = base.kind == content.kind;
    const auto shown = stuck.find(entry.path);
    const auto& there = sandbox.of(content);
    const auto& here = host.of(content);
    if (is_known && shown != stuck.end() &&
        there.mix(shown->second, 0) == there.mix(content.mode, 0))
      content.mode = base.mode;
    if (content.mode == 0777 && is_on_open_mount(entry.path))
      content.mode = is_known ? base.mode : usual;
    content.mode = there.mix(content.mode, is_known ? base.mode : usual);
    content.mode = here.mix(content.mode, is_known ? base.mode : here.fixed);
  }
};

}  // namespace sandsync::detail
