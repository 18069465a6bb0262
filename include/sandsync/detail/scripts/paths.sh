# shellcheck shell=sh
# Where a path leads, and whether it may. Each function leaves the path that it found in `real`.

exists() { [ -e "$1" ] || [ -L "$1" ]; }
is_dir() { [ -d "$1" ] && [ ! -L "$1" ]; }

# resolve PATH: with its links resolved, and nothing for /. Its end need not exist.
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

# confined PATH ROOT...
confined() {
  resolve "$1"
  wanted=$real
  shift
  for allowed; do
    resolve "$allowed"
    case $wanted/ in "$real"/*) real=$wanted && return ;; esac
  done
  return 1
}

# set_roots STRICT ROOT...: for the functions below. Unless STRICT is empty there is one root, and
# no link under it is followed at all. No path in normal form holds the separator.
set_roots() {
  anchor=${1:+$2} roots=
  shift
  for allowed; do roots=$roots$allowed/./; done
}

in_roots() {
  if [ -n "$anchor" ]; then
    resolve "$anchor"
    wanted=$real${1#"$anchor"}
    resolve "${1%/*}"
    [ "$real" = "${wanted%/*}" ] && real=$wanted
    return
  fi
  untried=$roots
  while [ -n "$untried" ]; do
    confined "$1" "${untried%%/./*}" && return
    untried=${untried#*/./}
  done
  return 1
}

locate() {
  in_roots "$1" && return
  printf "'%s' leaves the allowed roots through a link\n" "$1" >&2
  exit 77
}

# One letter for each path: outside, directory, file, special or absent.
inspect_paths() {
  for path; do
    if ! in_roots "$path"; then printf o
    elif [ -d "$path" ]; then printf d
    elif [ -f "$path" ]; then printf f
    elif [ -e "$path" ]; then printf s
    else printf a
    fi
  done
}
