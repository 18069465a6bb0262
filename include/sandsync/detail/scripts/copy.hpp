#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/scripts/script.hpp"

// The scripts behind operations, push and pull. Each constant defines functions; a step is some of
// them, followed by calls with quoted arguments.
namespace sandsync::detail {

/// The statuses with which those functions name a cause.
inline constexpr int escape_status = 77;
inline constexpr int clash_status = 73;

/// Needs `each_root FUNCTION`, which tries the function on the roots until it succeeds, and
/// `anchor`: when that is not empty, no link below it is followed at all.
inline constexpr std::string_view fence_script = R"sh(
exists() { [ -e "$1" ] || [ -L "$1" ]; }
is_dir() { [ -d "$1" ] && [ ! -L "$1" ]; }
# Sets real to the path with its links resolved, and to nothing for /. Its end need not exist.
resolve() {
  real=$1 rest=
  while [ ! -e "$real" ]; do
    rest=/${real##*/}$rest real=${real%/*}
    real=${real:-/}
  done
  real=$(readlink -f "$real" && echo .) || exit
  real=${real%?.}
  real=${real%/}$rest
}
holds() {
  resolve "$1"
  case $wanted/ in "$real"/*) real=$wanted ;; *) return 1 ;; esac
}
confined() {
  if [ -z "${anchor?}" ]; then
    resolve "$1"
    wanted=$real
    each_root holds
  else
    resolve "$anchor"
    wanted=$real${1#"$anchor"}
    resolve "${1%/*}"
    [ "$real" = "${wanted%/*}" ] && real=$wanted
  fi
}
locate() {
  confined "$1" && return
  printf "'%s' leaves the allowed roots through a link\n" "$1" >&2
  exit 77
}
# One letter: outside, directory, file, special or absent.
survey() {
  if ! confined "$1"; then printf o
  elif [ -d "$1" ]; then printf d
  elif [ -f "$1" ]; then printf f
  elif [ -e "$1" ]; then printf s
  else printf a
  fi
}
)sh";

/// Needs `stage_name`. An upload is unpacked in a private directory, and then renamed into place.
inline constexpr std::string_view place_script = R"sh(
discard() { rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@"; rm -rf "$@"; }; }
clash() {
  printf "'%s' is a directory, and a file would replace it\n" "$1" >&2
  exit 73
}
move_all() (
  from=$1 to=$2
  set --
  for path in "$from"/* "$from"/.[!.]* "$from"/..?*; do
    if exists "$path" && [ "$path" != "$stage" ]; then set -- "$@" "$path"; fi
    if [ $# = 200 ]; then mv -f "$@" "$to/" || exit; set --; fi
  done
  [ $# = 0 ] || mv -f "$@" "$to/"
)
# Puts the old contents back if a replacement got only part of the way.
close_stage() {
  case $swap in
    new) move_all "$target" "$stage/new" && move_all "$stage/old" "$target" ;;
    old) move_all "$stage/old" "$target" ;;
  esac || exit
  discard "$stage" ${sibling:+"$sibling"} || exit
}
open_stage() {
  stage=$1/${stage_name?} swap='' sibling=''
  trap close_stage EXIT
  trap 'exit 1' HUP INT PIPE TERM
  if exists "$stage"; then discard "$stage"; fi
  mkdir -p "$1/" && mkdir -m 700 "$stage" && mkdir "$stage/new" "$stage/old" || exit
  receive tar -xpof - -C "$stage" || exit
}
check_merge() {
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    there=$2/${path##*/}
    if ! exists "$path" || ! is_dir "$there"; then :
    elif is_dir "$path"; then check_merge "$path" "$there"
    elif [ -n "$(ls -A "$there")" ]; then clash "$there"
    fi
  done
}
merge() {
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    there=$2/${path##*/}
    if ! exists "$path"; then :
    elif is_dir "$there" && is_dir "$path"; then merge "$path" "$there"
    elif is_dir "$there"; then rmdir "$there" || exit
    elif [ -d "$there" ] || { is_dir "$path" && exists "$there"; }; then rm -f "$there" || exit
    fi
  done
  move_all "$1" "$2" && rmdir "$1" || exit
}
# place_tree TARGET merge|replace MODE-IF-NEW [MODE]
place_tree() (
  locate "$1"
  target=$real
  if ! is_dir "$target"; then
    open_stage "${target%/*}"
    chmod "$3" "$stage/new" && rm -f "$target" && mv "$stage/new" "$target"
    exit
  fi
  open_stage "$target"
  [ -z "$4" ] || chmod "$4" "$target" || exit
  if [ "$2" = replace ]; then
    swap=old && move_all "$target" "$stage/old" &&
      swap=new && move_all "$stage/new" "$target" && swap=
    exit
  fi
  if [ -s "$stage/doomed" ]; then
    (cd "$target" && xargs -0 rm -rf <"$stage/doomed") || exit
  fi
  check_merge "$stage/new" "$target"
  merge "$stage/new" "$target"
)
# place_files TARGET MODE [TARGET MODE]...: the upload holds 0/file, 1/file and so on.
place_files() (
  locate "$1"
  open_stage "${real%/*}"
  n=0
  while [ $# != 0 ]; do
    locate "$1"
    if [ -d "$real" ]; then clash "$real"; fi
    # By way of a private sibling, because a move to another filesystem is a copy.
    sibling=${real%/*}/$stage_name.file
    mkdir -p "${real%/*}/" && rm -rf "$sibling" && chmod 700 "$stage/$n" &&
      (umask 077 && mv "$stage/$n" "$sibling") && chmod "$2" "$sibling/file" &&
      mv -f "$sibling/file" "$real" && rmdir "$sibling" || exit
    n=$((n + 1))
    shift 2
  done
)
)sh";

/// A listing is records of a letter and a path, each ended by NUL. See `Listing` for the letters.
inline constexpr std::string_view list_script = R"sh(
# shellcheck disable=SC2016
describe='for path; do
  if [ "$path" = ! ]; then kind=e
  elif [ -L "$path" ]; then kind=l
  elif [ -f "$path" ]; then kind=f
  elif [ ! -d "$path" ]; then kind=s
  elif [ -r "$path" ] && [ -x "$path" ]; then kind=d
  else kind=u
  fi
  printf "%s%s\000" "$kind" "$path"
done'
enter() { locate "$1"; cd "$real/" || exit; }
walk() {
  { find "$@" -print0 -name "${pruned?}" -prune || printf '!\000'; } | xargs -0 sh -c "$describe" sh
}
# list DIRECTORY START...
list() {
  enter "$1"
  shift
  printf 'm%s\000' "$(stat -c %a .)"
  for start; do
    if exists "$start"; then walk "$start" || exit; fi
  done
}
loops() {
  above=$1
  while [ "$above" != . ]; do
    above=${above%/*}
    # shellcheck disable=SC3013
    if [ "$above" -ef "$1" ]; then return 0; fi
  done
  return 1
}
# follow DIRECTORY LINK...
follow() {
  enter "$1"
  shift
  for link; do
    if [ ! -e "$link" ]; then printf 'x%s\000' "$link"
    elif ! confined "$PWD/$link"; then
      if [ -d "$link" ]; then printf 'O%s\000' "$link"; else printf 'o%s\000' "$link"; fi
    elif [ -f "$link" ]; then printf 'f%s\000' "$link"
    elif [ ! -d "$link" ]; then printf 's%s\000' "$link"
    elif loops "$link"; then printf 'c%s\000' "$link"
    else walk "$link/." || exit
    fi
  done
}
# pack_listed DIRECTORY TAR-OPTION...: the upload holds the names.
pack_listed() {
  enter "$1"
  shift
  receive xargs -0 tar -cf - --no-recursion "$@"
}
# pack_file FILE TAR-OPTION...
pack_file() {
  locate "$1"
  shift
  (cd "${real%/*}/" && tar -cf - --no-recursion "$@" "./${real##*/}") || exit
}
)sh";

/// Where a script may go.
struct SandboxRoots {
  std::vector<std::string> roots{};
  /// For sandsync's own directories: no link below the one root is followed, and a target that
  /// is a link is replaced.
  bool strict = false;
};

/// A line that calls a function, and ends the script if that fails.
inline std::string call_line(std::string_view function, const std::vector<std::string>& arguments) {
  std::string line(function);
  for (const auto& argument : arguments) line += " " + shell_quote(argument);
  return line + " || exit\n";
}

/// The start of a step: `fence_script` with its data.
inline std::string fenced(const SandboxRoots& fence) {
  std::string script = assign("anchor", fence.strict ? fence.roots.at(0) : "") + "each_root() { ";
  for (const auto& root : fence.roots) script += "\"$1\" " + shell_quote(root) + " || ";
  return script.append("false; }").append(fence_script);
}

inline std::string octal(unsigned mode) {
  std::string digits;
  for (const unsigned shift : {6U, 3U, 0U}) digits += static_cast<char>('0' + (mode >> shift & 7U));
  return digits;
}

}  // namespace sandsync::detail
