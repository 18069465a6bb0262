"""A watch beside Unison's: how soon an edit arrives, and what waiting costs."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import trees
from measure import Word, remove, sh, verify
from report import Row, size
from setting import Bench

EDITS = 15
SETTLING_SECONDS = 45  # By then a watch looks at the sandbox as seldom as it ever does.
IDLE_SECONDS = 45
ROUNDS = 10_000


@contextlib.contextmanager
def running(words: Sequence[Word]) -> Iterator[int]:
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def delay(source: Path, target: Path) -> float:
    """From the end of a write to the moment at which the other side has it."""
    text = f"{time.time_ns()}\n"
    source.write_text(text)
    start = time.perf_counter()
    while time.perf_counter() - start < 120:
        with contextlib.suppress(FileNotFoundError):
            if target.read_text() == text:
                return time.perf_counter() - start
        time.sleep(0.002)
    raise SystemExit(f"{source} never reached {target}")


def median_delay(source: Path, target: Path) -> float:
    delays = []
    for number in range(EDITS):
        time.sleep(1 + number % 5 * 0.13)  # So as not to fall in with anyone's polling.
        delays.append(delay(source, target))
    return statistics.median(delays)


def ticks(process: int) -> tuple[int, int]:
    """Of the process with the children that it has waited for, and of the whole machine."""
    own = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:15]
    machine = Path("/proc/stat").read_text().split()[1:4]
    return sum(map(int, own)), sum(map(int, machine))


def measure(words: Sequence[Word], host: Path, box: Path) -> list[float]:
    with running(words) as process:
        for _ in range(2):  # The first may arrive while the first round is under way.
            delay(host / "README", box / "README")
        delay(box / "CREDITS", host / "CREDITS")
        figures = [
            median_delay(host / "README", box / "README"),
            median_delay(box / "CREDITS", host / "CREDITS"),
        ]
        time.sleep(SETTLING_SECONDS)
        before = ticks(process)
        time.sleep(IDLE_SECONDS)
        own, machine = (now - then for now, then in zip(ticks(process), before))
    verify(host, box)
    core = os.sysconf("SC_CLK_TCK") * IDLE_SECONDS / 100
    return [*figures, own / core, max(0, machine - own) / core]


def watch(bench: Bench) -> Iterator[Row]:
    config = bench.ssh_config
    with bench.tree(trees.linux) as host:
        box, state = host.with_name("box"), host.with_name("state")
        state.mkdir()
        ours: list[Word] = [bench.programs / "sandsync", "watch", host, f"near:{box}", "-F", config]
        figures = [measure([*ours, "--state", state], host, box)]
        remove(box / ".sandsync")
        # Debian's Unison has no helper for notifications, so it scans as often as it can be told to.
        unison: list[Word] = ["env", f"UNISON={state}/here", "unison", host, f"ssh://near/{box}"]
        unison += ["-batch", "-silent", "-log=false", "-sshargs", f"-F {config}"]
        unison += ["-servercmd", f"env UNISON={state}/there unison"]
        subprocess.run(unison, check=True, capture_output=True)  # It learns that both are equal.
        figures += [measure([*unison, "-repeat", "1"], host, box)]
        remove(box, state)
    names = (
        "seconds until a host edit is there",
        "seconds until an agent's edit is here",
        "idle, percent of a core here",
        "idle, percent of a core there",
    )
    for name, one, other in zip(names, *figures):
        yield {"Measure": name, "sandsync / Unison": f"{one:.2f} / {other:.2f}"} | {
            "Ratio": f"**{one / other:.2f}**"
        }


def long_watch(bench: Bench) -> Iterator[Row]:
    """Each round is one save, of the host or, for one in twenty, of the agent."""
    with bench.tree(lambda at: trees.tiny(at, 1000)) as host:
        box, state = host.with_name("box"), host.with_name("state")
        with running(
            [bench.programs / "sandsync", "watch", host, box, "--state", state]
        ) as process:
            for number in range(1, ROUNDS + 1):
                name, ends = ("theirs", (box, host)) if number % 20 == 0 else ("ours", (host, box))
                delay(ends[0] / name, ends[1] / name)
                if number in (ROUNDS // 10, ROUNDS // 2, ROUNDS):
                    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
                    time.sleep(1)
                    yield {
                        "Rounds": f"{number:,}",
                        "Memory": size(pages * os.sysconf("SC_PAGE_SIZE")),
                        "State": size(int(sh(f"du -sb {state}").split()[0])),
                    }
        remove(box, state)
