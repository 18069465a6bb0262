# shellcheck shell=sh
# A user's command, on every channel. Its time limit is kept here, so that it holds whatever becomes
# of the host.
. ./frame.sh
. ./process.sh

# ss_watch_command [SECONDS]
# Reads "leader PID" and then the command's status, which it prints. It ends the command when it is
# told to end itself; and when the time is up, in which case it also prints "timeout".
ss_watch_command() {
  read -r ss_status ss_leader
  [ "$ss_status" = leader ] || { echo "$ss_status"; return; }
  trap '' HUP
  trap 'ss_end "$ss_leader" 10; exit' TERM
  case $1 in *.*) sleep 0.001 || set -- $((${1%.*} + 1)) ;; esac
  ss_timer=
  if [ -n "$1" ]; then
    sleep "$1" >/dev/null &
    ss_timer=$!
  fi
  exec 7<&0
  if read -r ss_status; then
    echo "$ss_status"
    [ -z "$ss_timer" ] || kill -KILL "$ss_timer"
  fi <&7 &
  if [ -n "$ss_timer" ] && wait "$ss_timer"; then
    ss_end "$ss_leader" 10
    echo timeout
  fi
  wait
}

# ss_run_command COMMAND [SECONDS]
# Runs the command with each stream between marks. The first mark names its process group. If
# `ss_ended` names a file, that is made before the last marks.
ss_run_command() {
  exec 8>&2 9>&1 2>/dev/null
  ss_mark begin >&8
  ss_status=$({
    trap : HUP
    # shellcheck disable=SC2016 # The inner shell expands these.
    (ss_in_new_group sh -c 'echo leader $$ >&7 && printf "~#%s begin %s;" "$1" $$ && exec sh -c "$2" 7>&-' \
      sh "$ss_nonce" "$1" 7>&1 >&9 2>&8 8>&- 9>&-)
    echo $?
  } | ss_watch_command "${2-}" 8>&- 9>&-)
  [ -z "${ss_ended-}" ] || true >"$ss_ended"
  case $ss_status in *timeout*) ss_mark timeout && ss_status=124 ;; esac
  ss_mark end "$ss_status"
  ss_mark end "$ss_status" >&8
}
