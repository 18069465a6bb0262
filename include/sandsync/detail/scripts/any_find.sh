# shellcheck shell=sh
# Listing with any find, and stat. listing.sh describes the records.
. ./userland.sh

# Records are printed as lines. Those with a newline in their path go to descriptor 4 instead, each
# ended by two slashes, which no path holds. The format `x` asks for a pruned entry's record.
define_printer() {
  choose_stat
  if [ "$stat_flag" = -c ]; then
    mode=%A fields='%A %s %Y %i %y %z' name_field=%n
  else
    mode=%Sp fields='%Sp %z %Fm %i %Fc' name_field=%N
  fi
  has_newline='*
*'
  # shellcheck disable=SC2016
  printer='odd=$1 flag=$2 mode=$3; shift 3; for path; do
    if [ -d "$path" ] && [ ! -L "$path" ]; then kind=d format=$mode; else kind=f format=$0; fi
    if [ "$0" = x ]; then record=x$kind; else record=$(stat "$flag" "$format" "$path") || continue; fi
    case $path in $odd) printf "%s %s//" "$record" "$path" >&4 ;; *) printf "%s %s\n" "$record" "$path" ;; esac
  done; :'
}

end_with_nul() {
  if command -v tr >/dev/null; then
    tr '\n' '\000'
  else
    while IFS= read -r line; do printf '%s\0' "$line"; done
  fi
}

describe() {
  define_printer
  { odd=$({
    {
      # No parentheses: BusyBox's find never runs the last batch of an -exec inside them.
      find "$@" -path "$has_newline" -exec sh -c "$printer" "$fields" "$has_newline" "$stat_flag" "$mode" {} + \
        -o -type d -exec stat "$stat_flag" "$mode $name_field" {} + \
        -o -exec stat "$stat_flag" "$fields $name_field" {} +
      echo $? >&4
    } | end_with_nul >&3
  } 4>&1); } 3>&1
  while :; do
    case $odd in *//*) printf '%s\0' "${odd%%//*}" ;; *) return "$odd" ;; esac
    odd=${odd#*//}
  done
}

describe_pruning() {
  define_printer
  describe "$@" -prune -exec sh -c "$printer" x "$has_newline" "$stat_flag" "$mode" {} + -o
}

changed_at() { stat_as %z %Fc "$1"; }
