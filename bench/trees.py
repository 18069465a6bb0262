"""The trees that are moved, and the edits that are made to them."""

import random
from collections.abc import Callable
from pathlib import Path

from measure import sh

MB = 1 << 20
Edit = Callable[[Path], object]  # Fills or changes a tree.


def boost(at: Path) -> None:
    sh(f"cp -a /usr/include/boost {at}/")


def commit(at: Path) -> None:
    """Makes it a repository with one commit, in one pack."""
    sh(f"""cd {at}; git init -q -b main; git config user.name bench
        git config user.email bench@localhost; git config gc.auto 0
        git add -A; git commit -qm all; git gc -q; sleep 1; git status --porcelain""")


def linux(at: Path) -> None:
    archive = max(Path("/usr/src").glob("linux-source-*.tar.xz"))
    sh(f"tar -xf {archive} -C {at} --strip-components=1 --no-same-owner")


def tiny(at: Path, count: int = 40_000) -> None:
    """Like an installed set of JavaScript packages: many directories of very short texts."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(2000)]
    text = " ".join(chance.choices(words, k=200_000)).encode()
    for number in range(count):
        directory = at / f"package-{number // 200}/lib/part-{number // 10 % 20}"
        if number % 10 == 0:
            directory.mkdir(parents=True)
        start = chance.randrange(len(text) - 1000)
        (directory / f"module-{number}.js").write_bytes(
            text[start : start + chance.randint(20, 1000)]
        )


def incompressible(at: Path, count: int = 256) -> None:
    chance = random.Random(1)
    for number in range(count):
        (at / f"blob-{number}").write_bytes(chance.randbytes(MB))


def many_directories(at: Path) -> None:
    chance = random.Random(1)
    for number in range(3000):
        (at / f"part-{number}").mkdir()
        (at / f"part-{number}/file").write_text(chance.randbytes(1000).hex())


def choose_files(tree: Path, count: int = 20) -> list[str]:
    paths = sh(f"find {tree} -name .git -prune -o -type f -printf '%P\\n'").splitlines()
    return random.Random(1).sample(sorted(paths), count)


def append_to(tree: Path, paths: list[str]) -> None:
    for path in paths:
        with open(tree / path, "a") as file:
            file.write("// edited\n")
