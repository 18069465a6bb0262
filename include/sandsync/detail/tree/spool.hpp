#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/tree/view.hpp"

namespace sandsync::detail {

/// One file that holds the bytes of everything about to be written to a tree, found by digest.
/// Nothing from a sandbox gets a name on the host until it leaves the spool.
class Spool {
 public:
  static constexpr std::string_view file_name = "spool";

  explicit Spool(const Dir& directory)
      : file_(directory.create_file(file_name)), path_(directory.path(file_name)) {}

  /// Starts a blob, forgetting one that was begun and not ended.
  void begin() {
    start_ = size_;
    static_cast<void>(hash_.finish());
  }

  void append(std::string_view bytes) {
    hash_.update(bytes);
    write(bytes);
  }

  /// Ends the blob, and sets `content` to its size and digest.
  void end(Content& content) {
    content.set_bytes(size_ - start_, hash_.finish());
    offsets_.emplace(key(content), start_);
  }

  void add(std::string_view bytes, Content& content) {
    begin();
    append(bytes);
    end(content);
  }

  /// Adds a host file or link as it is now, and returns what that was. `watch` sees its bytes
  /// first.
  Entry add(Walker& walker, const std::string& path, EntryKind kind, const Sink& watch = {}) {
    const auto start = size_;
    auto entry = read_entry(walker, path, kind, [&](std::string_view bytes) {
      if (watch) watch(bytes);
      write(bytes);
    });
    if (entry.content.hashed) offsets_.emplace(key(entry.content), start);
    return entry;
  }

  [[nodiscard]] bool has(const Content& content) const {
    return content.hashed && offsets_.contains(key(content));
  }

  [[nodiscard]] std::uint64_t offset_of(const Content& content) const {
    return offsets_.at(key(content));
  }

  /// The bytes of a blob that is known to be small.
  std::string read(const Content& content) {
    std::string bytes(content.size, '\0');
    bytes.resize(read_at(file(), bytes, offset_of(content), path_));
    return bytes;
  }

  void read(const Content& content, const Sink& sink) {
    read_range(file(), offset_of(content), content.size, path_, sink);
  }

  /// The file, with everything written to it.
  const Fd& file() {
    write_with_holes(file_, buffer_, path_);
    buffer_.clear();
    return file_;
  }

 private:
  // With the size, since a sandbox may claim any size for a digest.
  using Key = std::pair<Digest, std::uint64_t>;
  static Key key(const Content& content) { return {content.digest, content.size}; }

  void write(std::string_view bytes) {
    constexpr std::size_t buffer_size = 128 * 1024;
    size_ += bytes.size();
    if (buffer_.size() + bytes.size() <= buffer_size) {
      buffer_ += bytes;
    } else {
      write_with_holes(file(), bytes, path_);
    }
  }

  Fd file_;
  std::string path_;
  std::string buffer_;
  Sha256 hash_;
  std::uint64_t size_ = 0;
  std::uint64_t start_ = 0;
  std::map<Key, std::uint64_t> offsets_;
};

}  // namespace sandsync::detail
