# shellcheck shell=sh
# The checks' directory in the sandbox. No reply is spelt out here, so an adapter that echoes its
# command cannot seem to give one.

# make_scratch DIRECTORY
make_scratch() {
  test -d "${1%/*}/" || printf '<new-%s>' parent
  mkdir -p "$1" && printf '<%s>' made
}

# remove_scratch DIRECTORY with-parent|alone
remove_scratch() {
  chmod -R u+rwx "$1" 2>/dev/null
  rm -rf "$1"
  test -e "$1" || printf '<%s>' gone
  [ "$2" = alone ] || rmdir "${1%/*}" || true
}
