// Generated from probe.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
namespace sandsync::detail::sh::probe {
inline constexpr ShellFunction ss_within{"ss_within", "ss_within() {\nif timeout 1 sh -c :; then timeout \"$@\"; return; fi\n{ (shift && exec \"$@\" <&8) & } 8<&0\nss_reader=$!\n{ sleep \"$1\" && kill \"$ss_reader\"; } >/dev/null &\nwait \"$ss_reader\"\nkill \"$!\"\n} 2>/dev/null\n", {}};
inline constexpr ShellFunction ss_find_stdin{"ss_find_stdin", "ss_find_stdin() { printf \"stdin \"; ss_within 3 head -n 1; echo; }\n", {&ss_within}};
inline constexpr ShellFunction ss_find_end_of_input{"ss_find_end_of_input", "ss_find_end_of_input() {\n[ -n \"$(ss_within 2 sh -c \"while read -r _; do :; done; echo ends\")\" ] || echo input endless\n}\n", {&ss_within}};
inline constexpr ShellFunction ss_works{"ss_works", "ss_works() {\ncase $1 in\ntar) tar -cf - /dev/null || [ \"$(tar -cf - /dev/null | wc -c)\" -gt 0 ] ;;\nfind) [ \"$(find /dev/null -maxdepth 0 -path x -prune -o -exec sh -c \"echo y\" {} +)\" = y ] ;;\nstat) stat -c %s / || stat -f %z / ;;\nxargs) printf \"a b\\0\" | xargs -0 sh -c \"[ \\$# = 1 ]\" sh ;;\nsort) [ \"$(printf \"b\\0a\\0\" | sort -z)\" = ab ] ;;\nuniq) uniq -z || command -v tr ;;\ncomm) comm -z - /dev/null ;;\ndd) dd iflag=fullblock ;;\ngit) git --version ;;\nbase64) [ \"$(echo eQ== | base64 -d)\" = y ] ;;\nesac\n} </dev/null >/dev/null 2>&1\n", {}};
inline constexpr ShellFunction ss_find_tools{"ss_find_tools", "ss_find_tools() {\nexport LC_ALL=C\nprintf tools\nfor ss_tool; do\ncommand -v \"$ss_tool\" >/dev/null && ss_works \"$ss_tool\" && printf \" %s\" \"$ss_tool\"\ndone\nif tar -cf - --null --no-unquote -T /dev/null >/dev/null; then printf \" gnu-tar\"\nelif tar -cf - --format gnutar -T /dev/null >/dev/null; then printf \" bsd-tar\"\nfi\ncase $(find /dev/null -ignore_readdir_race -printf %C@) in [0-9]*) printf \" gnu-find\" ;; esac\ncase $(cp --version) in *\"coreutils) 9\"* | *\"coreutils) \"[1-9][0-9]* | *\"coreutils) 8.3\"[0-9]*) printf \" gnu-cp\" ;; esac\necho\n} 2>/dev/null\n", {&ss_works}};
inline constexpr ShellFunction ss_answer{"ss_answer", "ss_answer() {\nif [ \"$2\" = base64 ] && command -v base64 >/dev/null 2>&1; then\necho answer base64\n\"$1\" </dev/null | base64\nelse\necho answer raw\n(\"$1\") </dev/null\nfi\n:\n}\n", {}};
inline constexpr ShellFunction ss_check_tools{"ss_check_tools", "ss_check_tools() {\nfor ss_tool; do\ncommand -v \"$ss_tool\" >/dev/null 2>&1 || { ss_mark stale; exit; }\ndone\n}\n", {&frame::ss_mark}};
}
