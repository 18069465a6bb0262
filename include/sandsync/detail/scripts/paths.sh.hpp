// Generated from paths.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::paths {
inline constexpr ShellFunction exists{"exists", "exists() { [ -e \"$1\" ] || [ -L \"$1\" ]; }\n", {}};
inline constexpr ShellFunction is_dir{"is_dir", "is_dir() { [ -d \"$1\" ] && [ ! -L \"$1\" ]; }\n", {}};
inline constexpr ShellFunction resolve{"resolve", "resolve() {\nreal=$1 rest=\nwhile [ ! -e \"$real\" ]; do\nrest=/${real##*/}$rest real=${real%/*}\nreal=${real:-/}\ndone\nreal=$(readlink -f \"$real\" && echo .) || exit\nreal=${real%?.}\nreal=${real%/}$rest\n}\n", {}};
inline constexpr ShellFunction confined{"confined", "confined() {\nresolve \"$1\"\nwanted=$real\nshift\nfor allowed; do\nresolve \"$allowed\"\ncase $wanted/ in \"$real\"/*) real=$wanted && return ;; esac\ndone\nreturn 1\n}\n", {&resolve}};
inline constexpr ShellFunction set_roots{"set_roots", "set_roots() {\nanchor=${1:+$2} roots=\nshift\nfor allowed; do roots=$roots$allowed/./; done\n}\n", {}};
inline constexpr ShellFunction in_roots{"in_roots", "in_roots() {\nif [ -n \"$anchor\" ]; then\nresolve \"$anchor\"\nwanted=$real${1#\"$anchor\"}\nresolve \"${1%/*}\"\n[ \"$real\" = \"${wanted%/*}\" ] && real=$wanted\nreturn\nfi\nuntried=$roots\nwhile [ -n \"$untried\" ]; do\nconfined \"$1\" \"${untried%%/./*}\" && return\nuntried=${untried#*/./}\ndone\nreturn 1\n}\n", {&resolve, &confined}};
inline constexpr ShellFunction locate{"locate", "locate() {\nin_roots \"$1\" && return\nprintf \"'%s' leaves the allowed roots through a link\\n\" \"$1\" >&2\nexit 77\n}\n", {&in_roots}};
inline constexpr ShellFunction inspect_paths{"inspect_paths", "inspect_paths() {\nfor path; do\nif ! in_roots \"$path\"; then printf o\nelif [ -d \"$path\" ]; then printf d\nelif [ -f \"$path\" ]; then printf f\nelif [ -e \"$path\" ]; then printf s\nelse printf a\nfi\ndone\n}\n", {&in_roots}};
}
