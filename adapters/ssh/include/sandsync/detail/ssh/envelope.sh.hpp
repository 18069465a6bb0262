// Generated from envelope.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
namespace sandsync::detail::sh::envelope {
inline constexpr ShellFunction lead_group{"lead_group", "lead_group() {\nkill -0 \"-$$\" 2>/dev/null || { command -v setsid >/dev/null && exec setsid sh -c \"$0\" sh \"$@\"; }\neval \"$0\"\n}\n", {}};
inline constexpr ShellFunction supervise{"supervise", "supervise() {\nss_nonce=$1\nshift\nexec 3>&2 2>/dev/null\nss_mark begin $$\nss_mark begin $$ >&3\n(exec sh -c \"$@\" 2>&3 3>&-)\nset -- $?\nss_mark end \"$1\"\nss_mark end \"$1\" >&3\n}\n", {&frame::ss_mark}};
inline constexpr ShellFunction run_escaped{"run_escaped", "run_escaped() {\n[ $# = 2 ] || { IFS= read -r ss_line || exit 126; set -- \"$1\" \"$ss_line\"; unset ss_line; }\n[ \"$1\" = input ] || exec </dev/null\nset -- \"$(printf %b \"$2\")\"\neval \"set --; ${1%.}\"\n}\n", {}};
inline constexpr ShellFunction require_terminal{"require_terminal", "require_terminal() {\nss_nonce=$1\n[ -t 0 ] || { ss_mark refused; exit; }\nss_mark begin\n}\n", {&frame::ss_mark}};
}
