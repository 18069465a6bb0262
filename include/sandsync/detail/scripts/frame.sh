# shellcheck shell=sh
# Marks, which set our output apart from a banner: `~#NONCE WORDS;`. No script holds a whole mark,
# so a provider that echoes the command does not print one.

# ss_mark WORD...
# It has no single quote, because SSH's envelope may have none.
ss_mark() { printf "~#%s %s;" "$ss_nonce" "$*"; }

# ss_frame NONCE FUNCTION
# Runs the function with its output between marks. After a failure its standard error follows them,
# so that a provider which merges the two streams cannot mix them.
ss_frame() {
  ss_nonce=$1
  ss_mark begin
  { errors=$(exec 2>&1 >&7 7>&-; "$2"); } 7>&1
  case $? in 0) ss_mark end 0; errors= ;; *) ss_mark end 1 ;; esac
  printf '\n%.600s\n' "$errors"
}
