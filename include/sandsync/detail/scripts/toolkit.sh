# shellcheck shell=sh
# The members of `Sandbox`. Each follows `find_in_root`, and works on the `real` that it leaves.
# Statuses 41 to 49 name a cause; detail/toolkit/path_script.hpp has their table.
. ./git.sh
. ./paths.sh
. ./userland.sh

# find_in_root ROOT PATH: PATH is relative. A process in the sandbox could still swap a link in
# afterwards, but it could as well reach the link's target itself.
find_in_root() {
  resolve "$1"
  top=$real
  confined "$1${2:+/$2}" "$1" || exit 41
  real=${real:-/}
}

require_tool() { command -v "$1" >/dev/null || { echo "$1" >&2; exit 48; }; }
require_path() { [ -e "$real" ] || exit 42; }
file_stamp() { stat_as '%i %s %y %z' '%i %z %Fm %Fc' "$real"; }

enter_directory() {
  require_path
  [ -d "$real" ] || exit 44
  cd "$real" || exit
}

# Relative to the root.
print_directory() { enter_directory; printf %s "${real#"$top"}"; }

# read_file LIMIT: prints the file's stamp on one line, and then its content.
read_file() {
  require_path
  [ -f "$real" ] || exit 43
  [ "$(stat_as %s %z "$real")" -le "$1" ] || exit 45
  file_stamp && cat "$real"
}

abandon_write() { rm -f "$new"; exit "$1"; }
fill_new_file() { cat >"$new"; }

# write_file TEMPORARY_NAME MODE STAMP: the last two may be empty.
write_file() {
  [ ! -e "$real" ] || [ -f "$real" ] || exit 43
  mkdir -p "${real%/*}/" || exit
  new=${real%/*}/$1
  usual=$(printf %o $((0666 & ~$(umask))))
  rm -f "$new"
  (umask 077 && : >"$new") || abandon_write 1
  receive fill_new_file || abandon_write 1
  if [ -f "$real" ]; then
    usual=$(stat_as %a %Lp "$real")
    chown "$(stat_as %u:%g %u:%g "$real")" "$new" 2>/dev/null || :
  fi
  chmod "${2:-$usual}" "$new" || abandon_write 1
  # A repeat of this step finds its own work there.
  [ -z "$3" ] || [ "$(file_stamp)" = "$3" ] || cmp -s "$new" "$real" || abandon_write 46
  mv -f "$new" "$real" || abandon_write 1
}

# remove_entry NAME RECURSIVE
remove_entry() {
  if [ -n "$2" ]; then rm -rf "${real:?}/$1"
  elif is_dir "$real/$1"; then rmdir "$real/$1"
  else rm -f "$real/$1"
  fi
}

find_files() {
  find -H "$start" \( -name .git -o -name "$runtime" \) -prune -o -type f -name "$name" "$@"
}

# search_files PATH NAME RUNTIME_DIR PATTERN GREP_FLAGS MAX_LINES: for each text file that matches,
# prints its path, with NUL for newline, and the numbered lines; then "!" and any complaints.
# BusyBox's grep cannot end a name with NUL, so names with newlines pass the first grep by.
search_files() {
  start=./$1 name=$2 runtime=$3
  export pattern="$4" flags="$5" lines="$6"
  require_tool grep
  require_path
  echo | grep -q "$flags" -e "$pattern"
  [ $? -le 1 ] || exit 47
  cd "${top:-/}" || exit
  [ ! -d "$real" ] || start=$start/.
  odd=$(printf '*\n*')
  # shellcheck disable=SC2016
  show='for file; do
    [ "$(head -c 8000 "$file" | tr -dc "\000" | wc -c)" -eq 0 ] || continue
    found=$(grep -an -m "$lines" "$flags" -e "$pattern" "$file" | tr -d "\000" | cut -b -2020)
    [ -z "$found" ] || { printf %s "$file" | tr "\n" "\000"; printf "\n%s\n" "$found"; }
  done'
  {
    complaints=$({
      { find_files ! -path "$odd" -exec grep -l "$flags" -e "$pattern" {} + | tr '\n' '\000'
        find_files -path "$odd" -print0 2>/dev/null
      } | sort -z | xargs -0 sh -c "$show" sh 2>/dev/null | head -n "$lines" >&3
    } 2>&1)
  } 3>&1
  printf '!\n%.2000s' "$complaints"
}

# A repository above the root is out of bounds.
enter_repository() {
  require_tool git
  enter_directory
  export GIT_OPTIONAL_LOCKS=0
  trust_workspace .
  above=$(git rev-parse --show-cdup) && [ -z "$above" ] || exit 49
}

git_status() { enter_repository; git status --porcelain -z --no-renames --untracked-files=all; }

# New files join the diff through a copy of the index.
git_diff() {
  enter_repository
  base=$(git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null) || exit
  index=$(git rev-parse --git-path index) || exit
  copy=$(mktemp -d) || exit
  [ ! -f "$index" ] || cp -p "$index" "$copy/index"
  export GIT_INDEX_FILE="$copy/index"
  git add --intent-to-add --all &&
    git diff --binary --no-color --no-ext-diff --no-textconv --src-prefix=a/ --dst-prefix=b/ "$base" --
  outcome=$?
  rm -rf "$copy"
  return "$outcome"
}

# git_commit MESSAGE: prints the new commit, or nothing.
git_commit() {
  enter_repository
  git add --all >&2 || exit 1
  git diff --cached --quiet && return
  set -- commit -q --cleanup=whitespace -m "$1"
  git var GIT_COMMITTER_IDENT >/dev/null 2>&1 ||
    set -- -c user.name=sandsync -c user.email=sandsync@localhost "$@"
  git "$@" >&2 || exit 1
  git rev-parse HEAD
}
