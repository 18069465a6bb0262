// Generated from watch.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/workspace.sh.hpp"
namespace sandsync::detail::sh::watch {
inline constexpr ShellFunction find_git_dir{"find_git_dir", "find_git_dir() {\ngit_dir=$1/.git\n[ -f \"$git_dir\" ] && read -r _ git_dir <\"$git_dir\" || return 0\ncase $git_dir in /*) ;; *) git_dir=$1/$git_dir ;; esac\n}\n", {}};
inline constexpr ShellFunction yield_to_git{"yield_to_git", "yield_to_git() {\nfor top; do\nfind_git_dir \"$top\"\n[ ! -e \"$git_dir/sandsync.updating\" ] || continue\nfor sign in index.lock HEAD.lock rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do\n[ ! -e \"$git_dir/$sign\" ] || exit 83\ndone\ndone\n}\n", {&find_git_dir, &workspace::sign}};
inline constexpr ShellFunction glance_at_files{"glance_at_files", "glance_at_files() {\ncd \"$dir\" || exit 86\nread_marker\nif [ \"$found\" = \"$token\" ] && [ -f \"$own/list.$count\" ] && command -v cmp >/dev/null &&\nlist_workspace \"$@\" | sort -z | cmp -s - \"$own/list.$count\"; then echo same; else echo other; fi\n} 2>/dev/null\n", {&workspace::read_marker, &workspace::list_workspace}};
inline constexpr ShellFunction glance_at_git{"glance_at_git", "glance_at_git() {\nfor top; do\nfind_git_dir \"$top\"\nset --\nfor name in HEAD index packed-refs logs/HEAD refs/heads refs/tags refs/stash reftable; do\n[ ! -e \"$git_dir/$name\" ] || set -- \"$@\" \"$git_dir/$name\"\ndone\n[ $# = 0 ] || describe \"$@\"\ndone | if command -v cksum >/dev/null; then cksum; else cat; fi\n} 2>/dev/null\n", {&find_git_dir}};
inline constexpr ShellFunction tell_of_changes{"tell_of_changes", "tell_of_changes() {\n{ command -v inotifywait && command -v dd; } >/dev/null && cd \"$1\" || exit\ninotifywait -m -r -e modify,attrib,move,create,delete --format . . \"@./$2\" @./.git/objects 2>&1 |\nwhile [ -n \"$(dd bs=65536 count=1 2>/dev/null)\" ]; do\necho\nsleep 0.1\ndone\n}\n", {}};
}
