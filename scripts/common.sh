# shellcheck shell=bash
# Shared by the scripts here and in .ci/. Sourcing it enters the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=${SANDSYNC_BUILD_DIR:-build}

build_packages=(g++ cmake ninja-build git zlib1g-dev libzstd-dev libssl-dev libsimdjson-dev
  libssh2-1-dev libcurl4-openssl-dev libcli11-dev libasio-dev)
# shellcheck disable=SC2034
test_packages=("${build_packages[@]}" libboost-test-dev bindfs bubblewrap busybox curl dropbear-bin fish
  git-crypt git-lfs inotify-tools jq libarchive-tools libnss-wrapper libpam-wrapper man-db openssh-client
  openssh-server procps python3 python3-fusepy rsync runc shellcheck tcsh time toybox wget zsh zstd)

die() {
  echo "$0: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo; run this as root, then try again: $*"
  fi
}

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so going on as if the likes of these were installed: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed'* ]] ||
      missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  echo "Installing ${missing[*]}"
  if [[ " ${missing[*]} " == *' openssh-server '* ]]; then
    echo "The tests start their own sshd. /etc/ssh/sshd_not_to_be_run keeps the system's one off."
    as_root install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
  fi
  as_root apt-get update -qq || echo "Going on with the package lists that apt has." >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# The distribution's Node, unless there is one already.
install_node() { command -v npm >/dev/null || install_packages nodejs npm; }

# Installs what the lock file in a directory lists, unless that has been done.
install_node_modules() {
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
    (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
}

# Compiles the Node package in place, and installs what its tests use.
build_node_package() {
  install_node
  install_node_modules .
  install_node_modules tests/node
  node_modules/.bin/tsc -p bindings/node
}

# One job for each core, as long as each has 3 GB of memory.
job_count() {
  local cores by_memory
  cores=$(nproc)
  by_memory=$(($(getconf _PHYS_PAGES) * $(getconf PAGE_SIZE) / 3000000000))
  echo $((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))
}

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}

# Configures with the given CMake options, and builds.
build() {
  cmake -B "$build_dir" --log-level=WARNING "$@"
  cmake --build "$build_dir"
}
