// Generated from job.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
#include "sandsync/detail/scripts/step.sh.hpp"
namespace sandsync::detail::sh::job {
inline constexpr ShellFunction ss_job{"ss_job", "ss_job() {\nss_dir=$1/sandsync-job-$2 ss_sum=$3 ss_umask=$(umask)\nss_new=$ss_dir/new$ss_nonce\numask 077\n}\n", {}};
inline constexpr ShellFunction ss_job_in_temp{"ss_job_in_temp", "ss_job_in_temp() {\nfor ss_base in \"${TMPDIR:-/tmp}\" /tmp /var/tmp /dev/shm \"$PWD\"; do\n[ -d \"$ss_base\" ] && [ -w \"$ss_base\" ] && break\ndone\nss_job \"$ss_base\" \"$@\"\n}\n", {&ss_job}};
inline constexpr ShellFunction ss_create{"ss_create", "ss_create() {\n[ -d \"${ss_dir%/*}\" ] || (umask \"$ss_umask\" && mkdir -p \"${ss_dir%/*}\") || exit\nmkdir \"$ss_dir\" || [ -d \"$ss_dir\" ] || exit\n}\n", {}};
inline constexpr ShellFunction ss_print_directory{"ss_print_directory", "ss_print_directory() { printf %s \"$ss_dir\" | base64; }\n", {}};
inline constexpr ShellFunction ss_keep{"ss_keep", "ss_keep() {\nss_digest \"$ss_sum\" \"$ss_new\"\n[ \"$ss_is\" = \"$2\" ] || { rm -f \"$ss_new\"; echo damaged; exit; }\n[ -d \"$ss_dir/claim\" ] || mv -f \"$ss_new\" \"$ss_dir/$1\" || exit\n}\n", {&step::ss_digest}};
inline constexpr ShellFunction ss_put{"ss_put", "ss_put() {\nss_why=$(shift 2; \"$@\" | base64 -d 2>&1 >\"$ss_new\")\ncase $ss_why in *space* | *uota* | *large* | *write*) echo \"$ss_why\" >&2; exit 1 ;; esac\nss_keep \"$@\"\n}\n", {&ss_keep}};
inline constexpr ShellFunction ss_keep_uploaded_file{"ss_keep_uploaded_file", "ss_keep_uploaded_file() {\nss_new=$ss_dir/upload\n[ -f \"$ss_new\" ] && chmod 600 \"$ss_new\"\nss_keep \"$@\"\n}\n", {&ss_keep}};
inline constexpr ShellFunction ss_start{"ss_start", "ss_start() {\nmkdir \"$ss_dir/claim\" 2>/dev/null || return\n\"$1\" sh -c \"$2\" sh \"$ss_dir\" \"$ss_umask\" \"$3\" \"$4\" \"$5\" </dev/null >/dev/null 2>&1 &\necho $! >\"$ss_dir/pid\"\n}\n", {}};
inline constexpr ShellFunction await{"await", "await() {\nspent=0 state=running\nuntil [ -s \"$ss_dir/status\" ]; do\n[ -d \"$ss_dir/claim\" ] || { echo missing; exit; }\nif [ $((spent >= $1 || spent % 100 == 20)) = 1 ]; then\nss_alive \"$(cat \"$ss_dir/pid\")\" \"${ss_dir##*-}\" || state=gone\nif [ \"$state\" = gone ] || [ \"$spent\" -ge \"$1\" ]; then break; fi\nfi\ntick=$((spent < 20 ? 1 : 5))\nsleep \"0.0$tick\" || { sleep 1; tick=100; }\nspent=$((spent + tick))\ndone 2>/dev/null\n[ -s \"$ss_dir/status\" ] && read -r state <\"$ss_dir/status\"\n}\n", {&process::ss_alive}};
inline constexpr ShellFunction measure{"measure", "measure() {\nsize=0\n[ -s \"$ss_dir/$1\" ] && size=$(($(wc -c <\"$ss_dir/$1\")))\ntake=$((size - $2 < $3 ? size - $2 : $3))\n}\n", {}};
inline constexpr ShellFunction slice{"slice", "slice() { [ \"$3\" = 0 ] || tail -c \"+$(($2 + 1))\" \"$ss_dir/$1\" | head -c \"$3\"; }\n", {}};
inline constexpr ShellFunction ss_report{"ss_report", "ss_report() {\nawait \"$1\"\nmeasure err \"$4\" $(($2 / 2))\nerr_size=$size err_take=$take\nmeasure out \"$3\" $(($2 - take))\n{\necho \"$state $size $take $err_size $err_take\"\nslice out \"$3\" \"$take\"\nslice err \"$4\" \"$err_take\"\n} >\"$ss_new\" || exit\nss_digest \"$ss_sum\" \"$ss_new\"\necho \"report $ss_is\"\nbase64 <\"$ss_new\"\n[ \"$state $take $err_take\" = \"$5 $size $err_size\" ] && ss_new=$ss_dir\nrm -rf \"$ss_new\"\n}\n", {&await, &measure, &slice, &step::ss_digest}};
inline constexpr ShellFunction ss_print_output_digest{"ss_print_output_digest", "ss_print_output_digest() { ss_digest \"$ss_sum\" \"$ss_dir/out\"; echo \"$ss_is\"; }\n", {&step::ss_digest}};
inline constexpr ShellFunction ss_halt{"ss_halt", "ss_halt() {\nif [ -s \"$ss_dir/status\" ] || [ ! -d \"$ss_dir\" ] || mkdir \"$ss_dir/claim\"; then return 0; fi\n[ -s \"$ss_dir/group\" ] || sleep 1\nread -r ss_group <\"$ss_dir/group\" && ss_alive \"$ss_group\" \"${ss_dir##*-}\" && ss_end \"$ss_group\" 10\nreturn 0\n} 2>/dev/null\n", {&process::ss_alive, &process::ss_end}};
inline constexpr ShellFunction ss_discard{"ss_discard", "ss_discard() { ss_halt; rm -rf \"$ss_dir\"; }\n", {&ss_halt}};
inline constexpr ShellFunction ss_payload{"ss_payload", "ss_payload() (set +f; cd \"$ss_dir\" && cat in*)\n", {}};
inline constexpr ShellFunction ss_boot{"ss_boot", "ss_boot() {\nss_dir=$1 ss_umask=$2\necho $$ >\"$1/group\"\nif [ \"$(ss_payload | wc -c)\" -eq \"$3\" ] && ss_payload | tail -c \"$4\" | $5 >\"$1/job\"; then\n. \"$1/job\"\nelse\nrm -rf \"$1\"\nfi\n}\n", {&ss_payload}};
inline constexpr ShellFunction ss_remove_earlier_jobs{"ss_remove_earlier_jobs", "ss_remove_earlier_jobs() {\nfor ss_old in \"${ss_dir%-*}\"-*; do\n[ \"$ss_old\" = \"$ss_dir\" ] && continue\n[ ! -s \"$ss_old/status\" ] && read -r ss_group <\"$ss_old/group\" &&\nss_alive \"$ss_group\" \"${ss_old##*-}\" && { kill -KILL \"-$ss_group\" || kill -KILL \"$ss_group\"; }\nrm -rf \"$ss_old\"\ndone\n}\n", {&process::ss_alive}};
inline constexpr ShellFunction ss_remove_abandoned_jobs{"ss_remove_abandoned_jobs", "ss_remove_abandoned_jobs() {\nfind \"${ss_dir%/*}/\" -maxdepth 1 -type d -name 'sandsync-job--*' -mmin +1440 -exec rm -rf {} +\n}\n", {}};
inline constexpr ShellFunction ss_upload_from_payload{"ss_upload_from_payload", "ss_upload_from_payload() {\nss_payload 2>/dev/null | tail -c \"+$(($1 + 1))\" 2>/dev/null | head -c \"$2\" | { shift 2; \"$@\"; }\n}\n", {&ss_payload}};
inline constexpr ShellFunction ss_job_steps{"ss_job_steps", "ss_job_steps() {\n(umask \"$ss_umask\"; \"$1\") >\"$ss_dir/out\" 2>\"$ss_dir/log\"\nss_status=$?\n[ \"$ss_status\" = 0 ] || tail -c 4000 \"$ss_dir/log\" >\"$ss_dir/err\"\necho \"$ss_status\" >\"$ss_dir/status\"\n}\n", {}};
inline constexpr ShellFunction ss_job_command{"ss_job_command", "ss_job_command() {\ntrap : TERM HUP\n(exec >\"$ss_dir/out\" 2>\"$ss_dir/err\"; umask \"$ss_umask\"; exec sh -c \"$1\")\necho $? >\"$ss_dir/status\"\n}\n", {}};
}
