// Generated from userland.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::userland {
inline constexpr ShellFunction choose_stat{"choose_stat", "choose_stat() {\nif [ -n \"${stat_flag-}\" ]; then :\nelif stat -c %s / >/dev/null 2>&1; then stat_flag=-c\nelif stat -f %z / >/dev/null 2>&1; then stat_flag=-f\nelse echo \"stat takes neither -c nor -f\" >&2 && exit 2\nfi\n}\n", {}};
inline constexpr ShellFunction stat_as{"stat_as", "stat_as() (\nchoose_stat\nif [ \"$stat_flag\" = -c ]; then format=$1; else format=$2; fi\nshift 2\nexec stat \"$stat_flag\" \"$format\" \"$@\"\n)\n", {&choose_stat}};
inline constexpr ShellFunction unpack{"unpack", "unpack() {\ncomplaints=$(tar -xof - \"$@\" 2>&1)\ncase $? in 0) return ;; 1 | 2) ;; *) complaints=\"$complaints\ntar was ended\" ;; esac\nprintf '%s\\n' \"$complaints\" | while IFS= read -r line; do\ncase $line in\n*': Cannot change mode to '?\?\?\?\?\?\?\?\?': Operation not '[ps]*ted | *': Cannot utime: Operation not '[ps]*ted) ;;\n*\": Can't set permissions to \"?\?\?\? | *\": Can't restore time\") ;;\n*'tar: Exiting with failure status due to previous errors' | *'tar: Error exit delayed from previous errors.') ;;\n*) printf '%s\\n' \"$complaints\" >&2 && exit 1 ;;\nesac\ndone\n}\n", {}};
}
