# shellcheck shell=sh
# Wraps a step, so that it fetches its own upload from a store and leaves its reply there.

# ss_via_fail CAUSE
# The status and the last line tell the host that the store failed, and not the step.
ss_via_fail() {
  printf 'via: %s\n' "$1" >&2
  exit 113
}

# ss_via_begin SCRATCH OWNER ID curl|wget CHECKSUM_PROGRAM
# Makes the private directory `$ss_via`, for as long as the step runs.
ss_via_begin() {
  ss_via=${1:-${TMPDIR:-/tmp}}/.sandsync-via-$2-
  rm -rf "$ss_via"*
  ss_via=$ss_via$3.$$ ss_via_client=$4 ss_via_checksum=$5
  { mkdir -p "${ss_via%/*}/" && mkdir -m 700 "$ss_via"; } || ss_via_fail 'there is no place for a temporary file'
  trap 'rm -rf "$ss_via"' EXIT
}

# To curl itself, a redirect is a success.
ss_via_curl() {
  ss_via_code=$(curl -q -fgsS --retry 2 --connect-timeout 10 -Y 1 -y 30 -w '%{http_code}' "$@") || return
  case $ss_via_code in 2??) ;; *) return 22 ;; esac
}

ss_via_gnu_wget() { wget -q -t 3 -T 15 --max-redirect=0 "$@"; }

# ss_via_small_wget URL
# BusyBox's has none of GNU's options, and its -T crashes some builds. So this ends it once nothing
# has come for 15 seconds.
ss_via_small_wget() {
  : >"$ss_via/in"
  wget -q -O "$ss_via/in" "$1" &
  ss_via_wget=$! ss_via_idle=0 ss_via_had=
  while [ $((ss_via_idle += 1)) -le 15 ] || { kill "$ss_via_wget"; false; }; do
    sleep 1
    ss_via_has=$(wc -c <"$ss_via/in")
    [ "$ss_via_has" = "$ss_via_had" ] || ss_via_had=$ss_via_has ss_via_idle=0
  done >/dev/null 2>&1 7>&- 8>&- 9>&- &
  wait "$ss_via_wget"
  set -- $?
  kill "$!" 2>/dev/null
  return "$1"
}

# ss_via_sum FILE
ss_via_sum() {
  ss_via_found=$("$ss_via_checksum" <"$1")
  echo "${ss_via_found%%[!0-9a-f]*}"
}

# ss_via_download URL CHECKSUM
# Nothing reads the download until it has been verified.
ss_via_download() {
  if [ "$ss_via_client" = curl ]; then
    ss_via_curl -o "$ss_via/in" "$1"
  elif wget --version >/dev/null 2>&1; then
    ss_via_gnu_wget -O "$ss_via/in" "$1"
  else
    ss_via_small_wget "$1"
  fi || ss_via_fail "the download failed with status $?"
  [ "$(ss_via_sum "$ss_via/in")" = "$2" ] || ss_via_fail 'the download is damaged'
}

# ss_via_unpack DECOMPRESSOR...
ss_via_unpack() { "$@" <"$ss_via/in"; }

# ss_via_put URL FILE
# This fails with BusyBox's wget, which cannot upload.
ss_via_put() {
  if [ "$ss_via_client" = curl ]; then
    ss_via_curl -o /dev/null -T "$2" "$1"
  else
    ss_via_gnu_wget -O /dev/null --method=PUT --body-file="$2" "$1" 2>/dev/null
  fi
}

# ss_via_reply STEP URL INLINE_BYTES COMPRESSOR...
# Prints the line `stored SIZE CHECKSUM`; or the line `small` or `refused`, and then the bytes.
ss_via_reply() {
  ss_via_body=$1 ss_via_to=$2 ss_via_small=$3
  shift 3
  { ("$ss_via_body"); echo $? >"$ss_via/status"; } | "$@" >"$ss_via/out"
  ss_via_packed=$?
  { [ "$ss_via_packed" = 0 ] && read -r ss_via_status <"$ss_via/status"; } || ss_via_fail 'the reply cannot be saved'
  [ "$ss_via_status" = 0 ] || exit "$ss_via_status"
  ss_via_size=$(($(wc -c <"$ss_via/out")))
  if [ "$ss_via_size" -le "$ss_via_small" ]; then
    echo small && cat "$ss_via/out"
  elif ss_via_put "$ss_via_to" "$ss_via/out"; then
    echo "stored $ss_via_size $(ss_via_sum "$ss_via/out")"
  else
    echo refused && cat "$ss_via/out"
  fi
}
