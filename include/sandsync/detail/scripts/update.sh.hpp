// Generated from update.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/files.sh.hpp"
#include "sandsync/detail/scripts/listing.sh.hpp"
#include "sandsync/detail/scripts/userland.sh.hpp"
#include "sandsync/detail/scripts/workspace.sh.hpp"
namespace sandsync::detail::sh::update {
inline constexpr ShellFunction present{"present", "present() { for path; do [ -e \"$path\" ] || [ -L \"$path\" ] || return; done; }\n", {}};
inline constexpr ShellFunction look{"look", "look() { describe \"$@\" -maxdepth 0 2>/dev/null || [ $? = 1 ]; }\n", {}};
inline constexpr ShellFunction writable{"writable", "writable() { for path; do [ -w \"$path\" ] || chmod u+w \"$path\" || return; done; }\n", {}};
inline constexpr ShellFunction try_rmdir{"try_rmdir", "try_rmdir() { rmdir \"$@\" 2>/dev/null || :; }\n", {}};
inline constexpr ShellFunction cut_to{"cut_to", "cut_to() { dd if=/dev/null of=\"$1\" bs=1 seek=\"$2\" 2>/dev/null; }\n", {}};
inline constexpr ShellFunction verify{"verify", "verify() {\nexpected=$1\nshift\n[ \"$(digest \"$@\" | while read -r sum _; do printf %s \"${sum#\\\\}\"; done)\" = \"$expected\" ]\n}\n", {&files::digest}};
inline constexpr ShellFunction gather{"gather", "gather() {\nmkdir -p \"$work/s\" && { tar -cf - \"$@\" || : >\"$work/unread\"; } | unpack -C \"$work/s\" && [ ! -e \"$work/unread\" ]\n}\n", {&userland::unpack}};
inline constexpr ShellFunction name_copies{"name_copies", "name_copies() { unpack -C \"$work\" <\"$work/links\" && rm -rf \"$work/s\"; }\n", {&userland::unpack}};
inline constexpr ShellFunction link_in{"link_in", "link_in() {\n(top=$PWD && cd \"$work/t\" && cp -lf --parents \"$@\" \"$top\") 2>/dev/null && return\nfor path; do\n[ \"$work/t/$path\" -ef \"$path\" ] || mv -f \"$work/t/$path\" \"${path%/*}/\" || return\ndone\n}\n", {}};
inline constexpr ShellFunction refuse_as_stale{"refuse_as_stale", "refuse_as_stale() {\nrm -rf \"$work\"\nexit 88\n}\n", {}};
inline constexpr ShellFunction update_workspace{"update_workspace", "update_workspace() {\nbase=$1 keep=$2 hasher=$3\ncheck_marker\n[ -f \"$own/list.$base\" ] || exit 88\nstart_work\nreceive unpack -p -C \"$work\" || exit\n. \"$work/plan\"\n: >\"$work/stamp\"\nprepare\nprepared=$?\ntick \"$work/stamp\"\nbefore >\"$work/found\" || refuse_as_stale\nsort -z \"$work/found\" >\"$work/old\" || exit\nminus \"$work/old\" \"$own/list.$base\" >\"$work/strange\" || exit\n[ ! -s \"$work/strange\" ] || refuse_as_stale\n[ \"$prepared\" = 0 ] || { rm -rf \"$work\" && exit 90; }\ncommit || exit\nafter >\"$work/found\" || exit\n: >\"$work/then\"\nminus \"$own/list.$base\" \"$work/old\" >\"$work/rest\" || exit\nsort -z \"$work/rest\" \"$work/found\" >\"$work/new\" || exit\nlook \"$work/stamp\"\ncat \"$work/found\" || exit\ncommit_listing\nif [ -d \"$work/g\" ]; then\n(take_history) >&2\ncase $? in 0) say '#history' ;; esac\nfi\nend_work \"$number\" \"$base\" \"$keep\"\n}\n", {&workspace::check_marker, &workspace::start_work, &userland::unpack, &workspace::tick, &refuse_as_stale, &workspace::minus, &look, &workspace::commit_listing, &listing::say, &workspace::end_work}};
}
