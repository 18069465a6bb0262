// Generated from gnu_find.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::gnu_find {
inline constexpr ShellFunction describe{"describe", "describe() { find \"$@\" \\( -type d -printf '%M %p\\0' -o -printf '%M %s %T@ %i %C@ %p\\0' \\); }\n", {}};
inline constexpr ShellFunction describe_pruning{"describe_pruning", "describe_pruning() {\nstart=$1\nshift\ndescribe \"$start\" -ignore_readdir_race \"$@\" -prune -printf 'x%y %p\\0' -o\n}\n", {&describe}};
inline constexpr ShellFunction changed_at{"changed_at", "changed_at() { find \"$1\" -printf %C@; }\n", {}};
}
