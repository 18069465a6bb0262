#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/channel/probe.hpp"
#include "sandsync/detail/scripts/job_scripts.hpp"
#include "sandsync/detail/scripts/workspace_scripts.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// The check on bytes in transit that both sides can compute: a length, and the fastest checksum
/// that the sandbox has.
class TransitCheck {
 public:
  explicit TransitCheck(const Tools& tools) {
    const auto offer = [&](bool present, ChecksumKind kind, std::string_view name) {
      if (kind_ || !present || !checksum_available(kind)) return;
      kind_ = kind;
      name_ = name;
    };
    offer(tools.has("cksum"), ChecksumKind::cksum, "cksum");
    offer(tools.has("md5sum"), ChecksumKind::md5, "md5sum");
    offer(tools.has("sha256sum"), ChecksumKind::sha256, "sha256sum");
    offer(tools.has("od") && tools.has("awk"), ChecksumKind::adler32, "awk");
  }

  [[nodiscard]] std::string_view name() const { return name_; }

  /// Lines that define `ss_digest`.
  [[nodiscard]] std::string script() const {
    std::string_view command = kind_ ? name_ : ":";
    if (kind_ == ChecksumKind::adler32) command = adler32_script;
    return "ss_sum() { " + std::string(command).append("; }\n").append(digest_script);
  }

  /// What `ss_digest` gives for the bytes that `produce` writes.
  [[nodiscard]] std::string of(const std::function<void(const Sink&)>& produce) const {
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
  std::string_view name_ = "none";
};

/// One answer of `report_script`.
struct JobReport {
  bool gone = false;  ///< No status, and no process that could still write one.
  std::optional<int> status{};
  std::uint64_t out_size = 0;
  std::uint64_t err_size = 0;
  std::string out{};
  std::string err{};
};

/// Gives nothing for a report that is damaged.
inline std::optional<JobReport> parse_report(std::string_view text, const TransitCheck& check) {
  const auto heading = take_line(text);
  const auto decoded = base64_decode(text);
  if (!decoded || heading != "report " + check.of(*decoded)) return std::nullopt;
  std::string_view bytes = *decoded;
  auto fields = take_until(bytes, '\n');
  const auto state = take_until(fields, ' ');
  const auto number = [&] { return parse_number<std::uint64_t>(take_until(fields, ' ')); };
  const auto out_size = number();
  const auto out_count = number();
  const auto err_size = number();
  const auto err_count = number();
  const auto status = parse_number<int>(state);
  if (!out_size || !out_count || !err_size || *out_count > bytes.size() ||
      err_count != bytes.size() - *out_count ||
      (!status && state != "running" && state != "gone")) {
    return std::nullopt;
  }
  return JobReport{.gone = state == "gone",
                   .status = status,
                   .out_size = *out_size,
                   .err_size = *err_size,
                   .out = std::string(bytes.substr(0, *out_count)),
                   .err = std::string(bytes.substr(*out_count))};
}

/// Whether a damaged report is much shorter than it says, as when a provider drops its middle.
inline bool report_is_short(std::string_view text) {
  auto heading = take_line(text);
  take_until(heading, ' ');
  return parse_number<std::size_t>(take_until(heading, ' ')).value_or(0) / 3 > text.size() / 4;
}

}  // namespace sandsync::detail
