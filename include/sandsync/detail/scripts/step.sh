# shellcheck shell=sh
# Carries out the steps of an exchange, on every channel. Each step is a function, and a step that
# has an upload comes with a function `ss_upload`, which prints it.
. ./frame.sh

# ss_begin_steps NONCE
# The second variable keeps macOS's tar from adding `._` files.
ss_begin_steps() {
  export LC_ALL=C COPYFILE_DISABLE=1
  ss_nonce=$1
}

# ss_step FUNCTION [COMPRESSOR...]
# Runs one step between marks, and exits if it fails. Without a compressor there is no reply. A
# pipeline hides all statuses but the last, so they are collected on a descriptor. No step runs as
# a condition, where the shell would ignore its `set -e`.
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

# receive COMMAND...
# Feeds the upload to a command. What the command leaves is read too, to reach the checksum.
receive() {
  { ss_whole=$({
    { ss_upload && echo yes >&7; } | { "$@" >&8 7>&- 8>&- && cat >/dev/null; }
  } 7>&1); } 8>&1 && [ "$ss_whole" = yes ]
}

# ss_write_file PATH MODE
ss_write_file() (umask 077; exec >"$1"; chmod "$2" "$1" && cat)

# ss_receive_file PATH MODE OWNER
# The step of an upload that has no script.
ss_receive_file() {
  ss_part=${1%/*}/.sandsync-part-$3
  if [ -d "$1" ]; then printf '%s is a directory\n' "$1" >&2; exit 1; fi
  mkdir -p "${1%/*}/" && rm -f "$ss_part" || exit
  if receive ss_write_file "$ss_part" "$2"; then mv -f "$ss_part" "$1"; else rm -f "$ss_part"; false; fi
}

# ss_digest CHECKSUM_PROGRAM FILE
# Sets `ss_is` to the file's length and checksum.
ss_digest() {
  ss_is=$("$1" <"$2")
  ss_is="$(($(wc -c <"$2"))) ${ss_is%%[!0-9a-f]*}"
}
