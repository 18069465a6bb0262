// Generated from via.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::via {
inline constexpr ShellFunction ss_via_fail{"ss_via_fail", "ss_via_fail() {\nprintf 'via: %s\\n' \"$1\" >&2\nexit 113\n}\n", {}};
inline constexpr ShellFunction ss_via_begin{"ss_via_begin", "ss_via_begin() {\nss_via=${1:-${TMPDIR:-/tmp}}/.sandsync-via-$2-\nrm -rf \"$ss_via\"*\nss_via=$ss_via$3.$$ ss_via_client=$4 ss_via_checksum=$5\n{ mkdir -p \"${ss_via%/*}/\" && mkdir -m 700 \"$ss_via\"; } || ss_via_fail 'there is no place for a temporary file'\ntrap 'rm -rf \"$ss_via\"' EXIT\n}\n", {&ss_via_fail}};
inline constexpr ShellFunction ss_via_curl{"ss_via_curl", "ss_via_curl() { curl -q -fgsS --retry 2 --connect-timeout 10 -Y 1 -y 30 \"$@\"; }\n", {}};
inline constexpr ShellFunction ss_via_sum{"ss_via_sum", "ss_via_sum() {\nss_via_found=$(\"$ss_via_checksum\" <\"$1\")\necho \"${ss_via_found%%[!0-9a-f]*}\"\n}\n", {}};
inline constexpr ShellFunction ss_via_download{"ss_via_download", "ss_via_download() {\nif [ \"$ss_via_client\" = curl ]; then\nss_via_curl -o \"$ss_via/in\" \"$1\"\nelif wget --version >/dev/null 2>&1; then\nwget -q -t 3 -T 15 -O \"$ss_via/in\" \"$1\"\nelse\nwget -q -O \"$ss_via/in\" \"$1\"\nfi || ss_via_fail \"the download failed with status $?\"\n[ \"$(ss_via_sum \"$ss_via/in\")\" = \"$2\" ] || ss_via_fail 'the download is damaged'\n}\n", {&ss_via_curl, &ss_via_fail, &ss_via_sum}};
inline constexpr ShellFunction ss_via_unpack{"ss_via_unpack", "ss_via_unpack() { \"$@\" <\"$ss_via/in\"; }\n", {}};
inline constexpr ShellFunction ss_via_put{"ss_via_put", "ss_via_put() {\nif [ \"$ss_via_client\" = curl ]; then\nss_via_curl -o /dev/null -T \"$2\" \"$1\"\nelse\nwget -q -t 3 -T 15 -O /dev/null --method=PUT --body-file=\"$2\" \"$1\" 2>/dev/null\nfi\n}\n", {&ss_via_curl}};
inline constexpr ShellFunction ss_via_reply{"ss_via_reply", "ss_via_reply() {\nss_via_body=$1 ss_via_to=$2 ss_via_small=$3\nshift 3\n{ (\"$ss_via_body\"); echo $? >\"$ss_via/status\"; } | \"$@\" >\"$ss_via/out\"\nss_via_packed=$?\n{ [ \"$ss_via_packed\" = 0 ] && read -r ss_via_status <\"$ss_via/status\"; } || ss_via_fail 'the reply cannot be saved'\n[ \"$ss_via_status\" = 0 ] || exit \"$ss_via_status\"\nss_via_size=$(($(wc -c <\"$ss_via/out\")))\nif [ \"$ss_via_size\" -le \"$ss_via_small\" ]; then\necho small && cat \"$ss_via/out\"\nelif ss_via_put \"$ss_via_to\" \"$ss_via/out\"; then\necho \"stored $ss_via_size $(ss_via_sum \"$ss_via/out\")\"\nelse\necho refused && cat \"$ss_via/out\"\nfi\n}\n", {&ss_via_fail, &ss_via_put, &ss_via_sum}};
}
