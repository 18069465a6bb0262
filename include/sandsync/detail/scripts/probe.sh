# shellcheck shell=sh
# What a sandbox can do.
. ./frame.sh

# ss_within SECONDS COMMAND...
ss_within() {
  if timeout 1 sh -c :; then timeout "$@"; return; fi
  { (shift && exec "$@" <&8) & } 8<&0
  ss_reader=$!
  { sleep "$1" && kill "$ss_reader"; } >/dev/null &
  wait "$ss_reader"
  kill "$!"
} 2>/dev/null

# Input that is never delivered may never end either, so the wait for it is bounded.
ss_find_stdin() { printf "stdin "; ss_within 3 head -n 1; echo; }

# The status would not tell: toybox's timeout can miss the end of a quick command.
ss_find_end_of_input() {
  [ -n "$(ss_within 2 sh -c "while read -r _; do :; done; echo ends")" ] || echo input endless
}

# ss_works PROGRAM
# Whether it does what we ask of it. A command's result leaves its NUL bytes out.
ss_works() {
  case $1 in
    tar) tar -cf - /dev/null || [ "$(tar -cf - /dev/null | wc -c)" -gt 0 ] ;;
    find) [ "$(find /dev/null -maxdepth 0 -path x -prune -o -exec sh -c "echo y" {} +)" = y ] ;;
    stat) stat -c %s / || stat -f %z / ;;
    xargs) printf "a b\0" | xargs -0 sh -c "[ \$# = 1 ]" sh ;;
    sort) [ "$(printf "b\0a\0" | sort -z)" = ab ] ;;
    uniq) uniq -z || command -v tr ;;
    comm) comm -z - /dev/null ;;
    dd) dd iflag=fullblock ;;
    git) git --version ;;
    base64) [ "$(echo eQ== | base64 -d)" = y ] ;;
  esac
} </dev/null >/dev/null 2>&1

# ss_find_tools PROGRAM...
ss_find_tools() {
  export LC_ALL=C
  printf tools
  for ss_tool; do
    command -v "$ss_tool" >/dev/null && ss_works "$ss_tool" && printf " %s" "$ss_tool"
  done
  if tar -cf - --null --no-unquote -T /dev/null >/dev/null; then printf " gnu-tar"
  elif tar -cf - --format gnutar -T /dev/null >/dev/null; then printf " bsd-tar"
  fi
  case $(find /dev/null -ignore_readdir_race -printf %C@) in [0-9]*) printf " gnu-find" ;; esac
  # Older ones remove a file before they replace it with a link.
  case $(cp --version) in *"coreutils) 9"* | *"coreutils) "[1-9][0-9]* | *"coreutils) 8.3"[0-9]*) printf " gnu-cp" ;; esac
  echo
} 2>/dev/null

# ss_answer FUNCTION base64|raw
# Prints the function's output, whatever its status.
ss_answer() {
  if [ "$2" = base64 ] && command -v base64 >/dev/null 2>&1; then
    echo answer base64
    "$1" </dev/null | base64
  else
    echo answer raw
    ("$1") </dev/null
  fi
  :
}

# ss_check_tools PROGRAM...
# Ends the script if a program that saved state lists is gone.
ss_check_tools() {
  for ss_tool; do
    command -v "$ss_tool" >/dev/null 2>&1 || { ss_mark stale; exit; }
  done
}
