"""The Python and Node packages beside the command, and the drop-in beside Paperclip."""

import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import movers
import trees
from measure import Word, remove, sh
from report import Ratio, Row, size
from setting import Bench
from work import first_stage, later

ROOT = Path(__file__).resolve().parents[1]
RUNTIMES = [
    ROOT / "bindings/node/lib/paperclip/index.js",
    ROOT / "tests/node/node_modules/@paperclipai/adapter-utils/dist/command-managed-runtime.js",
]


def beside_the_command(bench: Bench) -> Iterator[Ratio]:
    engine = f"SANDSYNC_ENGINE={bench.programs}/sandsync-engine"
    starts: dict[str, list[Word]] = {
        "Python": [f"PYTHONPATH={ROOT}/bindings/python", sys.executable, ROOT / "bench/session.py"],
        "Node": ["node", ROOT / "bench/session.js"],
    }
    contenders: list[movers.Mover] = [bench.through_base64()]
    for words in starts.values():
        contenders.append(movers.Library(bench.stack, ["env", engine, *words, *movers.SLOW_CALL]))
    with bench.tree(trees.boost) as tree:
        rows = {"first stage": first_stage(tree, contenders, bench.runs)}
        [rows["restore of 20 edits"]] = later(tree, contenders, bench.runs, ["restore"])
    for work, (command, *costs) in rows.items():
        for language, cost in zip(starts, costs):
            yield Ratio(f"{work}, from {language}", "sandsync", cost, command)


def one_turn(bench: Bench, runtime: Path, tree: Path, prefix: list[str]) -> list[float]:
    """Seconds to stage and to restore, and the peak memory of Node plus that of the engine."""
    box, state, usage, engine = (tree.with_name(n) for n in ("box", "state", "usage", "engine"))
    engine.write_text(
        f'#!/bin/sh\nexec time -ao {usage} -f %M {bench.programs}/sandsync-engine "$@"'
    )
    engine.chmod(0o755)
    usage.write_text("0\n")
    edit = f'cd {box}; for f in {shlex.join(trees.choose_files(tree))}; do echo // >>"$f"; done'
    words: list[Word] = ["env", f"SANDSYNC_ENGINE={engine}", f"XDG_STATE_HOME={state}"]
    words += [
        f"PAPERCLIP_HOME={state}",
        f"TMPDIR={tree.parent}",
        ROOT / "tests/node/with-recent-node",
    ]
    words += ["node", ROOT / "bench/paperclip.js", runtime, tree, box, edit, *prefix]
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout
    sh(f"diff -rq -x .paperclip-runtime {tree} {box} >&2")
    remove(box, state)
    staging, restoring, memory = map(float, output.split())
    return [staging, restoring, memory + 1024 * max(map(int, usage.read_text().split()))]


def beside_paperclip(bench: Bench) -> Iterator[Row]:
    with bench.tree(trees.boost) as tree:
        for delay, prefix in (("100 ms", movers.SLOW_CALL), ("none", [])):
            turns = [
                [one_turn(bench, r, tree, prefix) for r in RUNTIMES] for _ in range(bench.runs)
            ]
            ours, theirs = ([statistics.median(x) for x in zip(*own)] for own in zip(*turns))
            names = "First stage", "Restore of 20 edits", "Memory"
            row = {"Delay of a call": delay}
            for name, mine, other in zip(names, ours, theirs):
                both = (size(n) if name == "Memory" else f"{n:.2f} s" for n in (mine, other))
                row[name] = f"{' / '.join(both)}: **{mine / other:.3f}**"
            yield row
