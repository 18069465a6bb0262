"""The rows that sandsync wins least, beside their floor: a script that does only the steps that no
implementation of its promises can leave out. It checks nothing, and has its connection
open unless it says otherwise."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import edits
import movers
import trees
from measure import Cost, sh
from report import Row
from setting import Bench
from work import first_stage, later

HASH = "openssl dgst -sha256 >/dev/null"
LIST = r'find . -name .git -prune -o -printf "%s %C@ %i %p\0"'
# Every byte is read once, hashed, kept for its revision, and unpacked. Then the tree is listed.
READ = f"tar -b 256 -cf - -C $host . | tee >({HASH})"
KEEP = "tee $box.state"
UNPACK = f"(mkdir $box && cd $box && tar -b 256 -xf - && {LIST} >/dev/null)"

COMPRESSED = f"{READ} | zstd -1 -T0 | {KEEP} | there 'zstd -d | {UNPACK}'"
UNCOMPRESSED = f"{READ} | {KEEP} | there '{UNPACK}'"
LOCAL = f"find $host -type f -exec {HASH} {{}} + & cp -a $host $box.state & cp -a $host $box; wait"
# One call to learn the tools, one that carries everything, and none to confirm it.
BASE64 = f"sleep 0.2; {READ} | zstd -1 -T0 | {KEEP} | base64 -w0 | base64 -d | zstd -d | {UNPACK}"
# The files' git ids show which of them a checkout gives byte for byte. The pack, of one commit, is the
# revision too. The files get their times back.
CHECKOUT = f"""tar -b 256 -cf - -C $host --exclude .git . | tee >({HASH}) | openssl sha1 >/dev/null &
    git init -q $box.state; cp $host/.git/index $box.state/.git
    echo HEAD | git -C $host pack-objects -q --revs --window=0 $box.state/.git/objects/pack/pack
    tar -cf - -C $box.state .git | there 'mkdir $box && cd $box && tar -xf - &&
        git -c checkout.workers=0 checkout-index -a && git ls-files -z | xargs -0 touch -r . &&
        {LIST} >/dev/null'; wait"""
# Both sides are listed at once. A login is a large part of this, so libssh2 makes one first.
FEW_EDITS = f"""(cd $host; {LIST} >/dev/null) &
    there 'cd $box && {LIST} | sort -z >$box.state &&
        find . -type f -cnewer . -print0 | tar --null -T - -cf - && touch .' | tar -xf - -C $host
    wait"""
# The sandbox finds the edit by hashing 16 parts of its file, which is the fewest processes that leave
# a second look cheap. Meanwhile the host makes and hashes one whole new copy. Only the sandbox's is
# right, so this copies that, which costs the same as copying the host's.
ONE_EDIT = f"""there 'for part in $(seq 0 15); do
        dd if=$box/blob-0 bs=64K skip=$((part * 1024)) count=1024 2>/dev/null | {HASH}; done' &
    cp $box/blob-0 $host/new; {HASH} $host/new; mv $host/new $host/blob-0; wait"""


class Floor:
    """A script may use $host, $box and `there COMMAND`."""

    def __init__(self, ssh: movers.Ssh, stage: str, restore: str = "") -> None:
        self.there = f'there() {{ {ssh.client} {ssh.host} "box=$box; $1"; }}'
        self.stage, self.restore = partial(self.run, stage), partial(self.run, restore)

    def run(self, script: str, host: Path, box: Path) -> None:
        sh(f"host={host} box={box}; {self.there}\n{script}")


def row(work: str, peer: str, costs: Sequence[Cost]) -> Row:
    ours, floor, theirs = (cost.seconds for cost in costs)
    return {
        "Work": work,
        "Peer": f"`{peer}`",
        "Seconds": f"{ours:.2f} / {floor:.2f} / {theirs:.2f}",
        "sandsync": f"**{ours / theirs:.2f}**",
        "Floor": f"{floor / theirs:.2f}",
    }


def floors(bench: Bench) -> Iterator[Row]:
    ours, ssh = bench.over_ssh()
    rsync, open_ssh = movers.Rsync(ssh), movers.Ssh(bench.ssh_config, "near", reused=True)
    floor = partial(Floor, open_ssh)

    def first(work: str, tree: Path, peer: str, *three: movers.Mover) -> Iterator[Row]:
        if bench.wants(work):
            yield row(work, peer, first_stage(tree, three, bench.runs))

    def back(work: str, tree: Path, script: str, *edit: trees.Edit) -> Iterator[Row]:
        three: list[movers.Mover] = [ours, floor("cp -a $host $box; touch $box", script), rsync]
        for costs in later(tree, three, bench.runs, ["restore"], edit) if bench.wants(work) else []:
            yield row(work, "rsync -az", costs)

    if bench.wants("Boost: first stage over SSH, base64, repository, restore of 20 edits"):
        with bench.tree(trees.boost) as tree:
            work = "Boost: first stage over SSH"
            yield from first(work, tree, "rsync -az", ours, floor(COMPRESSED), rsync)
            log_in = f"{bench.programs}/bench_session login near {bench.ssh_config}\n"
            yield from back("Boost: restore of 20 edits", tree, log_in + FEW_EDITS)
            three = bench.through_base64(), floor(BASE64), movers.WholeTreeInBase64()
            yield from first("Boost: first stage, base64", tree, "plain tar in base64", *three)
            work = "Boost: first stage of the repository"
            if bench.wants(work):
                trees.commit(tree)
                library, no_zstd = bench.over_ssh("no-zstd", reused=True)
                peer = movers.Rsync(no_zstd)
                yield from first(work, tree, "rsync -az", library, Floor(no_zstd, CHECKOUT), peer)
    if bench.wants(work := "Linux on disk: first stage over SSH"):
        with bench.tree(trees.linux, "disk") as tree:
            yield from first(work, tree, "rsync -az", ours, floor(COMPRESSED), rsync)
    if bench.wants("incompressible"):
        with bench.tree(trees.incompressible) as tree:
            work = "incompressible: first stage"
            yield from first(
                work + " over SSH", tree, "rsync -az", ours, floor(UNCOMPRESSED), rsync
            )
            yield from first(
                work + ", local", tree, "cp -a", bench.command(), floor(LOCAL), movers.Cp()
            )
    if bench.wants(work := "1 MB overwritten in 1 GB, outward"):
        with bench.tree(edits.one_gigabyte) as tree:
            yield from back(work, tree, ONE_EDIT, edits.overwrite_megabyte)
