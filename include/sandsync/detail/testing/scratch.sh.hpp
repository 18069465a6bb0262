// Generated from scratch.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::scratch {
inline constexpr ShellFunction make_scratch{"make_scratch", "make_scratch() {\ntest -d \"${1%/*}/\" || printf '<new-%s>' parent\nmkdir -p \"$1\" && printf '<%s>' made\n}\n", {}};
inline constexpr ShellFunction remove_scratch{"remove_scratch", "remove_scratch() {\nchmod -R u+rwx \"$1\" 2>/dev/null\nrm -rf \"$1\"\ntest -e \"$1\" || printf '<%s>' gone\n[ \"$2\" = alone ] || rmdir \"${1%/*}\" || true\n}\n", {}};
}
