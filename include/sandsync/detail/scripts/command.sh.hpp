// Generated from command.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
namespace sandsync::detail::sh::command {
inline constexpr ShellFunction ss_watch_command{"ss_watch_command", "ss_watch_command() {\nread -r ss_status ss_leader\n[ \"$ss_status\" = leader ] || { echo \"$ss_status\"; return; }\ntrap '' HUP\ntrap 'ss_end \"$ss_leader\" 10; exit' TERM\ncase $1 in *.*) sleep 0.001 || set -- $((${1%.*} + 1)) ;; esac\nss_timer=\nif [ -n \"$1\" ]; then\nsleep \"$1\" >/dev/null &\nss_timer=$!\nfi\nexec 7<&0\nif read -r ss_status; then\necho \"$ss_status\"\n[ -z \"$ss_timer\" ] || kill -KILL \"$ss_timer\"\nfi <&7 &\nif [ -n \"$ss_timer\" ] && wait \"$ss_timer\"; then\nss_end \"$ss_leader\" 10\necho timeout\nfi\nwait\n}\n", {&process::ss_end}};
inline constexpr ShellFunction ss_run_command{"ss_run_command", "ss_run_command() {\nexec 8>&2 9>&1 2>/dev/null\nss_mark begin >&8\nss_status=$({\ntrap : HUP\n(ss_in_new_group sh -c 'echo leader $$ >&7 && printf \"~#%s begin %s;\" \"$1\" $$ && exec sh -c \"$2\" 7>&-' \\\nsh \"$ss_nonce\" \"$1\" 7>&1 >&9 2>&8 8>&- 9>&-)\necho $?\n} | ss_watch_command \"${2-}\" 8>&- 9>&-)\n[ -z \"${ss_ended-}\" ] || true >\"$ss_ended\"\ncase $ss_status in *timeout*) ss_mark timeout && ss_status=124 ;; esac\nss_mark end \"$ss_status\"\nss_mark end \"$ss_status\" >&8\n}\n", {&frame::ss_mark, &process::ss_in_new_group, &ss_watch_command}};
}
