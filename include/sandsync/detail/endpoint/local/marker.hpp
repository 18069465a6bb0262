#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/endpoint/sandbox_workspace.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/host_roots.hpp"

// The marker of a sandbox on this machine, just as workspace.sh keeps it.
namespace sandsync::detail {

/// What the marker's two copies say between them.
struct FoundMarker {
  std::string token{};
  std::uint64_t count = 0;
  std::vector<std::string> steps{};

  /// Throws unless this is the sandbox that `expected` describes, or descends from it.
  void require(const Marker& expected, const std::string& sandbox_dir) const {
    if (token != expected.token && !is_same_family(token, expected.token)) fail_lost(sandbox_dir);
    if (token != expected.token || count < expected.listing ||
        (!expected.step.empty() && std::ranges::count(steps, expected.step) == 0)) {
      throw ForkedSandbox(sandbox_dir);
    }
  }

  void add_copy(std::string_view text) {
    auto first = take_until(text, '\n');
    auto second = take_until(text, '\n');
    const auto its_token = take_until(first, ' ');
    const auto its_count = parse_number<std::uint32_t>(first);
    if (its_count && token.empty()) token = its_token;
    if (!its_count || its_token != token) return;
    count = std::max<std::uint64_t>(count, *its_count);
    if (take_until(second, ' ') != "2") return;
    while (!second.empty()) steps.emplace_back(take_until(second, ' '));
  }
};

/// The last line of a marker that lies outside the workspace.
inline std::string place_line(const Dir& box) {
  return std::to_string(status_of(box.fd(), box.path()).inode) + ' ' + fast::birth_time(box.fd()) +
         '\n';
}

inline FoundMarker read_marker(const Dir& box, const WorkspaceOptions& options) {
  FoundMarker found;
  for (const auto& path : marker_paths(options)) {
    const bool is_inside = is_within(path, options.sandbox_dir);
    if (!is_inside && status_through_links(options.runtime_dir).kind == EntryKind::absent) continue;
    const auto root = is_inside ? box.make("") : Dir::open(options.runtime_dir);
    const auto file = Walker(root).open_file(
        relative_to(path, is_inside ? options.sandbox_dir : options.runtime_dir));
    if (!file) continue;
    std::string text(256, '\0');
    text.resize(read_at(file->fd, text, 0, path));
    if (is_inside || text.find('\n' + place_line(box)) != std::string::npos) found.add_copy(text);
  }
  return found;
}

/// Notes that the step `id` has followed `marker`. False if there is no room for either copy.
[[nodiscard]] inline bool write_marker(const Dir& box, const WorkspaceOptions& options,
                                       const Marker& marker, std::uint64_t count,
                                       const std::string& id) {
  const auto text = marker.token + ' ' + std::to_string(count) + "\n2 " + id + ' ' + marker.step +
                    ' ' + marker.saved_step + '\n';
  const auto put = [](const Dir& directory, std::string_view name, std::string_view bytes) {
    if (!directory.overwrite(name, bytes))
      directory.write(name, bytes, Dir::Durability::cached, 0666);
  };
  const auto paths = marker_paths(options);
  const bool is_outer = has_outer_runtime(options);
  const auto runtime = [&] {
    return is_outer ? Dir::create(options.runtime_dir) : box.make(options.runtime_dir);
  };
  const bool wrote_own = unless_full([&] {
    put(runtime().make(relative_to(own_dir(options), runtime_path(options))), "marker",
        is_outer ? text + place_line(box) : text);
  });
  unless_full([&] {
    if (!is_outer && runtime().status(".gitignore").size == 0) put(runtime(), ".gitignore", "*\n");
  });
  const auto git = box.find(".git");
  return (git && unless_full([&] { put(*git, base_name(paths[1]), text); })) || wrote_own;
}

/// As `clean_workspace` in workspace.sh.
inline void remove_own_files(const Dir& box, const WorkspaceOptions& options) {
  const auto& key = options.adapter_key;
  if (const auto git = box.find(".git")) {
    for (const auto& name : git->names()) {
      const auto marker = name.substr(0, name.find(".turn-"));
      if (marker == "sandsync-" + key || marker == "sandsync-" + key + ".guest" ||
          name == "sandsync.tags")
        git->remove_tree(name);
    }
  }
  const auto path = runtime_path(options);
  const auto parent = Dir::open(std::string(parent_path(path)));
  const auto runtime = parent.find(base_name(path));
  if (!runtime) return;
  if (!has_outer_runtime(options)) {
    for (const auto& name : {key, key + ".guest"}) runtime->remove_tree(name);
    if (runtime->names().size() == 1) runtime->remove_file(".gitignore");
  } else if (const auto root = runtime->find(key)) {
    root->remove_tree(base_name(own_dir(options)));
    runtime->remove_dir(key);
  }
  unless_refused([&] { parent.remove_dir(base_name(path)); });
}

}  // namespace sandsync::detail
