"""The jobs that movers are timed on."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from measure import Contender, Cost, race, remove, sh, verify
from movers import Mover
from trees import Edit, append_to, choose_files


def first_stage(tree: Path, movers: Sequence[Mover], runs: int) -> list[Cost]:
    box = tree.with_name("box")

    def check() -> None:
        verify(tree, box)
        remove(box, f"{box}.state")

    return race([Contender(lambda: None, partial(m.stage, tree, box), check) for m in movers], runs)


def later(
    tree: Path, movers: Sequence[Mover], runs: int, verbs: Sequence[str], edits: Sequence[Edit] = ()
) -> Iterator[list[Cost]]:
    """Yields the costs of each verb after each edit. Each mover has its own copy of both sides."""
    files = [] if edits else choose_files(tree)
    sides = [(tree.with_name(f"host-{n}"), tree.with_name(f"box-{n}")) for n in range(len(movers))]
    for mover, (host, box) in zip(movers, sides):
        # A file that is younger than a tick of the clock would have to be hashed again.
        sh(f"cp -a {tree} {host}; sleep 0.1")
        mover.stage(host, box)

    def contender(mover: Mover, host: Path, box: Path, verb: str, edit: Edit) -> Contender:
        edited = host if verb == "stage" else box
        work = getattr(mover, verb)
        return Contender(lambda: edit(edited), lambda: work(host, box), lambda: verify(host, box))

    for verb in verbs:
        for edit in edits or [lambda side: append_to(side, files)]:
            yield race([contender(m, *pair, verb, edit) for m, pair in zip(movers, sides)], runs)
    remove(*(path for host, box in sides for path in (host, box, f"{box}.state")))
