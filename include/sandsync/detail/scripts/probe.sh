# shellcheck shell=sh
# What a sandbox can do.
. ./frame.sh

# Input that is never delivered may never end either, so the wait for it is bounded.
ss_find_stdin() {
  printf 'stdin '
  if command -v timeout >/dev/null 2>&1; then
    timeout 3 head -n 1
  else
    { head -n 1 <&8 & } 8<&0
    ss_reader=$!
    { sleep 3 && kill "$ss_reader"; } >/dev/null 2>&1 &
    wait "$ss_reader"
    kill "$!"
  fi 2>/dev/null
  echo
}

# ss_find_tools PROGRAM...
ss_find_tools() {
  export LC_ALL=C
  printf tools
  for ss_tool; do
    command -v "$ss_tool" >/dev/null 2>&1 && printf ' %s' "$ss_tool"
  done
  case $(tar --version 2>&1) in *'GNU tar'*) printf ' gnu-tar' ;; esac
  case $(find /dev/null --version 2>&1) in *'GNU findutils'*) printf ' gnu-find' ;; esac
  echo
}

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
