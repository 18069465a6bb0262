# shellcheck shell=sh
# Runs on the host.

# sh -c TIED_TO_INPUT DIRECTORY COMMAND...
# Becomes the command. The end of the input means that sandsync has died, which ends the command too
# and removes the directory.
tied_to_input() {
  exec 3<&0 </dev/null
  { read -r _ <&3; rm -rf "$0"; kill 0; } >/dev/null 2>&1 &
  exec "$@" 3<&-
}
