// Generated from query.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/files.sh.hpp"
#include "sandsync/detail/scripts/listing.sh.hpp"
#include "sandsync/detail/scripts/userland.sh.hpp"
#include "sandsync/detail/scripts/workspace.sh.hpp"
namespace sandsync::detail::sh::query {
inline constexpr ShellFunction cut_run{"cut_run", "cut_run() {\nat=$3 pages=$(($2 / 32768))\nfor letter in a b c d e f g h i j k l m n o p q r s t; do\n[ \"$at\" -lt \"$4\" ] || break\ndd if=\"$1\" of=\"$5$letter\" bs=32768 skip=$((at * pages)) count=\"$pages\" conv=notrunc || rm -f \"$5$letter\"\nat=$((at + 1))\ndone\n} 2>/dev/null\n", {}};
inline constexpr ShellFunction hash_pieces{"hash_pieces", "hash_pieces() (\ncd \"$1\" || exit\ndigest [0-9]*\nhead -c 48 /dev/null [0-9]* | od -An -v -tx1\n) 2>/dev/null\n", {&files::digest}};
inline constexpr ShellFunction hash_cut{"hash_cut", "hash_cut() {\nhash_pieces \"$work/cut\"\nrm -rf \"$work/cut\"\ncut_size=0\n}\n", {&hash_pieces}};
inline constexpr ShellFunction hash_run{"hash_run", "hash_run() {\nfirst=$3\nwhile [ \"$first\" -lt \"$4\" ]; do\nend=$((first + 8))\nif [ \"$end\" -ge \"$4\" ]; then end=$4 && rm -rf \"$6\"; fi\n[ -d \"$6\" ] || mkdir \"$6\" || return\ncut_run \"$1\" \"$2\" \"$first\" \"$end\" \"$6/$5.\"\nhash_pieces \"$6\"\nfirst=$end\ndone\nrm -rf \"$6\"\n}\n", {&cut_run, &hash_pieces}};
inline constexpr ShellFunction hash_blocks{"hash_blocks", "hash_blocks() {\n[ -d \"$work/cut\" ] || mkdir \"$work/cut\" || return\nif [ \"$3\" -gt 20 ]; then\nfor part in 0 1 2 3; do\nhash_run \"$1\" \"$2\" $(($3 * part / 4)) $(($3 * (part + 1) / 4)) \"$6\" \"$work/run$part\" >\"$work/part$part\" &\ndone\nwait\ncat \"$work\"/part?\nelse\nsplit -a 1 -b \"$2\" \"$1\" \"$work/cut/$6.\" 2>/dev/null || cut_run \"$1\" \"$2\" 0 \"$3\" \"$work/cut/$6.\"\ncut_size=$((${cut_size:-0} + $2 * $3))\nfi\n[ \"$5\" = 0 ] || copy_range \"$1\" \"$4\" \"$5\" \"$work/cut/$6.zz\" 0\n[ \"${cut_size:-0}\" -lt 33554432 ] || hash_cut\n}\n", {&hash_run, &cut_run, &files::copy_range, &hash_cut}};
inline constexpr ShellFunction fetch_range{"fetch_range", "fetch_range() { copy_range \"$1\" \"$2\" \"$3\" \"$work/range.$4\" 0 && say \"$work/range.$4\" >>\"$work/fetch\"; }\n", {&files::copy_range, &listing::say}};
inline constexpr ShellFunction query_workspace{"query_workspace", "query_workspace() {\nhasher=$1\ncheck_marker\nstart_work\nreceive unpack -C \"$work\" || exit\nif [ -s \"$work/confirm\" ]; then confirm \"$work/confirm\" || exit; fi\nsay '#hashes'\nif [ -s \"$work/hash\" ]; then\nif [ \"$hasher\" = openssl ]; then set -- openssl dgst -sha256 -r; else set -- sha256sum; fi\ncat \"$work/hash\" | xargs -0 \"$@\" 2>/dev/null\nfi\n. \"$work/blocks\"\necho '#'\nif [ -s \"$work/fetch\" ]; then send_files \"$work/fetch\"; fi\nrm -rf \"$work\"\nsign\n}\n", {&workspace::check_marker, &workspace::start_work, &userland::unpack, &workspace::confirm, &listing::say, &workspace::send_files, &workspace::sign}};
}
