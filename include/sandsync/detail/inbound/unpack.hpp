#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/tar_reader.hpp"
#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/tree/spool.hpp"

namespace sandsync::detail {

/// Reads untrusted tar archives into a spool, within limits. Of a path that comes twice, the last
/// entry counts.
class Unpacker {
 public:
  Unpacker(Spool& spool, const Limits& limits)
      : spool_(&spool),
        limits_(limits),
        reader_({.begin = [this](const TarEntry& header) { begin(header); },
                 .data = [this](std::string_view bytes) { data(bytes); },
                 .end = [this] { end(); }}) {}
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker() = default;

  void write(std::string_view bytes) { reader_.write(bytes); }

  /// Throws unless the last archive ended properly.
  void finish() { reader_.finish(); }

  /// The entries that arrived whole. The root itself is left out; a hard link is a copy of the
  /// earlier entry that it names, or special if there is none.
  Manifest take() {
    Manifest entries;
    entries.reserve(arrived_.size());
    while (!arrived_.empty()) {
      auto node = arrived_.extract(arrived_.begin());
      entries.push_back({.path = std::move(node.key()),
                         .content = node.mapped().content,
                         .mtime = node.mapped().mtime});
    }
    return entries;
  }

 private:
  void begin(const TarEntry& header) {
    path_ = admit_path(header.path, limits_);
    if (!path_.empty()) check_file_count(++files_, limits_);
    path_bytes_ += path_.size();
    check_path_bytes(path_bytes_, limits_);
    const auto latest = now_nanoseconds() / nanoseconds_per_second;
    current_ = {
        .content = content_of(header),
        .mtime = std::clamp<std::int64_t>(header.mtime, 0, latest) * nanoseconds_per_second};
    const auto size = std::max(header.size, current_.content.size);
    check_byte_count(size, limits_);
    check_byte_count(bytes_ += size, limits_);
    streaming_ = header.kind == TarKind::file;
    if (streaming_) spool_->begin();
  }

  Content content_of(const TarEntry& header) {
    if (header.kind == TarKind::file) return make_content(EntryKind::file, header.mode);
    if (header.kind == TarKind::directory) return make_content(EntryKind::directory, header.mode);
    if (header.kind == TarKind::symlink && !header.link.empty() && header.link.size() < PATH_MAX &&
        header.link.find('\0') == std::string::npos) {
      auto link = make_content(EntryKind::symlink);
      spool_->add(header.link, link);
      return link;
    }
    if (header.kind == TarKind::hard_link) {
      const auto first = arrived_.find(normal_path(header.link).value_or(""));
      if (first != arrived_.end() && first->second.content.has_bytes())
        return first->second.content;
    }
    return make_content(EntryKind::special);
  }

  void data(std::string_view bytes) {
    if (streaming_) spool_->append(bytes);
  }

  void end() {
    if (streaming_) spool_->end(current_.content);
    if (!path_.empty()) arrived_.insert_or_assign(std::move(path_), current_);
  }

  struct Unpacked {
    Content content{};
    std::int64_t mtime = 0;
  };
  struct TreeOrder {
    bool operator()(const std::string& a, const std::string& b) const { return path_less(a, b); }
  };

  Spool* spool_;
  Limits limits_;
  TarReader reader_;
  std::map<std::string, Unpacked, TreeOrder> arrived_;
  std::string path_;
  Unpacked current_;
  bool streaming_ = false;
  std::uint64_t files_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t path_bytes_ = 0;
};

}  // namespace sandsync::detail
