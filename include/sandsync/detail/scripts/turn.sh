# shellcheck shell=sh
# Keeps a request that arrives late, or twice, from doing anything. Each try at an exchange or a
# command is a turn, with a higher number than all earlier ones of its lane. The sandbox keeps a file
# PLACE.turn-LANE-NUMBER for the newest turn. While that runs, the file names its shell; afterwards it
# is empty. A place counts if it exists itself; without one, the temporary directory serves.
. ./frame.sh
. ./process.sh

# ss_find_turns PLACE...
# Sets `ss_newest` to the highest number that the lane has had.
ss_find_turns() {
  ss_newest=0
  for ss_place in "$@" "$ss_temp"; do
    for ss_file in "$ss_place$ss_lane"*; do
      ss_number=${ss_file##*-}
      case $ss_number in '' | *[!0-9]* | ???????????????????*) continue ;; esac
      [ "$ss_number" -lt "$ss_newest" ] || ss_newest=$ss_number
    done
  done
}

# ss_note_turn PLACE
# Fails only if a copy of this call came first. An empty file needs no room.
ss_note_turn() {
  ss_file=$1$ss_lane$ss_turn
  set -C
  true >"$ss_file"
  set +C -- $?
  if [ "$1" = 0 ]; then echo "$$ $ss_nonce" >>"$ss_file" || :; else [ ! -e "$ss_file" ]; fi
}

# ss_end_earlier_turns PLACE...
ss_end_earlier_turns() {
  for ss_place; do
    shift
    for ss_file in "$ss_place$ss_lane"*; do
      [ "${ss_file##*-}" -lt "$ss_turn" ] || continue
      # shellcheck disable=SC3067
      [ -O "$ss_file" ] && read -r ss_shell ss_text <"$ss_file" &&
        ss_alive "$ss_shell" "$ss_text" && ss_end "$ss_shell" 20
      set -- "$@" "$ss_file"
    done
  done
  if [ $# != 0 ]; then
    rm -f "$@"
  else
    find "${ss_temp%/*}/" -maxdepth 1 -name 'sandsync.turn-*' -mmin +1440 -exec rm -f {} +
  fi
  :
}

# ss_take_turn NONCE LANE NUMBER PLACE...
# Fails if this turn or a later one has been taken. It looks again
# after noting itself, so that of two that start together, one sees the other.
ss_take_turn() {
  ss_nonce=$1 ss_lane=.turn-$2- ss_turn=$3 ss_temp=${TMPDIR:-/tmp}/sandsync ss_noted=
  shift 3
  ss_find_turns "$@"
  if [ "$ss_newest" -lt "$ss_turn" ]; then
    for ss_place; do
      [ -e "$ss_place" ] || continue
      if ss_note_turn "$ss_place"; then ss_noted=yes; else ss_noted=no && break; fi
    done
    if [ -z "$ss_noted" ] && ! ss_note_turn "$ss_temp"; then ss_noted=no; fi
    ss_find_turns "$@"
    if [ "$ss_noted" != no ] && [ "$ss_newest" -le "$ss_turn" ]; then
      ss_end_earlier_turns "$@" "$ss_temp"
      return
    fi
  fi
  return 1
} 2>/dev/null </dev/null

ss_take_or_repeat_turn() { ss_take_turn "$@" || [ "$ss_newest" = "$3" ]; }

# ss_raise_floor NAME NUMBER NONCE
# For turns of different lanes that change the same thing: fails if a later one has begun.
ss_raise_floor() {
  ss_lane=.turn-$1- ss_nonce=$3 ss_temp=${TMPDIR:-/tmp}/sandsync
  ss_find_turns
  [ "$ss_newest" -le "$2" ] || return
  if true >"$ss_temp$ss_lane$2" && [ "$ss_newest" != "$2" ]; then rm -f "$ss_temp$ss_lane$ss_newest"; fi
  return 0
} 2>/dev/null

# Follows a turn that could not be taken, and tells the host, in case it still listens.
ss_refuse_turn() { ss_mark late "$ss_newest"; exit 0; }

# ss_end_turn PLACE...
# The turn may have made its places, or replaced them.
ss_end_turn() {
  ss_noted=
  for ss_place; do
    [ -e "$ss_place" ] && true >"$ss_place$ss_lane$ss_turn" && ss_noted=yes
  done
  ss_file=$ss_temp$ss_lane$ss_turn
  [ -e "$ss_file" ] || return 0
  if [ -n "$ss_noted" ]; then rm -f "$ss_file"; else true >"$ss_file"; fi
} 2>/dev/null
