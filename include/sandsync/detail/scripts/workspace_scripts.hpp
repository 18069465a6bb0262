#pragma once

#include <string_view>

// What a stage and a restore run in the sandbox. A step is its variables, `workspace_prelude`, one
// of the two listing scripts, and the parts that it needs. Replies are NUL-terminated records;
// those that start with '#' say what follows.
namespace sandsync::detail::scripts {

inline constexpr int status_lost = 86;      ///< The marker is missing, foreign or behind.
inline constexpr int status_occupied = 87;  ///< The directory holds someone else's files.
inline constexpr int status_stale = 88;     ///< A target is not what the host believes.

/// Needs dir, runtime, key, token and count.
inline constexpr std::string_view workspace_prelude = R"sh(
unset CDPATH TAR_OPTIONS
own=./$runtime/$key/.sync
work=$own/work.$$
copy=./.git/sandsync-$key
say() { printf '%s\0' "$@"; }
read_marker() {
  found='' taken=0
  for file in "$own/marker" "$copy"; do
    { [ -f "$file" ] && read -r t n <"$file"; } || continue
    case $n in '' | *[!0-9]*) continue ;; esac
    [ -n "$found" ] || found=$t
    if [ "$t" = "$found" ] && [ "$n" -gt "$taken" ]; then taken=$n; fi
  done
}
# Written over the old line without truncating it, so that a full disk cannot empty the marker.
write_marker() {
  echo "$token $1" 1<>"$own/marker" || exit
  if [ -d .git ] && [ -w .git ]; then echo "$token $1" 1<>"$copy"; fi
}
check_marker() {
  cd "$dir" 2>/dev/null || exit 86
  read_marker
  if [ "$found" != "$token" ] || [ "$taken" -lt "$count" ]; then exit 86; fi
}
is_empty() {
  [ -r . ] || return
  for name in ./* ./.[!.]* ./..?*; do
    case $name in "./$runtime" | ./lost+found) continue ;; esac
    if [ -e "$name" ] || [ -L "$name" ]; then return 1; fi
  done
}
make_own() {
  [ -d "$own" ] || mkdir -p "$own" || exit
  [ -s "./$runtime/.gitignore" ] || echo '*' >"./$runtime/.gitignore"
}
start_work() {
  make_own
  for name in "$own"/work.*; do [ ! -e "$name" ] || rm -rf "$name"; done
  mkdir -m 700 "$work" || exit
}
# Also removes every listing but those whose numbers are given.
end_work() {
  numbers=" $* "
  set -- "$work"
  for name in "$own"/list.*; do
    case $numbers in *" ${name##*.} "*) ;; *) set -- "$@" "$name" ;; esac
  done
  rm -rf "$@"
}
)sh";

/// Prints the marker's token, whether the directory is empty, and what tells if it overlaps a
/// directory of the host: the kernel's boot id, and the identity of it and of each ancestor.
inline constexpr std::string_view inspect = R"sh(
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
boot=''
if [ -r /proc/sys/kernel/random/boot_id ]; then read -r boot </proc/sys/kernel/random/boot_id; fi
if [ "$boot" = "$host_boot" ]; then
  set -- .
  at=.
  while [ ! "$at" -ef "$at/.." ] && [ $# -lt 64 ]; do
    at=$at/..
    set -- "$@" "$at"
  done
  stat -c %d:%i "$@" 2>/dev/null || :
fi
)sh";

/// `describe` prints the records of what its arguments find; `list_tree` those of the whole tree,
/// with only a name for each entry that its arguments match.
inline constexpr std::string_view gnu_listing = R"sh(
describe() { find "$@" \( -type d -printf '%M %p\0' -o -printf '%M %s %T@ %i %C@ %p\0' \); }
list_tree() {
  describe . -mindepth 1 -ignore_readdir_race \( -path ./.git -o -path "./$runtime" \) -prune \
    -o \( "$@" \) -prune -printf 'x%y %p\0' -o
}
changed_at() { find "$1" -printf %C@; }
)sh";

/// The same for any `find`, with `stat`. Names with a newline take a slower way, through a file.
inline constexpr std::string_view portable_listing = R"sh(
fields='%A %s %Y %i %y %z'
# shellcheck disable=SC2016
one_by_one='fields=$1; shift; for path; do
  if [ -d "$path" ] && [ ! -L "$path" ]; then format=%A; else format=$fields; fi
  record=$(stat -c "$format" "$path") && printf "%s %s\0" "$record" "$path"
done >>"$0"; :'
# shellcheck disable=SC2016
name_only='for path; do
  if [ -d "$path" ] && [ ! -L "$path" ]; then kind=d; else kind=f; fi
  printf "x%s %s\0" "$kind" "$path"
done >>"$0"'
end_with_nul() {
  if command -v tr >/dev/null; then
    tr '\n' '\000'
  else
    while IFS= read -r line; do say "$line"; done
  fi
}
describe() {
  : >"$work/odd"
  {
    # No parentheses: BusyBox's find never runs the last batch of an -exec inside them.
    find "$@" -path '*
*' -exec sh -c "$one_by_one" "$work/odd" "$fields" {} + \
      -o -type d -exec stat -c '%A %n' {} + -o -exec stat -c "$fields %n" {} +
    echo $? >"$work/status"
  } | end_with_nul
  cat "$work/odd"
  read -r status <"$work/status"
  return "$status"
}
list_tree() {
  # Not -mindepth, which toybox takes for an ordinary test.
  describe . -path . -o \( -path ./.git -o -path "./$runtime" \) -prune \
    -o \( "$@" \) -prune -exec sh -c "$name_only" "$work/odd" {} + -o
}
changed_at() { stat -c %z "$1"; }
)sh";

/// Needs has_comm.
inline constexpr std::string_view listing_tools = R"sh(
# In each record of the input, replaces the first argument with the second.
replace() {
  # shellcheck disable=SC2016
  xargs -0 sh -c 'new=$1; shift; for rest; do
    while [ "${rest#*"$0"}" != "$rest" ]; do
      printf %s "${rest%%"$0"*}$new"
      rest=${rest#*"$0"}
    done
    printf "%s\0" "$rest"
  done' "$1" "$2"
}
# The sorted records of the first file that the second lacks.
minus() {
  if [ -n "$has_comm" ]; then
    comm -z -23 "$1" "$2"
  elif [ "$(cat "$1" "$2" | wc -l)" -eq 0 ]; then
    sort -z "$1" "$2" "$2" | uniq -z -u
  else
    # BusyBox's uniq also ends a record at a newline. No path holds two slashes in a row.
    newline='
'
    cat "$1" "$2" "$2" | replace "$newline" //n | sort -z | uniq -z -u | replace //n "$newline"
  fi
}
# find gives 1 for a vanished file and an unreadable directory alike; the host is told its words.
take_listing() {
  { list_tree "$@" 2>"$work/trouble" || [ $? = 1 ] || echo >"$work/failed"; } |
    sort -z >"$work/new" || exit
  if [ -e "$work/failed" ]; then
    cat "$work/trouble" >&2
    exit 1
  fi
  : >"$work/then"
  told=0
  while [ "$told" -lt 20 ] && IFS= read -r line; do
    case $line in *'No such file'* | *'Not a directory'*) continue ;; esac
    printf '!%.1000s\0' "$line"
    told=$((told + 1))
  done <"$work/trouble"
}
# Waits until the clock has passed the file given, so that every later write gets a newer time.
tick() {
  tries=0
  while [ "$tries" -lt 400 ]; do
    tries=$((tries + 1))
    echo 1<>"$work/now"
    if [ "$work/now" -nt "$1" ]; then return; fi
    if [ "$tries" -gt 100 ]; then
      [ "$(changed_at "$work/now")" = "$(changed_at "$1")" ] || return 0
      sleep 0.01 2>/dev/null || { sleep 1 && tries=$((tries + 99)); }
    fi
  done
  return 1
}
# Numbers the new listing. If the clock stands still it proves nothing, and is not kept.
commit_listing() {
  check_marker
  number=$((taken + 1))
  if tick "$work/then"; then
    mv "$work/new" "$own/list.$number" || exit
  else
    rm -f "$own/list.$number"
  fi
  write_marker "$number"
  say "#listing $number"
}
)sh";

/// Needs gnu_tar. Both functions read a file of NUL-terminated records or paths.
inline constexpr std::string_view reading_tools = R"sh(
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
  if [ -n "$gnu_tar" ]; then
    tar -cf - -b 1 --null --no-unquote --no-recursion -T "$1" 2>/dev/null || :
  else
    # shellcheck disable=SC2016
    xargs -0 sh -c 'tar -cf - "$@" </dev/null || exit 255' sh <"$1" 2>/dev/null || :
  fi
}
)sh";

/// Also puts back whichever copy of the marker is missing.
inline constexpr std::string_view check = R"sh(
check_marker
make_own
write_marker "$taken"
)sh";

/// Takes an empty directory, or one that an earlier try took.
inline constexpr std::string_view claim = R"sh(
[ -d "$dir" ] || mkdir -p "$dir" || exit
cd "$dir" || exit
read_marker
if [ "$found" != "$token" ]; then
  is_empty || exit 87
  make_own
  write_marker 0
fi
)sh";

/// Follows `claim`, and needs gnu_tar. Its arguments are the tests for what to prune.
inline constexpr std::string_view fill = R"sh(
start_work
# GNU tar moves 10 KB at a time unless it is told otherwise.
receive tar -xpof - ${gnu_tar:+-b 128} || exit
take_listing "$@"
cat "$work/new" || exit
commit_listing
end_work "$number"
)sh";

/// Needs take_over, base, keep, budget and history. Its arguments are the tests for what to prune.
inline constexpr std::string_view survey = R"sh(
if [ -n "$take_over" ]; then
  [ -d "$dir" ] || mkdir -p "$dir" || exit
  cd "$dir" || exit
  make_own
  write_marker "$count"
fi
check_marker
start_work
if [ -n "$history" ]; then say "#history $(eval "$history")"; fi
take_listing "$@"
if [ -f "$own/list.$base" ]; then
  minus "$work/new" "$own/list.$base" >"$work/changed" || exit
  minus "$own/list.$base" "$work/new" >"$work/removed" || exit
  if [ ! -s "$work/changed" ] && [ ! -s "$work/removed" ]; then
    say "#listing $base"
    end_work "$base" "$keep"
    exit
  fi
  cat "$work/changed" || exit
  if [ -s "$work/removed" ]; then confirm "$work/removed" || exit; fi
else
  say '#full'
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
)sh";

/// Needs hasher and block. The upload has lists named confirm, hash and fetch, and a script named
/// blocks that calls the two functions.
inline constexpr std::string_view query = R"sh(
digest() { if [ "$hasher" = openssl ]; then openssl dgst -sha256 -r; else sha256sum; fi; }
read_block() { dd if="$1" bs="$block" skip="$2" count=1 2>/dev/null; }
# PATH COUNT: a line "=", and then a line for each block. Four processes share the work.
hash_blocks() {
  for part in 0 1 2 3; do
    at=$(($2 * part / 4))
    while [ "$at" -lt $(($2 * (part + 1) / 4)) ]; do
      read_block "$1" "$at" | digest
      at=$((at + 1))
    done >"$work/part$part" &
  done
  wait
  echo '='
  cat "$work"/part?
}
# PATH INDEX...: adds those blocks to what is fetched.
cut_blocks() {
  path=$1
  shift
  for at; do
    cuts=$((${cuts:-0} + 1))
    read_block "$path" "$at" >"$work/cut$cuts" && say "$work/cut$cuts" >>"$work/fetch"
  done
}
check_marker
start_work
receive tar -xof - -C "$work" || exit
if [ -s "$work/confirm" ]; then confirm "$work/confirm" || exit; fi
say '#hashes'
if [ -s "$work/hash" ]; then
  if [ "$hasher" = openssl ]; then set -- openssl dgst -sha256 -r; else set -- sha256sum; fi
  # Through a pipe, because BusyBox's xargs reads a file twice over when its child shares it.
  # shellcheck disable=SC2002
  cat "$work/hash" | xargs -0 "$@" 2>/dev/null
fi
# shellcheck disable=SC1091
. "$work/blocks"
echo '#'
if [ -s "$work/fetch" ]; then send_files "$work/fetch"; fi
rm -rf "$work"
check_marker
)sh";

/// Needs base and block. The upload has new files under t/, blocks under b/, and a plan that
/// defines prepare, before, commit and after.
inline constexpr std::string_view deliver = R"sh(
stale() {
  rm -rf "$work"
  exit 88
}
present() { for path; do [ -e "$path" ] || [ -L "$path" ] || return; done; }
look() { describe "$@" -maxdepth 0 2>/dev/null || [ $? = 1 ]; }
writable() { for path; do [ -w "$path" ] || chmod u+w "$path" || return; done; }
try_rmdir() { rmdir "$@" 2>/dev/null || :; }
# FILE BLOCK-FILE INDEX; and FILE SIZE.
put_block() { dd if="$2" of="$1" bs="$block" seek="$3" conv=notrunc 2>/dev/null; }
cut_to() { dd if=/dev/null of="$1" bs=1 seek="$2" 2>/dev/null; }
check_marker
[ -f "$own/list.$base" ] || exit 88
start_work
receive tar -xpof - -C "$work" || exit
# shellcheck disable=SC1091
. "$work/plan"
: >"$work/stamp"
# Copies are made first, so that the check below also proves that their sources held still.
prepare
prepared=$?
tick "$work/stamp"
before >"$work/found" || stale
sort -z "$work/found" >"$work/old" || exit
minus "$work/old" "$own/list.$base" >"$work/strange" || exit
[ ! -s "$work/strange" ] || stale
[ "$prepared" = 0 ] || exit "$prepared"
commit || exit
after >"$work/found" || exit
: >"$work/then"
minus "$own/list.$base" "$work/old" >"$work/rest" || exit
sort -z "$work/rest" "$work/found" >"$work/new" || exit
look "$work/stamp"
cat "$work/found" || exit
commit_listing
end_work "$number" "$base" "$keep"
)sh";

}  // namespace sandsync::detail::scripts
