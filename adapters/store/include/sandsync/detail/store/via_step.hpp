#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/channel/steps.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/store/via.sh.hpp"

// A step that fetches its own upload from a store, and leaves its reply there.
namespace sandsync::detail {

/// What `ss_via_fail` ends a step with.
inline constexpr int via_failure_status = 113;
inline constexpr std::string_view via_failure_mark = "via: ";
inline constexpr std::string_view via_damage = "the download is damaged";

/// The sandbox's programs for using a store.
struct ViaTools {
  std::string_view client{};  ///< "curl" or "wget".
  std::string_view checksum_program{};
  ChecksumKind checksum = ChecksumKind::sha256;
  Codecs codecs{};

  explicit ViaTools(const Tools& tools) : codecs(choose_codecs(tools, Compression::automatic)) {
    if (tools.has("wget")) client = "wget";
    if (tools.has("curl")) client = "curl";
    if (!tools.has("wc")) return;
    if (tools.has("sha256sum")) {
      checksum_program = "sha256sum";
    } else if (tools.has("md5sum") && md5_algorithm() != nullptr) {
      checksum_program = "md5sum";
      checksum = ChecksumKind::md5;
    } else if (tools.has("cksum")) {
      checksum_program = "cksum";
      checksum = ChecksumKind::cksum;
    }
  }

  /// Why they do not suffice, or "".
  [[nodiscard]] std::string_view lack() const {
    if (client.empty()) return "the sandbox has neither curl nor wget";
    return checksum_program.empty() ? "the sandbox needs wc, and sha256sum, md5sum or cksum" : "";
  }
};

/// Where one step's bytes are. An empty URL leaves that direction to the channel.
struct ViaRoute {
  std::string upload_url{};
  std::string upload_sum{};
  std::string reply_url{};
  std::size_t inline_bytes = 0;
};

inline std::string via_script(const Exchange& exchange, const Step& step, const ViaTools& tools,
                              const ViaRoute& route) {
  const auto id = random_id();
  Script script;
  script.define("ss_via_step", step_body(step, exchange.owner))
      .run(sh::via::ss_via_begin,
           {exchange.scratch, exchange.owner.empty() ? id : exchange.owner, id,
            std::string(tools.client), std::string(tools.checksum_program)});
  if (!route.upload_url.empty()) {
    const auto unpack =
        Script().run(sh::via::ss_via_unpack, with_words_of(tools.codecs.decompress));
    script.run(sh::via::ss_via_download, {route.upload_url, route.upload_sum})
        .define(sh::step::receive)
        .define("ss_upload", unpack.text());
  }
  if (route.reply_url.empty()) return script.add("(ss_via_step)\n").text();
  const Script::Words words{"ss_via_step", route.reply_url, std::to_string(route.inline_bytes)};
  return script.run(sh::via::ss_via_reply, with_words_of(tools.codecs.compress, words)).text();
}

/// What went wrong, if `error` is a failure to use the store, and not of the step itself.
inline std::optional<std::string> via_failure(const Error& error) {
  std::string_view output = error.details().output;
  const auto at = output.rfind(via_failure_mark);
  if (error.errc() != Errc::sandbox_failed || error.details().status != via_failure_status ||
      at == std::string_view::npos) {
    return std::nullopt;
  }
  output.remove_prefix(at + via_failure_mark.size());
  return printable(take_line(output).substr(0, 100));
}

}  // namespace sandsync::detail
