#pragma once

#include <string_view>

// The shell functions that carry out steps and users' commands on every channel.
namespace sandsync::detail {

/// `ss_step FUNCTION [COMPRESSOR...]` runs one step between marks, and exits if it fails. Without a
/// compressor there is no reply. A pipeline hides all statuses but the last, so they are collected
/// on a descriptor. No step runs as a condition, where the shell would ignore its `set -e`.
inline constexpr std::string_view step_script = R"sh(export LC_ALL=C
ss_step() {
  ss_body=$1
  shift
  ss_mark step
  if [ $# = 0 ]; then
    ("$ss_body") >&2
    ss_status=$?
  else
    { ss_status=$({
      { ("$ss_body") 7>&- 8>&-; echo $? >&7; } | { "$@" >&8 || echo 125 >&7; }
    } 7>&1); } 8>&1
  fi
  ss_mark end "$ss_status"
  [ "$ss_status" = 0 ] || exit 1
}
)sh";

/// Feeds `ss_upload` to a command. What the command leaves is read too, to reach the checksum.
inline constexpr std::string_view receive_script = R"sh(receive() {
  { ss_whole=$({
    { ss_upload && echo yes >&7; } | { "$@" >&8 7>&- 8>&- && cat >/dev/null; }
  } 7>&1); } 8>&1 && [ "$ss_whole" = yes ]
}
)sh";

/// Reads blocks that each follow their length, up to a length of 0, which proves the end.
inline constexpr std::string_view read_blocks_script = R"sh(ss_blocks() {
  while read -r ss_size; do
    [ "$ss_size" = 0 ] && return
    dd "bs=$ss_size" count=1 iflag=fullblock 2>/dev/null || break
  done
  echo 'the upload was cut short' >&2
  return 1
}
)sh";

/// The step of an upload that has no script.
inline constexpr std::string_view land_script = R"sh(ss_part=${ss_path%/*}/.sandsync-part-$ss_owner
ss_write() (umask 077; exec >"$ss_part"; chmod "$ss_mode" "$ss_part" && cat)
if [ -d "$ss_path" ]; then printf '%s is a directory\n' "$ss_path" >&2; exit 1; fi
mkdir -p "${ss_path%/*}/" && rm -f "$ss_part" || exit
if receive ss_write; then mv -f "$ss_part" "$ss_path"; else rm -f "$ss_part"; false; fi
)sh";

/// `ss_apart COMMAND...` becomes the command, in a process group of its own where it can.
inline constexpr std::string_view apart_script = R"sh(ss_apart() {
  command -v setsid >/dev/null 2>&1 && exec setsid "$@"
  [ "${BASH_VERSION-}" ] || exec "$@"
  set -m
  "$@" &
  wait "$!" 2>/dev/null
}
)sh";

/// `ss_alive PID TEXT` is true while that process runs with TEXT in its command line. The text
/// rules out a zombie, and another process that was given the same number.
inline constexpr std::string_view alive_script = R"sh(ss_alive() {
  [ -d /proc/self ] || { kill -0 "$1"; return; }
  case $(cat "/proc/$1/cmdline") in *"$2"*) ;; *) false ;; esac
} 2>/dev/null
)sh";

/// `ss_end PID` ends a process group, politely for a second. Where there was no way to make a
/// group, it ends the process and its descendants.
inline constexpr std::string_view end_script = R"sh(ss_family() {
  echo "$1"
  for ss_stat in /proc/[0-9]*/stat; do
    read -r ss_line <"$ss_stat" || continue
    case ${ss_line##*) } in ?" $1 "*) ss_family "${ss_line%% *}" ;; esac
  done
}
ss_signal() {
  ss_any=1
  for ss_target in $ss_targets; do kill "-$1" "$ss_target" && ss_any=0; done
  return "$ss_any"
}
ss_end() {
  ss_targets=-$1
  ss_signal 0 || ss_targets=$(ss_family "$1")
  ss_signal TERM
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    ss_signal 0 || return 0
    sleep 0.1 || { sleep 1; break; }
  done
  ss_signal KILL || :
} 2>/dev/null
)sh";

/// Runs `$ss_command` with its output between marks. The first mark names its process group.
inline constexpr std::string_view run_script = R"sh(exec 8>&2 2>/dev/null
ss_mark begin >&8
# shellcheck disable=SC2016
(ss_apart sh -c 'printf "~#%s begin %s;" "$1" "$$" && exec sh -c "$2"' sh "$ss_nonce" "$ss_command" 2>&8 8>&- </dev/null)
ss_mark end "$?"
ss_mark end >&8
)sh";

/// Runs the script that precedes the line `$ss_nonce` on standard input. `read` takes no byte past
/// a line, so the rest of the input is left for that script.
inline constexpr std::string_view script_from_input = R"sh(ss_script=
while IFS= read -r ss_line; do
  if [ "$ss_line" = "$ss_nonce" ]; then eval "$ss_script"; exit; fi
  ss_script="$ss_script$ss_line
"
done
)sh";

}  // namespace sandsync::detail
