// Generated from files.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
namespace sandsync::detail::sh::files {
inline constexpr ShellFunction digest{"digest", "digest() { if [ \"$hasher\" = openssl ]; then openssl dgst -sha256 -r \"$@\"; else sha256sum \"$@\"; fi; }\n", {}};
inline constexpr ShellFunction copy_range{"copy_range", "copy_range() { { dd bs=1 skip=\"$2\" seek=\"$5\" count=0 conv=notrunc 2>/dev/null && head -c \"$3\"; } <\"$1\" 1<>\"$4\"; }\n", {}};
inline constexpr ShellFunction try_chmod{"try_chmod", "try_chmod() { chmod \"$@\" 2>/dev/null || :; }\n", {}};
inline constexpr ShellFunction try_touch{"try_touch", "try_touch() { TZ=UTC0 touch -c \"$@\" 2>/dev/null || :; }\n", {}};
}
