# shellcheck shell=sh
# Starts, watches and ends process groups.

# ss_in_new_group COMMAND...
# Becomes the command, in a process group of its own where it can.
ss_in_new_group() {
  command -v setsid >/dev/null 2>&1 && exec setsid "$@"
  [ "${BASH_VERSION-}" ] || exec "$@"
  set -m
  "$@" <&0 &
  wait "$!" 2>/dev/null
}

# ss_alive PID TEXT
# True while that process runs with TEXT in its command line. The text rules out a zombie, and
# another process that was given the same number.
ss_alive() {
  [ -d /proc/self ] || { kill -0 "$1"; return; }
  case $(cat "/proc/$1/cmdline") in *"$2"*) ;; *) false ;; esac
} 2>/dev/null

# ss_process_tree PID
ss_process_tree() {
  echo "$1"
  [ -d /proc/self ] || for ss_child in $(pgrep -P "$1"); do ss_process_tree "$ss_child"; done
  for ss_stat in /proc/[0-9]*/stat; do
    read -r ss_line <"$ss_stat" || continue
    case ${ss_line##*) } in ?" $1 "*) ss_process_tree "${ss_line%% *}" ;; esac
  done
}

# ss_signal SIGNAL PIDS
# True if any of the processes got it.
ss_signal() {
  ss_any=1
  for ss_target in $2; do kill "-$1" "$ss_target" && ss_any=0; done
  return "$ss_any"
}

# ss_end PID TENTHS
# Ends a process group, with KILL after that many tenths of a second. Where there was no way to
# make a group, it ends the process and its descendants.
ss_end() {
  ss_targets=-$1 ss_left=$2
  ss_signal 0 "$ss_targets" || ss_targets=$(ss_process_tree "$1")
  ss_signal TERM "$ss_targets"
  while [ $((ss_left -= 1)) -ge 0 ]; do
    ss_signal 0 "$ss_targets" || return 0
    sleep 0.1 || { sleep 1; break; }
  done
  ss_signal KILL "$ss_targets" || :
} 2>/dev/null

# print_tagged PATTERN
# Prints the processes that have a match in their command line or environment, or "?". Those of the
# first kind started a command, whose environment may since have been cleared, so their descendants count.
print_tagged() {
  { [ -d /proc/self ] && command -v grep >/dev/null; } || { echo '?'; return; }
  grep -l -e "$1" /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | while read -r file; do
    process=${file%/*}
    case $file in
      *cmdline) ss_process_tree "${process##*/}" 2>/dev/null ;;
      *) echo "${process##*/}" ;;
    esac
  done
}

# ss_end_tagged PATTERN
# Ends those processes, with KILL after a second.
ss_end_tagged() {
  ss_targets=$(print_tagged "$1")
  [ "$ss_targets" != '?' ] && ss_signal TERM "$ss_targets" || return 0
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    ss_signal 0 "$ss_targets" || break
    sleep 0.1 || { sleep 1; break; }
  done
  ss_signal KILL "$ss_targets $(print_tagged "$1")" || :
} 2>/dev/null
