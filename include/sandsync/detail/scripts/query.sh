# shellcheck shell=sh
# shellcheck disable=SC2154 # `open_workspace` and `start_work` set the variables.
# What a restore asks about the sandbox's files, beyond their listing.
. ./files.sh
. ./listing.sh
. ./userland.sh
. ./workspace.sh

# The blocks of the file that the host numbers N are cut into files named N.LETTER, and hashed many at a
# time, since starting the hasher takes longer than hashing one.

# cut_run PATH BLOCK-SIZE FIRST END PREFIX: at most twenty. It writes over earlier ones, which is
# quicker than making new files; one that keeps its old bytes must not be hashed.
cut_run() {
  at=$3 pages=$(($2 / 32768))
  for letter in a b c d e f g h i j k l m n o p q r s t; do
    [ "$at" -lt "$4" ] || break
    dd if="$1" of="$5$letter" bs=32768 skip=$((at * pages)) count="$pages" conv=notrunc || rm -f "$5$letter"
    at=$((at + 1))
  done
} 2>/dev/null

# hash_pieces DIRECTORY
# Also prints their first bytes in hex, by which the host finds a block that has moved.
hash_pieces() (
  cd "$1" || exit
  digest [0-9]*
  head -c 48 /dev/null [0-9]* | od -An -v -tx1
) 2>/dev/null

hash_cut() {
  hash_pieces "$work/cut"
  rm -rf "$work/cut"
  cut_size=0
}

# hash_run PATH BLOCK-SIZE FIRST END N DIRECTORY: the last blocks get new files, as one may be short.
hash_run() {
  first=$3
  while [ "$first" -lt "$4" ]; do
    end=$((first + 8))
    if [ "$end" -ge "$4" ]; then end=$4 && rm -rf "$6"; fi
    [ -d "$6" ] || mkdir "$6" || return
    cut_run "$1" "$2" "$first" "$end" "$6/$5."
    hash_pieces "$6"
    first=$end
  done
  rm -rf "$6"
}

# hash_blocks PATH BLOCK-SIZE COUNT OFFSET SIZE N: a line for each block, and then one for that range
# unless it is empty. They may come only with `hash_cut`. Four processes share a large file.
hash_blocks() {
  [ -d "$work/cut" ] || mkdir "$work/cut" || return
  if [ "$3" -gt 20 ]; then
    for part in 0 1 2 3; do
      hash_run "$1" "$2" $(($3 * part / 4)) $(($3 * (part + 1) / 4)) "$6" "$work/run$part" >"$work/part$part" &
    done
    wait
    cat "$work"/part?
  else
    split -a 1 -b "$2" "$1" "$work/cut/$6." 2>/dev/null || cut_run "$1" "$2" 0 "$3" "$work/cut/$6."
    cut_size=$((${cut_size:-0} + $2 * $3))
  fi
  [ "$5" = 0 ] || copy_range "$1" "$4" "$5" "$work/cut/$6.zz" 0
  [ "${cut_size:-0}" -lt 33554432 ] || hash_cut
}

# fetch_range PATH OFFSET SIZE NUMBER
fetch_range() { copy_range "$1" "$2" "$3" "$work/range.$4" 0 && say "$work/range.$4" >>"$work/fetch"; }

# query_workspace HASHER: the upload has lists named confirm, hash and fetch, and a script named
# blocks that calls the functions above.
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
