# shellcheck shell=sh
# shellcheck disable=SC2154 # `open_workspace` sets the variables.
# What a watch runs in the sandbox, beside its stages and restores.
. ./workspace.sh
# find_git_dir DIRECTORY
find_git_dir() {
  git_dir=$1/.git
  [ -f "$git_dir" ] && read -r _ git_dir <"$git_dir" || return 0
  case $git_dir in /*) ;; *) git_dir=$1/$git_dir ;; esac
}
# yield_to_git DIRECTORY...
# Ends the step with 83 while git is at work in one of the repositories, unless that is our own.
yield_to_git() {
  for top; do
    find_git_dir "$top"
    [ ! -e "$git_dir/sandsync.updating" ] || continue
    for sign in index.lock HEAD.lock rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do
      [ ! -e "$git_dir/$sign" ] || exit 83
    done
  done
}
# glance_at_files DEPTH TEST...
# Prints "same" if the host's listing still holds. It writes nothing.
glance_at_files() {
  cd "$dir" || exit 86
  read_marker
  if [ "$found" = "$token" ] && [ -f "$own/list.$count" ] && command -v cmp >/dev/null &&
    list_workspace "$@" | sort -z | cmp -s - "$own/list.$count"; then echo same; else echo other; fi
} 2>/dev/null
# glance_at_git DIRECTORY...
# Prints what changes whenever a repository's HEAD, index or refs do.
glance_at_git() {
  for top; do
    find_git_dir "$top"
    set --
    for name in HEAD index packed-refs logs/HEAD refs/heads refs/tags refs/stash reftable; do
      [ ! -e "$git_dir/$name" ] || set -- "$@" "$git_dir/$name"
    done
    [ $# = 0 ] || describe "$@"
  done | if command -v cksum >/dev/null; then cksum; else cat; fi
} 2>/dev/null
# tell_of_changes DIRECTORY RUNTIME-NAME
# Prints a line when there are changes, at most ten times a second.
tell_of_changes() {
  { command -v inotifywait && command -v dd; } >/dev/null && cd "$1" || exit
  inotifywait -m -r -e modify,attrib,move,create,delete --format . . "@./$2" @./.git/objects 2>&1 |
    while [ -n "$(dd bs=65536 count=1 2>/dev/null)" ]; do
      echo
      sleep 0.1
    done
}
