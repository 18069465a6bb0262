# shellcheck shell=sh
# A stand-in for git-lfs, which a repository in a sandbox without that program gets as its filter.
# It uses the same store, and never a server.

# lfs_convert clean|smudge FILE: prints the pointer for FILE and moves that to the store, or the reverse.
lfs_convert() {
  version='version https://git-lfs.github.com/spec/v1'
  size=$(($(wc -c <"$2"))) id=
  if [ "$size" -lt 1024 ] && [ "$(sed 1q "$2" | tr -d '\000')" = "$version" ]; then
    id=$(sed -n 's/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p' "$2")
  elif [ "$1" = clean ] && [ "$size" -gt 0 ]; then
    id=$({ sha256sum || openssl dgst -sha256 -r; } <"$2" 2>/dev/null) || exit
    id=${id%% *}
    set -- store "$2"
  fi
  rest=${id#??}
  object=$store/objects/${id%"$rest"}/${rest%"${rest#??}"}/$id
  if [ "$1" = store ]; then
    mkdir -p "${object%/*}" && mv -f "$2" "$object" &&
      printf '%s\noid sha256:%s\nsize %s\n' "$version" "$id" "$size"
  elif [ "$1" = smudge ] && [ -f "$object" ]; then
    cat "$object"
  else
    cat "$2"
  fi
}

# Serves git's protocol for a long-running filter, whose packets each start with their size in hex.
lfs_serve() {
  copy_bytes() { dd bs="$1" count=1 iflag=fullblock 2>/dev/null; }
  read_packets() {
    while size=$(copy_bytes 4) && [ "$size" != 0000 ]; do
      [ -n "$size" ] || exit 0
      copy_bytes $((0x$size - 4))
    done
  }
  write_lines() {
    for line; do printf '%04x%s\n' $((${#line} + 5)) "$line"; done
    printf 0000
  }
  read_packets >/dev/null
  write_lines git-filter-server version=2
  read_packets >/dev/null
  write_lines capability=clean capability=smudge
  while read_packets >"$work/request"; do
    read -r request <"$work/request"
    read_packets >"$work/in"
    lfs_convert "${request#command=}" "$work/in" >"$work/out" || exit
    write_lines status=success
    left=$(($(wc -c <"$work/out")))
    while [ "$left" -gt 0 ]; do
      size=$((left < 65516 ? left : 65516)) && left=$((left - size))
      printf %04x $((size + 4))
      copy_bytes "$size"
    done <"$work/out"
    printf 00000000
  done
}

# lfs_stand_in clean|smudge|process
lfs_stand_in() {
  store=${0%/*}
  work=$store/tmp/$$
  mkdir -p "$work" || exit
  trap 'rm -rf "$work"' EXIT
  if [ "$1" = process ]; then lfs_serve; else cat >"$work/in" && lfs_convert "$1" "$work/in"; fi
}
