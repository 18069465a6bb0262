# shellcheck shell=sh
# shellcheck disable=SC2154 # `open_workspace` and `start_work` set the variables.
# A later stage. Its upload has new files under t/, the new bytes of patched files under b/, history
# under g/, and a plan. That defines prepare, before, commit, after and take_history, from the
# functions here.
. ./files.sh
. ./listing.sh
. ./userland.sh
. ./workspace.sh

present() { for path; do [ -e "$path" ] || [ -L "$path" ] || return; done; }
look() { describe "$@" -maxdepth 0 2>/dev/null || [ $? = 1 ]; }
writable() { for path; do [ -w "$path" ] || chmod u+w "$path" || return; done; }
try_rmdir() { rmdir "$@" 2>/dev/null || :; }

# cut_to FILE SIZE
cut_to() { dd if=/dev/null of="$1" bs=1 seek="$2" 2>/dev/null; }

# verify DIGESTS [FILE...]: whether the files, or else the input, have those digests, in order.
verify() {
  expected=$1
  shift
  [ "$(digest "$@" | while read -r sum _; do printf %s "${sum#\\}"; done)" = "$expected" ]
}

# Many copies take few processes: `gather` copies their sources under s/, and `name_copies` unpacks an
# archive of hard links to those.
gather() {
  mkdir -p "$work/s" && { tar -cf - "$@" || : >"$work/unread"; } | unpack -C "$work/s" && [ ! -e "$work/unread" ]
}
name_copies() { unpack -C "$work" <"$work/links" && rm -rf "$work/s"; }

# link_in PATH...: does for many directories at once what mv does for one. GNU's cp replaces a file with
# a link by renaming, so the path is never missing.
link_in() {
  (top=$PWD && cd "$work/t" && cp -lf --parents "$@" "$top") 2>/dev/null && return
  for path; do
    # shellcheck disable=SC3013
    [ "$work/t/$path" -ef "$path" ] || mv -f "$work/t/$path" "${path%/*}/" || return
  done
}

refuse_as_stale() {
  rm -rf "$work"
  exit 88
}

# update_workspace BASE KEEP HASHER
update_workspace() {
  base=$1 keep=$2 hasher=$3
  check_marker
  [ -f "$own/list.$base" ] || exit 88
  start_work
  receive unpack -p -C "$work" || exit
  # shellcheck disable=SC1091
  . "$work/plan"
  : >"$work/stamp"
  # Copies are made first, so that the check below also proves that their sources held still.
  prepare
  prepared=$?
  tick "$work/stamp"
  before >"$work/found" || refuse_as_stale
  sort -z "$work/found" >"$work/old" || exit
  minus "$work/old" "$own/list.$base" >"$work/strange" || exit
  [ ! -s "$work/strange" ] || refuse_as_stale
  [ "$prepared" = 0 ] || { rm -rf "$work" && exit 90; }
  commit || exit
  after >"$work/found" || exit
  : >"$work/then"
  minus "$own/list.$base" "$work/old" >"$work/rest" || exit
  sort -z "$work/rest" "$work/found" >"$work/new" || exit
  look "$work/stamp"
  cat "$work/found" || exit
  commit_listing
  # If that fails, the host sends the history alone, and learns why.
  if [ -d "$work/g" ]; then
    (take_history) >&2
    case $? in 0) say '#history' ;; esac
  fi
  end_work "$number" "$base" "$keep"
}
