#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/shell/delivery_plan.hpp"
#include "sandsync/detail/endpoint/shell/history_upload.hpp"
#include "sandsync/detail/scripts/query.sh.hpp"

// The uploads of `query_workspace` and `update_workspace`.
namespace sandsync::detail {

inline std::string query_archive(const ContentQuery& query) {
  std::string confirm;
  std::string hash;
  std::string fetch;
  Script blocks;
  const auto add = [](std::string& list, const std::string& path) { list += "./" + path + '\0'; };
  for (const auto& path : query.confirm) add(confirm, path);
  for (const auto& file : query.hash) add(hash, file.path);
  for (const auto& file : query.fetch) add(fetch, file.path);
  if (!query.hash_blocks.empty()) blocks.add("echo =\n");
  for (std::size_t number = 0; const auto& [path, version, old_size] : query.hash_blocks) {
    const auto [offset, size] = seam_of(version, old_size);
    blocks.run(sh::query::hash_blocks,
               {"./" + path, std::to_string(version.block), std::to_string(version.count()),
                std::to_string(offset), std::to_string(size), std::to_string(number++)});
  }
  if (!query.hash_blocks.empty()) blocks.run(sh::query::hash_cut);
  for (std::size_t number = 0; const auto& [path, offset, size] : query.fetch_ranges) {
    blocks.run(sh::query::fetch_range, {"./" + path, std::to_string(offset), std::to_string(size),
                                        std::to_string(number++)});
  }
  std::string archive;
  append_tar_file(archive, "confirm", confirm);
  append_tar_file(archive, "hash", hash);
  append_tar_file(archive, "fetch", fetch);
  append_tar_file(archive, "blocks", blocks.text());
  return archive + tar_end();
}

/// Moves what `fetch_range` sent from the answer's files to its ranges.
inline void sort_out_ranges(const ContentQuery& query, ContentAnswer& answer) {
  answer.ranges.resize(query.fetch_ranges.size());
  std::erase_if(answer.files, [&](const Entry& file) {
    auto name = base_name(file.path);
    const auto number =
        take_until(name, '.') == "range" ? parse_number<std::size_t>(name) : std::nullopt;
    if (!number || *number >= answer.ranges.size() || find_entry(query.fetch, file.path) != nullptr)
      return false;
    answer.ranges[*number] = file.content;
    return true;
  });
}

/// False if the file is gone. If it has changed since, the sandbox finds that its digest is wrong.
inline bool write_patch(const FileUpdate& update, const Delivery& delivery, const Sink& out) {
  const auto& path = update.entry.path;
  const auto& host = delivery.snapshot->host();
  Walker walker(host);
  const auto file = open_unless_refused(walker, path);
  if (!file) return false;
  const auto& patch = update.patch.value();
  std::string header;
  append_tar_header(header, {.path = DeliveryPlan::patch_name(path), .size = patch.new_bytes()});
  out(header);
  patch.each_new_range([&](std::uint64_t offset, std::uint64_t size) {
    for (auto done = read_range(file->fd, offset, size, host.path(path), out); done < size;) {
      const std::string zeros(std::min(size - done, block_size), '\0');
      out(zeros);
      done += zeros.size();
    }
    delivery.on_bytes(size);
  });
  out(std::string(tar_padding(patch.new_bytes()), '\0'));
  return true;
}

/// The plan goes last, since it depends on what could be read.
inline void write_updates(Delivery& delivery, const WorkspaceOptions& options, const Tools& tools,
                          const Sink& out) {
  Manifest whole;
  std::vector<FileUpdate*> senders;
  for (auto& update : delivery.updates) {
    if (update.patch && !write_patch(update, delivery, out)) update.patch.reset();
    const bool new_directory = update.after.is_directory() && !update.before.is_directory();
    if (!new_directory && (!update.needs_bytes() || update.is_built_there())) continue;
    whole.push_back(update.entry);
    senders.push_back(&update);
  }
  delivery.snapshot->pack(whole, "t", out, delivery.on_bytes);
  for (std::size_t at = 0; at < whole.size(); ++at) senders[at]->note_read(std::move(whole[at]));
  const DeliveryPlan plan(delivery, tools);
  auto script = plan.script();
  if (delivery.history != nullptr && can_go_along(*delivery.history)) {
    write_payloads(*delivery.history, "g", out);
    auto body = Script()
                    .define(sh::git::move_payloads)
                    .add("move_payloads \"$work/g\" " + shell_quote(incoming_history_dir(options)) +
                         " || exit\n");
    script.define("take_history", add_push(body, *delivery.history, options).text());
  }
  std::string end;
  if (const auto links = plan.links(); !links.empty()) append_tar_file(end, "links", links);
  append_tar_file(end, "plan", script.text());
  out(end + tar_end());
}

}  // namespace sandsync::detail
