// Generated from operation.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
#include "sandsync/detail/scripts/step.sh.hpp"
namespace sandsync::detail::sh::operation {
inline constexpr ShellFunction ss_begin_operation{"ss_begin_operation", "ss_begin_operation() {\nmkdir -p \"$1\" && chmod 700 \"$1\" || exit\n(umask 077; : >\"$1/reply\"; : >\"$1/log\") || exit\n[ -z \"$2\" ] || for ss_old in \"${1%-*}\"-*; do\ncase \" $3 \" in *\" ${ss_old##*-} \"*) ;; *) rm -rf \"$ss_old\" ;; esac\ndone\n}\n", {}};
inline constexpr ShellFunction ss_refuse_operation{"ss_refuse_operation", "ss_refuse_operation() {\nmkdir -p \"$1\" && ss_mark late \"$ss_newest\" >>\"$1/reply\"\nexit 1\n}\n", {&frame::ss_mark}};
inline constexpr ShellFunction ss_upload_from_file{"ss_upload_from_file", "ss_upload_from_file() {\nss_digest \"$2\" \"$1\"\n[ \"$ss_is\" = \"$3\" ] || { echo 'the upload was damaged' >&2; return 1; }\n{ shift 3; \"$@\"; } <\"$1\"\n}\n", {&step::ss_digest}};
inline constexpr ShellFunction ss_operation_step{"ss_operation_step", "ss_operation_step() {\n(\"$2\") </dev/null >>\"$1/reply\" 2>\"$1/log\"\nss_status=$?\n[ -z \"$3\" ] || rm -f \"$3\"\n[ \"$ss_status\" = 0 ] || { tail -c 4000 \"$1/log\" | tee -a \"$1/reply\" >&2; exit 1; }\n}\n", {}};
inline constexpr ShellFunction ss_run_file{"ss_run_file", "ss_run_file() {\nss_script=$(cat \"$1\") || exit\nrm -f \"$1\"\neval \"$ss_script\"\n}\n", {}};
}
