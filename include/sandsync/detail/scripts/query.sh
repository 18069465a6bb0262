# shellcheck shell=sh
# shellcheck disable=SC2154 # `open_workspace` and `start_work` set the variables.
# What a restore asks about the sandbox's files, beyond their listing.
. ./files.sh
. ./listing.sh
. ./userland.sh
. ./workspace.sh

# hash_run PATH BLOCK-SIZE FIRST END: a line for each of those blocks. Up to sixteen are cut out at a
# time, since starting the hasher takes longer than hashing one.
hash_run() {
  at=$3 piece=$work/block$3.
  while [ "$at" -lt "$4" ]; do
    for name in a b c d e f g h i j k l m n o p; do
      [ "$at" -lt "$4" ] || break
      dd if="$1" bs="$2" skip="$at" count=1 >"$piece$name"
      at=$((at + 1))
    done
    digest "$piece"?
    rm -f "$piece"?
  done
} 2>/dev/null

# hash_blocks PATH BLOCK-SIZE COUNT OFFSET SIZE: a line "=", a line for each block, and one for that
# range unless it is empty. Four processes share a large file.
hash_blocks() {
  echo '='
  if [ "$3" -le 32 ]; then
    hash_run "$1" "$2" 0 "$3"
  else
    for part in 0 1 2 3; do hash_run "$1" "$2" $(($3 * part / 4)) $(($3 * (part + 1) / 4)) >"$work/part$part" & done
    wait
    cat "$work"/part?
  fi
  [ "$5" = 0 ] || { dd bs=1 skip="$4" count=0 && head -c "$5" | digest; } 2>/dev/null <"$1"
}

# fetch_range PATH OFFSET SIZE NUMBER
fetch_range() { copy_range "$1" "$2" "$3" "$work/range.$4" 0 && say "$work/range.$4" >>"$work/fetch"; }

# query_workspace HASHER: the upload has lists named confirm, hash and fetch, and a script named
# blocks that calls the two functions above.
query_workspace() {
  hasher=$1
  check_marker
  start_work
  receive unpack -C "$work" || exit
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
  sign
}
