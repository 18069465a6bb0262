// Generated from step.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
namespace sandsync::detail::sh::step {
inline constexpr ShellFunction ss_begin_steps{"ss_begin_steps", "ss_begin_steps() {\nexport LC_ALL=C COPYFILE_DISABLE=1\nss_nonce=$1\n}\n", {}};
inline constexpr ShellFunction ss_step{"ss_step", "ss_step() {\nss_body=$1\nshift\nss_mark step\nif [ $# = 0 ]; then\n(\"$ss_body\") >&2\nss_status=$?\nelse\n{ ss_status=$({\n{ (\"$ss_body\") 7>&- 8>&-; echo $? >&7; } | { \"$@\" >&8 || echo 125 >&7; }\n} 7>&1); } 8>&1\nfi\nss_mark end \"$ss_status\"\n[ \"$ss_status\" = 0 ] || exit 1\n}\n", {&frame::ss_mark}};
inline constexpr ShellFunction receive{"receive", "receive() {\n{ ss_whole=$({\n{ ss_upload && echo yes >&7; } | { \"$@\" >&8 7>&- 8>&- && cat >/dev/null; }\n} 7>&1); } 8>&1 && [ \"$ss_whole\" = yes ]\n}\n", {}};
inline constexpr ShellFunction ss_write_file{"ss_write_file", "ss_write_file() (umask 077; exec >\"$1\"; chmod \"$2\" \"$1\" && cat)\n", {}};
inline constexpr ShellFunction ss_receive_file{"ss_receive_file", "ss_receive_file() {\nss_part=${1%/*}/.sandsync-part-$3\nif [ -d \"$1\" ]; then printf '%s is a directory\\n' \"$1\" >&2; exit 1; fi\nmkdir -p \"${1%/*}/\" && rm -f \"$ss_part\" || exit\nif receive ss_write_file \"$ss_part\" \"$2\"; then mv -f \"$ss_part\" \"$1\"; else rm -f \"$ss_part\"; false; fi\n}\n", {&receive, &ss_write_file}};
inline constexpr ShellFunction ss_digest{"ss_digest", "ss_digest() {\nss_is=$(\"$1\" <\"$2\")\nss_is=\"$(($(wc -c <\"$2\"))) ${ss_is%%[!0-9a-f]*}\"\n}\n", {}};
}
