# shellcheck shell=sh
# What a stage and a restore run in the sandbox, after `open_workspace`; query.sh and update.sh have
# the rest. listing.sh describes their replies. They end with one of these statuses to refuse:
#   83  git is at work, and a watch waits for that
#   84  the host believes that there is no git, and there is
#   85  the marker is ours, but the sandbox is an older snapshot or another fork
#   86  the marker is missing or foreign
#   87  the directory holds someone else's files
#   88  a target is not what the host believes
#   89  the marker cannot be written
#   90  a file could not be built from what is here, and must be sent whole
#
# The marker's first line is "TOKEN COUNT", where COUNT is the number of the newest listing. Its
# second is "2 STEP...": the format's version, and the ids of the last step, of the one before it, and
# of the one that the host has saved. Version 1 has no second line. A rebuild changes only what
# follows a "-" in the token. A marker outside the workspace has a third line, with the inode and the
# birth time of the workspace's directory, and counts only for that one.
. ./listing.sh
. ./room.sh
. ./userland.sh

# open_workspace DIRECTORY RUNTIME-NAME ADAPTER-KEY OWN-DIRECTORY gnu|bsd|'' ROOM TOKEN COUNT
#   THIS-STEP LAST-STEP SAVED-STEP
# OWN-DIRECTORY holds the marker and the listings; it is absolute if it lies outside the workspace.
# ROOM is `own`; `elsewhere` for a full disk; or `unmarked` if that cannot take the marker either.
open_workspace() {
  unset CDPATH TAR_OPTIONS
  dir=$1 runtime=$2 key=$3 own=$4 tar_kind=$5 room=$6 token=$7 count=$8
  copy=./.git/sandsync-$3
  shift 8
  last_step=$2 steps="2 $*"
}

require_no_git() { ! git --version >/dev/null 2>&1 || exit 84; }

read_marker() {
  found='' taken=0 descends='' place=
  case $own in /*) place=$(TZ=UTC0 stat_as '%i %w' '%i %FB' . 2>/dev/null) ;; esac
  for file in "$own/marker" "$copy"; do
    { [ -f "$file" ] && { read -r t n && { read -r ids; read -r its_place; :; }; } <"$file"; } || continue
    [ "$file" = "$copy" ] || [ "$its_place" = "$place" ] || continue
    case $n in '' | *[!0-9]*) continue ;; esac
    [ -n "$found" ] || found=$t
    [ "$t" = "$found" ] || continue
    if [ "$n" -gt "$taken" ]; then taken=$n; fi
    case "$ids " in 2*" $last_step "*) descends=yes ;; esac
  done
}

# A new file, since a snapshot may share the old one by a hard link. On a full disk the old lines are
# written over, and not truncated, which could empty the marker.
write_marker() {
  written=
  for file in "$own/marker" "$copy"; do
    { [ -d "${file%/*}" ] && [ ! -d "$file" ]; } || continue
    if printf '%s\n' "$token $1" "$steps" ${place:+"$place"} >"$file.new" && mv -f "$file.new" "$file"; then
      written=yes
    else
      rm -f "$file.new"
      printf '%s\n' "$token $1" "$steps" ${place:+"$place"} 1<>"$file" && written=yes
    fi
  done
  [ -n "$written" ] || exit 89
}

check_marker() {
  cd "$dir" 2>/dev/null || exit 86
  read_marker
  [ "${found%%-*}" = "${token%%-*}" ] || exit 86
  if [ "$found" != "$token" ] || [ "$taken" -lt "$count" ] || { [ -n "$last_step" ] && [ -z "$descends" ]; }; then exit 85; fi
}

# sign [LISTING]
# Ends every step, so that no snapshot which lacks its effects can pass for the sandbox.
sign() {
  check_marker
  [ "$room" = unmarked ] || write_marker $((${1:-0} > taken ? ${1:-0} : taken))
}

is_empty() {
  [ -r . ] || return
  for name in ./* ./.[!.]* ./..?*; do
    case $name in "./$runtime" | ./lost+found) continue ;; esac
    if [ -e "$name" ] || [ -L "$name" ]; then return 1; fi
  done
}

make_own() {
  [ -d "$own" ] || mkdir -p "$own" || [ "$room" != own ] || exit
  case $own in .*) [ -s "./$runtime/.gitignore" ] || echo '*' >"./$runtime/.gitignore" ;; esac
}

# Files are renamed into place and compared by time, so the work is on the workspace's filesystem.
start_work() {
  make_own
  others=$own/work.
  case $own in /*)
    others=./$runtime/$key.work.
    trap 'rm -rf "$work"; rmdir "./$runtime" 2>/dev/null' EXIT
    [ "$room" != own ] || mkdir -p "./$runtime" || exit
    ;;
  esac
  if [ "$room" != own ]; then
    rm -rf "$others"*
    ss_find_room "$dir"
    # shellcheck disable=SC2154
    others=${ss_room:-$own}/sandsync-work-$token.
    trap 'rm -rf "$work"' EXIT
  fi
  work=$others$$
  for name in "$others"*; do [ ! -e "$name" ] || rm -rf "$name"; done
  { (umask 077 && mkdir "$work") && echo >"$work/now"; } || exit
}

# Shows which bits of a mode the filesystem keeps.
try_modes() {
  [ "$room" = own ] || return 0
  set -- "$work/shut" "$work/open" "$work/shut.d" "$work/open.d"
  { true >"$1" && true >"$2" && mkdir "$3" "$4"; } || return 0
  { chmod 0 "$1"; chmod 700 "$3"; chmod 777 "$2" "$4"; } 2>/dev/null
  say '#modes'
  describe "$@" -maxdepth 0
  say '#end'
}

# end_work NEWEST KEPT...: also removes every listing but those whose numbers are given.
end_work() {
  sign "$1"
  numbers=" $* "
  set -- "$work"
  for name in "$own"/list.*; do
    case $numbers in *" ${name##*.} "*) ;; *) set -- "$@" "$name" ;; esac
  done
  rm -rf "$@"
}

# In each record of the input, replaces the first argument with the second.
substitute() {
  # shellcheck disable=SC2016
  xargs -0 sh -c 'new=$1; shift; for rest; do
    while [ "${rest#*"$0"}" != "$rest" ]; do
      printf %s "${rest%%"$0"*}$new"
      rest=${rest#*"$0"}
    done
    printf "%s\0" "$rest"
  done' "$1" "$2"
}

# Of sorted records with no newline in them, those that come once.
only_single() {
  if uniq -z </dev/null 2>/dev/null; then uniq -z -u; else tr '\000' '\n' | uniq -u | tr '\n' '\000'; fi
}

# The sorted records of the first file that the second lacks.
minus() {
  if [ -n "${has_comm=$(comm -z /dev/null /dev/null 2>/dev/null && echo yes)}" ]; then
    comm -z -23 "$1" "$2"
  elif [ "$(cat "$1" "$2" | wc -l)" -eq 0 ]; then
    sort -z "$1" "$2" "$2" | only_single
  else
    # BusyBox's uniq ends a record at a newline even with -z. No path holds two slashes in a row.
    newline='
'
    cat "$1" "$2" "$2" | substitute "$newline" //n | sort -z | only_single | substitute //n "$newline"
  fi
}

# list_workspace DEPTH TEST...: everything, pruned where the tests hold.
list_workspace() {
  depth=$1
  shift
  describe_pruning . -maxdepth "$depth" -path . -o \( -path ./.git -o -path "./$runtime" \) -prune -o \( "$@" \)
}
# take_listing DEPTH TEST...
# find gives 1 for a vanished file and an unreadable directory alike; the host is told its words.
take_listing() {
  echo >"$work/failed" || exit
  {
    list_workspace "$@" 2>"$work/trouble"
    [ $? -gt 1 ] || : >"$work/failed"
  } | sort -z >"$work/new" || exit
  if [ -s "$work/failed" ] || { [ ! -s "$work/new" ] && [ -s "$work/trouble" ]; }; then
    cat "$work/trouble" >&2
    exit 1
  fi
  : >"$work/then"
  tell_trouble <"$work/trouble"
}

# Waits until the clock has passed the file given, so that every later write gets a newer time.
tick() {
  tries=0
  while [ "$tries" -lt 400 ]; do
    tries=$((tries + 1))
    echo 1<>"$work/now"
    # shellcheck disable=SC3013
    if [ "$work/now" -nt "$1" ]; then return; fi
    if [ "$tries" -gt 100 ]; then
      [ "$(changed_at "$work/now")" = "$(changed_at "$1")" ] || return 0
      sleep 0.01 2>/dev/null || { sleep 1 && tries=$((tries + 99)); }
    fi
  done
  return 1
}

# Numbers the new listing. If the clock stands still it proves nothing, and is not kept. Nor is one
# from a full disk, which gets the number 0.
commit_listing() {
  check_marker
  number=$((taken + 1))
  if [ "$room" != own ]; then
    number=0
  elif tick "$work/then"; then
    mv "$work/new" "$own/list.$number" || exit
  else
    rm -f "$own/list.$number"
  fi
  say "#listing $number"
}

# Prints "g" and the path if it is absent from a readable parent, and "?" and the path otherwise.
# The size, time and inode of what is gone are noted, to tell a move from a new file.
confirm() {
  # shellcheck disable=SC2016
  xargs -0 sh -c 'for record; do
    path=./${record#*./} verdict=?
    at=$path
    while [ "$at" != . ] && [ ! -e "$at" ] && [ ! -L "$at" ]; do at=${at%/*}; done
    if [ "$at" != "$path" ] && { [ ! -d "$at" ] || { [ -r "$at" ] && [ -x "$at" ]; }; }; then
      verdict=g rest=${record#* }
      printf "/%s" "${rest%"${rest#* * * }"}" >&3
    fi
    printf "%s%s\0" "$verdict" "$path"
  done 3>>"$0"' "$work/gone" <"$1"
}

# A file that vanishes or cannot be read is no failure: the host sees what is missing.
send_files() {
  say '#tar'
  if [ "$tar_kind" = gnu ]; then
    tar -cf - -b 1 --null --no-unquote --no-recursion -T "$1" 2>/dev/null || :
  else
    # In its own format, bsdtar would convert names and describe holes.
    # shellcheck disable=SC2016
    xargs -0 sh -c 'tar -cf - ${0:+--format gnutar} "$@" </dev/null || exit 255' "$tar_kind" <"$1" 2>/dev/null || :
  fi
}

# inspect_workspace HOST-BOOT-ID: prints the marker's token, whether the directory is empty, and, on
# the host's own kernel, the identity of it and of each ancestor, which tells if it overlaps the host's.
inspect_workspace() {
  found='' state=missing at=$dir
  while [ ! -e "$at" ] && [ -n "$at" ]; do at=${at%/*}; done
  if [ ! -d "$at/" ]; then
    state='file'
  elif ! cd "$at/" 2>/dev/null; then
    state=closed
  elif [ "$at" = "$dir" ]; then
    read_marker
    if is_empty; then state=empty; else state=occupied; fi
  fi
  echo "$state ${found:--}"
  boot=$({ cat /proc/sys/kernel/random/boot_id || sysctl -n kern.bootsessionuuid; } 2>/dev/null)
  if [ -n "$1" ] && [ "$boot" = "$1" ]; then
    set -- .
    at=.
    # shellcheck disable=SC3013
    while [ ! "$at" -ef "$at/.." ] && [ $# -lt 64 ]; do
      at=$at/..
      set -- "$@" "$at"
    done
    { stat -c %d:%i "$@" || stat -f %d:%i "$@"; } 2>/dev/null || :
  fi
}

# Also puts back whichever copy of the marker is missing.
check_workspace() {
  check_marker
  make_own
  sign
}

# Removes this adapter's files, and then each directory of ours that holds nothing else.
clean_workspace() {
  cd "$dir" || exit
  rm -rf "$own" "$copy" "$copy".turn-* "$copy.guest" "$copy".guest.turn-* ./.git/sandsync.tags || exit
  case $own in /*) rmdir "${own%/*}" "${own%/*/*}" 2>/dev/null ;; esac
  rm -rf "./$runtime/$key" "./$runtime/$key.guest" || exit
  [ "$(find "./$runtime" 2>/dev/null | wc -l)" -ne 2 ] || rm -f "./$runtime/.gitignore"
  rmdir "./$runtime" 2>/dev/null || :
}
# Takes an empty directory, or one that an earlier try took.
claim_workspace() {
  [ -d "$dir" ] || mkdir -p "$dir" || exit
  cd "$dir" || exit
  read_marker
  if [ "$found" != "$token" ]; then
    is_empty || exit 87
    make_own
    write_marker 0
  fi
}

# fill_workspace DEPTH TEST...: follows `claim_workspace`. The upload may have a plan for files that
# come from git instead, as checkout.sh describes.
fill_workspace() {
  start_work
  checkout=$PWD/$runtime/$key.checkout
  [ ! -d "$checkout" ] || rm -rf "$checkout"
  # GNU tar moves 10 KB at a time unless it is told otherwise.
  if [ "$tar_kind" = gnu ]; then receive unpack -p -b 128; else receive unpack -p; fi || exit
  if [ -d "$checkout" ]; then
    # shellcheck disable=SC1091
    (. "$checkout/plan") >&2 || exit 90
    rm -rf "$checkout"
  fi
  try_modes
  take_listing "$@"
  cat "$work/new" || exit
  commit_listing
  end_work "$number"
}

# survey_workspace TAKE-OVER BASE KEEP BUDGET DEPTH TEST...: what differs from the listing BASE.
survey_workspace() {
  take_over=$1 base=$2 keep=$3 budget=$4
  shift 4
  if [ -n "$take_over" ]; then
    [ -d "$dir" ] || mkdir -p "$dir" || exit
    cd "$dir" || exit
    make_own
    read_marker
    write_marker "$count"
  fi
  check_marker
  start_work
  [ ! -d .git ] || say '#git'
  take_listing "$@"
  if [ -f "$own/list.$base" ]; then
    minus "$work/new" "$own/list.$base" >"$work/changed" || exit
    minus "$own/list.$base" "$work/new" >"$work/removed" || exit
    if [ ! -s "$work/changed" ] && [ ! -s "$work/removed" ]; then
      say "#listing $base"
      end_work "$base" "$keep"
      exit
    fi
    try_modes
    cat "$work/changed" || exit
    if [ -s "$work/removed" ]; then confirm "$work/removed" || exit; fi
  else
    say '#full'
    try_modes
    cat "$work/new" || exit
  fi
  commit_listing
  # A few small files go along unasked, which saves the host a call. The list is short enough for one
  # command of any xargs, so the budget is spent once.
  if [ "$budget" -gt 0 ] && [ -s "$work/changed" ] && [ "$(wc -c <"$work/changed")" -le 20000 ]; then
    # shellcheck disable=SC2016
    xargs -0 sh -c 'left=$1 gone=
    shift
    [ ! -s "$0" ] || IFS= read -r gone <"$0"
    for record; do
      case $record in [-l]*) rest=${record#* } ;; *) continue ;; esac
      size=${rest%% *}
      case $gone in *"/${rest%"${rest#* * * }"}"*) continue ;; esac
      if [ "$size" -le 262144 ] && [ "$size" -le "$left" ]; then
        left=$((left - size))
        printf "%s\0" "./${record#*./}"
      fi
    done' "$work/gone" "$budget" <"$work/changed" >"$work/fetch" 2>/dev/null
    if [ -s "$work/fetch" ]; then send_files "$work/fetch"; fi
  fi
  end_work "$number" "$base" "$keep"
}
