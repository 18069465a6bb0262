# shellcheck shell=sh
# Listing with GNU find. listing.sh describes the records.

describe() { find "$@" \( -type d -printf '%M %p\0' -o -printf '%M %s %T@ %i %C@ %p\0' \); }

describe_pruning() {
  start=$1
  shift
  describe "$start" -ignore_readdir_race "$@" -prune -printf 'x%y %p\0' -o
}

changed_at() { find "$1" -printf %C@; }
