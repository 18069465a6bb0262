"""sandsync and its peers, each as a way to move a tree in and, for some, back out."""

import base64
import json
import re
import subprocess
from pathlib import Path

from measure import Cost, sh
from servers import start

SLOW_CALL = ["sh", "-c", 'sleep 0.1; exec "$@"', "-"]


class Command:
    """The sandsync command. `target` is what goes before the sandbox's path."""

    def __init__(self, programs: Path, target="", *options):
        self.program, self.target, self.options = programs / "sandsync", target, options

    def words(self, verb, host, box):
        state = ["--state", f"{box}.state", "--quiet"]
        return [self.program, verb, host, f"{self.target}{box}", *state, *self.options]

    def run(self, verb, host, box):
        words = [*self.words(verb, host, box), "--json"]
        output = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout
        # The lists before these fields are long, and reading them is not part of the work.
        report = json.loads(b"{" + output[output.rindex(b'"bytes_sent"') :])
        return Cost(wire=report["bytes_sent"] + report["bytes_received"], calls=report["calls"])

    def stage(self, host, box):
        return self.run("stage", host, box)

    def restore(self, host, box):
        return self.run("restore", host, box)


class Library(Command):
    """The library, in a process that keeps its transport open."""

    def __init__(self, stack, programs: Path, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = start(stack, [programs / "bench_session", *arguments], **pipes)
        self.process.stdout.readline()

    def run(self, verb, host, box):
        print(verb, host, box, f"{box}.state", file=self.process.stdin, flush=True)
        calls, sent, received = map(int, self.process.stdout.readline().split())
        return Cost(wire=sent + received, calls=calls)


class Ssh:
    def __init__(self, config, host, reused):
        self.host = host
        self.client = f"ssh -F {config}" + (f" -o ControlPath={config}-%n" if reused else "")


class Rsync:
    def __init__(self, ssh: Ssh = None):
        self.flags = f"-az -e '{ssh.client}'" if ssh else "-a"
        self.there = f"{ssh.host}:" if ssh else ""

    def copy(self, source, target, flags="--delete"):
        statistics = sh(f"LC_ALL=C rsync {self.flags} {flags} --stats --no-h {source}/ {target}/")
        return Cost(wire=sum(map(int, re.findall(r"Total bytes \w+: (\d+)", statistics))))

    def stage(self, host, box):
        return self.copy(host, f"{self.there}{box}")

    def restore(self, host, box):
        return self.copy(f"{self.there}{box}", host)


class Cp:
    def stage(self, host, box):
        sh(f"cp -a {host} {box}")


class TarPipe:
    def __init__(self, ssh: Ssh, compressor):
        self.ssh, self.compressor = ssh, compressor

    def stage(self, host, box):
        unpack = f"mkdir {box} && {self.compressor.split()[0]} -d | tar -xf - -C {box}"
        sh(
            f"tar -cf - -C {host} . | {self.compressor} | {self.ssh.client} {self.ssh.host} '{unpack}'"
        )


class CloneAndRsync:
    """The clone crosses the same link. rsync is told which files changed, and so walks no tree."""

    def __init__(self, ssh: Ssh):
        self.ssh = ssh

    def stage(self, host, box):
        sh(
            f"GIT_SSH_COMMAND='{self.ssh.client}' git clone -q --depth 1 {self.ssh.host}:{host} {box}"
        )
        changed = f"--files-from=<(git -C {host} diff --name-only)"
        Rsync(self.ssh).copy(host, f"{self.ssh.host}:{box}", changed)


class WholeTreeInBase64:
    """What adapters do by hand: a plain tar of everything, a chunk for each call."""

    CHUNK = 3 << 20

    def call(self, cost, script, data=b""):
        done = subprocess.run(
            [*SLOW_CALL, "sh", "-c", script], input=data, check=True, capture_output=True
        )
        cost.calls += 1
        cost.wire += len(data) + len(done.stdout)
        return done.stdout

    def stage(self, host, box):
        cost = Cost(wire=0, calls=0)
        with subprocess.Popen(["tar", "-cf", "-", "-C", host, "."], stdout=subprocess.PIPE) as tar:
            while chunk := tar.stdout.read(self.CHUNK):
                self.call(cost, f"base64 -d >> {box}.tar", base64.b64encode(chunk))
        self.call(cost, f"mkdir {box} && tar -xf {box}.tar -C {box} && rm {box}.tar")
        return cost

    def restore(self, host, box):
        cost = Cost(wire=0, calls=0)
        size = int(self.call(cost, f"tar -cf {box}.tar -C {box} . && wc -c < {box}.tar"))
        with subprocess.Popen(["tar", "-xf", "-", "-C", host], stdin=subprocess.PIPE) as tar:
            for at in range(-(-size // self.CHUNK)):
                script = f"dd if={box}.tar bs={self.CHUNK} skip={at} count=1 | base64 -w0"
                tar.stdin.write(base64.b64decode(self.call(cost, script)))
        self.call(cost, f"rm {box}.tar")
        return cost
