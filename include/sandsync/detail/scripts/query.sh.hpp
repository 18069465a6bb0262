// Generated from query.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/files.sh.hpp"
#include "sandsync/detail/scripts/listing.sh.hpp"
#include "sandsync/detail/scripts/userland.sh.hpp"
#include "sandsync/detail/scripts/workspace.sh.hpp"
namespace sandsync::detail::sh::query {
inline constexpr ShellFunction hash_run{"hash_run", "hash_run() {\nat=$3 piece=$work/block$3.\nwhile [ \"$at\" -lt \"$4\" ]; do\nfor name in a b c d e f g h i j k l m n o p; do\n[ \"$at\" -lt \"$4\" ] || break\ndd if=\"$1\" bs=\"$2\" skip=\"$at\" count=1 >\"$piece$name\"\nat=$((at + 1))\ndone\ndigest \"$piece\"?\nrm -f \"$piece\"?\ndone\n} 2>/dev/null\n", {&files::digest}};
inline constexpr ShellFunction hash_blocks{"hash_blocks", "hash_blocks() {\necho '='\nif [ \"$3\" -le 32 ]; then\nhash_run \"$1\" \"$2\" 0 \"$3\"\nelse\nfor part in 0 1 2 3; do hash_run \"$1\" \"$2\" $(($3 * part / 4)) $(($3 * (part + 1) / 4)) >\"$work/part$part\" & done\nwait\ncat \"$work\"/part?\nfi\n[ \"$5\" = 0 ] || { dd bs=1 skip=\"$4\" count=0 && head -c \"$5\" | digest; } 2>/dev/null <\"$1\"\n}\n", {&hash_run, &files::digest}};
inline constexpr ShellFunction fetch_range{"fetch_range", "fetch_range() { copy_range \"$1\" \"$2\" \"$3\" \"$work/range.$4\" 0 && say \"$work/range.$4\" >>\"$work/fetch\"; }\n", {&files::copy_range, &listing::say}};
inline constexpr ShellFunction query_workspace{"query_workspace", "query_workspace() {\nhasher=$1\ncheck_marker\nstart_work\nreceive unpack -C \"$work\" || exit\nif [ -s \"$work/confirm\" ]; then confirm \"$work/confirm\" || exit; fi\nsay '#hashes'\nif [ -s \"$work/hash\" ]; then\nif [ \"$hasher\" = openssl ]; then set -- openssl dgst -sha256 -r; else set -- sha256sum; fi\ncat \"$work/hash\" | xargs -0 \"$@\" 2>/dev/null\nfi\n. \"$work/blocks\"\necho '#'\nif [ -s \"$work/fetch\" ]; then send_files \"$work/fetch\"; fi\nrm -rf \"$work\"\nsign\n}\n", {&workspace::check_marker, &workspace::start_work, &userland::unpack, &workspace::confirm, &listing::say, &workspace::send_files, &workspace::sign}};
}
