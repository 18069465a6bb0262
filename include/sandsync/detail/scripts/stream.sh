# shellcheck shell=sh
# Steps and users' commands on a channel with streams.
. ./frame.sh
. ./process.sh

# ss_eval_input END
# Runs the script that precedes the line END on standard input. `read` takes no byte past a line,
# so the rest of the input is left for that script.
ss_eval_input() {
  ss_script=
  while IFS= read -r ss_line; do
    if [ "$ss_line" = "$1" ]; then eval "$ss_script"; exit; fi
    ss_script="$ss_script$ss_line
"
  done
}

# ss_end_lost_call PID NONCE
ss_end_lost_call() { ss_alive "$1" "$2" && ss_end "$1" 10; }

# Names this shell, in case the call is lost, and keeps standard input for the upload.
ss_open_stream() {
  ss_mark shell $$
  exec 9<&0 </dev/null
}

# ss_upload_from_input DECOMPRESSOR...
ss_upload_from_input() { "$@" <&9; }

# An upload that is not compressed comes in blocks that each follow their length, up to a length of
# 0, which proves the end.
ss_upload_from_blocks() {
  while read -r ss_size; do
    [ "$ss_size" = 0 ] && return
    dd "bs=$ss_size" count=1 iflag=fullblock 2>/dev/null || break
  done <&9
  echo 'the upload was cut short' >&2
  return 1
}

# ss_run_command NONCE COMMAND
# Runs the command with each stream between marks. The first mark names its process group.
ss_run_command() {
  ss_nonce=$1
  exec 8>&2 2>/dev/null
  ss_mark begin >&8
  # shellcheck disable=SC2016 # The inner shell expands these.
  (ss_in_new_group sh -c 'printf "~#%s begin %s;" "$1" "$$" && exec sh -c "$2"' sh "$1" "$2" 2>&8 8>&- </dev/null)
  set -- $?
  ss_mark end "$1"
  ss_mark end "$1" >&8
}
