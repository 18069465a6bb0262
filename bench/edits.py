"""Small edits in large files, and in many directories."""

import os
import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import movers
import trees
from measure import Contender, race, remove, sh, verify
from report import Ratio
from setting import Bench
from work import later

CHANCE = random.Random(1)


def one_gigabyte(at: Path) -> None:
    sh(f"head -c 1G /dev/urandom > {at}/blob-0")


def append_line(side: Path) -> None:
    trees.append_to(side, [path.name for path in side.glob("blob-*")])


def insert_line(side: Path) -> None:
    for path in side.glob("blob-*"):
        at = CHANCE.randrange(path.stat().st_size)
        sh(f"""cd {side}; {{ head -c {at} {path}; echo inserted; tail -c +{at + 1} {path}; }} > new
            mv new {path}""")


def overwrite_megabyte(side: Path) -> None:
    # rsync overlooks an edit that keeps the size within the same second.
    time.sleep(1)
    with open(side / "blob-0", "r+b") as file:
        file.seek(CHANCE.randrange(1000 * trees.MB))
        file.write(CHANCE.randbytes(trees.MB))


def append_megabyte(side: Path) -> None:
    with open(side / "blob-0", "ab") as file:
        file.write(CHANCE.randbytes(trees.MB))


def both_ways(bench: Bench, fill: trees.Edit, edits: dict[str, trees.Edit]) -> Iterator[Ratio]:
    edits = {name: edit for name, edit in edits.items() if bench.wants(name)}
    if not edits:
        return
    with bench.tree(fill) as tree:
        ours, ssh = bench.over_ssh()
        pair: list[movers.Mover] = [ours, movers.Rsync(ssh)]
        costs = list(later(tree, pair, bench.runs, ("stage", "restore"), list(edits.values())))
    names = [f"{name}, {way}" for way in ("inward", "outward") for name in edits]
    for name, both in zip(names, costs):
        yield Ratio(name, "rsync -az", *both)


def in_many_directories(bench: Bench) -> Iterator[Ratio]:
    def edit(tree: Path) -> None:
        trees.append_to(tree, trees.choose_files(tree, 3000))

    def rename(tree: Path) -> None:
        for path in trees.choose_files(tree, 3000):
            os.rename(tree / path, tree / f"{path}x")

    ours, _ = bench.over_ssh(reused=True)
    with bench.tree(trees.many_directories) as tree:
        box, fresh = tree.with_name("box"), tree.with_name("fresh")
        ours.stage(tree, box)
        first = Contender(
            lambda: remove(fresh, f"{fresh}.state"),
            lambda: ours.stage(tree, fresh),
            lambda: verify(tree, fresh),
        )
        again = [
            Contender(
                partial(change, tree), lambda: ours.stage(tree, box), lambda: verify(tree, box)
            )
            for change in (edit, rename)
        ]
        whole, *costs = race([first, *again], bench.runs)
        remove(box, f"{box}.state", fresh, f"{fresh}.state")
    for name, cost in zip(("an edit", "a rename"), costs):
        yield Ratio(f"{name} in each of 3,000 directories, inward", "a first stage", cost, whole)


def small_edits(bench: Bench) -> Iterator[Ratio]:
    yield from both_ways(
        bench,
        partial(trees.incompressible, count=20),
        {"a line appended to each": append_line, "a line inserted in each": insert_line},
    )
    if bench.wants("directories"):
        yield from in_many_directories(bench)


def large_file(bench: Bench) -> Iterator[Ratio]:
    yield from both_ways(
        bench,
        one_gigabyte,
        {
            "1 MB overwritten": overwrite_megabyte,
            "1 MB appended": append_megabyte,
            "a line inserted": insert_line,
        },
    )
