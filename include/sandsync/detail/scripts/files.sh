# shellcheck shell=sh
# Hashing files, cutting and joining them, and setting their modes and times.

# digest [FILE...]: with the program that `hasher` names.
# shellcheck disable=SC2154
digest() { if [ "$hasher" = openssl ]; then openssl dgst -sha256 -r "$@"; else sha256sum "$@"; fi; }

# copy_range FROM OFFSET SIZE TO AT: dd only seeks, in both files.
copy_range() { { dd bs=1 skip="$2" seek="$5" count=0 conv=notrunc 2>/dev/null && head -c "$3"; } <"$1" 1<>"$4"; }

# The host sees in the listing what did not take.
try_chmod() { chmod "$@" 2>/dev/null || :; }
try_touch() { TZ=UTC0 touch -c "$@" 2>/dev/null || :; }
