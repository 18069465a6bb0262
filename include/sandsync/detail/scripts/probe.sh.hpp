// Generated from probe.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
namespace sandsync::detail::sh::probe {
inline constexpr ShellFunction ss_find_stdin{"ss_find_stdin", "ss_find_stdin() {\nprintf 'stdin '\nif command -v timeout >/dev/null 2>&1; then\ntimeout 3 head -n 1\nelse\n{ head -n 1 <&8 & } 8<&0\nss_reader=$!\n{ sleep 3 && kill \"$ss_reader\"; } >/dev/null 2>&1 &\nwait \"$ss_reader\"\nkill \"$!\"\nfi 2>/dev/null\necho\n}\n", {}};
inline constexpr ShellFunction ss_find_tools{"ss_find_tools", "ss_find_tools() {\nexport LC_ALL=C\nprintf tools\nfor ss_tool; do\ncommand -v \"$ss_tool\" >/dev/null 2>&1 && printf ' %s' \"$ss_tool\"\ndone\ncase $(tar --version 2>&1) in *'GNU tar'*) printf ' gnu-tar' ;; esac\ncase $(find /dev/null --version 2>&1) in *'GNU findutils'*) printf ' gnu-find' ;; esac\necho\n}\n", {}};
inline constexpr ShellFunction ss_answer{"ss_answer", "ss_answer() {\nif [ \"$2\" = base64 ] && command -v base64 >/dev/null 2>&1; then\necho answer base64\n\"$1\" </dev/null | base64\nelse\necho answer raw\n(\"$1\") </dev/null\nfi\n:\n}\n", {}};
inline constexpr ShellFunction ss_check_tools{"ss_check_tools", "ss_check_tools() {\nfor ss_tool; do\ncommand -v \"$ss_tool\" >/dev/null 2>&1 || { ss_mark stale; exit; }\ndone\n}\n", {&frame::ss_mark}};
}
