# shellcheck shell=sh
# Three programs that carry a script through the user's login shell, which may be tcsh or fish. Each
# goes as one single-quoted word with `;` between its lines. So it may hold no single quote, `!` or
# backslash, and each line must be a whole command.
. ../../../../../../include/sandsync/detail/scripts/frame.sh

# sh -c LEAD_GROUP PROGRAM ARGUMENT...
# Runs the program as the leader of a process group. OpenSSH has made one; Dropbear has not.
lead_group() {
  kill -0 "-$$" 2>/dev/null || { command -v setsid >/dev/null && exec setsid sh -c "$0" sh "$@"; }
  eval "$0"
}

# supervise NONCE PROGRAM NAME ARGUMENT...
# Marks both streams with its process id before the program, and with the status after it. So a
# profile's output can be told apart, the program can be killed, and a status of 0 is certain.
supervise() {
  ss_nonce=$1
  shift
  exec 3>&2 2>/dev/null
  ss_mark begin $$
  ss_mark begin $$ >&3
  (exec sh -c "$@" 2>&3 3>&-)
  set -- $?
  ss_mark end "$1"
  ss_mark end "$1" >&3
}

# run_escaped input|no-input [SCRIPT]
# The script is escaped for `printf %b`, and has a final dot to protect its final newlines. A long
# one is the first line of standard input, of which `read` takes no more.
run_escaped() {
  [ $# = 2 ] || { IFS= read -r ss_line || exit 126; set -- "$1" "$ss_line"; unset ss_line; }
  [ "$1" = input ] || exec </dev/null
  set -- "$(printf %b "$2")"
  eval "set --; ${1%.}"
}

# require_terminal NONCE
# An ordinary function, which goes ahead of a script that needs a terminal.
require_terminal() {
  ss_nonce=$1
  [ -t 0 ] || { ss_mark refused; exit; }
  ss_mark begin
}
