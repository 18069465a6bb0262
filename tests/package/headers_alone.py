"""Usage: headers_alone.py BUILD_DIR [COMPILER]

Compiles each header alone, and checks that it includes no library that its component lacks.

Parsing the standard library afresh for each header would take a quarter of an hour. So with Clang,
a few common headers are precompiled, and each other header starts from the largest of those that it
includes itself, which shows it nothing more than it would have seen. Other compilers start afresh.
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


def choose_bases(count):
    """For each header, the one of `count` common headers that covers most of its includes."""
    base_of, covered = {}, dict.fromkeys(HEADERS, 0)

    def gains(base):
        size = len(includes(base))
        users = (h for h in HEADERS if base in includes(h) and size > covered[h])
        return {h: size - covered[h] for h in users}

    for _ in range(count):
        base = max(sorted(HEADERS), key=lambda name: sum(gains(name).values()))
        for header, gain in gains(base).items():
            base_of[header] = base
            covered[header] += gain
    return base_of


def compile_all(build_dir, compiler):
    base_of = choose_bases(len(HEADERS) // 10 if "clang" in compiler else 0)
    flags = " ".join(f"-I'{directory}'" for directory in INCLUDE_DIRS)
    rules = ["rule alone", f"  command = {compiler} -std=c++20 -w {flags} $how $in"]
    for header in HEADERS:
        unit = build_dir / f"{header}.cpp"
        unit.parent.mkdir(parents=True, exist_ok=True)
        unit.write_text(f"#include <{header}>\n")
        needs, how = "", "-fsyntax-only"
        if header in base_of.values():
            how = f"-xc++-header -fpch-instantiate-templates -o {header}.pch"
        elif header in base_of:
            needs = f"{base_of[header]}.pch"
            how += f" -include-pch {needs}"
        rules += [f"build {header}.pch: alone {header}.cpp | {needs}", f"  how = {how}"]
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
