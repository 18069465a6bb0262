// Generated from listing.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/paths.sh.hpp"
#include "sandsync/detail/scripts/userland.sh.hpp"
namespace sandsync::detail::sh::listing {
inline constexpr ShellFunction say{"say", "say() { printf '%s\\0' \"$@\"; }\n", {}};
inline constexpr ShellFunction tell_trouble{"tell_trouble", "tell_trouble() {\ntold=0\nwhile [ \"$told\" -lt 20 ] && IFS= read -r line; do\ncase $line in *'No such file'* | *'Not a directory'*) continue ;; esac\nprintf '!%.1000s\\0' \"$line\"\ntold=$((told + 1))\ndone\n}\n", {}};
inline constexpr ShellFunction enter_directory{"enter_directory", "enter_directory() {\nlocate \"$1\"\ncd \"$real/\" || exit\nsay \"$(stat_as %A %Sp .) ./\"\n}\n", {&paths::locate, &say, &userland::stat_as}};
inline constexpr ShellFunction list_from{"list_from", "list_from() {\nexists \"$1\" || return 0\n{ trouble=$(describe_pruning \"$@\" 2>&1 >&5) && return; } 5>&1\nprintf '%s\\n' \"${trouble:-find failed}\" | tell_trouble\nfind \"$@\" -prune -o -type d -exec sh -c 'for path; do\n[ -r \"$path\" ] && [ -x \"$path\" ] || printf \"unreadable %s/\\0\" \"$path\"\ndone' sh {} + 2>/dev/null || :\n}\n", {&paths::exists, &tell_trouble}};
inline constexpr ShellFunction holds_itself{"holds_itself", "holds_itself() {\nabove=$1\nwhile [ \"$above\" != . ]; do\nabove=${above%/*}\nif [ \"$above\" -ef \"$1\" ]; then return 0; fi\ndone\nreturn 1\n}\n", {}};
inline constexpr ShellFunction list_through{"list_through", "list_through() {\nfor link; do\nif [ ! -e \"$link\" ]; then say \"dangling $link\"\nelif ! in_roots \"$PWD/$link\"; then\nif [ -d \"$link\" ]; then say \"outside-dir $link\"; else say \"outside $link\"; fi\nelif [ ! -d \"$link\" ]; then say \"$(stat_as '%A %s %Y' '%Sp %z %m' -L \"$link\") $link\"\nelif holds_itself \"$link\"; then say \"loop $link\"\nelse list_from \"$link/.\" -name .git\nfi\ndone\n}\n", {&say, &paths::in_roots, &userland::stat_as, &holds_itself, &list_from}};
}
