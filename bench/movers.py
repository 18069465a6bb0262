"""sandsync and its peers, each as a way to move a tree in and, for some, back out."""

import base64
import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from measure import Cost, Word, sh
from servers import start_piped

SLOW_CALL = ["sh", "-c", 'sleep 0.1; exec "$@"', "-"]


class Mover(Protocol):
    def stage(self, host: Path, box: Path) -> Cost | None: ...


class Command:
    """The sandsync command. `target` is what goes before the sandbox's path."""

    def __init__(self, programs: Path, target: str = "", *options: Word) -> None:
        self.program, self.target, self.options = programs / "sandsync", target, options

    def words(self, verb: str, host: Path, box: Path) -> list[Word]:
        state = ["--state", f"{box}.state", "--quiet"]
        return [self.program, verb, host, f"{self.target}{box}", *state, *self.options]

    def turn(self, host: Path, box: Path, script: str) -> Cost:
        words = [*self.words("run", host, box), "--json", "--", "sh", "-ec", script]
        report = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
        return Cost(wire=report["bytes_sent"] + report["bytes_received"], calls=report["calls"])

    def run(self, verb: str, host: Path, box: Path) -> Cost:
        words = [*self.words(verb, host, box), "--json"]
        output = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout
        # The lists before these fields are long, and reading them is not part of the work.
        report = json.loads(b"{" + output[output.rindex(b'"bytes_sent"') :])
        return Cost(wire=report["bytes_sent"] + report["bytes_received"], calls=report["calls"])

    def stage(self, host: Path, box: Path) -> Cost:
        return self.run("stage", host, box)

    def restore(self, host: Path, box: Path) -> Cost:
        return self.run("restore", host, box)


class Library(Command):
    """The library, in a process that stays: one of the programs named `session`."""

    def __init__(self, stack: ExitStack, words: list[Word]) -> None:
        self.requests, self.replies = start_piped(stack, words)
        self.replies.readline()

    def run(self, verb: str, host: Path, box: Path) -> Cost:
        print(verb, host, box, f"{box}.state", file=self.requests, flush=True)
        calls, sent, received = map(int, self.replies.readline().split())
        return Cost(wire=sent + received, calls=calls)


class Ssh:
    def __init__(self, config: Path, host: str, reused: bool) -> None:
        self.host = host
        self.client = f"ssh -F {config}" + (f" -o ControlPath={config}-%n" if reused else "")


class Rsync:
    def __init__(self, ssh: Ssh | None = None) -> None:
        self.flags = f"-az -e '{ssh.client}'" if ssh else "-a"
        self.there = f"{ssh.host}:" if ssh else ""

    def copy(self, source: Word, target: Word, flags: str = "--delete") -> Cost:
        statistics = sh(f"LC_ALL=C rsync {self.flags} {flags} --stats --no-h {source}/ {target}/")
        return Cost(wire=sum(map(int, re.findall(r"Total bytes \w+: (\d+)", statistics))))

    def stage(self, host: Path, box: Path) -> Cost:
        return self.copy(host, f"{self.there}{box}")

    def restore(self, host: Path, box: Path) -> Cost:
        return self.copy(f"{self.there}{box}", host)


class Unison:
    """It keeps its own record of both sides, for which it is started afresh with each sandbox."""

    def __init__(self, ssh: Ssh) -> None:
        self.ssh = ssh

    def stage(self, host: Path, box: Path) -> None:
        client = self.ssh.client.removeprefix("ssh ")
        there = f"env UNISON={box}.state/there unison"
        sh(f"""mkdir -p {box}.state; UNISON={box}.state/here unison {host} ssh://{self.ssh.host}/{box} \\
            -batch -silent -log=false -times -sshargs '{client}' -servercmd '{there}' 2>/dev/null""")

    restore = stage


class Cp:
    def stage(self, host: Path, box: Path) -> None:
        sh(f"cp -a {host} {box}")


class TarPipe:
    def __init__(self, ssh: Ssh) -> None:
        self.ssh = ssh

    def stage(self, host: Path, box: Path) -> None:
        unpack = f"mkdir {box} && zstd -d | tar -xf - -C {box}"
        sh(f"tar -cf - -C {host} . | zstd -T0 | {self.ssh.client} {self.ssh.host} '{unpack}'")


class Clone:
    """It crosses the same link, and brings no uncommitted edit."""

    def __init__(self, ssh: Ssh) -> None:
        self.ssh = ssh

    def stage(self, host: Path, box: Path) -> None:
        sh(
            f"GIT_SSH_COMMAND='{self.ssh.client}' git clone -q --depth 1 {self.ssh.host}:{host} {box}"
        )


class WholeTreeInBase64:
    """What adapters do by hand: a plain tar of everything, a chunk for each call."""

    CHUNK = 3 << 20

    def call(self, cost: Cost, script: str, data: bytes = b"") -> bytes:
        done = subprocess.run(
            [*SLOW_CALL, "sh", "-c", script], input=data, check=True, capture_output=True
        )
        cost.calls += 1
        cost.wire += len(data) + len(done.stdout)
        return done.stdout

    def stage(self, host: Path, box: Path) -> Cost:
        cost = Cost()
        with subprocess.Popen(["tar", "-cf", "-", "-C", host, "."], stdout=subprocess.PIPE) as tar:
            assert tar.stdout
            while chunk := tar.stdout.read(self.CHUNK):
                self.call(cost, f"base64 -d >> {box}.tar", base64.b64encode(chunk))
        self.call(cost, f"mkdir {box} && tar -xf {box}.tar -C {box} && rm {box}.tar")
        return cost

    def restore(self, host: Path, box: Path) -> Cost:
        cost = Cost()
        size = int(self.call(cost, f"tar -cf {box}.tar -C {box} . && wc -c < {box}.tar"))
        with subprocess.Popen(["tar", "-xf", "-", "-C", host], stdin=subprocess.PIPE) as tar:
            assert tar.stdin
            for at in range(-(-size // self.CHUNK)):
                script = f"dd if={box}.tar bs={self.CHUNK} skip={at} count=1 | base64 -w0"
                tar.stdin.write(base64.b64decode(self.call(cost, script)))
        self.call(cost, f"rm {box}.tar")
        return cost
