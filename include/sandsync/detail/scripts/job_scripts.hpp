#pragma once

#include <string_view>

// A job is work that outlives the call that starts it. It has a private directory, `$ss_dir`:
//   in*       the payload, in pieces named by their offset; it ends with the job's script
//   claim     made by the one call that starts the job
//   pid       the process to watch; `group` is the one to end
//   out, err  what the job prints
//   status    written last
// These scripts travel with every call, so they are kept short.
namespace sandsync::detail {

inline constexpr std::string_view find_temp_script =
    R"sh(for ss_base in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "$PWD"; do
  [ -d "$ss_base" ] && [ -w "$ss_base" ] && break
done
)sh";

/// `ss_digest FILE` sets `ss_is` to its length and checksum.
inline constexpr std::string_view digest_script = R"sh(ss_digest() {
  ss_is=$(ss_sum <"$1")
  ss_is="$(($(wc -c <"$1"))) ${ss_is%%[!0-9a-f]*}"
}
)sh";

inline constexpr std::string_view adler32_script =
    R"sh(od -An -v -tu1 | awk 'BEGIN { a = 1 } { for (i = 1; i <= NF; i++) { a += $i; b += a }
  a %= 65521; b %= 65521 } END { printf "%.0f\n", b * 65536 + a }')sh";

/// The directories above the job's own may be the workspace, so they get the sandbox's umask.
inline constexpr std::string_view open_job_script =
    R"sh([ -d "$ss_base" ] || (umask "$ss_umask" && mkdir -p "$ss_base") || exit
mkdir "$ss_dir" || [ -d "$ss_dir" ] || exit
)sh";

/// Decodes the output of `ss_text` into `$ss_new`.
inline constexpr std::string_view decode_piece_script =
    R"sh(ss_why=$(ss_text | base64 -d 2>&1 >"$ss_new")
case $ss_why in *space* | *uota* | *large* | *write*) echo "$ss_why" >&2; exit 1 ;; esac
)sh";

/// Makes `$ss_new` a piece, if it is intact. Once the job has started its payload never changes.
inline constexpr std::string_view keep_piece_script = R"sh(ss_digest "$ss_new"
[ "$ss_is" = "$ss_want" ] || { rm -f "$ss_new"; echo damaged; exit; }
[ -d "$ss_dir/claim" ] || mv -f "$ss_new" "$ss_dir/$ss_piece" || exit
)sh";

/// Runs as `sh -c BOOT sh DIR UMASK PAYLOAD_SIZE SCRIPT_SIZE DECOMPRESSOR`.
inline constexpr std::string_view boot_script = R"sh(ss_dir=$1 ss_umask=$2
echo $$ >"$1/group"
ss_all() (set +f; cd "$ss_dir" && cat in*)
if [ "$(ss_all | wc -c)" -eq "$3" ] && ss_all | tail -c "$4" | $5 >"$1/job"; then
  . "$1/job"
else
  rm -rf "$1"
fi)sh";

inline constexpr std::string_view start_job_script = R"sh(if mkdir "$ss_dir/claim" 2>/dev/null; then
  ss_start </dev/null >/dev/null 2>&1 &
  echo $! >"$ss_dir/pid"
fi
)sh";

/// Waits up to `$ss_wait` hundredths of a second for the job to end.
inline constexpr std::string_view await_job_script = R"sh(ss_spent=0 ss_state=running
until [ -s "$ss_dir/status" ]; do
  [ -d "$ss_dir/claim" ] || { echo missing; exit; }
  if [ $((ss_spent >= ss_wait || ss_spent % 100 == 20)) = 1 ]; then
    ss_alive "$(cat "$ss_dir/pid")" "$ss_id" || ss_state=gone
    if [ "$ss_state" = gone ] || [ "$ss_spent" -ge "$ss_wait" ]; then break; fi
  fi
  ss_tick=$((ss_spent < 20 ? 1 : 5))
  sleep "0.0$ss_tick" || { sleep 1; ss_tick=100; }
  ss_spent=$((ss_spent + ss_tick))
done 2>/dev/null
)sh";

/// Sends a checksummed report: a line with the state, the size of each stream and how much of each
/// follows, then those bytes. The state is read first, so that the sizes are final when it is.
inline constexpr std::string_view report_script =
    R"sh([ -s "$ss_dir/status" ] && read -r ss_state <"$ss_dir/status"
ss_measure() {
  ss_size=0
  [ -s "$ss_dir/$1" ] && ss_size=$(($(wc -c <"$ss_dir/$1")))
  ss_take=$((ss_size - $2 < $3 ? ss_size - $2 : $3))
}
ss_slice() { [ "$3" = 0 ] || tail -c "+$(($2 + 1))" "$ss_dir/$1" | head -c "$3"; }
ss_measure err "$ss_err" $((ss_room / 2))
set -- "$ss_size" "$ss_take"
ss_measure out "$ss_out" $((ss_room - $2))
{ echo "$ss_state $ss_size $ss_take $1 $2"; ss_slice out "$ss_out" "$ss_take"; ss_slice err "$ss_err" "$2"; } >"$ss_new" || exit
ss_digest "$ss_new"
echo "report $ss_is"
base64 <"$ss_new"
[ "$ss_state $ss_take $2" = "$ss_tidy $ss_size $1" ] && ss_new=$ss_dir
rm -rf "$ss_new"
)sh";

/// `ss_halt DIR` ends that job if it still runs. Making the claim stops a start that is on its way.
inline constexpr std::string_view halt_script = R"sh(ss_halt() {
  if [ -s "$1/status" ] || [ ! -d "$1" ] || mkdir "$1/claim"; then return 0; fi
  [ -s "$1/group" ] || sleep 1
  read -r ss_group <"$1/group" && ss_alive "$ss_group" "${1##*-}" && ss_end "$ss_group"
  return 0
} 2>/dev/null
)sh";

/// Ends and removes the earlier jobs of this job's owner.
inline constexpr std::string_view sweep_owner_script = R"sh(for ss_old in "${ss_dir%-*}"-*; do
  [ "$ss_old" = "$ss_dir" ] && continue
  [ ! -s "$ss_old/status" ] && read -r ss_group <"$ss_old/group" &&
    ss_alive "$ss_group" "${ss_old##*-}" && { kill -KILL "-$ss_group" || kill -KILL "$ss_group"; }
  rm -rf "$ss_old"
done
)sh";

/// Jobs without an owner may overlap. Each poll touches a job's directory, so one that has not
/// changed for a day was left by a host that died.
inline constexpr std::string_view sweep_old_script =
    R"sh(find "${ss_dir%/*}/" -maxdepth 1 -type d -name 'sandsync-job--*' -mmin +1440 -exec rm -rf {} +
)sh";

/// Runs `ss_steps`. Its diagnostics travel only after a failure.
inline constexpr std::string_view steps_job_script =
    R"sh(ss_range() { ss_all 2>/dev/null | tail -c "+$(($1 + 1))" 2>/dev/null | head -c "$2"; }
set --
(umask "$ss_umask"; ss_steps) >"$ss_dir/out" 2>"$ss_dir/log"
ss_status=$?
[ "$ss_status" = 0 ] || tail -c 4000 "$ss_dir/log" >"$ss_dir/err"
echo "$ss_status" >"$ss_dir/status"
)sh";

/// Runs `$ss_command`. The trap lets the status be written when the command signals its own group.
inline constexpr std::string_view command_job_script = R"sh(trap : TERM HUP
(exec >"$ss_dir/out" 2>"$ss_dir/err"; umask "$ss_umask"; exec sh -c "$ss_command")
echo $? >"$ss_dir/status"
)sh";

}  // namespace sandsync::detail
