#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/shell/delivery_plan.hpp"

// The uploads of `query_workspace` and `update_workspace`.
namespace sandsync::detail {

inline std::string query_archive(const ContentQuery& query) {
  std::string confirm;
  std::string hash;
  std::string fetch;
  std::string blocks;
  const auto add = [](std::string& list, const std::string& path) { list += "./" + path + '\0'; };
  for (const auto& path : query.confirm) add(confirm, path);
  for (const auto& file : query.hash) add(hash, file.path);
  for (const auto& file : query.fetch) add(fetch, file.path);
  for (const auto& file : query.hash_blocks) {
    blocks += "hash_blocks " + shell_quote("./" + file.path) + ' ' +
              std::to_string(block_count(file.content.size)) + '\n';
  }
  for (const auto& request : query.fetch_blocks) {
    blocks += "cut_blocks " + shell_quote("./" + request.path);
    for (const auto index : request.indexes) blocks += ' ' + std::to_string(index);
    blocks += '\n';
  }
  std::string archive;
  append_tar_file(archive, "confirm", confirm);
  append_tar_file(archive, "hash", hash);
  append_tar_file(archive, "fetch", fetch);
  append_tar_file(archive, "blocks", blocks);
  return archive + tar_end();
}

/// False if the file no longer has the blocks that were planned.
inline bool write_blocks(const FileUpdate& update, const Delivery& delivery, const Sink& out) {
  const auto& path = update.entry.path;
  const auto& host = delivery.snapshot->host();
  const auto& planned = delivery.snapshot->blocks.at(update.after.digest);
  const auto file = Walker(host).open_file(path);
  if (!file) return false;
  for (const auto index : *update.blocks) {
    std::string block(std::min(block_size, update.after.size - index * block_size), '\0');
    block.resize(read_at(file->fd, block, index * block_size, host.path(path)));
    if (sha256(block) != planned[index]) return false;
    std::string piece;
    append_tar_file(piece, DeliveryPlan::block_name(path, index), block);
    out(piece);
    delivery.on_bytes(block.size());
  }
  return true;
}

/// The plan goes last, since it depends on what could be read.
inline void write_updates(Delivery& delivery, const Sink& out) {
  Manifest whole;
  std::vector<FileUpdate*> senders;
  for (auto& update : delivery.updates) {
    if (update.blocks && !write_blocks(update, delivery, out)) update.blocks.reset();
    const bool new_directory = update.after.is_directory() && !update.before.is_directory();
    if (!new_directory && (!update.needs_bytes() || update.is_built_there())) continue;
    whole.push_back(update.entry);
    senders.push_back(&update);
  }
  delivery.snapshot->pack(whole, "t", out, delivery.on_bytes);
  for (std::size_t at = 0; at < whole.size(); ++at) senders[at]->note_read(std::move(whole[at]));
  std::string end;
  append_tar_file(end, "plan", DeliveryPlan(delivery).script());
  out(end + tar_end());
}

}  // namespace sandsync::detail
