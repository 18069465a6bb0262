# shellcheck shell=sh
# Moving git history, after `open_repository`.

# For a script that runs on the host over a sandbox's unchecked objects: 4 GiB of memory and five
# minutes of processor time. A lower limit that is already in force stays.
limit_resources() {
  # shellcheck disable=SC3045
  { ulimit -d 4194304; ulimit -t 300; } 2>/dev/null || :
}

# open_repository DIRECTORY
open_repository() {
  set -eu
  unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR
  dir=$1
}

# Naming the repository keeps git from finding an outer one, and from asking who owns it.
repo() { git --git-dir=.git --work-tree=. -c core.hooksPath=/dev/null -c core.fsmonitor= "$@"; }
has_git() { command -v git >/dev/null 2>&1; }

# use_payload DIRECTORY: what the functions below install, or take their lists from.
use_payload() {
  incoming=$1
  cd "$dir" || exit
}

# receive_payload RUNTIME-DIRECTORY: the same, from the upload.
receive_payload() {
  mkdir -p "$dir"
  use_payload "./$1/git-incoming"
  rm -rf "$incoming"
  mkdir -p "$incoming"
  receive tar -x -o -f - -C "$incoming"
}

# Lets the sandbox's user work in a directory that another user owns.
trust_directory() {
  if has_git && ! git rev-parse --git-dir >/dev/null 2>&1; then
    git config --global --add safe.directory "$(pwd -P)" 2>/dev/null || :
  fi
}

# Makes the payload the workspace's `.git`. It needs no git.
install_repository() {
  for marker in .git/sandsync-*; do
    if [ -f "$marker" ]; then cp "$marker" "$incoming/"; fi
  done
  rm -rf .git
  mv "$incoming" .git
  if has_git && (cd / && git config user.name && git config user.email) >/dev/null 2>&1; then
    repo config --remove-section user
  fi
  trust_directory
}

# adopt_repository RUNTIME-RULE NAME EMAIL: gives an image's repository what a new one gets.
adopt_repository() {
  runtime_rule=$1 name=$2 email=$3
  rules=$(repo rev-parse --git-path info/exclude)
  mkdir -p "${rules%/*}"
  if ! grep -q -x -F -e "$runtime_rule" "$rules" 2>/dev/null; then
    printf '\n%s\n' "$runtime_rule" >>"$rules"
  fi
  repo config user.name >/dev/null || repo config user.name "$name"
  repo config user.email >/dev/null || repo config user.email "$email"
  trust_directory
}

# update_repository SEEN COMMIT REF RESET DISPLACED: moves HEAD from SEEN to COMMIT on REF, and changes
# the index to match. DISPLACED lists commits to keep a ref to. Unless RESET is empty, whatever was
# staged or under way is dropped.
update_repository() {
  seen=$1 commit=$2 ref=$3 reset=$4 displaced=$5
  now=$(repo rev-parse -q --verify HEAD) || now=
  if [ "$now" != "$seen" ] && [ "$now" != "$commit" ]; then
    echo "a commit was made in the sandbox during the stage" >&2
    exit 1
  fi
  for pack in "$incoming"/objects/pack/*.pack; do
    if [ -f "$pack" ]; then repo index-pack --stdin <"$pack" >/dev/null; fi
  done
  shallow=$(repo rev-parse --git-path shallow)
  while read -r edge; do
    for parent in $(repo cat-file commit "$edge" | sed -n -e '/^$/q' -e 's/^parent //p'); do
      if ! repo cat-file -e "$parent" 2>/dev/null && ! grep -q "$edge" "$shallow" 2>/dev/null; then
        echo "$edge" >>"$shallow"
      fi
    done
  done <"$incoming/edges"
  # The note says that a lock is from an earlier try of ours, which was killed.
  note=$(repo rev-parse --git-path sandsync.updating)
  if [ -n "$reset" ] || [ -e "$note" ]; then
    for part in index HEAD ${ref:+"$ref"}; do rm -f "$(repo rev-parse --git-path "$part").lock"; done
  fi
  [ -e "${note%/*}/index.lock" ] || : >"$note"
  trap 'rm -f "$note"' EXIT
  if [ -n "$reset" ]; then
    for part in MERGE_HEAD MERGE_MSG CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer; do
      rm -rf "$(repo rev-parse --git-path "$part")"
    done
    if [ -n "$commit" ]; then repo read-tree --reset "$commit"; else repo read-tree --empty; fi
  fi
  repo update-index -z --index-info <"$incoming/entries"
  for flag in skip-worktree assume-unchanged; do
    if [ -s "$incoming/$flag" ]; then repo update-index -z "--$flag" --stdin <"$incoming/$flag"; fi
  done
  for tip in $displaced; do repo update-ref "refs/sandsync/$tip" "$tip"; done
  if [ -z "$commit" ]; then
    repo update-ref -d "$ref"
  else
    repo update-ref --no-deref -m 'sandsync: stage' "${ref:-HEAD}" "$commit"
  fi
  if [ -n "$ref" ]; then repo symbolic-ref HEAD "$ref"; fi
  rm -rf "$incoming"
}

# report_status OBJECTS BASE SHARED KNOWN EMPTY-TREE: prints lines about HEAD and the other tips, a
# NUL, the staged changes, and a NUL. Unless OBJECTS is empty, a pack follows if there are new commits;
# if it is `head`, other tips are left out. Of the branches at an old commit, only one is named.
# SHARED lists the commits that the host has, BASE is one of them, and KNOWN lists tips that it does
# not want. It changes nothing.
report_status() {
  objects=$1 base=$2 shared=$3 known=$4 empty_tree=$5
  give_up() {
    printf '%s\n\000\000' "$1"
    exit 0
  }
  { cd "$dir" 2>/dev/null && [ -e .git ]; } || give_up absent
  has_git || give_up no-git
  repo rev-parse --git-dir >/dev/null 2>&1 || give_up broken
  head=$(repo rev-parse -q --verify HEAD) || head=
  printf 'head %s %s\n' "$head" "$(repo symbolic-ref -q HEAD || :)"
  if [ -z "$objects" ] && repo cat-file -e "$base" 2>/dev/null; then echo has-base; fi
  tips=
  if [ ! -d .git ]; then
    # The other refs of a linked worktree are not this workspace's.
    echo linked
  elif [ "$objects" != head ]; then
    tips=$(repo for-each-ref --format='%(objectname) %(refname)' refs/heads)
    tips=$({
      [ -z "$tips" ] || printf '%s\n' "$tips"
      repo rev-list -g refs/stash -- 2>/dev/null || :
    } | repo cat-file --batch-check='%(objecttype) %(objectname) %(rest)')
  fi
  wanted=
  case $shared in *"$head"*) ;; *) wanted=$head ;; esac
  # Variables serve as a set of commits, since there may be thousands.
  for tip in $shared $known; do eval "is_$tip=old"; done
  set -f
  old_separators=$IFS IFS='
'
  for line in $tips; do
    case $line in 'commit '*) line=${line#* } ;; *) echo broken-tip && continue ;; esac
    tip=${line%% *} kind=
    eval "kind=\${is_$tip-}"
    case $kind in
      named) continue ;;
      old) kind=named ;;
      '') kind=wanted wanted="$wanted $tip" ;;
    esac
    eval "is_$tip=$kind"
    printf 'tip %s\n' "$line"
  done
  IFS=$old_separators
  printf '\000'
  repo diff-index --cached -z --name-status "${head:-$empty_tree}" --
  printf '\000'
  if [ -n "$objects" ] && [ -n "$wanted" ]; then
    {
      for tip in $wanted; do echo "$tip"; done
      for tip in $shared; do echo "$tip"; done | repo cat-file --batch-check='^%(objectname)' |
        while read -r tip missing; do [ -n "$missing" ] || echo "$tip"; done
    } | repo pack-objects -q --revs --thin --delta-base-offset --stdout
  fi
}
