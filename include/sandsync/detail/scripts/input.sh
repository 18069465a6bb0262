# shellcheck shell=sh
# shellcheck disable=SC2031 # As in job.sh.
# A user's command that has standard input.
. ./command.sh
. ./job.sh
. ./process.sh

# sh -c SS_HOLD_INPUT
# Prints its process id, and holds descriptor 6 until ten seconds after its reader has gone.
ss_hold_input() {
  trap '' HUP TERM PIPE
  while echo $$; do sleep 1 6>&-; done
  sleep 10
}

# ss_run_fed_command HOLDER_PROGRAM FEEDER COMMAND [SECONDS]
# The feeder prints the input, and fails if that was cut short. The command must not take a cut input
# for a whole one, even if this call's group is killed. So it starts once a process outside that group
# holds the pipe too, which only a feeder that has finished sends away.
ss_run_fed_command() {
  {
    ss_in_new_group sh -c "$1" </dev/null 5<&- | {
      trap '' HUP
      read -r ss_holder
      echo
      if "$2" <&5 || [ $? = 141 ]; then kill -KILL "$ss_holder"; else trap '' TERM; ss_end $$ 20; fi
    } >&6
  } 5<&0 6>&1 2>/dev/null | { read -r _ && ss_run_command "$3" "${4-}"; }
}

# A job's input comes through its directory:
#   feed*     the pieces that wait, named by their offset plus 10^15
#   eating    the piece that is being passed on
#   fed       there will be no more

# Prints how many pieces wait.
ss_count_feed() {
  set -- "$ss_dir"/feed*
  [ -f "$1" ] || shift
  echo "waiting $#"
}

# ss_feed PIECE DIGEST COMMAND...
ss_feed() {
  [ -d "$ss_dir/claim" ] || { echo missing; exit; }
  ss_put "$@"
  mv -f "$ss_new" "$ss_dir/$1" || exit
  ss_count_feed
}

ss_end_feed() {
  [ -d "$ss_dir/claim" ] || { echo missing; exit; }
  true >"$ss_dir/fed"
}

# The feeder of a job. A call that was repeated may bring bytes that it has passed on already.
ss_pass_feed() {
  passed=0 pauses=0
  until [ -e "$ss_dir/ended" ]; do
    is_whole=
    [ ! -e "$ss_dir/fed" ] || is_whole=yes
    set -- "$ss_dir"/feed*
    if [ -f "$1" ]; then
      offset_of "$1"
      # shellcheck disable=SC2154 # offset_of sets it.
      [ "$at" -le "$passed" ] && mv -f "$1" "$ss_dir/eating" && size=$(wc -c <"$ss_dir/eating") || return
      [ $((at + size)) -gt "$passed" ] || continue
      tail -c "+$((passed - at + 1))" "$ss_dir/eating" || return
      passed=$((at + size)) pauses=0
    else
      [ -d "$ss_dir/claim" ] || return
      [ -z "$is_whole" ] || return 0
      sleep "0.$(((pauses += 1) < 50 ? 0 : 1))2" || sleep 1
    fi
  done
  return 0
}
