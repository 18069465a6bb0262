// Generated from input.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/command.sh.hpp"
#include "sandsync/detail/scripts/job.sh.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
namespace sandsync::detail::sh::input {
inline constexpr ShellFunction ss_hold_input{"ss_hold_input", "ss_hold_input() {\ntrap '' HUP TERM PIPE\nwhile echo $$; do sleep 1 6>&-; done\nsleep 10\n}\n", {}};
inline constexpr ShellFunction ss_run_fed_command{"ss_run_fed_command", "ss_run_fed_command() {\n{\nss_in_new_group sh -c \"$1\" </dev/null 5<&- | {\ntrap '' HUP\nread -r ss_holder\necho\nif \"$2\" <&5 || [ $? = 141 ]; then kill -KILL \"$ss_holder\"; else trap '' TERM; ss_end $$ 20; fi\n} >&6\n} 5<&0 6>&1 2>/dev/null | { read -r _ && ss_run_command \"$3\" \"${4-}\"; }\n}\n", {&process::ss_in_new_group, &process::ss_end, &command::ss_run_command}};
inline constexpr ShellFunction ss_count_feed{"ss_count_feed", "ss_count_feed() {\nset -- \"$ss_dir\"/feed*\n[ -f \"$1\" ] || shift\necho \"waiting $#\"\n}\n", {}};
inline constexpr ShellFunction ss_feed{"ss_feed", "ss_feed() {\n[ -d \"$ss_dir/claim\" ] || { echo missing; exit; }\nss_put \"$@\"\nmv -f \"$ss_new\" \"$ss_dir/$1\" || exit\nss_count_feed\n}\n", {&job::ss_put, &ss_count_feed}};
inline constexpr ShellFunction ss_end_feed{"ss_end_feed", "ss_end_feed() {\n[ -d \"$ss_dir/claim\" ] || { echo missing; exit; }\ntrue >\"$ss_dir/fed\"\n}\n", {}};
inline constexpr ShellFunction ss_pass_feed{"ss_pass_feed", "ss_pass_feed() {\npassed=0 pauses=0\nuntil [ -e \"$ss_dir/ended\" ]; do\nis_whole=\n[ ! -e \"$ss_dir/fed\" ] || is_whole=yes\nset -- \"$ss_dir\"/feed*\nif [ -f \"$1\" ]; then\noffset_of \"$1\"\n[ \"$at\" -le \"$passed\" ] && mv -f \"$1\" \"$ss_dir/eating\" && size=$(wc -c <\"$ss_dir/eating\") || return\n[ $((at + size)) -gt \"$passed\" ] || continue\ntail -c \"+$((passed - at + 1))\" \"$ss_dir/eating\" || return\npassed=$((at + size)) pauses=0\nelse\n[ -d \"$ss_dir/claim\" ] || return\n[ -z \"$is_whole\" ] || return 0\nsleep \"0.$(((pauses += 1) < 50 ? 0 : 1))2\" || sleep 1\nfi\ndone\nreturn 0\n}\n", {&job::offset_of}};
}
