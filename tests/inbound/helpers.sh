# shellcheck shell=bash
# For the scripts of these tests, which get $top: a directory that neither side can see.
: "${top:?}"

# Makes each directory a repository with one commit.
repo() {
  for directory; do
    git init -q -b main --template= "$directory"
    mkdir "$directory/.git/hooks" "$directory/.git/info"
    git -C "$directory" commit -q --allow-empty -m "first of $directory"
  done
}

bare() { git init -q -b main --template= --bare "$1"; }

commit() {
  git add -A
  git commit -qm more
}

write_scripts() {
  for path in "${@:2}"; do
    mkdir -p "$(dirname "$path")"
    printf '#!/bin/sh\n%s\n' "$1" >"$path"
    chmod +x "$path"
  done
}

harmless() { write_scripts : "$@"; }

# Writes scripts that leave a trace when they run.
plant() { write_scripts "echo \"\$0\" >>'$top/ran'" "$@"; }

try_commit() { git -C "$1" commit -q --allow-empty -m later; }

try_push() {
  repo "$top/pusher"
  git -C "$top/pusher" push -q "$PWD/$1" main
}

# Prints about so many bytes of an ignore file that has no rule.
comments() { yes '# a comment that fills the file' | head -n $(($1 / 32)); }
