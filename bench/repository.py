"""The everyday case: a repository, and an image that has gzip and no zstd."""

from collections.abc import Iterator

import movers
import trees
from measure import Contender, Cost, race, remove, sh, verify
from report import Ratio, Row, size
from setting import Bench
from work import first_stage, later


def against_peers(bench: Bench) -> Iterator[Ratio]:
    """Every contender has a connection open already, so that none gains by a quicker login."""
    ours, ssh = bench.over_ssh("no-zstd", reused=True)
    peers: dict[str, movers.Mover] = {"rsync -az": movers.Rsync(ssh), "unison": movers.Unison(ssh)}
    with bench.tree(trees.boost) as tree:
        trees.commit(tree)
        if bench.wants("first stage"):
            all_peers = {**peers, "git clone --depth 1": movers.Clone(ssh)}
            mine, *theirs = first_stage(tree, [ours, *all_peers.values()], bench.runs)
            for peer, cost in zip(all_peers, theirs):
                yield Ratio("first stage", peer, mine, cost)
        if bench.wants("20 edits"):
            verbs = ("restore", "stage")
            costs = list(later(tree, [ours, *peers.values()], bench.runs, verbs))
            for verb, (mine, *theirs) in zip(verbs, costs):
                for peer, cost in zip(peers, theirs):
                    yield Ratio(f"{verb} of 20 edits", peer, mine, cost)
        if bench.wants("logging in"):
            ours, ssh = bench.over_ssh("no-zstd")
            pair = first_stage(tree, [ours, movers.Rsync(ssh)], bench.runs)
            yield Ratio("first stage, logging in", "rsync -az", *pair)
        if bench.wants("50 ms"):
            ours, ssh = bench.over_ssh("far", reused=True)
            pair = first_stage(tree, [ours, movers.Rsync(ssh)], bench.runs)
            yield Ratio("first stage, over 50 ms and 100 Mbit/s", "rsync -az", *pair)


def through_exec(bench: Bench) -> Iterator[Row]:
    def row(work: str, cost: Cost) -> Row:
        return {
            "Work": work,
            "Seconds": f"{cost.seconds:.2f}",
            "Calls": f"{cost.calls:.0f}",
            "Bytes": size(cost.wire),
        }

    ours = bench.through_base64("no-zstd")
    with bench.tree(trees.boost) as tree:
        yield row("first stage of the files alone", *first_stage(tree, [ours], bench.runs))
        trees.commit(tree)
        costs = first_stage(tree, [ours, bench.through_base64("no-git")], bench.runs)
        yield row("first stage of the repository", costs[0])
        yield row("the same, with no git in the sandbox", costs[1])
        box = tree.with_name("box")
        here, there = trees.choose_files(tree, 2)
        ours.stage(tree, box)

        def check() -> None:
            verify(tree, box)
            sh(f'[ "$(git -C {tree} rev-parse HEAD)" = "$(git -C {box} rev-parse HEAD)" ]')

        turn = Contender(
            lambda: trees.append_to(tree, [here]),
            lambda: ours.turn(tree, box, f"echo // >> {there}; git commit -qam turn"),
            check,
        )
        yield row("a turn: stage an edit, commit there, restore", *race([turn], bench.runs))
        idle = Contender(lambda: None, lambda: ours.restore(tree, box), check)
        yield row("a restore with nothing to bring", *race([idle], bench.runs))
        remove(box, f"{box}.state")
