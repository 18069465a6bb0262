"""What every group of measurements works with."""

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import movers
import trees
from measure import Word, remove


@dataclass
class Bench:
    programs: Path
    places: dict[str, Path]  # A scratch directory on each kind of filesystem.
    ssh_config: Path
    stack: contextlib.ExitStack
    runs: int
    only: str

    def wants(self, *names: str) -> bool:
        return self.only in " ".join(names)

    @contextlib.contextmanager
    def tree(self, fill: trees.Edit, place: str = "tmpfs") -> Iterator[Path]:
        at = self.places[place] / "tree"
        at.mkdir()
        fill(at)
        yield at
        remove(at)

    def command(self, target: str = "", *options: Word) -> movers.Command:
        return movers.Command(self.programs, target, *options)

    def library(self, *arguments: Word) -> movers.Library:
        return movers.Library(self.stack, [self.programs / "bench_session", *arguments])

    def over_ssh(
        self, host: str = "near", reused: bool = False
    ) -> tuple[movers.Command, movers.Ssh]:
        """sandsync, and the connection for its peers."""
        ssh = movers.Ssh(self.ssh_config, host, reused)
        if reused:
            return self.library(host, self.ssh_config), ssh
        return self.command(f"{host}:", "-F", self.ssh_config), ssh

    def through_base64(self, image: str = "") -> movers.Command:
        """`image` names a set of programs, as in servers.py."""
        path = ["env", f"PATH={self.ssh_config.with_name(image)}"] if image else []
        return self.command("exec:", "--exec", shlex.join([*movers.SLOW_CALL, *path]))
