# shellcheck shell=sh
# Where GNU's programs, BusyBox's and BSD's differ.

choose_stat() {
  if [ -n "${stat_flag-}" ]; then :
  elif stat -c %s / >/dev/null 2>&1; then stat_flag=-c
  elif stat -f %z / >/dev/null 2>&1; then stat_flag=-f
  else echo "stat takes neither -c nor -f" >&2 && exit 2
  fi
}

# stat_as GNU-FORMAT BSD-FORMAT ARGUMENT...
stat_as() (
  choose_stat
  if [ "$stat_flag" = -c ]; then format=$1; else format=$2; fi
  shift 2
  exec stat "$stat_flag" "$format" "$@"
)

# unpack TAR-OPTION...
# Unpacks the input, also where the filesystem refuses to set modes or times.
unpack() {
  complaints=$(tar -xof - "$@" 2>&1)
  case $? in 0) return ;; 1 | 2) ;; *) complaints="$complaints
tar was ended" ;; esac
  printf '%s\n' "$complaints" | while IFS= read -r line; do
    case $line in
      *': Cannot change mode to '?????????': Operation not '[ps]*ted | *': Cannot utime: Operation not '[ps]*ted) ;;
      *": Can't set permissions to "???? | *": Can't restore time") ;;
      *'tar: Exiting with failure status due to previous errors' | *'tar: Error exit delayed from previous errors.') ;;
      *) printf '%s\n' "$complaints" >&2 && exit 1 ;;
    esac
  done
}
