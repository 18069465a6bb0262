# shellcheck shell=sh
# Copying files and trees, after `set_roots`. An upload is unpacked in a private directory, and then
# renamed into place.
. ./paths.sh

discard() { rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@"; rm -rf "$@"; }; }

clash() {
  printf "'%s' is a directory, and a file would replace it\n" "$1" >&2
  exit 73
}

move_all() (
  from=$1 to=$2
  set --
  for path in "$from"/* "$from"/.[!.]* "$from"/..?*; do
    if exists "$path" && [ "$path" != "$stage" ] && [ "$path" != "$volumes_own" ]; then set -- "$@" "$path"; fi
    if [ $# = 200 ]; then mv -f "$@" "$to/" || exit; set --; fi
  done
  [ $# = 0 ] || mv -f "$@" "$to/"
)

# Puts the old contents back if a replacement got only part of the way.
close_stage() {
  case $swap in
    new) move_all "$target" "$stage/new" && move_all "$stage/old" "$target" ;;
    old) move_all "$stage/old" "$target" ;;
  esac || exit
  discard "$stage" ${sibling:+"$sibling"} || exit
}

open_stage() {
  stage=$1/$stage_name swap='' sibling='' volumes_own=''
  trap close_stage EXIT
  trap 'exit 1' HUP INT PIPE TERM
  if exists "$stage"; then discard "$stage"; fi
  mkdir -p "$1/" && mkdir -m 700 "$stage" && mkdir "$stage/new" "$stage/old" || exit
  receive tar -xpof - -C "$stage" || exit
}

check_merge() {
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    there=$2/${path##*/}
    if ! exists "$path" || ! is_dir "$there"; then :
    elif is_dir "$path"; then check_merge "$path" "$there"
    elif [ -n "$(ls -A "$there")" ]; then clash "$there"
    fi
  done
}

merge_into() {
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    there=$2/${path##*/}
    if ! exists "$path"; then :
    elif is_dir "$there" && is_dir "$path"; then merge_into "$path" "$there"
    elif is_dir "$there"; then rmdir "$there" || exit
    elif [ -d "$there" ] || { is_dir "$path" && exists "$there"; }; then rm -f "$there" || exit
    fi
  done
  move_all "$1" "$2" && rmdir "$1" || exit
}

# place_tree STAGE-NAME TARGET merge|replace MODE-IF-NEW [MODE]
place_tree() (
  stage_name=$1
  shift
  locate "$1"
  target=$real
  if ! is_dir "$target"; then
    open_stage "${target%/*}"
    chmod "$3" "$stage/new" && rm -f "$target" && mv "$stage/new" "$target"
    exit
  fi
  open_stage "$target"
  [ -z "$4" ] || chmod "$4" "$target" || exit
  if [ "$2" = replace ]; then
    exists "$stage/new/lost+found" || volumes_own=$target/lost+found
    swap=old && move_all "$target" "$stage/old" &&
      swap=new && move_all "$stage/new" "$target" && swap=
    exit
  fi
  if [ -s "$stage/to-remove" ]; then
    (cd "$target" && xargs -0 rm -rf <"$stage/to-remove") || exit
  fi
  check_merge "$stage/new" "$target"
  merge_into "$stage/new" "$target"
)

# place_files STAGE-NAME TARGET MODE [TARGET MODE]...: the upload holds 0/file, 1/file and so on.
place_files() (
  stage_name=$1
  shift
  locate "$1"
  open_stage "${real%/*}"
  n=0
  while [ $# != 0 ]; do
    locate "$1"
    if [ -d "$real" ]; then clash "$real"; fi
    # By way of a private sibling, because a move to another filesystem is a copy.
    sibling=${real%/*}/$stage_name.file
    mkdir -p "${real%/*}/" && rm -rf "$sibling" && chmod 700 "$stage/$n" &&
      (umask 077 && mv "$stage/$n" "$sibling") && chmod "$2" "$sibling/file" &&
      mv -f "$sibling/file" "$real" && rmdir "$sibling" || exit
    n=$((n + 1))
    shift 2
  done
)

# place_archive DIRECTORY MODE ARCHIVE: keeps the upload as it is, for a command that fills the
# directory from it.
place_archive() {
  locate "$1"
  if ! is_dir "$1"; then rm -f "$1" || exit; fi
  mkdir -p "${1%/*}" && rm -rf "$3" || exit
  (umask 077 && mkdir -p "$1" && chmod "$2" "$1" && receive cat >"$3")
}

# pack_listed DIRECTORY TAR-OPTION...: the upload holds the names.
pack_listed() {
  locate "$1"
  shift
  cd "$real/" && receive xargs -0 tar -cf - --no-recursion "$@"
}

# pack_file FILE TAR-OPTION...
pack_file() {
  locate "$1"
  shift
  cd "${real%/*}/" && tar -cf - --no-recursion "$@" "./${real##*/}"
}
