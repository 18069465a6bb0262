#!/bin/sh
# Runs the SSH example against an OpenSSH server on this machine.
set -eu
"$(dirname "$0")/../tests/support/write-ssh-config"
mkdir project
printf 'pear\napple\n' >project/words
"$1" project box "$PWD/remote" 'sort words >sorted' ssh_config
[ "$(head -n 1 project/sorted)" = apple ]
