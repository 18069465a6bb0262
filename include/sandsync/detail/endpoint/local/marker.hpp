#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "sandsync/detail/tree/state.hpp"

// The marker of a sandbox on this machine, just as workspace.sh keeps it.
namespace sandsync::detail {

inline std::string own_dir(const WorkspaceOptions& options) {
  return options.runtime_dir + '/' + options.adapter_key + "/.sync";
}

inline Marker read_marker(const Dir& box, const WorkspaceOptions& options) {
  Marker marker;
  for (const auto& path : {own_dir(options) + "/marker", ".git/sandsync-" + options.adapter_key}) {
    const auto file = Walker(box).open_file(path);
    if (!file) continue;
    std::string text(64, '\0');
    text.resize(read_at(file->fd, text, 0, box.path(path)));
    auto line = std::string_view(text).substr(0, text.find('\n'));
    const auto token = take_until(line, ' ');
    const auto count = parse_number<std::uint32_t>(line);
    if (count && marker.token.empty()) marker.token = token;
    if (count && token == marker.token)
      marker.listing = std::max<std::uint64_t>(marker.listing, *count);
  }
  return marker;
}

inline void write_marker(const Dir& box, const WorkspaceOptions& options, const Marker& marker) {
  const auto put = [](const Dir& directory, std::string_view name, std::string_view text) {
    directory.write(name, text, Dir::Durability::cached, 0666);
  };
  const auto line = marker.token + ' ' + std::to_string(marker.listing) + '\n';
  put(box.make(own_dir(options)), "marker", line);
  const auto runtime = box.make(options.runtime_dir);
  if (runtime.status(".gitignore").size == 0) put(runtime, ".gitignore", "*\n");
  if (const auto git = box.find(".git")) put(*git, "sandsync-" + options.adapter_key, line);
}

}  // namespace sandsync::detail
