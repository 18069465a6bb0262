#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/scripts/copy.sh.hpp"
#include "sandsync/detail/scripts/escape.hpp"

// An upload as calls of copy.sh.
namespace sandsync::detail {

/// The start of every step that takes paths.
inline Script within(const SandboxRoots& roots, Script script = {}) {
  Script::Words words{roots.strict ? "strict" : ""};
  append(words, roots.roots);
  return script.call(sh::paths::set_roots, words);
}

inline Step tree_step(CopyItem& item, const UploadRequest& request) {
  const auto produce = [&item, &request](const Sink& out) {
    if (!item.archive.empty())
      return item.source.pack_archive(out, {request.control.on_bytes, request.control.stop});
    item.source.pack("new", out, request.control);
    std::string names;
    for (const auto& path : item.to_remove) names += "./" + path + '\0';
    // Also when empty, since some tars take an archive without entries for a damaged one.
    std::string last;
    append_tar_file(last, "to-remove", names);
    out(last + tar_end());
  };
  const auto mode = to_octal(item.new_mode());
  auto script = within(request.roots);
  if (item.archive.empty()) {
    script.call(sh::copy::place_tree,
                {temporary_name(), item.target, item.merge ? "merge" : "replace", mode,
                 item.mode ? mode : ""});
  } else {
    script.call(sh::copy::place_archive, {item.target, mode, item.archive});
  }
  return {.script = script.text(),
          .upload = Upload{.produce = produce,
                           .access = item.writable_path ? Access::read_write : Access::read_only,
                           .writable_path = item.writable_path}};
}

inline Step files_step(std::span<CopyItem> items, const UploadRequest& request) {
  const auto produce = [items, &request](const Sink& out) {
    for (std::size_t n = 0; n < items.size(); ++n)
      items[n].source.pack(std::to_string(n), out, request.control);
    out(tar_end());
  };
  Script::Words words{temporary_name()};
  for (const auto& item : items) append(words, {item.target, to_octal(item.new_mode())});
  return {.script = within(request.roots).call(sh::copy::place_files, words).text(),
          .upload = Upload{.produce = produce}};
}

/// A step for each directory, one for each run of files, and one for each small file. They refer to
/// `request`.
inline std::vector<Step> upload_steps(const UploadRequest& request) {
  constexpr std::size_t longest_run = 100;
  std::vector<Step> steps;
  for (auto items = request.items; !items.empty();) {
    std::size_t files = 0;
    while (files < std::min(items.size(), longest_run) && !items[files].source.is_directory())
      ++files;
    steps.push_back(files == 0 ? tree_step(items[0], request)
                               : files_step(items.first(files), request));
    items = items.subspan(std::max<std::size_t>(files, 1));
  }
  // The files may have brought a link that takes a command's directory elsewhere.
  Script checks;
  if (steps.empty()) checks = within(request.roots);
  bool has_checks = false;
  for (const auto& command : request.commands) {
    if (!command.cwd) continue;
    checks.call(sh::paths::locate, {*command.cwd});
    has_checks = true;
  }
  if (has_checks) (steps.empty() ? steps.emplace_back() : steps.back()).script += checks.text();
  for (const auto& file : request.files) {
    const auto produce = [&file](const Sink& out) { out(file.content); };
    steps.push_back({.upload = Upload{.produce = produce, .path = file.path, .mode = file.mode}});
  }
  return steps;
}

}  // namespace sandsync::detail
