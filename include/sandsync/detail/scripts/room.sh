# shellcheck shell=sh
# Finding a place for temporary files in a sandbox whose disk is full.

# ss_find_room DIRECTORY
# Sets `ss_room` to a temporary directory with over twice as much free as DIRECTORY has. It is empty
# if there is none, or if DIRECTORY has 256 MiB. Without `df`, the last one that can be written wins.
ss_find_room() {
  ss_usual=$1 ss_room='' ss_most=0
  while [ -n "$ss_usual" ] && [ ! -d "$ss_usual" ]; do ss_usual=${ss_usual%/*}; done
  for ss_place in "$ss_usual/" "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm; do
    { [ -d "$ss_place" ] && [ -w "$ss_place" ]; } || continue
    [ "$ss_place" = "$ss_usual/" ] || touch -c "$ss_place" || continue
    ss_free=$(df -Pk "$ss_place" | { read -r _; read -r _ _ _ ss_free _; echo "$ss_free"; })
    case $ss_free in '' | *[!0-9]*) ss_free=$((2 * ss_most + 1)) ;; esac
    [ "$ss_free" -gt $((2 * ss_most)) ] || continue
    ss_most=$ss_free
    [ "$ss_place" = "$ss_usual/" ] || ss_room=$ss_place
    [ "$ss_most" -lt 262144 ] || break
  done
} 2>/dev/null

# ss_print_room [DIRECTORY]
ss_print_room() {
  ss_find_room "${1:-${TMPDIR:-/tmp}}"
  echo "$ss_room"
}
