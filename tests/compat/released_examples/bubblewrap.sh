#!/bin/sh
# Runs the example where bubblewrap can work. Many containers forbid the namespaces that it needs.
if bwrap --unshare-all --ro-bind / / --dev /dev true; then exec "$@"; fi
echo "*** NOT RUN: this example needs bubblewrap, and permission to create namespaces" >&2
if [ -n "${CI-}" ] && ! command -v bwrap >/dev/null; then exit 1; fi
exit 77
