#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/checksum.hpp"
#include "sandsync/detail/channel/steps.hpp"
#include "sandsync/detail/os/temp.hpp"

// A step that fetches its own upload from a store, and leaves its reply there.
namespace sandsync::detail {

/// A step ends with this status, and a last line `via: CAUSE`, when the detour itself failed.
inline constexpr int via_failure_status = 113;
inline constexpr std::string_view via_failure_mark = "via: ";
inline constexpr std::string_view via_damage = "the download is damaged";

/// Makes the private directory `$ss_via`, for as long as the step runs.
inline constexpr std::string_view via_begin_script =
    R"sh(ss_via_fail() { printf 'via: %s\n' "$1" >&2; exit 113; }
ss_via=${ss_via_scratch:-${TMPDIR:-/tmp}}/.sandsync-via-$ss_via_owner-
rm -rf "$ss_via"*
ss_via=$ss_via$ss_via_id.$$
{ mkdir -p "${ss_via%/*}/" && mkdir -m 700 "$ss_via"; } || ss_via_fail 'there is no place for a temporary file'
trap 'rm -rf "$ss_via"' EXIT
)sh";

/// `ss_via_get URL FILE` and `ss_via_put URL FILE`.
inline constexpr std::string_view via_curl_script =
    R"sh(ss_via_curl() { curl -q -fgsS --retry 2 --connect-timeout 10 -Y 1 -y 30 "$@"; }
ss_via_get() { ss_via_curl -o "$2" "$1"; }
ss_via_put() { ss_via_curl -o /dev/null -T "$2" "$1"; }
)sh";

/// BusyBox's wget has none of GNU's options, and cannot upload.
inline constexpr std::string_view via_wget_script = R"sh(ss_via_get() {
  wget --version >/dev/null 2>&1 || { wget -q -O "$2" "$1"; return; }
  wget -q -t 3 -T 15 -O "$2" "$1"
}
ss_via_put() { wget -q -t 3 -T 15 -O /dev/null --method=PUT --body-file="$2" "$1" 2>/dev/null; }
)sh";

/// Nothing reads the download until it has been verified.
inline constexpr std::string_view via_download_script =
    R"sh(ss_via_get "$ss_via_from" "$ss_via/in" || ss_via_fail "the download failed with status $?"
ss_via_found=$("$ss_via_summer" <"$ss_via/in")
[ "${ss_via_found%%[!0-9a-f]*}" = "$ss_via_sum" ] || ss_via_fail 'the download is damaged'
ss_upload() { ss_via_unpack <"$ss_via/in"; }
)sh";

/// Prints the line `stored SIZE SUM`; or the line `small` or `refused`, and then the bytes.
inline constexpr std::string_view via_reply_script =
    R"sh({ (ss_via_step); echo $? >"$ss_via/status"; } | ss_via_pack >"$ss_via/out"
ss_via_packed=$?
{ [ "$ss_via_packed" = 0 ] && read -r ss_via_status <"$ss_via/status"; } || ss_via_fail 'the reply cannot be saved'
[ "$ss_via_status" = 0 ] || exit "$ss_via_status"
ss_via_size=$(($(wc -c <"$ss_via/out")))
if [ "$ss_via_size" -le "$ss_via_small" ]; then
  echo small && cat "$ss_via/out"
elif ss_via_put "$ss_via_to" "$ss_via/out"; then
  ss_via_found=$("$ss_via_summer" <"$ss_via/out")
  echo "stored $ss_via_size ${ss_via_found%%[!0-9a-f]*}"
else
  echo refused && cat "$ss_via/out"
fi
)sh";

/// The sandbox's programs for the detour.
struct ViaTools {
  std::string_view client{};  ///< A script that defines `ss_via_get` and `ss_via_put`.
  std::string_view summer{};
  ChecksumKind checksum = ChecksumKind::sha256;
  Codecs codecs{};

  explicit ViaTools(const Tools& tools) : codecs(choose_codecs(tools, Compression::automatic)) {
    if (tools.has("wget")) client = via_wget_script;
    if (tools.has("curl")) client = via_curl_script;
    if (!tools.has("wc")) return;
    if (tools.has("sha256sum")) {
      summer = "sha256sum";
    } else if (tools.has("cksum")) {
      summer = "cksum";
      checksum = ChecksumKind::cksum;
    }
  }

  /// Why they do not suffice, or "".
  [[nodiscard]] std::string_view lack() const {
    if (client.empty()) return "the sandbox has neither curl nor wget";
    return summer.empty() ? "the sandbox needs wc, and sha256sum or cksum" : "";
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
  const auto define = [](std::string_view name, std::string_view body) {
    return std::string(name).append("() {\n").append(body).append("\n}\n");
  };
  const auto id = random_id();
  auto script = assign("ss_via_scratch", exchange.scratch) + assign("ss_via_id", id) +
                assign("ss_via_owner", exchange.owner.empty() ? id : exchange.owner) +
                assign("ss_via_summer", tools.summer) +
                define("ss_via_step", step_body(step, exchange.owner));
  script.append(via_begin_script).append(tools.client);
  if (!route.upload_url.empty()) {
    script += assign("ss_via_from", route.upload_url) + assign("ss_via_sum", route.upload_sum) +
              define("ss_via_unpack", tools.codecs.decompress);
    script.append(via_download_script).append(sh::step::receive.text);
  }
  if (route.reply_url.empty()) return script + "(ss_via_step)\n";
  script += assign("ss_via_to", route.reply_url) +
            assign("ss_via_small", std::to_string(route.inline_bytes)) +
            define("ss_via_pack", tools.codecs.compress);
  return script.append(via_reply_script);
}

/// What went wrong, if `error` is a failure of the detour and not of the step itself.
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
