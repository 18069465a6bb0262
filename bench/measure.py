"""Interleaved, verified runs."""

import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional


def sh(script, **options):
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def remove(*paths):
    subprocess.run(["rm", "-rf", *map(str, paths)], check=True)


def verify(one, other):
    """Fails unless two trees have the same names, links and bytes."""
    sh(f"diff -rq --no-dereference -x .sandsync -x .git {one} {other} >&2")


@dataclass
class Cost:
    seconds: float = 0
    wire: Optional[int] = None  # Bytes in both directions.
    calls: Optional[int] = None


@dataclass
class Contender:
    """Only `work` is timed."""

    prepare: Callable[[], None]
    work: Callable[[], Optional[Cost]]
    check: Callable[[], None]


def median(values):
    return None if None in values else statistics.median(values)


def race(contenders, runs):
    """The median cost of each. They take turns, and another goes first in each round."""
    costs = [[] for _ in contenders]
    for round_number in range(runs):
        for turn in range(len(contenders)):
            at = (round_number + turn) % len(contenders)
            contenders[at].prepare()
            os.sync()
            start = time.perf_counter()
            cost = contenders[at].work() or Cost()
            cost.seconds = time.perf_counter() - start
            contenders[at].check()
            costs[at].append(cost)
    return [
        Cost(*(median([getattr(c, field) for c in runs]) for field in ("seconds", "wire", "calls")))
        for runs in costs
    ]


def time_and_memory(words, scratch: Path):
    """Seconds, and the peak resident bytes of the largest process."""
    report = scratch / "usage"
    subprocess.run([shutil.which("time"), "-o", report, "-f", "%e %M", *words], check=True)
    seconds, kibibytes = report.read_text().split()
    return float(seconds), int(kibibytes) * 1024
