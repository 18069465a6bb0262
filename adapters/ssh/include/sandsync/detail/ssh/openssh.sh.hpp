// Generated from openssh.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::openssh {
inline constexpr ShellFunction tied_to_input{"tied_to_input", "tied_to_input() {\nexec 3<&0 </dev/null\n{ read -r _ <&3; rm -rf \"$0\"; kill 0; } >/dev/null 2>&1 &\nexec \"$@\" 3<&-\n}\n", {}};
}
