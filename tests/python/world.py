"""Two temporary directories, and adapters whose sandbox is this machine."""

import asyncio
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import sandsync


class Box:
    def __init__(self):
        self.requests = []

    def exec(self, request):
        self.requests.append(request)
        done = subprocess.run(
            ["sh", "-c", request.command],
            input=request.input,
            capture_output=True,
            timeout=request.timeout,
        )
        return sandsync.ExecResult(done.returncode, done.stdout, done.stderr)


async def run_program(words, given=b""):
    pipe = subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*words, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        out, err = await process.communicate(given or b"")
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return process.returncode, out, err


class AsyncBox:
    async def exec(self, request):
        return sandsync.ExecResult(*await run_program(["sh", "-c", request.command], request.input))


def paths(items):
    return sorted(item.path for item in items)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class World(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.top = Path(folder.name).resolve()
        self.host, self.box = self.top / "host", self.top / "box"
        self.host.mkdir()
        (self.host / "a").write_text("a\n")

    def open(self, sandbox=None, kind=sandsync.Workspace, name="box", **options):
        workspace = kind(
            sandbox or Box(),
            host_dir=self.host,
            sandbox_dir=str(self.top / name),
            sandbox_id=name,
            state_dir=self.top / "state",
            **options,
        )
        (self.addCleanup if kind is sandsync.Workspace else self.addAsyncCleanup)(workspace.close)
        return workspace

    def open_async(self, sandbox=None, **options):
        return self.open(sandbox or AsyncBox(), sandsync.AsyncWorkspace, **options)

    def error_of(self, action, *arguments, **options):
        with self.assertRaises(sandsync.Error) as caught:
            action(*arguments, **options)
        return caught.exception
