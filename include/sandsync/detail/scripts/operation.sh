# shellcheck shell=sh
# A step as one command of a provider's operation. The provider shows no output, so the steps of
# one exchange append theirs to the file `reply` in a private directory, to be downloaded.
. ./frame.sh
. ./step.sh

# ss_begin_operation DIRECTORY OWNER IDS_TO_KEEP
# Makes the directory, and removes what the same owner left in earlier calls.
ss_begin_operation() {
  mkdir -p "$1" && chmod 700 "$1" || exit
  (umask 077; : >"$1/reply"; : >"$1/log") || exit
  [ -z "$2" ] || for ss_old in "${1%-*}"-*; do
    case " $3 " in *" ${ss_old##*-} "*) ;; *) rm -rf "$ss_old" ;; esac
  done
}

# ss_refuse_operation DIRECTORY
# As `ss_refuse_turn`, but the failure also keeps the provider from running later commands.
ss_refuse_operation() {
  # shellcheck disable=SC2154
  mkdir -p "$1" && ss_mark late "$ss_newest" >>"$1/reply"
  exit 1
}

# ss_upload_from_file FILE CHECKSUM_PROGRAM DIGEST DECOMPRESSOR...
ss_upload_from_file() {
  ss_digest "$2" "$1"
  [ "$ss_is" = "$3" ] || { echo 'the upload was damaged' >&2; return 1; }
  { shift 3; "$@"; } <"$1"
}

# ss_operation_step DIRECTORY FUNCTION UPLOADED_FILE
ss_operation_step() {
  ("$2") </dev/null >>"$1/reply" 2>"$1/log"
  ss_status=$?
  [ -z "$3" ] || rm -f "$3"
  [ "$ss_status" = 0 ] || { tail -c 4000 "$1/log" | tee -a "$1/reply" >&2; exit 1; }
}

# ss_run_file FILE
# Runs a script that was too long for a command. Removing it first leaves nothing after a kill.
ss_run_file() {
  ss_script=$(cat "$1") || exit
  rm -f "$1"
  eval "$ss_script"
}
