// Generated from stream.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::stream {
inline constexpr ShellFunction ss_eval_input{"ss_eval_input", "ss_eval_input() {\nss_script=\nwhile IFS= read -r ss_line; do\nif [ \"$ss_line\" = \"$1\" ]; then eval \"$ss_script\"; exit; fi\nss_script=\"$ss_script$ss_line\n\"\ndone\n}\n", {}};
inline constexpr ShellFunction ss_open_stream{"ss_open_stream", "ss_open_stream() { exec 9<&0 </dev/null; }\n", {}};
inline constexpr ShellFunction ss_upload_from_input{"ss_upload_from_input", "ss_upload_from_input() { \"$@\" <&9; }\n", {}};
inline constexpr ShellFunction ss_read_blocks{"ss_read_blocks", "ss_read_blocks() {\nwhile read -r ss_size; do\n[ \"$ss_size\" = 0 ] && return\n[ -z \"$ss_size\" ] || dd \"bs=$ss_size\" count=1 iflag=fullblock 2>/dev/null || return\ndone\nreturn 1\n}\n", {}};
inline constexpr ShellFunction ss_upload_from_blocks{"ss_upload_from_blocks", "ss_upload_from_blocks() {\nss_read_blocks <&9 && return\necho 'the upload was cut short' >&2\nreturn 1\n}\n", {&ss_read_blocks}};
inline constexpr ShellFunction ss_decompress_blocks{"ss_decompress_blocks", "ss_decompress_blocks() { ss_upload_from_blocks | \"$@\"; }\n", {&ss_upload_from_blocks}};
}
