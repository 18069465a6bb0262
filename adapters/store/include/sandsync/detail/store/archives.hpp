#pragma once

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/codec.hpp"
#include "sandsync/detail/inbound/landing.hpp"
#include "sandsync/detail/inbound/unpack.hpp"
#include "sandsync/detail/store/key.hpp"
#include "sandsync/detail/tree/pack.hpp"
#include "sandsync/protocol/path.hpp"
#include "sandsync/store/store.hpp"

// Trees to and from `<prefix>/inbox/*.tar.gz` and `<prefix>/outbox/*.tar.gz`.
namespace sandsync::detail {

inline constexpr std::string_view inbox = "inbox";
inline constexpr std::string_view outbox = "outbox";

inline std::string archive_key(const StoreLocation& location, std::string_view box,
                               const std::string& name) {
  if (!is_simple_name(name)) fail(Errc::invalid_argument, name, "is not a simple name");
  auto key = location.key(join_path(box, name + ".tar.gz"));
  check_key(key);
  return key;
}

/// Within `subtrees`, if there are any. A store's archives hold `.git` too.
inline Scan scan_subtrees(const Dir& root, FilterSpec spec, std::vector<std::string> subtrees,
                          const std::stop_token& stop) {
  if (std::ranges::count(subtrees, "") == 0) spec.subtrees = std::move(subtrees);
  spec.keep_reserved = true;
  PathFilter filter(std::move(spec));
  return scan(root, filter, stop);
}

/// Streams what a scan found into one object.
inline Report put_archive(const Store& store, const std::string& key, const Dir& root, Scan found,
                          const std::stop_token& stop) {
  Report report{.skipped = std::move(found.skipped), .traffic = {.calls = 1}};
  append(report.skipped, found.unreadable);
  // resoluto-sandbox refuses a whole archive that holds an absolute link.
  Walker walker(root);
  withhold(found.entries, report.skipped, [&](const Entry& entry) {
    const bool is_absolute =
        entry.content.is_link() && walker.read_link(entry.path).value_or("").starts_with('/');
    return is_absolute ? std::optional(SkipCode::unsafe_link) : std::nullopt;
  });
  const auto produce = [&](const Sink& sink) {
    Compressor gzip(Codec::gzip, [&](std::string_view bytes) {
      report.traffic.bytes_sent += bytes.size();
      sink(bytes);
    });
    Packer(root, {.stop = stop}, [&](std::string_view bytes) {
      gzip.write(bytes);
    }).write(found.entries);
    gzip.write(tar_end());
    gzip.finish();
  };
  store.put(key, produce, stop);
  for (const auto& entry : found.entries) {
    if (entry.content.is_special()) {
      report.skipped.push_back(make_skip(entry.path, SkipCode::unreadable));
    } else if (entry.content.exists()) {
      report_change(report, entry.path, {}, entry.content);
    }
  }
  return report;
}

/// Every archive of one box, downloaded whole and within limits before any tree is touched. Later
/// keys override earlier ones.
class BoxContents {
 public:
  BoxContents(const StoreLocation& location, std::string_view box, const Limits& limits,
              const std::stop_token& stop)
      : spool_(Dir::open(directory_.path())) {
    auto archives = location.store.list_prefix(location.key(box), stop);
    std::erase_if(archives, [](const ObjectInfo& object) {
      return !object.key.ends_with(".tar.gz") && !object.key.ends_with(".tgz");
    });
    if (archives.empty()) fail(Errc::not_found, location.key(box), "holds no archive in the store");
    check_file_count(archives.size(), limits);
    report_.traffic.calls = 1 + archives.size();
    Unpacker unpacker(spool_, limits);
    for (const auto& archive : archives) read(location.store, archive.key, unpacker, limits, stop);
    entries_ = unpacker.take();
  }

  /// Writes what the policy of `root` admits.
  Report land_in(const Dir& root, InboundOptions options) && {
    if (options.only) drop_leading_directories(*options.only);
    InboundPolicy policy(root, std::move(options));
    land(policy.admit(std::move(entries_), {}, spool_, report_.skipped), report_);
    return std::move(report_);
  }

 private:
  /// A directory that only leads to allowed paths may not replace what the host has in its place.
  /// Landing makes the parents that are missing.
  void drop_leading_directories(const std::vector<PathGlob>& allowed) {
    std::vector<std::string> paths;
    for (const auto& entry : entries_) {
      if (any_covers(allowed, entry.path)) paths.push_back(entry.path);
    }
    const PathSet wanted(std::move(paths));
    std::erase_if(entries_, [&](const Entry& entry) {
      return entry.content.is_directory() && !wanted.contains(entry.path) &&
             wanted.reaches_into(entry.path);
    });
  }

  void read(const Store& store, const std::string& key, Unpacker& unpacker, const Limits& limits,
            const std::stop_token& stop) {
    std::uint64_t packed = 0;
    std::uint64_t unpacked = 0;
    Decompressor gzip(Codec::gzip, [&](std::string_view bytes) {
      throw_if_stopped(stop);
      unpacked += bytes.size();
      unpacker.write(bytes);
    });
    const auto take = [&](std::string_view bytes) {
      packed += bytes.size();
      gzip.write(bytes);
      // Empty gzip members yield nothing for the unpacker to count.
      constexpr std::uint64_t slack = std::uint64_t{1} << 20U;
      if (packed > 2 * unpacked + slack) check_byte_count(packed, limits);
    };
    try {
      store.get(key, take, stop);
      gzip.finish();
      unpacker.finish();
    } catch (const Error& error) {
      if (error.errc() != Errc::corrupt_data) throw;
      fail(Errc::corrupt_data, key, "is damaged: " + error.message());
    }
    report_.traffic.bytes_received += packed;
  }

  TempDir directory_;
  Spool spool_;
  Manifest entries_;
  Report report_;
};

}  // namespace sandsync::detail
