"""Measures sandsync beside its peers, and rewrites docs/performance.md's tables and its chart."""

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

import report
from groups import GROUPS
from servers import start_servers
from setting import Bench

DOCS = Path(__file__).resolve().parents[1] / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="default: " + " ".join(GROUPS))
    parser.add_argument("--runs", type=int, default=5, help="for each median; default 5")
    parser.add_argument(
        "--only",
        default="",
        metavar="TEXT",
        help="measure the rows or trees that name it, and write no file",
    )
    parser.add_argument("--tmpfs", default="/dev/shm", help="needs 12 GB; default /dev/shm")
    parser.add_argument("--disk", default="/var/tmp", help="needs 50 GB; default /var/tmp")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)}")
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")

    with contextlib.ExitStack() as stack:
        places = {
            kind: Path(
                stack.enter_context(tempfile.TemporaryDirectory(dir=getattr(arguments, kind)))
            )
            for kind in ("tmpfs", "disk")
        }
        config = start_servers(stack, places["disk"] / "ssh")
        bench = Bench(
            arguments.programs.resolve(), places, config, stack, arguments.runs, arguments.only
        )
        for group in arguments.groups or GROUPS:
            print(f"== {group}", flush=True)
            rows = []
            for row in GROUPS[group](bench):
                rows.append(row)
                print(report.line_of(report.cells_of(row).values()), end="", flush=True)
            if arguments.only:
                continue
            report.write_table(DOCS / "performance.md", group, rows)
            if group == "repository":
                ratios = [row for row in rows if isinstance(row, report.Ratio)]
                report.write_chart(DOCS / "performance.svg", ratios)


main()
