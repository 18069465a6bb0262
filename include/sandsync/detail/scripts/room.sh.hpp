// Generated from room.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::room {
inline constexpr ShellFunction ss_find_room{"ss_find_room", "ss_find_room() {\nss_usual=$1 ss_room='' ss_most=0\nwhile [ -n \"$ss_usual\" ] && [ ! -d \"$ss_usual\" ]; do ss_usual=${ss_usual%/*}; done\nfor ss_place in \"$ss_usual/\" \"${TMPDIR:-/tmp}\" /tmp /var/tmp /dev/shm; do\n{ [ -d \"$ss_place\" ] && [ -w \"$ss_place\" ]; } || continue\n[ \"$ss_place\" = \"$ss_usual/\" ] || touch -c \"$ss_place\" || continue\nss_free=$(df -Pk \"$ss_place\" | { read -r _; read -r _ _ _ ss_free _; echo \"$ss_free\"; })\ncase $ss_free in '' | *[!0-9]*) ss_free=$((2 * ss_most + 1)) ;; esac\n[ \"$ss_free\" -gt $((2 * ss_most)) ] || continue\nss_most=$ss_free\n[ \"$ss_place\" = \"$ss_usual/\" ] || ss_room=$ss_place\n[ \"$ss_most\" -lt 262144 ] || break\ndone\n} 2>/dev/null\n", {}};
inline constexpr ShellFunction ss_print_room{"ss_print_room", "ss_print_room() {\nss_find_room \"${1:-${TMPDIR:-/tmp}}\"\necho \"$ss_room\"\n}\n", {&ss_find_room}};
}
