#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/archive/filter.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/os/file.hpp"

// Where the content of revisions is. It lies in pack files, which are nothing but bytes.
namespace sandsync::detail::revisions {

/// The place of the content with one digest.
struct Blob {
  enum class Form : std::uint8_t {
    bytes,
    blocks,  ///< The digests of its blocks, each a blob of its own.
    git,     ///< "OBJECT COMMIT": an object of the host's repository, and a commit that holds it.
    damaged  ///< Only in memory.
  };

  Digest digest{};
  std::uint64_t pack = 0;
  std::uint64_t offset = 0;
  std::uint32_t size = 0;  ///< In the pack.
  Form form = Form::bytes;
  bool from_sandbox = false;  ///< The host did not have it before a sandbox sent it.
};

inline std::string pack_name(std::uint64_t pack) { return "pack-" + std::to_string(pack); }

/// Blobs by digest. Every command loads one, and `std::unordered_map` would take several times the
/// time and the memory.
class BlobTable {
 public:
  [[nodiscard]] const Blob* find(const Digest& digest) const {
    const auto number = slots_[slot_of(digest)];
    return number != 0 && blobs_[number - 1].form != Blob::Form::damaged ? &blobs_[number - 1]
                                                                         : nullptr;
  }

  /// Replaces any with the same digest.
  void add(const Blob& blob) {
    auto& number = slots_[slot_of(blob.digest)];
    if (number != 0) {
      blobs_[number - 1] = blob;
      return;
    }
    blobs_.push_back(blob);
    number = static_cast<std::uint32_t>(blobs_.size());
    if (2 * blobs_.size() < slots_.size()) return;
    slots_.assign(4 * slots_.size(), 0);
    for (std::uint32_t at = 0; at < blobs_.size(); ++at)
      slots_[slot_of(blobs_[at].digest)] = at + 1;
  }

  [[nodiscard]] const std::deque<Blob>& all() const { return blobs_; }

 private:
  [[nodiscard]] std::size_t slot_of(const Digest& digest) const {
    std::size_t slot = 0;
    std::memcpy(&slot, digest.data(), sizeof slot);
    for (;; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == 0 || blobs_[slots_[slot] - 1].digest == digest) return slot;
    }
  }

  std::deque<Blob> blobs_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(256);  ///< Count from 1.
};

/// The file that lists every blob, in rows of one size, of which the last for a digest counts. It
/// has no checksum, since content is checked against its digest whenever it is read. Its members
/// need the store's lock.
class BlobIndex {
 public:
  static constexpr std::string_view file_name = "index-1";  ///< The number is the format's version.
  static constexpr std::size_t row_size = 54;

  /// Catches up with what other commands have written.
  void refresh(const Dir& folder) {
    const auto path = folder.path(file_name);
    if (!file_ || status_of(file_, path).links == 0) {
      *this = {};
      file_ = folder.open_for_update(file_name);
    }
    const auto size = status_of(file_, path).size;
    std::string row;
    read_range(file_, read_, size - std::min(size, read_), path, [&](std::string_view bytes) {
      while (fill_from(row, row_size, bytes)) {
        note(parse_row(row));
        row.clear();
        read_ += row_size;
      }
    });
  }

  /// Writes over a row that was left half written.
  void append(const std::vector<Blob>& blobs, const Dir& folder) {
    const auto path = folder.path(file_name);
    if (::lseek(file_.get(), static_cast<off_t>(read_), SEEK_SET) < 0) fail_io("write", path);
    write_all(file_, rows_of(blobs), path);
    read_ += blobs.size() * row_size;
    for (const auto& blob : blobs) note(blob);
  }

  void replace(const std::vector<Blob>& blobs, const Dir& folder) {
    folder.write(file_name, rows_of(blobs), Dir::Durability::synced);
    file_.reset();
    refresh(folder);
  }

  /// For this command, so that it stores the content afresh.
  void forget(const Digest& digest) { table_.add({.digest = digest, .form = Blob::Form::damaged}); }

  [[nodiscard]] const BlobTable& table() const { return table_; }
  [[nodiscard]] const Fd& file() const { return file_; }

  /// Of the packs and the index together.
  [[nodiscard]] std::uint64_t bytes() const { return read_ + stored_; }

  static Blob parse_row(std::string_view row) {
    Blob blob;
    std::memcpy(blob.digest.data(), row.data(), blob.digest.size());
    row.remove_prefix(blob.digest.size());
    const auto take = [&](std::size_t width) {
      std::uint64_t value = 0;
      for (const char byte : row.substr(0, width))
        value = value << 8U | static_cast<unsigned char>(byte);
      row.remove_prefix(width);
      return value;
    };
    blob.pack = take(8);
    blob.offset = take(8);
    blob.size = static_cast<std::uint32_t>(take(4));
    blob.form = std::min(static_cast<Blob::Form>(take(1)), Blob::Form::damaged);
    blob.from_sandbox = take(1) != 0;
    return blob;
  }

 private:
  static std::string rows_of(const std::vector<Blob>& blobs) {
    std::string rows;
    rows.reserve(blobs.size() * row_size);
    const auto put = [&](std::uint64_t value, unsigned width) {
      while (width-- > 0) rows += static_cast<char>(value >> (8 * width));
    };
    for (const auto& blob : blobs) {
      rows.append(reinterpret_cast<const char*>(blob.digest.data()), blob.digest.size());
      put(blob.pack, 8);
      put(blob.offset, 8);
      put(blob.size, 4);
      put(static_cast<std::uint64_t>(blob.form), 1);
      put(blob.from_sandbox ? 1 : 0, 1);
    }
    return rows;
  }

  void note(const Blob& blob) {
    table_.add(blob);
    stored_ += blob.size;
  }

  Fd file_;
  std::uint64_t read_ = 0;
  std::uint64_t stored_ = 0;
  BlobTable table_;
};

}  // namespace sandsync::detail::revisions
