"""Interleaved, verified runs."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

Word = str | Path  # One argument of a command.


def sh(script: str) -> str:
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def remove(*paths: Word) -> None:
    subprocess.run(["rm", "-rf", *map(str, paths)], check=True)


def verify(one: Path, other: Path) -> None:
    """Fails unless two trees have the same names, links and bytes."""
    sh(f"diff -rq --no-dereference -x .sandsync -x .git {one} {other} >&2")


@dataclass
class Cost:
    seconds: float = 0
    wire: float = 0  # Bytes in both directions; 0 where they are not counted.
    calls: float = 0


@dataclass
class Contender:
    """Only `work` is timed."""

    prepare: Callable[[], object]
    work: Callable[[], Cost | None]
    check: Callable[[], None]


def race(contenders: list[Contender], runs: int) -> list[Cost]:
    """The median cost of each. They take turns, and another goes first in each round."""
    costs: list[list[Cost]] = [[] for _ in contenders]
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
    return [Cost(*map(statistics.median, zip(*map(astuple, own)))) for own in costs]


def time_and_memory(words: Sequence[Word], scratch: Path) -> tuple[float, int]:
    """Seconds, and the peak resident bytes of the largest process."""
    report = scratch / "usage"
    subprocess.run(["time", "-o", report, "-f", "%e %M", *words], check=True)
    seconds, kibibytes = report.read_text().split()
    return float(seconds), int(kibibytes) * 1024
