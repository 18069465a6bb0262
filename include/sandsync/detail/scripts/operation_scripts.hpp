#pragma once

#include <string_view>

// A step as one command of a provider's operation. The provider shows no output, so the steps of
// one exchange append theirs to `$ss_dir/reply`, to be downloaded.
namespace sandsync::detail {

/// Before the first step: clears away what the same owner left, and makes a private directory.
inline constexpr std::string_view begin_operation_script =
    R"sh(mkdir -p "$ss_dir" && chmod 700 "$ss_dir" || exit
(umask 077; : >"$ss_dir/reply"; : >"$ss_dir/log") || exit
[ -z "$ss_owner" ] || for ss_old in "${ss_dir%-*}"-*; do
  case " $ss_batch " in *" ${ss_old##*-} "*) ;; *) rm -rf "$ss_old" ;; esac
done
)sh";

/// `ss_intact` checks the file `$ss_file`.
inline constexpr std::string_view check_upload_script = R"sh(ss_intact() {
  ss_digest "$ss_file"
  [ "$ss_is" = "$ss_want" ] || { echo 'the upload was damaged' >&2; return 1; }
}
)sh";

/// Runs `ss_steps`, and removes its upload.
inline constexpr std::string_view operation_step_script =
    R"sh((ss_steps) </dev/null >>"$ss_dir/reply" 2>"$ss_dir/log"
ss_status=$?
[ -z "$ss_file" ] || rm -f "$ss_file"
[ "$ss_status" = 0 ] || { tail -c 4000 "$ss_dir/log" | tee -a "$ss_dir/reply" >&2; exit 1; }
)sh";

}  // namespace sandsync::detail
