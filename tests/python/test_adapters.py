"""The ready adapters, on stand-ins that have each harness's traps."""

import asyncio
import contextlib
import contextvars
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import sandsync
from sandsync.adapters import Harbor, Inspect
from world import World, run_program

sample = contextvars.ContextVar("sample")


class InspectSandbox:
    """It needs the sample's context, logs each call, repeats a command that timed out, and keeps
    only the tail of much output."""

    def __init__(self):
        self.events, self.is_logging, self.files = 0, True, 0

    @contextlib.contextmanager
    def no_events(self):
        self.is_logging = False
        try:
            yield
        finally:
            self.is_logging = True

    def enter(self):
        sample.get()
        self.events += self.is_logging

    async def exec(self, cmd, input=None, cwd=None, env=None, timeout=None, timeout_retry=True):
        self.enter()
        assert isinstance(cmd, list) and (timeout is None or isinstance(timeout, int))
        for _ in range(3 if timeout_retry else 1):
            with contextlib.suppress(asyncio.TimeoutError):
                status, *texts = await asyncio.wait_for(run_program(cmd, input), timeout)
                out, err = (text[-(10 << 20) :].decode() for text in texts)
                return SimpleNamespace(returncode=status, stdout=out, stderr=err)
        raise TimeoutError

    async def write_file(self, file, contents):
        self.enter()
        self.files += 1
        Path(file).write_bytes(contents)

    async def read_file(self, file, text=True):
        self.enter()
        self.files += 1
        return Path(file).read_text() if text else Path(file).read_bytes()


class HarborSandbox:
    """It has no input, gives None for no text, and uploads files for another user to read."""

    files = 0

    async def exec(self, command, cwd=None, env=None, timeout_sec=None):
        assert timeout_sec is None or isinstance(timeout_sec, int)
        status, out, err = await asyncio.wait_for(run_program(["bash", "-c", command]), timeout_sec)
        return SimpleNamespace(
            return_code=status, stdout=out.decode() or None, stderr=err.decode() or None
        )

    async def upload_file(self, source_path, target_path):
        self.files += 1
        assert os.stat(source_path).st_mode & 0o004
        assert os.stat(Path(source_path).parent).st_mode & 0o077 == 0
        shutil.copy(source_path, target_path)

    async def download_file(self, source_path, target_path):
        self.files += 1
        shutil.copy(source_path, target_path)


class Adapters(World):
    async def check_round_trip(self, adapter, stand_in):
        sample.set("one")
        data = os.urandom(1_000_000)
        (self.host / "large").write_bytes(data)
        workspace = self.open_async(adapter)
        await workspace.stage()
        result = await workspace.run(r"cat large - | gzip > back; printf '\377'; exit 2", input="x")
        self.assertEqual((result.status, result.out_bytes), (2, b"\xff"))
        await workspace.restore()
        self.assertEqual((self.host / "back").read_bytes(), (self.box / "back").read_bytes())
        self.assertEqual(stand_in.files, 2)

    async def test_inspect(self):
        stand_in = InspectSandbox()
        await self.check_round_trip(Inspect(stand_in), stand_in)
        self.assertEqual(stand_in.events, 0)

    async def test_inspect_never_repeats_a_command(self):
        sample.set("one")
        request = sandsync.ExecRequest(f"echo ran >> {self.top}/log; exec sleep 600", timeout=0.5)
        with self.assertRaises(TimeoutError):
            await Inspect(InspectSandbox()).exec(request)
        self.assertEqual((self.top / "log").read_text(), "ran\n")

    async def test_harbor(self):
        stand_in = HarborSandbox()
        await self.check_round_trip(Harbor(stand_in), stand_in)
