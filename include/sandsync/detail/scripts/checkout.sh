# shellcheck shell=sh
# For the plan by which a first stage makes files from the history that it has just sent. The
# directory `checkout` holds the plan and, for each repository, a bare one of its own whose attributes
# turn off every conversion. Its file `paths` lists what to write.
. ./git.sh

# check_out DIRECTORY NUMBER
# shellcheck disable=SC2154
check_out() (
  cd "$1" || exit
  isolate_git
  umask 022
  git_dir=$checkout/$2
  export GIT_OBJECT_DIRECTORY="$PWD/.git/objects" GIT_INDEX_FILE="$PWD/.git/index"
  repo -c checkout.workers=4 checkout-index -f -z --stdin <"$git_dir/paths"
)

# Whether `check_out` gives the usual modes. A default ACL would override the umask.
heeds_umask() (
  umask 022
  : >"$checkout/mode"
  case $(ls -l "$checkout/mode") in -rw-r--r--[\ .]*) ;; *) false ;; esac
)

# copy_lfs_object OBJECT PATH
copy_lfs_object() { rm -f "$2" && cp "$1" "$2"; }
