// Generated from process.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::process {
inline constexpr ShellFunction ss_in_new_group{"ss_in_new_group", "ss_in_new_group() {\ncommand -v setsid >/dev/null 2>&1 && exec setsid \"$@\"\n[ \"${BASH_VERSION-}\" ] || exec \"$@\"\nset -m\n\"$@\" <&0 &\nwait \"$!\" 2>/dev/null\n}\n", {}};
inline constexpr ShellFunction ss_alive{"ss_alive", "ss_alive() {\n[ -d /proc/self ] || { kill -0 \"$1\"; return; }\ncase $(cat \"/proc/$1/cmdline\") in *\"$2\"*) ;; *) false ;; esac\n} 2>/dev/null\n", {}};
inline constexpr ShellFunction ss_process_tree{"ss_process_tree", "ss_process_tree() {\necho \"$1\"\n[ -d /proc/self ] || for ss_child in $(pgrep -P \"$1\"); do ss_process_tree \"$ss_child\"; done\nfor ss_stat in /proc/[0-9]*/stat; do\nread -r ss_line <\"$ss_stat\" || continue\ncase ${ss_line##*) } in ?\" $1 \"*) ss_process_tree \"${ss_line%% *}\" ;; esac\ndone\n}\n", {}};
inline constexpr ShellFunction ss_signal{"ss_signal", "ss_signal() {\nss_any=1\nfor ss_target in $2; do kill \"-$1\" \"$ss_target\" && ss_any=0; done\nreturn \"$ss_any\"\n}\n", {}};
inline constexpr ShellFunction ss_end{"ss_end", "ss_end() {\nss_targets=-$1 ss_left=$2\nss_signal 0 \"$ss_targets\" || ss_targets=$(ss_process_tree \"$1\")\nss_signal TERM \"$ss_targets\"\nwhile [ $((ss_left -= 1)) -ge 0 ]; do\nss_signal 0 \"$ss_targets\" || return 0\nsleep 0.1 || { sleep 1; break; }\ndone\nss_signal KILL \"$ss_targets\" || :\n} 2>/dev/null\n", {&ss_signal, &ss_process_tree}};
inline constexpr ShellFunction print_tagged{"print_tagged", "print_tagged() {\n{ [ -d /proc/self ] && command -v grep >/dev/null; } || { echo '?'; return; }\ngrep -l -e \"$1\" /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | while read -r file; do\nprocess=${file%/*}\ncase $file in\n*cmdline) ss_process_tree \"${process##*/}\" 2>/dev/null ;;\n*) echo \"${process##*/}\" ;;\nesac\ndone\n}\n", {&ss_process_tree}};
inline constexpr ShellFunction ss_end_tagged{"ss_end_tagged", "ss_end_tagged() {\nss_targets=$(print_tagged \"$1\")\n[ \"$ss_targets\" != '?' ] && ss_signal TERM \"$ss_targets\" || return 0\nfor _ in 1 2 3 4 5 6 7 8 9 10; do\nss_signal 0 \"$ss_targets\" || break\nsleep 0.1 || { sleep 1; break; }\ndone\nss_signal KILL \"$ss_targets $(print_tagged \"$1\")\" || :\n} 2>/dev/null\n", {&print_tagged, &ss_signal}};
}
