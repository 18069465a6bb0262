#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/channel/exchange.hpp"

namespace sandsync::detail {

/// The check on bytes in transit that both sides can compute: a length, and the faster checksum
/// that the sandbox has. POSIX requires `cksum`, but Debian's BusyBox has only `sha256sum`.
class TransitCheck {
 public:
  explicit TransitCheck(const Tools& tools) {
    if (tools.has("sha256sum")) kind_ = ChecksumKind::sha256;
    if (tools.has("cksum")) kind_ = ChecksumKind::cksum;
  }

  [[nodiscard]] bool has_checksum() const { return kind_.has_value(); }

  /// The program for `ss_digest`.
  [[nodiscard]] std::string program() const {
    if (!kind_) return ":";
    return kind_ == ChecksumKind::cksum ? "cksum" : "sha256sum";
  }

  /// What `ss_digest` gives for the bytes that `produce` writes.
  [[nodiscard]] std::string of(const Producer& produce) const {
    std::optional<Checksum> sum;
    if (kind_) sum.emplace(*kind_);
    std::uint64_t size = 0;
    produce([&](std::string_view bytes) {
      size += bytes.size();
      if (sum) sum->update(bytes);
    });
    return std::to_string(size) + " " + (sum ? sum->finish() : "");
  }

  [[nodiscard]] std::string of(std::string_view bytes) const {
    return of([&](const Sink& sink) { sink(bytes); });
  }

 private:
  std::optional<ChecksumKind> kind_;
};

}  // namespace sandsync::detail
