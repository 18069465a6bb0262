# shellcheck shell=sh
# Listing with any find, and stat. listing.sh describes the records.

# Records are printed as lines. Those with a newline in their path go to descriptor 4 instead, each
# ended by two slashes, which no path holds. The format `x` asks for a pruned entry's record.
define_printer() {
  fields='%A %s %Y %i %y %z' has_newline='*
*'
  # shellcheck disable=SC2016
  printer='odd=$1; shift; for path; do
    if [ -d "$path" ] && [ ! -L "$path" ]; then kind=d format=%A; else kind=f format=$0; fi
    if [ "$0" = x ]; then record=x$kind; else record=$(stat -c "$format" "$path") || continue; fi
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
      find "$@" -path "$has_newline" -exec sh -c "$printer" "$fields" "$has_newline" {} + \
        -o -type d -exec stat -c '%A %n' {} + -o -exec stat -c "$fields %n" {} +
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
  describe "$@" -prune -exec sh -c "$printer" x "$has_newline" {} + -o
}

changed_at() { stat -c %z "$1"; }
