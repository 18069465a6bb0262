# shellcheck shell=sh
# Moving git history. Most functions work on the repository that `open_repository` has entered.
#
# A payload is a whole `.git`, or has these parts; both kinds may have the last two:
#   objects/pack/       new commits, trees and files
#   edges               those of the commits whose parents were not sent
#   refs                lines "REF ID"
#   entries, skip-worktree, assume-unchanged   changes to the index
#   settings/N          a section for the configuration
#   lfs/                LFS objects, and the stand-in for git-lfs
. ./userland.sh

# For a script that runs on the host over a sandbox's unchecked objects: 4 GiB of memory and five
# minutes of processor time. A lower limit that is already in force stays.
limit_resources() {
  # shellcheck disable=SC3045
  { ulimit -d 4194304; ulimit -t 300; } 2>/dev/null || :
}

isolate_git() {
  set -eu
  unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR
  export GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none
  git_dir=.git
}

# Naming the repository keeps git from finding an outer one, and from asking who owns it.
repo() {
  git --git-dir="$git_dir" --work-tree=. -c core.hooksPath=/dev/null -c core.fsmonitor= \
    -c hook.reference-transaction.enabled=false -c hook.post-index-change.enabled=false "$@"
}
has_git() { command -v git >/dev/null 2>&1; }
is_readable() { [ -e .git ] && has_git && repo rev-parse --git-dir >/dev/null 2>&1; }

# Whether worktrees are linked to the repository, or to a submodule whose data it holds.
has_worktrees() {
  for worktree in .git/worktrees/*; do [ ! -e "$worktree" ] || return 0; done
  [ -d .git/modules ] && [ -n "$(find .git/modules -name objects -prune -o -path '*/worktrees/*/gitdir' -print)" ]
}

# receive_payloads DIRECTORY: unpacks the upload there.
receive_payloads() {
  rm -rf "$1"
  mkdir -p "$1" && receive unpack -C "$1"
}

# move_payloads FROM DIRECTORY: the same for those that came in another upload.
move_payloads() { rm -rf "$2" && mv "$1" "$2"; }

# open_repository DIRECTORY PAYLOAD
open_repository() {
  isolate_git
  incoming=$2
  mkdir -p "$1"
  cd "$1" || exit
}

# Lets the sandbox's user work in a directory that another user owns.
trust_directory() {
  if has_git && ! GIT_CEILING_DIRECTORIES=${PWD%/*} git rev-parse --git-dir >/dev/null 2>&1; then
    git config --global --add safe.directory "$(pwd -P)" 2>/dev/null || :
  fi
}

# trust_workspace DIRECTORY
# The same for the commands of this shell alone, and the repositories below too. It needs no home.
trust_workspace() {
  # shellcheck disable=SC3067
  if [ ! -d "$1" ] || { [ -O "$1" ] && { [ -O "$1/.git" ] || [ ! -e "$1/.git" ]; }; }; then return; fi
  for ss_below in '' '/*'; do
    ss_count=${GIT_CONFIG_COUNT:-0}
    export GIT_CONFIG_COUNT=$((ss_count + 1)) "GIT_CONFIG_KEY_$ss_count=safe.directory" \
      "GIT_CONFIG_VALUE_$ss_count=$(cd "$1" && pwd -P)$ss_below"
  done
}

# As `git init` does: where a file's executable bit cannot be set and cleared, git must not heed it.
check_file_modes() {
  case $(for change in u+x a-x; do chmod $change .git/HEAD || :; ls -l .git/HEAD; done) in
    -??x*HEAD?-??-*) ;;
    *) printf '[core]\n\tfilemode = false\n' >>.git/config ;;
  esac 2>/dev/null
}

# Without git-lfs, its stand-in becomes the filter. A long-running filter is slow for it, but is the
# only way to override one that the system's configuration names.
choose_lfs_filter() {
  if [ -f "$1/lfs/stand-in" ] && has_git && ! git lfs version >/dev/null 2>&1; then
    repo config --unset-all filter.lfs.process || :
    for part in clean smudge $(repo config filter.lfs.process >/dev/null && echo process); do
      repo config "filter.lfs.$part" "sh \"\$(git rev-parse --git-common-dir)/lfs/stand-in\" $part"
    done
  fi
}

# Makes the payload the directory's `.git`. It needs no git.
install_repository() {
  for marker in .git/sandsync-*; do
    if [ -f "$marker" ]; then cp "$marker" "$incoming/"; fi
  done
  rm -rf .git
  mv "$incoming" .git
  check_file_modes
  if has_git && (cd / && git config user.name && git config user.email) >/dev/null 2>&1; then
    # This fails where the filesystem refuses chmod. The host's name then stays.
    repo config --remove-section user 2>/dev/null || :
  fi
  choose_lfs_filter .git
  trust_directory
}

# remove_repository DIRECTORY COMMIT...: unless it has other commits than those, or worktrees.
remove_repository() (
  isolate_git
  { cd "$1" 2>/dev/null && is_readable && ! has_worktrees; } || exit 0
  shift
  own=$(repo rev-list -1 --ignore-missing --exclude=refs/sandsync/pinned --all --not --remotes "$@" --) || exit 0
  [ -n "$own" ] || { rm -rf .git && rmdir "$PWD" 2>/dev/null; } || :
)

# A file lists the tags that are not the sandbox's own work.
list_tags() { repo for-each-ref --format='%(objectname) %(refname)' refs/tags; }

# adopt_repository RUNTIME-RULE NAME EMAIL: gives an image's repository what a new one gets.
adopt_repository() {
  runtime_rule=$1 name=$2 email=$3
  rules=$(repo rev-parse --git-path info/exclude)
  mkdir -p "${rules%/*}"
  if [ -n "$runtime_rule" ] && ! grep -q -x -F -e "$runtime_rule" "$rules" 2>/dev/null; then
    printf '\n%s\n' "$runtime_rule" >>"$rules"
  fi
  repo config user.name >/dev/null || repo config user.name "$name"
  repo config user.email >/dev/null || repo config user.email "$email"
  list_tags >"$(repo rev-parse --git-path sandsync.tags)"
  trust_directory
}

# Marks the commits of the input as shallow if a parent is missing, and unmarks the others.
mark_edges() {
  shallow=$(repo rev-parse --git-path shallow)
  cat "$shallow" >"$incoming/shallow" 2>/dev/null || :
  while read -r edge; do
    grep -v "$edge" "$incoming/shallow" >"$incoming/others" || :
    for parent in $(repo cat-file commit "$edge" | sed -n -e '/^$/q' -e 's/^parent //p'); do
      if ! repo cat-file -e "$parent" 2>/dev/null; then echo "$edge" && break; fi
    done | cat "$incoming/others" - >"$incoming/shallow"
  done
  if [ -s "$incoming/shallow" ]; then mv -f "$incoming/shallow" "$shallow"; else rm -f "$shallow"; fi
}

# Sets the payload's refs, where their commits are here. A tag or a branch that exists stays, and so
# does a ref that is in another's way, unless it is an older one of the host's.
set_refs() {
  { echo ' '; repo for-each-ref --format='%(refname) ' refs/heads refs/tags; } | sed 's/^/^{} /' >"$incoming/taken"
  sed 's/^\(.*\) \(.*\)$/\2^{} \1 \2/' "$incoming/refs" | grep -v -F -f "$incoming/taken" |
    repo cat-file --batch-check='update %(rest)' | sed -n '/^update /p' >"$incoming/updates"
  sed -n 's/^update \(refs\/tags\/.*\) \(.*\)$/\2 \1/p' "$incoming/updates" >>"$(repo rev-parse --git-path sandsync.tags)"
  if repo update-ref --no-deref --stdin <"$incoming/updates" 2>/dev/null; then return; fi
  repo for-each-ref --format='delete %(refname)' refs/remotes/host | repo update-ref --stdin || :
  while read -r _ name id; do repo update-ref --no-deref "$name" "$id" || :; done <"$incoming/updates"
}

# add_history DEEPENS: takes all of the payload that moves neither HEAD nor the index.
add_history() {
  is_readable || return 0
  common=$(repo rev-parse --git-common-dir)
  for pack in "$incoming"/objects/pack/*.pack; do
    [ -f "$pack" ] || continue
    if [ -f "${pack%.pack}.promisor" ]; then promised=--promisor; else promised=; fi
    repo index-pack --stdin --fix-thin $promised <"$pack" >/dev/null
  done
  if [ -n "$1" ] && [ -f "$common/shallow" ]; then cat "$common/shallow" >>"$incoming/edges"; fi
  if [ -s "$incoming/edges" ]; then mark_edges <"$incoming/edges"; fi
  if [ -d "$incoming/lfs" ]; then cp -Rf "$incoming/lfs" "$common/"; fi
  for section in "$incoming"/settings/*; do
    if [ -f "$section" ] && ! grep -q -F -e "$(sed 1q "$section")" "$common/config"; then
      { echo && cat "$section"; } >>"$common/config"
      if grep -q '^.filter "lfs"' "$section"; then choose_lfs_filter "$common"; fi
    fi
  done
  set_refs
}

# move_head SEEN COMMIT REF RESET DISPLACED: moves HEAD from SEEN to COMMIT on REF, and changes the
# index to match. DISPLACED lists commits to keep a ref to. Unless RESET is empty, whatever was staged
# or under way is dropped.
move_head() {
  seen=$1 commit=$2 ref=$3 reset=$4 displaced=$5
  now=$(repo rev-parse -q --verify HEAD) || now=
  if [ "$now" != "$seen" ] && [ "$now" != "$commit" ]; then
    echo "a commit was made in the sandbox during the stage" >&2
    exit 1
  fi
  # The note says that a lock is from an earlier try of ours, which was killed.
  note=$(repo rev-parse --git-path sandsync.updating)
  if [ -n "$reset" ] || [ -e "$note" ]; then
    for part in index HEAD ${ref:+"$ref"}; do rm -f "$(repo rev-parse --git-path "$part").lock" 2>/dev/null || :; done
  fi
  [ -e "${note%/*}/index.lock" ] || : >"$note"
  trap 'rm -f "$note"' EXIT
  if [ -n "$reset" ]; then
    for part in MERGE_HEAD MERGE_MSG CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply sequencer; do
      rm -rf "${note%/*}/${part:?}"
    done
    if [ -d "${note%/*}/reftable" ]; then
      for part in CHERRY_PICK_HEAD REVERT_HEAD; do repo update-ref -d "$part"; done
    fi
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
  rm -f "$note"
}
