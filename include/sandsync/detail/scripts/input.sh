# shellcheck shell=sh
# shellcheck disable=SC2031 # As in job.sh.
# A user's command that has standard input.
. ./command.sh
. ./job.sh
. ./process.sh

# ss_run_fed_command FEEDER COMMAND [SECONDS]
# The feeder prints the input, and fails if that was cut short. The command must not take a cut input
# for a whole one, so whatever ends this call, the pipe stays open until the command has been told.
ss_run_fed_command() {
  trap exit TERM
  {
    trap '' HUP
    trap 'sleep 1; exit' TERM
    "$1" || [ $? = 141 ] || { trap '' TERM; ss_end $$ 20; }
  } 2>/dev/null | ss_run_command "$2" "${3-}"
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
