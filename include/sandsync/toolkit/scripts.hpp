#pragma once

#include <array>
#include <string_view>

#include "sandsync/protocol/error.hpp"

// The toolkit's scripts. Each follows `toolkit_prelude`, and takes its data as variables.
namespace sandsync::detail {

struct ToolkitRefusal {
  int status;
  Errc code;
  std::string_view cause;
};

/// What the scripts' exit statuses say about their path.
inline constexpr std::array<ToolkitRefusal, 9> toolkit_refusals{{
    {41, Errc::not_confined, "leaves the sandbox's root through a link"},
    {42, Errc::not_found, "does not exist in the sandbox"},
    {43, Errc::invalid_argument, "is not a regular file"},
    {44, Errc::invalid_argument, "is not a directory"},
    {45, Errc::limit_exceeded, "is larger than max_reply_bytes"},
    {46, Errc::conflict, "changed while it was being edited"},
    {47, Errc::invalid_argument, "cannot be searched with that pattern"},
    {48, Errc::missing_tool, "cannot be used that way, because the sandbox lacks a program"},
    {49, Errc::git_failed, "is not the top of a repository that git accepts"},
}};

/// Follows `fence_script`, and takes `root` and `path`, which is relative. Sets `real` to the path
/// with every link resolved, and exits unless that is in the root. A process in the sandbox could
/// still swap a link in afterwards, but it could as well reach the link's target itself.
inline constexpr std::string_view toolkit_prelude = R"sh(
need() { command -v "$1" >/dev/null || { echo "$1" >&2; exit 48; }; }
stamp() { stat -c '%i %s %y %z' "$real"; }
enter_directory() {
  [ -e "$real" ] || exit 42
  [ -d "$real" ] || exit 44
  cd "$real" || exit
}
resolve "$root"
top=$real
confined "$root${path:+/$path}" "$root" || exit 41
real=${real:-/}
)sh";

/// Takes `limit`. Prints the file's stamp on one line, and then its content.
inline constexpr std::string_view toolkit_read_script = R"sh(
[ -e "$real" ] || exit 42
[ -f "$real" ] || exit 43
[ "$(stat -c %s "$real")" -le "$limit" ] || exit 45
stamp && cat "$real"
)sh";

/// Takes `sibling`, a temporary name, and `mode` and `expected`, a stamp, which may be empty.
inline constexpr std::string_view toolkit_write_script = R"sh(
[ ! -e "$real" ] || [ -f "$real" ] || exit 43
mkdir -p "${real%/*}/" || exit
new=${real%/*}/$sibling
give_up() { rm -f "$new"; exit "$1"; }
usual=$(printf %o $((0666 & ~$(umask))))
rm -f "$new"
(umask 077 && : >"$new") || give_up 1
store() { cat >"$new"; }
receive store || give_up 1
if [ -f "$real" ]; then
  usual=$(stat -c %a "$real")
  chown "$(stat -c %u:%g "$real")" "$new" 2>/dev/null || :
fi
chmod "${mode:-$usual}" "$new" || give_up 1
# A repeat of this step finds its own work there.
[ -z "$expected" ] || [ "$(stamp)" = "$expected" ] || cmp -s "$new" "$real" || give_up 46
mv -f "$new" "$real" || give_up 1
)sh";

inline constexpr std::string_view toolkit_exists_script = R"sh(
[ -e "$real" ] || exit 42
)sh";

/// Prints the directory, relative to the root.
inline constexpr std::string_view toolkit_directory_script = R"sh(
enter_directory
printf %s "${real#"$top"}"
)sh";

/// Takes `name`, an entry of the directory, and `recursive`.
inline constexpr std::string_view toolkit_remove_script = R"sh(
entry=$real/$name
if [ -n "$recursive" ]; then
  rm -rf "$entry"
elif [ -d "$entry" ] && [ ! -L "$entry" ]; then
  rmdir "$entry"
else
  rm -f "$entry"
fi
)sh";

/// Takes `depth` and `runtime`. No path holds two slashes in a row, so they end each record. A file
/// that vanishes meanwhile is no failure; a directory that cannot be read is.
inline constexpr std::string_view toolkit_list_script = R"sh(
enter_directory
{ trouble=$(find . -mindepth 1 -maxdepth "$depth" -exec stat -c '%f %s %n//' {} + \
  \( -name .git -o -name "$runtime" \) -prune 2>&1 >&3) && exit; } 3>&1
[ -n "$trouble" ] || exit
printf '%s\n' "$trouble" | while IFS= read -r line; do
  case $line in *'No such file'*) ;; *) printf '%s\n' "$line" >&2 && exit 1 ;; esac
done
)sh";

/// Takes `pattern`, grep's `flags`, `name`, `runtime` and `lines`. For each text file that matches,
/// it prints the path, with NUL for newline, and the numbered lines; then "!" and any complaints.
/// BusyBox's grep cannot end a name with NUL, so names with newlines pass the first grep by.
inline constexpr std::string_view toolkit_search_script = R"sh(
need grep
[ -e "$real" ] || exit 42
echo | grep -q "$flags" -e "$pattern"
[ $? -le 1 ] || exit 47
cd "${top:-/}" || exit
odd='*
*'
files() {
  find -H "$start" \( -name .git -o -name "$runtime" \) -prune -o -type f -name "$name" "$@"
}
start=./$path
[ ! -d "$real" ] || start=$start/.
# shellcheck disable=SC2016
show='for file; do
  [ "$(head -c 8000 "$file" | tr -dc "\000" | wc -c)" -eq 0 ] || continue
  found=$(grep -an -m "$lines" "$flags" -e "$pattern" "$file" | tr -d "\000" | cut -b -2020)
  [ -z "$found" ] || { printf %s "$file" | tr "\n" "\000"; printf "\n%s\n" "$found"; }
done'
export pattern flags lines
{
  complaints=$({
    { files ! -path "$odd" -exec grep -l "$flags" -e "$pattern" {} + | tr '\n' '\000'
      files -path "$odd" -print0 2>/dev/null
    } | sort -z | xargs -0 sh -c "$show" sh 2>/dev/null | head -n "$lines" >&3
  } 2>&1)
} 3>&1
printf '!\n%.2000s' "$complaints"
)sh";

/// Precedes each git script. A repository above the root is out of bounds.
inline constexpr std::string_view toolkit_git_prelude = R"sh(
need git
enter_directory
export GIT_OPTIONAL_LOCKS=0
above=$(git rev-parse --show-cdup) && [ -z "$above" ] || exit 49
)sh";

inline constexpr std::string_view toolkit_git_status_script = R"sh(
git status --porcelain -z --no-renames --untracked-files=all
)sh";

/// New files join the diff through a copy of the index.
inline constexpr std::string_view toolkit_git_diff_script = R"sh(
base=$(git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null) || exit
index=$(git rev-parse --git-path index) || exit
copy=$(mktemp -d) || exit
[ ! -f "$index" ] || cp -p "$index" "$copy/index"
export GIT_INDEX_FILE="$copy/index"
git add --intent-to-add --all &&
  git diff --binary --no-color --no-ext-diff --no-textconv --src-prefix=a/ --dst-prefix=b/ "$base" --
outcome=$?
rm -rf "$copy"
exit "$outcome"
)sh";

/// Takes `message`. Prints the new commit, or nothing.
inline constexpr std::string_view toolkit_git_commit_script = R"sh(
git add --all >&2 || exit 1
git diff --cached --quiet && exit
if ! git var GIT_COMMITTER_IDENT >/dev/null 2>&1; then
  set -- -c user.name=sandsync -c user.email=sandsync@localhost
else
  set --
fi
git "$@" commit -q --cleanup=whitespace -m "$message" >&2 || exit 1
git rev-parse HEAD
)sh";

}  // namespace sandsync::detail
