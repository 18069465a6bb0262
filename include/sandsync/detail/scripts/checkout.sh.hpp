// Generated from checkout.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/git.sh.hpp"
namespace sandsync::detail::sh::checkout {
inline constexpr ShellFunction check_out{"check_out", "check_out() (\ncd \"$1\" || exit\nisolate_git\numask 022\ngit_dir=$checkout/$2\nexport GIT_OBJECT_DIRECTORY=\"$PWD/.git/objects\" GIT_INDEX_FILE=\"$PWD/.git/index\"\nrepo -c checkout.workers=4 checkout-index -f -z --stdin <\"$git_dir/paths\"\n)\n", {&git::isolate_git, &git::repo}};
inline constexpr ShellFunction heeds_umask{"heeds_umask", "heeds_umask() (\numask 022\n: >\"$checkout/mode\"\ncase $(ls -l \"$checkout/mode\") in -rw-r--r--[\\ .]*) ;; *) false ;; esac\n)\n", {}};
inline constexpr ShellFunction copy_lfs_object{"copy_lfs_object", "copy_lfs_object() { rm -f \"$2\" && cp \"$1\" \"$2\"; }\n", {}};
}
