# shellcheck shell=sh
# What a sandbox tells of a repository. None of it changes anything. The reply is lines, a NUL, the
# staged changes, a NUL, and perhaps a pack. The lines are:
#   absent, no-git, broken   there is no more to tell
#   worktrees, linked        other worktrees share it; it is one that shares another's
#   head ID REF              either may be empty
#   midway                   a merge, a rebase or the like is under way
#   tip ID [REF], broken-tip a branch or a stash; of those at an old commit, only one is named
#   has ID, ancestor ID      for a stage: a shared commit; one that leads to HEAD
#   busy REF, shallow        for a stage: another worktree is on that branch; history is cut
#   partial                  for a stage: it may lack files of its own commits
#   earlier ID               for a restore: where the branch is that HEAD has left
#   tag ID REF               for a restore: a tag that was made here
#   fetched ID, filter NAME  for a restore: a tip that a remote has; a content filter that git knows
. ./git.sh

is_midway() {
  for part in rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do
    [ ! -e "$git_dir/$part" ] || return 0
  done
  if [ -z "$branch" ] && [ -e "$git_dir/BISECT_LOG" ]; then return 0; fi
  [ -d "$git_dir/reftable" ] &&
    { repo show-ref --exists CHERRY_PICK_HEAD || repo show-ref --exists REVERT_HEAD; } 2>/dev/null
}

report_position() {
  if [ -s "$(repo rev-parse --git-path shallow)" ]; then echo shallow; fi
  if repo config --get-regexp '\.(promisor|partialclone)$' >/dev/null; then echo partial; fi
  for id in $shared; do echo "$id"; done | repo cat-file --batch-check='has %(objectname)' | sed -n '/^has /p'
  if [ -n "$head" ] && [ "$head" != "$base" ]; then
    { repo rev-list -100 HEAD -- && repo rev-list --max-parents=0 HEAD --; } | sed 's/^/ancestor /'
  fi
  if [ -d "$git_dir/worktrees" ]; then
    repo for-each-ref --format='%(if)%(worktreepath)%(then)busy%(HEAD)%(refname)%(end)' refs/heads | sed -n '/^busy /p'
  fi
}

# Variables serve as a set of commits, since there may be thousands.
report_tips() {
  tips=$({
    repo for-each-ref --format='%(objectname) %(refname)' refs/heads || echo unreadable
    repo rev-list -g refs/stash -- 2>/dev/null || :
  } | repo cat-file --batch-check='%(objecttype) %(objectname) %(rest)')
  for id in $shared $known; do eval "is_$id=old"; done
  old_separators=$IFS IFS='
'
  for line in $tips; do
    case $line in 'commit '*) line=${line#* } ;; *) echo broken-tip && continue ;; esac
    id=${line%% *} kind=
    eval "kind=\${is_$id-}"
    case $kind in
      named) continue ;;
      old) kind=named ;;
      '') kind=wanted wanted="$wanted $id" ;;
    esac
    eval "is_$id=$kind"
    printf 'tip %s\n' "$line"
  done
  IFS=$old_separators
}

# A tag on a commit that only a remote's branches lead to came with a fetch.
report_tags() {
  tags=$(list_tags)
  if [ -n "$tags" ] && [ -s "$git_dir/sandsync.tags" ]; then
    tags=$(printf '%s\n' "$tags" | grep -v -x -F -f "$git_dir/sandsync.tags") || :
  fi
  [ -n "$tags" ] || return 0
  for id in $(repo rev-list --remotes --not ${head:+"$head"} --glob=refs/remotes/host -- 2>/dev/null); do eval "is_$id=fetched"; done
  for line in $(printf '%s\n' "$tags" | sed 's/^\([^ ]*\) /\1^{commit} \1:/' |
    repo cat-file --batch-check='%(objectname):%(rest)' 2>/dev/null | sed '/ missing$/d'); do
    eval "kind=\${is_${line%%:*}-}"
    [ "$kind" != fetched ] || continue
    line=${line#*:}
    printf 'tag %s %s\n' "${line%%:*}" "${line#*:}"
    case $shared$known in *"${line%%:*}"*) ;; *) wanted="$wanted ${line%%:*}" ;; esac
  done
}

report_work() {
  if [ -n "$earlier" ] && [ "$earlier" != "$branch" ]; then
    repo rev-parse -q --verify "$earlier" | sed 's/^/earlier /'
  fi
  [ -n "$wanted" ] || return 0
  repo config --name-only --get-regexp '^filter\..*\.(clean|process)$' | sed -e 's/^filter./filter /' -e 's/\.[a-z]*$//'
  { repo for-each-ref --format='%(objectname)' refs/remotes; cat "$git_dir/FETCH_HEAD" 2>/dev/null || :; } |
    while read -r id _; do case $wanted in *"$id"*) echo "fetched $id" ;; esac done
}

# report_status DIRECTORY ASK BASE SHARED KNOWN EMPTY-TREE EARLIER-REF PUT-AWAY
# ASK is `position` for a stage. For a restore it is `all`; `names`, which leaves out the pack; or
# `head`, which leaves out other tips. SHARED lists the commits that the host has, BASE is one of them,
# and KNOWN lists tips that it does not want. PUT-AWAY is where a submodule's data may still be once the
# submodule has been removed.
report_status() (
  ask=$2 base=$3 shared=$4 known=$5 empty_tree=$6 earlier=$7
  give_up() {
    printf '%s\n\000\000' "$1"
    exit 0
  }
  isolate_git
  if ! { cd "$1" 2>/dev/null && [ -e .git ]; }; then
    { [ -n "$8" ] && cd "$8" 2>/dev/null; } || give_up absent
    git_dir=.
  fi
  if has_worktrees; then echo worktrees; fi
  set -f
  has_git || give_up no-git
  git_dir=$(repo rev-parse --git-dir 2>/dev/null) || give_up broken
  head=$(repo rev-parse -q --verify HEAD) || head=
  branch=$(repo symbolic-ref -q HEAD) || branch=
  printf 'head %s %s\n' "$head" "$branch"
  if is_midway; then echo midway; fi
  wanted=
  case $shared in *"$head"*) ;; *) wanted=$head ;; esac
  if [ -e "$git_dir/commondir" ]; then
    # The other refs of a linked worktree are not this workspace's.
    echo linked
  elif [ "$ask" != head ]; then
    report_tips
    [ "$ask" = position ] || report_tags
  fi
  if [ "$ask" = position ]; then report_position; else report_work; fi
  printf '\000'
  repo diff-index --cached -z --name-status "${head:-$empty_tree}" --
  printf '\000'
  if [ -n "$wanted" ] && { [ "$ask" = all ] || [ "$ask" = head ]; }; then
    {
      for id in $wanted; do echo "$id"; done
      for id in $shared; do echo "$id"; done | repo cat-file --batch-check='^%(objectname)' | sed '/ missing$/d'
    } | repo pack-objects -q --revs --thin --delta-base-offset --missing=allow-any --stdout
  fi
)
