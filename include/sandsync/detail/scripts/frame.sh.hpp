// Generated from frame.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::frame {
inline constexpr ShellFunction ss_mark{"ss_mark", "ss_mark() { printf \"~#%s %s;\" \"$ss_nonce\" \"$*\"; }\n", {}};
inline constexpr ShellFunction ss_frame{"ss_frame", "ss_frame() {\nss_nonce=$1\nss_mark begin\n{ errors=$(exec 2>&1 >&7 7>&-; \"$2\"); } 7>&1\ncase $? in 0) ss_mark end 0; errors= ;; *) ss_mark end 1 ;; esac\nprintf '\\n%.600s\\n' \"$errors\"\n}\n", {&ss_mark}};
}
