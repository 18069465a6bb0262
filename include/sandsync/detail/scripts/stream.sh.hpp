// Generated from stream.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
namespace sandsync::detail::sh::stream {
inline constexpr ShellFunction ss_eval_input{"ss_eval_input", "ss_eval_input() {\nss_script=\nwhile IFS= read -r ss_line; do\nif [ \"$ss_line\" = \"$1\" ]; then eval \"$ss_script\"; exit; fi\nss_script=\"$ss_script$ss_line\n\"\ndone\n}\n", {}};
inline constexpr ShellFunction ss_end_lost_call{"ss_end_lost_call", "ss_end_lost_call() { ss_alive \"$1\" \"$2\" && ss_end \"$1\" 10; }\n", {&process::ss_alive, &process::ss_end}};
inline constexpr ShellFunction ss_open_stream{"ss_open_stream", "ss_open_stream() {\nss_mark shell $$\nexec 9<&0 </dev/null\n}\n", {&frame::ss_mark}};
inline constexpr ShellFunction ss_upload_from_input{"ss_upload_from_input", "ss_upload_from_input() { \"$@\" <&9; }\n", {}};
inline constexpr ShellFunction ss_upload_from_blocks{"ss_upload_from_blocks", "ss_upload_from_blocks() {\nwhile read -r ss_size; do\n[ \"$ss_size\" = 0 ] && return\ndd \"bs=$ss_size\" count=1 iflag=fullblock 2>/dev/null || break\ndone <&9\necho 'the upload was cut short' >&2\nreturn 1\n}\n", {}};
inline constexpr ShellFunction ss_run_command{"ss_run_command", "ss_run_command() {\nss_nonce=$1\nexec 8>&2 2>/dev/null\nss_mark begin >&8\n(ss_in_new_group sh -c 'printf \"~#%s begin %s;\" \"$1\" \"$$\" && exec sh -c \"$2\"' sh \"$1\" \"$2\" 2>&8 8>&- </dev/null)\nset -- $?\nss_mark end \"$1\"\nss_mark end \"$1\" >&8\n}\n", {&frame::ss_mark, &process::ss_in_new_group}};
}
