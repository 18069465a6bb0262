# shellcheck shell=sh
# Steps on a channel with streams.

# ss_eval_input END
# Runs the script that precedes the line END on standard input. `read` takes no byte past a line,
# so the rest of the input is left for that script.
ss_eval_input() {
  ss_script=
  while IFS= read -r ss_line; do
    if [ "$ss_line" = "$1" ]; then eval "$ss_script"; exit; fi
    ss_script="$ss_script$ss_line
"
  done
}

# Keeps standard input for the upload.
ss_open_stream() { exec 9<&0 </dev/null; }

# ss_upload_from_input DECOMPRESSOR...
ss_upload_from_input() { "$@" <&9; }

# Passes on blocks that each follow their length, up to a length of 0. An empty line is no block.
ss_read_blocks() {
  while read -r ss_size; do
    [ "$ss_size" = 0 ] && return
    [ -z "$ss_size" ] || dd "bs=$ss_size" count=1 iflag=fullblock 2>/dev/null || return
  done
  return 1
}

# For an upload that is not compressed, or whose end a provider would not pass on.
ss_upload_from_blocks() {
  ss_read_blocks <&9 && return
  echo 'the upload was cut short' >&2
  return 1
}

# ss_decompress_blocks DECOMPRESSOR...
ss_decompress_blocks() { ss_upload_from_blocks | "$@"; }
