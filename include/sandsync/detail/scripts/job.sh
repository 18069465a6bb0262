# shellcheck shell=sh
# shellcheck disable=SC2030,SC2031 # Another job is selected only in a subshell, on purpose.
# A job is work that outlives the call that starts it. It has a private directory:
#   in*       the payload, in pieces named by their offset; it ends with the job's script
#   claim     made by the one call that starts the job
#   pid       the process to watch; `group` is the one to end
#   out, err  what the job prints. A command's output goes on in pieces, named by their offset plus
#             10^15 so that they sort, and removed once the host has them
#   part*     a slice of `out`, for a provider that limits the size of a download
#   full      the command waits for that
#   ended     it has ended, so the little that is left need not wait
#   status    written last
# The call that starts a job must fit in 4096 bytes with all the functions that it needs. So the
# names inside a report, which no step or command can see, go without the prefix `ss_`.
. ./process.sh
. ./step.sh

# ss_job PARENT OWNER-ID CHECKSUM_PROGRAM
# Selects the job that the rest of the call is about. `ss_new` is a file of this call alone.
ss_job() {
  ss_dir=$1/sandsync-job-$2 ss_sum=$3 ss_umask=$(umask)
  ss_new=$ss_dir/new$ss_nonce
  umask 077
}

# ss_job_in_temp OWNER-ID CHECKSUM_PROGRAM [SPARE_DIRECTORY]
# To BusyBox's `-w`, root can write anywhere.
ss_job_in_temp() {
  for ss_base in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "${3-$PWD}"; do
    [ -d "$ss_base" ] && [ -w "$ss_base" ] && touch -c "$ss_base" 2>/dev/null && break
  done
  ss_job "$ss_base" "$@"
}

# The directories above the job's own may be the workspace, so they get the sandbox's umask.
ss_create() {
  [ -d "${ss_dir%/*}" ] || (umask "$ss_umask" && mkdir -p "${ss_dir%/*}") || exit
  mkdir "$ss_dir" || [ -d "$ss_dir" ] || exit
}

# Makes the directory of a command that is yet to come, if there is room for that. A command that
# empties the directory deletes the file `reserved`, so that no call starts the job again. Should it
# delete the claim alone, the second start is refused its turn.
ss_reserve() (
  ss_create && printf '%65536s' '' >"$ss_dir/reserved" && true >"$ss_dir/reserved" && echo reserved && exit
  rm -rf "$ss_dir"
)

ss_require_reservation() { [ -f "$ss_dir/reserved" ] || { echo missing; exit; }; }

ss_print_directory() { printf %s "$ss_dir" | base64; }

# ss_keep PIECE DIGEST
# Makes `ss_new` that piece, if it is intact. Once the job has started its payload never changes.
ss_keep() {
  ss_digest "$ss_sum" "$ss_new"
  [ "$ss_is" = "$2" ] || { rm -f "$ss_new"; echo damaged; exit; }
  [ -d "$ss_dir/claim" ] || mv -f "$ss_new" "$ss_dir/$1" || exit
}

# ss_put PIECE DIGEST COMMAND...
# Stores a piece, which the command prints in base64. BusyBox's base64 can pass over a full disk in
# silence, so `cat` writes.
ss_put() {
  (shift 2; "$@" | base64 -d 2>/dev/null | cat >"$ss_new") || exit 1
  ss_keep "$@"
}

# ss_keep_uploaded_file PIECE DIGEST
ss_keep_uploaded_file() {
  ss_new=$ss_dir/upload-$1
  [ -f "$ss_new" ] && chmod 600 "$ss_new"
  ss_keep "$@"
}

# ss_start LAUNCHER BOOT_PROGRAM PAYLOAD_SIZE SCRIPT_SIZE DECOMPRESSOR
ss_start() {
  mkdir "$ss_dir/claim" 2>/dev/null || return
  "$1" sh -c "$2" sh "$ss_dir" "$ss_umask" "$3" "$4" "$5" </dev/null >/dev/null 2>&1 &
  echo $! >"$ss_dir/pid"
}

# await HUNDREDTHS
# Waits for the job to end or to be held up, and sets `state` to its status, `running` or `gone`.
await() {
  spent=0 state=running
  until [ -s "$ss_dir/status" ] || [ -e "$ss_dir/full" ]; do
    [ -d "$ss_dir/claim" ] || { echo missing; exit; }
    if [ $((spent >= $1 || spent % 100 == 20)) = 1 ]; then
      ss_alive "$(cat "$ss_dir/pid")" "${ss_dir##*-}" || state=gone
      if [ "$state" = gone ] || [ "$spent" -ge "$1" ]; then break; fi
    fi
    tick=$((spent < 20 ? 1 : 5))
    sleep "0.0$tick" || { sleep 1; tick=100; }
    spent=$((spent + tick))
  done 2>/dev/null
  [ -s "$ss_dir/status" ] && read -r state <"$ss_dir/status"
}

# offset_of PIECE
offset_of() { at=${1##*[a-z]}; at=$((${at:-1000000000000000} - 1000000000000000)); }

# measure STREAM OFFSET MOST
# Sets `size` to the stream's size, and `take` to how much of it to send.
measure() {
  size=0
  for last in "$ss_dir/$1"*; do :; done
  [ -f "$last" ] && offset_of "$last" && size=$((at + $(wc -c <"$last")))
  take=$((size - $2 < $3 ? size - $2 : $3))
}

# slice OFFSET COUNT PIECE...
slice() {
  [ "$2" = 0 ] && return
  offset_of "$3"
  { tail -c "+$(($1 - at + 1))" "$3"; shift 3; [ $# = 0 ] || cat "$@"; } | head -c "$2"
}

# ss_drop_delivered STREAM OFFSET
# Removes the pieces that end before the offset, but never the last.
ss_drop_delivered() {
  last='' stream=$1 delivered=$2
  set --
  [ ! -e "$ss_dir/full" ] || set -- "$ss_dir/full"
  for piece in "$ss_dir/$stream"*; do
    if [ -n "$last" ] && offset_of "$piece" && [ "$at" -le "$delivered" ]; then set -- "$last" "$@"; fi
    last=$piece
  done
  [ $# = 0 ] || rm -f "$@"
}

# print_report OUT_OFFSET ERR_OFFSET
print_report() {
  echo "$line"
  slice "$1" "$take" "$ss_dir"/out*
  slice "$2" "$err_take" "$ss_dir"/err*
}

# ss_report HUNDREDTHS MOST OUT_OFFSET ERR_OFFSET REMOVE_AT_STATUS
# Sends a checksummed report: a line with the state, the size of each stream and how much of each
# follows, then those bytes. The state is read first, so that the sizes are final when it is. The
# bytes are read twice and not copied, so a full disk is no obstacle. A job that ended with the given
# status is removed if the report holds all of its output.
ss_report() {
  await "$1"
  measure err "$4" $(($2 / 2))
  err_size=$size err_take=$take
  measure out "$3" $(($2 - take))
  line="$state $size $take $err_size $err_take"
  sum=$(print_report "$3" "$4" 2>/dev/null | "$ss_sum")
  echo "report $((${#line} + 1 + take + err_take)) ${sum%%[!0-9a-f]*}"
  print_report "$3" "$4" | base64
  if [ "$state $take $err_take" = "$5 $size $err_size" ]; then rm -rf "$ss_dir"; else touch -c "$ss_dir" 2>/dev/null || :; fi
}

# ss_cut_output OFFSET COUNT
ss_cut_output() {
  rm -f "$ss_dir"/part*
  tail -c "+$(($1 + 1))" "$ss_dir/out" 2>/dev/null | head -c "$2" >"$ss_dir/part$1" || exit
}

# ss_print_digest NAME
ss_print_digest() { ss_digest "$ss_sum" "$ss_dir/$1"; echo "$ss_is"; }

# Ends the job if it still runs. Making the claim stops a start that is on its way.
ss_halt() {
  if [ -s "$ss_dir/status" ] || [ ! -d "$ss_dir" ] || mkdir "$ss_dir/claim"; then return 0; fi
  [ -s "$ss_dir/group" ] || sleep 1
  read -r ss_group <"$ss_dir/group" && ss_alive "$ss_group" "${ss_dir##*-}" && ss_end "$ss_group" 20
  return 0
} 2>/dev/null

ss_discard() { ss_halt; rm -rf "$ss_dir"; }

# The rest runs in the job's own process.

ss_payload() (set +f; cd "$ss_dir" && cat in*)

# ss_boot DIRECTORY UMASK PAYLOAD_SIZE SCRIPT_SIZE DECOMPRESSOR
# The program of that process: it runs the script at the end of the payload.
ss_boot() {
  ss_dir=$1 ss_umask=$2
  echo $$ >"$1/group"
  if [ "$(ss_payload | wc -c)" -eq "$3" ] && ss_payload | tail -c "$4" | $5 >"$1/job"; then
    # shellcheck source=/dev/null
    . "$1/job"
  else
    rm -rf "$1"
  fi
}

# Ends and removes the earlier jobs of this job's owner.
ss_remove_earlier_jobs() {
  for ss_old in "${ss_dir%-*}"-*; do
    [ "$ss_old" = "$ss_dir" ] || (ss_dir=$ss_old && ss_discard)
  done
}

# Jobs without an owner may overlap. Each poll touches a job's directory, so one that has not
# changed for a day was left by a host that died.
ss_remove_abandoned_jobs() {
  find "${ss_dir%/*}/" -maxdepth 1 -type d -name 'sandsync-job--*' -mmin +1440 -exec rm -rf {} +
}

# ss_upload_from_payload OFFSET SIZE DECOMPRESSOR...
# BSD's head takes no count of 0.
ss_upload_from_payload() {
  [ "$2" != 0 ] || return 0
  ss_payload 2>/dev/null | tail -c "+$(($1 + 1))" 2>/dev/null | head -c "$2" | { shift 2; "$@"; }
}

# ss_job_steps FUNCTION
# The steps' diagnostics travel only after a failure.
ss_job_steps() {
  (umask "$ss_umask"; "$1") >"$ss_dir/out" 2>"$ss_dir/log"
  ss_status=$?
  [ "$ss_status" = 0 ] || tail -c 4000 "$ss_dir/log" >"$ss_dir/err"
  echo "$ss_status" >"$ss_dir/status"
}

# ss_note_gap
# Marks where output could not be stored. Fails if there is still no room after ten seconds.
ss_note_gap() {
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -f "$piece" ] || return
    printf '~#%s gap;' "${ss_dir##*-}" >>"$piece" && return
    sleep 1
  done
  return 1
}

# ss_is_backed_up
ss_is_backed_up() {
  set -- "$stream"*
  [ -f "$1" ] || return
  offset_of "$1"
  shares=1
  [ ! -e "$ss_dir/ended" ] || shares=2
  [ $((stored - at >= shares * 1048576 || $# >= shares * 128)) = 1 ]
}

# ss_spool STREAM
# Stores its input in pieces, and stops reading while a megabyte waits for the host. Once nothing can
# be stored it reads on, since what a command left running would die of a closed pipe.
ss_spool() {
  stream=$ss_dir/$1 piece=$ss_dir/$1 stored=0
  command -v dd >/dev/null || exec cat >"$piece"
  while { dd bs=32768 count=8 >"$piece" || ss_note_gap; } && size=$(wc -c <"$piece") && [ $((size)) != 0 ]; do
    stored=$((stored + size)) pauses=0
    piece=$stream$((stored + 1000000000000000))
    while ss_is_backed_up; do
      true >"$ss_dir/full"
      { [ $((pauses += 1)) -lt 500 ] && sleep 0.01; } || sleep 1
    done
  done
  cat >/dev/null
}

ss_note_end() { [ -s "$ss_dir/status" ] || echo 0 1<>"$ss_dir/status"; }

# ss_job_command FUNCTION
# The status follows the output. If something that the command left running holds that open, it comes
# a moment after the function's end, and the marks may still be on their way to the spool.
ss_job_command() {
  # shellcheck disable=SC2034 # command.sh makes it.
  ss_ended=$ss_dir/ended
  {
    {
      (umask "$ss_umask"; "$1")
      { sleep 0.2; ss_note_end; } >/dev/null 2>&1 3>&- &
    } 2>&1 >&3 3>&- | ss_spool err >/dev/null 3>&-
  } 3>&1 | ss_spool out
  ss_note_end
}
