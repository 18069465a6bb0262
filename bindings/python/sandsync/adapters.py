"""Adapters for harnesses whose sandbox is a Python object. Use them with `AsyncWorkspace`."""

import contextlib
import math
import os
import shlex
from typing import Any, Literal, Protocol

from .targets import ExecRequest, ExecResult, RunnerLimits


def _whole_seconds(request: ExecRequest) -> int | None:
    return None if request.timeout is None else max(1, math.ceil(request.timeout))


class InspectEnvironment(Protocol):
    """What `inspect_ai.util.sandbox()` returns."""

    async def exec(
        self, cmd: list[str], *, input: bytes | None, timeout: int | None, timeout_retry: bool
    ) -> Any: ...
    async def write_file(self, file: str, contents: bytes) -> None: ...
    async def read_file(self, file: str, text: Literal[False]) -> bytes: ...


class Inspect:
    # Past 10 MiB, some of its providers keep only the tail of the output.
    limits = RunnerLimits(max_output_bytes=8 << 20)

    def __init__(self, environment: InspectEnvironment) -> None:
        self._environment = environment

    def _unlogged(self) -> contextlib.AbstractContextManager[object]:
        """Otherwise the transcript of a sample would hold the whole workspace."""
        return getattr(self._environment, "no_events", contextlib.nullcontext)()

    async def exec(self, request: ExecRequest) -> ExecResult:
        with self._unlogged():
            result = await self._environment.exec(
                ["sh", "-c", request.command],
                input=request.input or None,
                timeout=_whole_seconds(request),
                timeout_retry=False,  # Or it runs a command that timed out twice more.
            )
        return ExecResult(result.returncode, result.stdout, result.stderr)

    async def write_file(self, path: str, data: bytes) -> None:
        with self._unlogged():
            await self._environment.write_file(path, data)

    async def read_file(self, path: str) -> bytes:
        with self._unlogged():
            return await self._environment.read_file(path, text=False)


class HarborEnvironment(Protocol):
    """A `harbor.environments.base.BaseEnvironment`."""

    async def exec(self, command: str, *, timeout_sec: int | None) -> Any: ...
    async def upload_file(self, source_path: str, target_path: str) -> object: ...
    async def download_file(self, source_path: str, target_path: str) -> object: ...


class Harbor:
    limits = RunnerLimits(has_stdin=False)

    def __init__(self, environment: HarborEnvironment) -> None:
        self._environment = environment

    async def exec(self, request: ExecRequest) -> ExecResult:
        command = f"sh -c {shlex.quote(request.command)} </dev/null"
        result = await self._environment.exec(command, timeout_sec=_whole_seconds(request))
        return ExecResult(result.return_code, result.stdout, result.stderr)

    async def upload(self, source: str, target: str) -> None:
        # The copy keeps its mode and belongs to root, while commands may run as another user. The
        # file is sandsync's own, and the directory around it is private on both sides.
        os.chmod(source, 0o644)
        await self._environment.upload_file(source, target)

    async def download(self, source: str, target: str) -> None:
        await self._environment.download_file(source, target)
