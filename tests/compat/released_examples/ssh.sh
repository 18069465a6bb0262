#!/bin/sh
# Runs the SSH example against an OpenSSH server that has an account of its own, and no port.
set -eu
sshd=$(PATH=$PATH:/usr/sbin command -v sshd)
[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
mkdir project
printf 'pear\napple\n' >project/words
for key in id host; do ssh-keygen -q -t ed25519 -N '' -f $key; done
echo "box $(cat host.pub)" >known_hosts
printf '%s\n' "tester:x:$(id -u):$(id -g)::$PWD:/bin/sh" 'sshd:*:65533:65533::/:/bin/false' >passwd
echo "tester:x:$(id -g):" >group
cat >sshd_config <<EOF
HostKey $PWD/host
AuthorizedKeysFile $PWD/id.pub
StrictModes no
EOF
cat >ssh_config <<EOF
Host box
  User tester
  IdentityFile $PWD/id
  UserKnownHostsFile $PWD/known_hosts
  ProxyCommand env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=passwd NSS_WRAPPER_GROUP=group $sshd -i -f sshd_config
EOF
"$1" project box "$PWD/remote" 'sort words >sorted' ssh_config
[ "$(head -n 1 project/sorted)" = apple ]
