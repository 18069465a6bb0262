"""A turn through an SDK's exec call, with the Python package. Run it in an empty directory."""

import asyncio
import subprocess
from dataclasses import dataclass
from pathlib import Path

import sandsync


@dataclass
class Reply:
    code: int
    out: str
    err: str


class Sdk:
    """Stands in for a provider. Its sandbox is this machine."""

    id = "demo"

    def exec(self, command: str) -> Reply:
        done = subprocess.run(["sh", "-c", command], input="", capture_output=True, text=True)
        return Reply(done.returncode, done.stdout, done.stderr)


sdk = Sdk()
work = str(Path("sandbox").resolve())
Path("repo").mkdir()
Path("repo/notes").write_text("one\n")


class Box:
    def exec(self, request: sandsync.ExecRequest) -> sandsync.ExecResult:
        reply = sdk.exec(request.command)
        return sandsync.ExecResult(reply.code, reply.out, reply.err)


with sandsync.Workspace(
    Box(), host_dir="repo", sandbox_dir=work, sandbox_id=sdk.id, state_dir="state"
) as workspace:
    workspace.stage(exclude=["*.log"])
    workspace.run("sort notes > sorted")
    print([change.path for change in workspace.restore().added])

assert Path("repo/sorted").read_text() == "one\n"


class AsyncBox:
    async def exec(self, request: sandsync.ExecRequest) -> sandsync.ExecResult:
        reply = await asyncio.to_thread(sdk.exec, request.command)
        return sandsync.ExecResult(reply.code, reply.out, reply.err)


async def watch_the_agent() -> None:
    async with sandsync.AsyncWorkspace(
        AsyncBox(), host_dir="repo", sandbox_dir=work, sandbox_id=sdk.id, state_dir="state"
    ) as workspace:
        await workspace.stage()
        done = asyncio.Event()
        watching = asyncio.create_task(workspace.watch(stop=done))
        await workspace.run("echo two >> notes")
        done.set()
        report = await watching
        assert not report.conflicts and not report.left_behind


asyncio.run(watch_the_agent())
assert Path("repo/notes").read_text() == "one\ntwo\n"
