#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/filter.hpp"
#include "sandsync/detail/archive/tar_header.hpp"

namespace sandsync::detail {

/// Every entry gets `begin` and `end`; between them, a file gets exactly `size` bytes of `data`.
/// The entry stays valid until `end` returns. Any member may be empty.
struct TarHandler {
  std::function<void(const TarEntry&)> begin{};
  Sink data{};
  std::function<void()> end{};
};

/// Reads untrusted ustar, GNU and pax archives, one after another, in bounded memory. Paths, link
/// targets and modes come as they were written, free only of NUL: the handler must confine them.
class TarReader {
 public:
  static constexpr std::size_t max_extension_size = 1 << 20;
  static constexpr unsigned max_extensions_in_a_row = 8;

  explicit TarReader(TarHandler handler) : handler_(std::move(handler)) {}

  void write(std::string_view bytes) {
    if (std::exchange(failed_, true)) fail_tar("reading it has already failed");
    while (!bytes.empty()) {
      if (content_left_ != 0) {
        read_content(take(bytes, content_left_));
      } else if (padding_left_ != 0) {
        take(bytes, padding_left_);
      } else if (block_.empty() && bytes.size() >= tar_block_size) {
        read_block(bytes.substr(0, tar_block_size));
        bytes.remove_prefix(tar_block_size);
      } else if (fill_from(block_, tar_block_size, bytes)) {
        read_block(block_);
        block_.clear();
      }
    }
    failed_ = false;
  }

  /// Whether the bytes so far end with an end marker, or with whole zero blocks after one.
  [[nodiscard]] bool complete() const { return zero_blocks_ >= 2 && block_.empty() && !failed_; }

  void finish() const {
    if (complete()) return;
    if (content_left_ != 0 && extension_type_ == 0) {
      fail(Errc::corrupt_data, entry_.path, "is cut short in the tar archive");
    }
    throw Error(Errc::corrupt_data, "the tar archive is cut short");
  }

 private:
  // Zero blocks and extended headers reach no handler, so no limit of the caller's counts them.
  // They draw on an allowance that each entry tops up.
  static constexpr std::uint64_t max_allowance = 8 << 20;
  static constexpr std::uint64_t allowance_per_entry = 32 << 10;

  static std::string_view take(std::string_view& bytes, std::uint64_t& left) {
    const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(left, bytes.size()));
    const auto taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    left -= count;
    return taken;
  }

  [[noreturn]] static void too_much(const std::string& what) {
    throw Error(Errc::limit_exceeded, "the tar archive has " + what);
  }

  void spend(std::uint64_t bytes) {
    if (bytes > allowance_) too_much("more padding and extended headers than its entries explain");
    allowance_ -= bytes;
  }

  void read_block(std::string_view block) {
    if (block.find_first_not_of('\0') == std::string_view::npos) {
      if (extensions_ != 0) fail_tar("an extended header has no entry");
      spend(tar_block_size);
      ++zero_blocks_;
      return;
    }
    const TarHeader header(block);
    if (std::exchange(zero_blocks_, 0) == 1) fail_tar("a header is blank");
    if (std::string_view("xXgLK").find(header.type()) != std::string_view::npos) {
      begin_extension(header);
    } else {
      begin_entry(header);
    }
    padding_left_ = tar_padding(content_left_);
    if (content_left_ == 0) end_content();
  }

  void read_content(std::string_view bytes) {
    if (extension_type_ != 0) {
      extension_ += bytes;
    } else if (handler_.data) {
      handler_.data(bytes);
    }
    if (content_left_ == 0) end_content();
  }

  void end_content() {
    if (extension_type_ != 0) {
      end_extension();
    } else if (handler_.end) {
      handler_.end();
    }
  }

  void begin_extension(const TarHeader& header) {
    content_left_ = header.size();
    extension_type_ = header.type();
    if (content_left_ > max_extension_size) too_much("an extended header of more than 1 MiB");
    // A global header belongs to no entry, so an archive may end with it.
    if (extension_type_ != 'g' && ++extensions_ > max_extensions_in_a_row) {
      too_much("too many extended headers for one entry");
    }
    spend(tar_block_size + content_left_);
    extension_.clear();
  }

  void end_extension() {
    const char type = std::exchange(extension_type_, '\0');
    if (type == 'L' || type == 'K') {
      extension_.erase(extension_.find_last_not_of('\0') + 1);
      apply_pax_record(next_, type == 'L' ? "path" : "linkpath", extension_);
    } else if (type == 'g') {
      apply_pax_records(global_, extension_);
      if (global_.path || global_.link || global_.size || global_.sparse) {
        fail_tar("a global header gives every entry the same name or size");
      }
    } else {
      apply_pax_records(next_, extension_);
    }
  }

  void begin_entry(const TarHeader& header) {
    if (next_.path) {
      entry_.path = *next_.path;
    } else {
      entry_.path = header.prefix();
      if (!entry_.path.empty()) entry_.path += '/';
      entry_.path += header.text(tar_field::name);
    }
    if (entry_.path.empty()) fail_tar("an entry has no name");
    entry_.size = next_.size ? *next_.size : header.size();
    entry_.kind = kind_of(header.type());
    if (entry_.kind != TarKind::file) entry_.size = 0;
    entry_.link.clear();
    if (entry_.kind == TarKind::symlink || entry_.kind == TarKind::hard_link) {
      entry_.link = next_.link ? *next_.link : header.text(tar_field::link);
    }
    entry_.mode = static_cast<Mode>(header.number(tar_field::mode) & 07777);
    const auto mtime = next_.mtime ? next_.mtime : global_.mtime;
    entry_.mtime = mtime ? *mtime : header.number(tar_field::mtime);

    next_ = {};
    extensions_ = 0;
    allowance_ = std::min(max_allowance, allowance_ + allowance_per_entry);
    content_left_ = entry_.size;
    if (handler_.begin) handler_.begin(entry_);
  }

  [[nodiscard]] TarKind kind_of(char type) const {
    switch (next_.sparse ? 'S' : type) {
      case '\0':
      case '0':
      case '7':
        // Before ustar, a final slash was the only mark of a directory.
        return entry_.path.ends_with('/') && entry_.size == 0 ? TarKind::directory : TarKind::file;
      case '1': return TarKind::hard_link;
      case '2': return TarKind::symlink;
      case '3':
      case '4':
      case '6': return TarKind::special;
      case '5': return TarKind::directory;
      case 'S': fail(Errc::corrupt_data, entry_.path, "is a sparse tar entry, which is not read");
      default:
        fail(Errc::corrupt_data, entry_.path, "has the unknown tar type " + in_quotes({&type, 1}));
    }
  }

  TarHandler handler_;
  TarEntry entry_;
  TarOverrides next_;
  TarOverrides global_;
  std::string block_;  // A header that is split between writes.
  std::string extension_;
  std::uint64_t content_left_ = 0;
  std::uint64_t padding_left_ = 0;
  std::uint64_t allowance_ = max_allowance;
  unsigned zero_blocks_ = 0;
  unsigned extensions_ = 0;
  char extension_type_ = 0;  // Not 0 while the content is an extended header's.
  bool failed_ = false;
};

}  // namespace sandsync::detail
