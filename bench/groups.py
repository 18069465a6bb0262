"""Each group of measurements yields the rows of one table."""

import os
import random
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import edits
import floors
import movers
import packages
import repository
import trees
import watching
from measure import Contender, Word, race, remove, sh, time_and_memory, verify
from report import Ratio, Row, size
from setting import Bench
from work import first_stage, later


def rows_over_ssh(bench: Bench, tree: Path) -> Iterator[Ratio]:
    ours, ssh = bench.over_ssh()
    pair: list[movers.Mover] = [ours, movers.Rsync(ssh)]
    if bench.wants("first stage over SSH"):
        yield Ratio("first stage over SSH", "rsync -az", *first_stage(tree, pair, bench.runs))
    if bench.wants("20 edits over SSH"):
        verbs = ("restore", "stage")
        for verb, costs in zip(verbs, list(later(tree, pair, bench.runs, verbs))):
            yield Ratio(f"{verb} of 20 edits over SSH", "rsync -az", *costs)


def local_rows(bench: Bench, tree: Path) -> Iterator[Ratio]:
    if bench.wants("first stage, local"):
        costs = first_stage(tree, [bench.command(), movers.Cp()], bench.runs)
        yield Ratio("first stage, local", "cp -a", *costs)
    if bench.wants("20 edits, local"):
        for costs in later(tree, [bench.command(), movers.Rsync()], bench.runs, ["restore"]):
            yield Ratio("restore of 20 edits, local", "rsync -a", *costs)


def reused_rows(bench: Bench, tree: Path) -> Iterator[Ratio]:
    name = "first stage over an open connection"
    if bench.wants(name):
        ours, ssh = bench.over_ssh(reused=True)
        peers: dict[str, movers.Mover] = {
            "rsync -az": movers.Rsync(ssh),
            "tar | zstd -T0 | ssh": movers.TarPipe(ssh),
        }
        mine, *theirs = first_stage(tree, [ours, *peers.values()], bench.runs)
        for peer, cost in zip(peers, theirs):
            yield Ratio(name, peer, mine, cost)


def base64_rows(bench: Bench, tree: Path) -> Iterator[Ratio]:
    pair: list[movers.Mover] = [bench.through_base64(), movers.WholeTreeInBase64()]
    if not bench.wants("base64"):
        return
    peer = "plain tar in base64"
    yield Ratio("first stage, base64 at 100 ms a call", peer, *first_stage(tree, pair, bench.runs))
    for costs in later(tree, pair, bench.runs, ["restore"]):
        yield Ratio("restore of 20 edits, base64 at 100 ms a call", peer, *costs)


def plain(bench: Bench) -> Iterator[Ratio]:
    with bench.tree(trees.boost) as tree:
        yield from rows_over_ssh(bench, tree)
        yield from reused_rows(bench, tree)
        yield from local_rows(bench, tree)
        yield from base64_rows(bench, tree)


def other_trees(bench: Bench) -> Iterator[Ratio]:
    for name, fill, place in (
        ("Linux on disk", trees.linux, "disk"),
        ("tiny files", trees.tiny, "tmpfs"),
        ("incompressible", trees.incompressible, "tmpfs"),
    ):
        if not bench.wants(name):
            continue
        with bench.tree(fill, place) as tree:
            ours, ssh = bench.over_ssh()
            costs = first_stage(tree, [ours, movers.Rsync(ssh)], bench.runs)
            yield Ratio(f"{name}: first stage over SSH", "rsync -az", *costs)
            if place == "tmpfs":
                costs = first_stage(tree, [bench.command(), movers.Cp()], bench.runs)
                yield Ratio(f"{name}: first stage, local", "cp -a", *costs)


def revisions(bench: Bench) -> Iterator[Ratio]:
    off = "sandsync --no-revisions"
    ours, _ = bench.over_ssh()
    without = bench.command("near:", "-F", bench.ssh_config, "--no-revisions")
    for place in ("tmpfs", "disk"):
        if not bench.wants(place):
            continue
        with bench.tree(trees.boost, place) as tree:
            costs = first_stage(tree, [ours, without], bench.runs)
            yield Ratio(f"{place}: first stage over SSH", off, *costs)
            costs = first_stage(tree, [bench.command(), movers.Rsync()], bench.runs)
            yield Ratio(f"{place}: first stage, local", "rsync -a", *costs)
            verbs = ("restore", "stage")
            for verb, costs in zip(verbs, list(later(tree, [ours, without], bench.runs, verbs))):
                yield Ratio(f"{place}: {verb} of 20 edits over SSH", off, *costs)
    if bench.wants("1,000"):
        yield from after_many_revisions(bench)


def after_many_revisions(bench: Bench) -> Iterator[Ratio]:
    """Compares a workspace that has had 1,000 turns with one that has had none."""
    mover, chance = bench.command(), random.Random(1)
    with bench.tree(trees.boost) as tree:
        files = trees.choose_files(tree, 2000)
        sides = [(tree.with_name(f"host-{n}"), tree.with_name(f"box-{n}")) for n in range(2)]
        for host, box in sides:
            sh(f"cp -a {tree} {host}; sleep 0.1")
            mover.stage(host, box)
        for _ in range(1000):
            trees.append_to(sides[0][0], chance.sample(files, 20))
            mover.stage(*sides[0])

        def contender(verb: str, host: Path, box: Path) -> Contender:
            edited = host if verb == "stage" else box
            return Contender(
                lambda: trees.append_to(edited, files[:20]),
                lambda: mover.run(verb, host, box),
                lambda: verify(host, box),
            )

        for verb in ("stage", "restore"):
            costs = race([contender(verb, *pair) for pair in sides], bench.runs)
            yield Ratio(f"local {verb} of 20 edits after 1,000 revisions", "after one", *costs)
        remove(*(path for host, box in sides for path in (host, box, f"{box}.state")))


def after_interruption(bench: Bench) -> Iterator[Ratio]:
    """A stage changes every file, and its reply is lost. The next one must find that out."""
    lose = bench.places["tmpfs"] / "lose"
    prefix = ["sh", "-c", f'[ -e {lose} ] || exec "$@"; "$@" >/dev/null; exit 255', "-"]
    mover = bench.command("exec:", "--exec", shlex.join(prefix), "--binary", "--retries", "0")
    with bench.tree(partial(trees.tiny, count=30_000)) as tree:
        box, files = tree.with_name("box"), trees.choose_files(tree, 30_000)
        mover.stage(tree, box)

        def interrupt() -> None:
            trees.append_to(tree, files)
            lose.touch()
            if subprocess.run(mover.words("stage", tree, box), capture_output=True).returncode != 1:
                raise RuntimeError("the stage was not interrupted")
            lose.unlink()
            trees.append_to(tree, files[:1])

        contenders = [
            Contender(prepare, lambda: mover.stage(tree, box), lambda: verify(tree, box))
            for prepare in (interrupt, partial(trees.append_to, tree, files))
        ]
        costs = race(contenders, bench.runs)
        remove(box, f"{box}.state")
    yield Ratio("stage after an interrupted one of 30,000 edits", "that one, whole", *costs)


def at_depth(bench: Bench) -> Iterator[Ratio]:
    mover = bench.command()
    with bench.tree(partial(trees.tiny, count=30_000)) as tree:
        files = trees.choose_files(tree, 3000)

        def contender(depth: int, verb: str) -> Contender:
            host, box = tree.with_name(f"host-{depth}"), tree.with_name(f"box-{depth}")
            inner = "d/" * depth
            if not host.exists():
                sh(f"mkdir -p {host}/{inner}; cp -a {tree}/. {host}/{inner}; git init -q {host}")

            def prepare() -> None:
                if verb == "stage":
                    remove(box, f"{box}.state")
                else:
                    trees.append_to(box / inner, files)

            return Contender(prepare, lambda: mover.run(verb, host, box), lambda: verify(host, box))

        for verb, name in (("stage", "first stage"), ("restore", "restore of 3,000 edits")):
            costs = race([contender(200, verb), contender(1, verb)], bench.runs)
            yield Ratio(f"local {name}, 200 levels down", "one level down", *costs)
        remove(*tree.parent.glob("host-*"), *tree.parent.glob("box-*"))


def transports(bench: Bench) -> Iterator[Row]:
    ways: dict[str, list[Word]] = {
        "`LocalTransport`": ["local"],
        "`StreamTransport`": ["stream"],
        "`SshTransport`": ["near", bench.ssh_config],
        "`NativeTransport`": ["native"],
        "`Base64TarTransport`": ["base64"],
    }
    ours = [bench.library(*words) for words in ways.values()]
    with bench.tree(trees.boost) as tree:
        columns = [
            first_stage(tree, ours, bench.runs),
            *later(tree, ours, bench.runs, ("restore", "stage")),
        ]
    for name, *costs in zip(ways, *columns):
        cells = [
            f"{c.seconds:.2f} s" + (f", {size(c.wire)} in {c.calls:.0f}" if c.calls else "")
            for c in costs
        ]
        yield dict(
            zip(
                ("Transport", "First stage", "Restore of 20 edits", "Second stage of 20 edits"),
                (name, *cells),
            )
        )


def scale(bench: Bench) -> Iterator[Row]:
    ours, _ = bench.over_ssh()
    jobs: list[tuple[str, int | None, str, trees.Edit]] = [
        (f"{n:,} files", n, "tmpfs", partial(trees.tiny, count=n)) for n in (100_000, 1_000_000)
    ]
    jobs.append(("one file of 10 GB", None, "disk", lambda at: sh(f"truncate -s 10G {at}/file")))
    for name, count, place, fill in jobs:
        if not bench.wants(name):
            continue
        with bench.tree(fill, place) as tree:
            row, box = {"Tree": name}, tree.with_name("box")
            edited = trees.choose_files(tree, 20 if count else 1)
            for column, verb, side in (
                ("First stage", "stage", None),
                ("Restore", "restore", box),
                ("Second stage", "stage", tree),
            ):
                if side:
                    trees.append_to(side, edited)
                seconds, memory = time_and_memory(ours.words(verb, tree, box), tree.parent)
                row[column] = f"{seconds:.1f} s, {size(memory)}" + (
                    f" ({memory // count} B a file)" if count else ""
                )
            verify(tree, box)
            remove(box, f"{box}.state")
            yield row


def fleet(bench: Bench) -> Iterator[Row]:
    def fill(at: Path) -> None:
        sh(
            f"cd /usr/include; find boost -type f | LC_ALL=C sort | sed -n 1,3000p | xargs cp -p --parents -t {at}"
        )

    with bench.tree(fill) as tree:
        top = tree.with_name("boxes")
        boxes = [top / str(number) for number in range(100)]
        stage: list[Word] = [
            bench.programs / "sandsync",
            "stage",
            tree,
            *boxes,
            "-q",
            "--jobs",
            "8",
            "--state",
            top / "state",
        ]
        peaks: list[int] = []

        def check() -> None:
            for box in boxes:
                verify(tree, box)
            remove(top)

        def rsyncs() -> None:
            sh(f"seq 0 99 | xargs -P 8 -I N rsync -a {tree}/ {top}/N/")

        ours = Contender(
            top.mkdir, lambda: peaks.append(time_and_memory(stage, tree.parent)[1]), check
        )
        mine, theirs = race([ours, Contender(top.mkdir, rsyncs, check)], bench.runs)
        traced = sh(
            f"strace -f -y -qq --seccomp-bpf -e trace=openat -o /dev/stdout {shlex.join(map(str, stage))}"
        )
        opened = [
            path
            for path in re.findall(rf"= \d+<({re.escape(str(tree))}/.*)>", traced)
            if os.path.isfile(path)
        ]
        remove(top)
    yield {
        "sandsync": f"{mine.seconds:.1f} s",
        "100 × `rsync -a`": f"{theirs.seconds:.1f} s",
        "Ratio": f"{mine.seconds / theirs.seconds:.2f}",
        "Memory": size(max(peaks)),
        "Host files opened": f"{len(opened):,}, of which {len(set(opened)):,} differ",
    }


GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "repository": repository.against_peers,
    "turns": repository.through_exec,
    "plain": plain,
    "other-trees": other_trees,
    "edits": edits.small_edits,
    "large-file": edits.large_file,
    "floors": floors.floors,
    "watch": watching.watch,
    "long-watch": watching.long_watch,
    "revisions": revisions,
    "hard-cases": lambda bench: chain(after_interruption(bench), at_depth(bench)),
    "transports": transports,
    "scale": scale,
    "fleet": fleet,
    "packages": packages.beside_the_command,
    "paperclip": packages.beside_paperclip,
}
