#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/channel/exchange.hpp"

namespace sandsync::detail {

/// The check on bytes in transit that both sides can compute: a length, and the fastest checksum
/// that the sandbox has. POSIX requires `cksum`, but Debian's BusyBox lacks it. A host in FIPS mode
/// lacks MD5.
class TransitCheck {
 public:
  explicit TransitCheck(const Tools& tools) {
    if (tools.has("cksum")) {
      program_ = "cksum";
    } else if (tools.has("md5sum") && md5_algorithm() != nullptr) {
      program_ = "md5sum";
      kind_ = ChecksumKind::md5;
    } else if (tools.has("sha256sum")) {
      program_ = "sha256sum";
      kind_ = ChecksumKind::sha256;
    }
  }

  [[nodiscard]] bool has_checksum() const { return program_ != ":"; }

  /// The program for `ss_digest`.
  [[nodiscard]] const std::string& program() const { return program_; }

  /// What `ss_digest` gives for the bytes that `produce` writes.
  [[nodiscard]] std::string of(const Producer& produce) const {
    Checksum sum(kind_);
    std::uint64_t size = 0;
    produce([&](std::string_view bytes) {
      size += bytes.size();
      if (has_checksum()) sum.update(bytes);
    });
    return std::to_string(size) + " " + (has_checksum() ? sum.finish() : "");
  }

  [[nodiscard]] std::string of(std::string_view bytes) const {
    return of([&](const Sink& sink) { sink(bytes); });
  }

 private:
  std::string program_ = ":";
  ChecksumKind kind_ = ChecksumKind::cksum;
};

}  // namespace sandsync::detail
