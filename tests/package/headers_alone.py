"""Usage: headers_alone.py BUILD_DIR

Checks what each header includes, and compiles each public one alone, in both modes. With
SANDSYNC_EVERY_HEADER=1 it compiles the private ones too, which takes several times as long.

Parsing the standard library afresh for each header would take a quarter of an hour. So a few common
headers are precompiled, and each other header starts from the largest of those that it includes
itself, which shows it nothing more than it would have seen.
"""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE_DIRS = [ROOT / "include", *ROOT.glob("adapters/*/include")]
FILES = {str(path.relative_to(top)): path for top in INCLUDE_DIRS for path in top.rglob("*.[hi]pp")}
SOURCE_HEADERS = {name for name in FILES if re.match(r"sandsync/src[/.]", name)}
HEADERS = {name for name in FILES if name.endswith(".hpp")} - SOURCE_HEADERS
PUBLIC = {name for name in HEADERS if not re.match(r"sandsync/(detail|impl)/", name)}
# What a public header may reach under detail/ with separate compilation: small helpers, and the
# templates that Asio's completion tokens need.
LIGHT = ("sandsync/detail/base/", "sandsync/detail/async/", "sandsync/detail/os/stop.hpp")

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


def column(name):
    rows = re.findall(rf'set\(sandsync_(\w+)_{name}\s+"?([^")]*)"?\)', TABLE)
    return {component: words.split() for component, words in rows}


USES = column("uses")


@functools.cache
def direct_includes(header, compiled):
    text = FILES[header].read_text("utf-8")
    if compiled:
        text = re.sub(r"(?s)#ifndef SANDSYNC_SEPARATE_COMPILATION\n.*?#endif", "", text)
    return re.findall(r'^#include [<"](.*?)[>"]', text, re.MULTILINE)


@functools.cache
def includes(header, compiled):
    """Everything that a header of ours includes, directly or through others of ours."""
    reached, pending = set(), [header]
    while pending:
        new = set(direct_includes(pending.pop(), compiled)) - reached
        reached |= new
        pending += new & FILES.keys()
    return reached


def component(header):
    path = FILES[header].relative_to(ROOT)
    name = path.parts[1] if path.parts[0] == "adapters" else path.parts[2].removesuffix(".hpp")
    return name if name in USES else "core"


def used_by(name):
    return {name}.union(*map(used_by, USES.get(name, [])))


def libraries_in(reached):
    return {name for name in LIBRARIES for header in reached if header.startswith(LIBRARIES[name])}


def include_faults():
    for header in sorted(PUBLIC):
        reached = includes(header, False)
        # An adapter's headers are on the include path only through its own target.
        adapters = {h for h in reached & HEADERS if FILES[h].is_relative_to(ROOT / "adapters")}
        needed = libraries_in(reached) | set(map(component, adapters))
        for name in sorted(needed - used_by(component(header))):
            yield f"{header} needs {name}, which sandsync::{component(header)} lacks"

        reached = includes(header, True)
        heavy = {h for h in reached if h.startswith("sandsync/detail/") and not h.startswith(LIGHT)}
        heavy |= libraries_in(reached) - ({"asio"} if component(header) == "async" else set())
        if heavy:
            yield f"{header} reaches {', '.join(sorted(heavy))} with separate compilation"

    used = PUBLIC.union(*(includes(header, False) for header in PUBLIC))
    for name in sorted(FILES.keys() - used - SOURCE_HEADERS):
        yield f"no public header reaches {name}"

    for name, units in column("sources").items():
        header = "sandsync/src.hpp" if name == "core" else f"sandsync/src/{name}.hpp"
        wanted = {f"sandsync/impl/{unit}.ipp" for unit in units}
        if header not in FILES or set(direct_includes(header, True)) != wanted:
            yield f"{header} must include the files of sandsync_{name}_sources"


def choose_bases(headers, compiled):
    """For each header, the one of a few common headers that covers most of its includes."""
    base_of, covered = {}, dict.fromkeys(headers, 0)

    def is_in_cycle(base):
        """Whether the order of inclusion can matter, which precompiling it would hide."""
        others = includes(base, compiled) & HEADERS - {base}
        return any(base in includes(other, compiled) for other in others)

    def gains(base):
        size = len(includes(base, compiled))
        users = (h for h in headers - {base} if base in includes(h, compiled) and size > covered[h])
        return {h: size - covered[h] for h in users}

    candidates = sorted(base for base in HEADERS if not is_in_cycle(base))
    for _ in range(len(headers) // 8):
        base = max(candidates, key=lambda name: sum(gains(name).values()))
        for header, gain in gains(base).items():
            base_of[header] = base
            covered[header] += gain
    return base_of


def compile_alone(build_dir, headers, compiled):
    base_of = choose_bases(headers, compiled)
    flags = " ".join(f"-I'{directory}'" for directory in INCLUDE_DIRS)
    flags += " -DSANDSYNC_SEPARATE_COMPILATION" if compiled else ""
    rules = ["rule alone", f"  command = clang++-19 -std=c++20 -w {flags} $how $in"]
    for header in sorted(headers.union(base_of.values())):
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


def main(build_dir):
    faults = list(include_faults())
    chosen = HEADERS if os.environ.get("SANDSYNC_EVERY_HEADER") == "1" else PUBLIC
    for mode, headers in (("compiled", chosen), ("header-only", PUBLIC)):
        if not compile_alone(Path(build_dir) / mode, headers, mode == "compiled"):
            faults.append(f"a header does not compile alone in the {mode} mode")
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(chosen)} headers compile alone, and the {len(PUBLIC)} public ones in both modes")


if __name__ == "__main__":
    main(*sys.argv[1:])
