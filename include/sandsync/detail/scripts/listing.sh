# shellcheck shell=sh
# The one form in which a sandbox lists its files, for workspaces and for copies: records that each
# end with NUL. A workspace's listings are also stored in this form, which is at version 1.
#
#   MODE SIZE MTIME INODE CTIME ./PATH   a file, link or special file; MODE is as in `ls -l`
#   MODE ./PATH                          a directory
#   xd ./PATH, xf ./PATH                 a directory, or anything else, that was pruned
#   g./PATH, ?./PATH                     no longer listed: gone, or not confirmed to be
#   WORD ./PATH                          dangling, loop, outside, outside-dir or unreadable
#   `!TEXT`                              something that find complained of
#   #modes, 4 records, #end              files and directories whose modes were set to opposites
#   #WORD ...                            what follows, the listing's number, that there is a .git, or
#                                        that the history which came along was taken in
#
# The caller also defines gnu_find.sh or any_find.sh. `describe FIND-ARGUMENT...` prints records.
# `describe_pruning` takes arguments that end in a test, and only names what that matches.
. ./paths.sh
. ./userland.sh

say() { printf '%s\0' "$@"; }

# Passes on find's first complaints from the input, but for those of files that vanished.
tell_trouble() {
  told=0
  while [ "$told" -lt 20 ] && IFS= read -r line; do
    case $line in *'No such file'* | *'Not a directory'*) continue ;; esac
    printf '!%.1000s\0' "$line"
    told=$((told + 1))
  done
}

enter_directory() {
  locate "$1"
  cd "$real/" || exit
  say "$(stat_as %A %Sp .) ./"
}

# list_from START FIND-ARGUMENT...
list_from() {
  exists "$1" || return 0
  { trouble=$(describe_pruning "$@" 2>&1 >&5) && return; } 5>&1
  printf '%s\n' "${trouble:-find failed}" | tell_trouble
  # shellcheck disable=SC2016
  find "$@" -prune -o -type d -exec sh -c 'for path; do
    [ -r "$path" ] && [ -x "$path" ] || printf "unreadable %s/\0" "$path"
  done' sh {} + 2>/dev/null || :
}

holds_itself() {
  above=$1
  while [ "$above" != . ]; do
    above=${above%/*}
    # shellcheck disable=SC3013
    if [ "$above" -ef "$1" ]; then return 0; fi
  done
  return 1
}

# Lists each link as what it leads to.
list_through() {
  for link; do
    if [ ! -e "$link" ]; then say "dangling $link"
    elif ! in_roots "$PWD/$link"; then
      if [ -d "$link" ]; then say "outside-dir $link"; else say "outside $link"; fi
    elif [ ! -d "$link" ]; then say "$(stat_as '%A %s %Y' '%Sp %z %m' -L "$link") $link"
    elif holds_itself "$link"; then say "loop $link"
    else list_from "$link/." -name .git
    fi
  done
}
