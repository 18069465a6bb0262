// Generated from turn.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
namespace sandsync::detail::sh::turn {
inline constexpr ShellFunction ss_find_turns{"ss_find_turns", "ss_find_turns() {\nss_newest=0\nfor ss_place in \"$@\" \"$ss_temp\"; do\nfor ss_file in \"$ss_place$ss_lane\"*; do\nss_number=${ss_file##*-}\ncase $ss_number in '' | *[!0-9]* | ?\??\??\??\??\??\??\??\??\??*) continue ;; esac\n[ \"$ss_number\" -lt \"$ss_newest\" ] || ss_newest=$ss_number\ndone\ndone\n}\n", {}};
inline constexpr ShellFunction ss_note_turn{"ss_note_turn", "ss_note_turn() {\nss_file=$1$ss_lane$ss_turn\nset -C\ntrue >\"$ss_file\"\nset +C -- $?\nif [ \"$1\" = 0 ]; then echo \"$$ $ss_nonce\" >>\"$ss_file\" || :; else [ ! -e \"$ss_file\" ]; fi\n}\n", {}};
inline constexpr ShellFunction ss_end_earlier_turns{"ss_end_earlier_turns", "ss_end_earlier_turns() {\nfor ss_place; do\nshift\nfor ss_file in \"$ss_place$ss_lane\"*; do\n[ \"${ss_file##*-}\" -lt \"$ss_turn\" ] || continue\n[ -O \"$ss_file\" ] && read -r ss_shell ss_text <\"$ss_file\" &&\nss_alive \"$ss_shell\" \"$ss_text\" && ss_end \"$ss_shell\" 20\nset -- \"$@\" \"$ss_file\"\ndone\ndone\nif [ $# != 0 ]; then\nrm -f \"$@\"\nelse\nfind \"${ss_temp%/*}/\" -maxdepth 1 -name 'sandsync.turn-*' -mmin +1440 -exec rm -f {} +\nfi\n:\n}\n", {&process::ss_alive, &process::ss_end}};
inline constexpr ShellFunction ss_take_turn{"ss_take_turn", "ss_take_turn() {\nss_nonce=$1 ss_lane=.turn-$2- ss_turn=$3 ss_temp=${TMPDIR:-/tmp}/sandsync ss_noted=\nshift 3\nss_find_turns \"$@\"\nif [ \"$ss_newest\" -lt \"$ss_turn\" ]; then\nfor ss_place; do\n[ \"$ss_noted\" = no ] || [ ! -e \"$ss_place\" ] || { ss_note_turn \"$ss_place\" && ss_noted=yes; } || ss_noted=no\ndone\n[ -n \"$ss_noted\" ] || ss_note_turn \"$ss_temp\" || ss_noted=no\nss_find_turns \"$@\"\nif [ \"$ss_noted\" != no ] && [ \"$ss_newest\" -le \"$ss_turn\" ]; then\nss_end_earlier_turns \"$@\" \"$ss_temp\"\nreturn\nfi\nfi\nreturn 1\n} 2>/dev/null </dev/null\n", {&ss_find_turns, &ss_note_turn, &ss_end_earlier_turns}};
inline constexpr ShellFunction ss_refuse_turn{"ss_refuse_turn", "ss_refuse_turn() { ss_mark late \"$ss_newest\"; exit 0; }\n", {&frame::ss_mark}};
inline constexpr ShellFunction ss_end_turn{"ss_end_turn", "ss_end_turn() {\nss_noted=\nfor ss_place; do\n[ -e \"$ss_place\" ] && true >\"$ss_place$ss_lane$ss_turn\" && ss_noted=yes\ndone\nss_file=$ss_temp$ss_lane$ss_turn\n[ -e \"$ss_file\" ] || return 0\nif [ -n \"$ss_noted\" ]; then rm -f \"$ss_file\"; else true >\"$ss_file\"; fi\n} 2>/dev/null\n", {}};
}
