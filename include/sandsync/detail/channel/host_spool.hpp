#pragma once

#include <fcntl.h>

#include <string>

#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/os/file.hpp"

// Whole files on the host, for providers that move only those. They live in a private directory.
namespace sandsync::detail {

/// Writes a new file that only this user can read, and returns its size.
inline std::uint64_t write_spool(const std::string& path, const Producer& produce) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) fail_io("create", path);
  produce([&](std::string_view bytes) { write_all(file, bytes, path); });
  return status_of(file, path).size;
}

/// Returns the count read. A provider may have copied a link or a pipe, so only a file is read.
inline std::uint64_t read_spool(const std::string& path, const Sink& sink,
                                std::uint64_t offset = 0) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file || status_of(file, path).kind != EntryKind::file) {
    throw Error(Errc::corrupt_data, "the provider's download did not give a regular file");
  }
  return read_range(file, offset, UINT64_MAX, path, sink);
}

}  // namespace sandsync::detail
