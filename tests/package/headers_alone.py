"""Usage: headers_alone.py BUILD_DIR [COMPILER]

Compiles each header alone, and checks that it includes no library that its component lacks.

Parsing the standard library once for each header would take a quarter of an hour. So with Clang,
each header is precompiled on top of the largest header that it includes itself. That shows it
nothing that it would not have seen anyway. Any other compiler starts afresh each time.
"""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE_DIRS = [ROOT / "include", *ROOT.glob("adapters/*/include")]
HEADERS = {str(path.relative_to(top)): path for top in INCLUDE_DIRS for path in top.rglob("*.hpp")}

# How the name of each library's headers starts.
LIBRARIES = {
    "asio": "asio",
    "libcrypto": "openssl/",
    "libcurl": "curl/",
    "libssh2": "libssh2",
    "simdjson": "simdjson",
    "zlib": "zlib",
    "zstd": "zstd",
}
TABLE = (ROOT / "cmake/components.cmake").read_text()
USES = {name: used.split() for name, used in re.findall(r"set\(sandsync_(\w+)_uses (.*)\)", TABLE)}


@functools.cache
def direct_includes(header):
    return re.findall(r'^#include [<"](.*?)[>"]', HEADERS[header].read_text("utf-8"), re.MULTILINE)


@functools.cache
def includes(header):
    """Everything that a header of ours includes, directly or through others of ours."""
    reached, pending = set(), [header]
    while pending:
        new = set(direct_includes(pending.pop())) - reached
        reached |= new
        pending += new & HEADERS.keys()
    return reached


def component(header):
    name = header.split("/")[1].removesuffix(".hpp")
    return name if name in USES else "core"


def used_by(name):
    return {name}.union(*map(used_by, USES.get(name, [])))


def undeclared(header):
    reached = includes(header)
    needed = {name for name in LIBRARIES for h in reached if h.startswith(LIBRARIES[name])}
    # An adapter's headers are on the include path only through its own target.
    ours = reached & HEADERS.keys()
    needed |= {component(h) for h in ours if not HEADERS[h].is_relative_to(ROOT / "include")}
    return sorted(needed - used_by(component(header)))


def compile_all(build_dir, compiler):
    chained = "clang" in compiler
    flags = " ".join(f"-I'{directory}'" for directory in INCLUDE_DIRS)
    action = "-xc++-header -fpch-instantiate-templates -o $out" if chained else "-fsyntax-only"
    rules = ["rule alone", f"  command = {compiler} -std=c++20 -w {flags} $base -xc++ {action} $in"]
    build_dir.mkdir(parents=True, exist_ok=True)
    for header in HEADERS:
        unit = header.replace("/", "-")
        (build_dir / unit).write_text(f"#include <{header}>\n")
        bases = [h for h in sorted(includes(header) & HEADERS.keys()) if header not in includes(h)]
        if chained and bases:
            base = max(bases, key=lambda name: len(includes(name))).replace("/", "-") + ".pch"
            rules += [f"build {unit}.pch: alone {unit} | {base}", f"  base = -include-pch {base}"]
        else:
            rules += [f"build {unit}.pch: alone {unit}"]
    (build_dir / "build.ninja").write_text("\n".join(rules) + "\n")
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    return subprocess.run(["ninja", "-C", build_dir, "--quiet", "-k0", "-j", jobs]).returncode == 0


def main(build_dir, compiler="clang++-19"):
    faults = [
        f"{header} needs {name}, which sandsync::{component(header)} lacks"
        for header in HEADERS
        for name in undeclared(header)
    ]
    if not compile_all(Path(build_dir), compiler):
        faults.append("a header does not compile alone")
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(HEADERS)} headers compile alone with {compiler}")


if __name__ == "__main__":
    main(*sys.argv[1:])
