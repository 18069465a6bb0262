"""A way into one sandbox: commands, copies and operations, with no state kept."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ._calls import Call, Handler, perform, perform_async
from ._handle import Handle
from ._run import run_call
from ._wire import Json, absolute
from .operations import Operation, SyncResult
from .options import (
    CallOptions,
    CheckOptions,
    CopyOptions,
    HostPath,
    ListOptions,
    RunOptions,
    SyncOptions,
    TransportOptions,
)
from .reports import ConformanceReport, Diagnosis, FileInfo, Finding, Report, RunResult, read_report
from .targets import Target, describe

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class BaseTransport:
    def __init__(self, target: Target, **options: Unpack[TransportOptions]) -> None:
        params, handlers = describe(target)
        self._handle = Handle("transport", {**params, **options})
        for method, handler in handlers.items():
            self._handle.handlers[method, self._handle.number] = handler

    def _copy(self, verb: str, source: str, target: str, options: CopyOptions) -> Call[Report]:
        tell = options.get("on_progress")
        progress = Handler(lambda q: tell and tell(q.params["done"], q.params["total"]))
        params = {**options, "source": source, "target": target}
        return self._handle.call(verb, params, read_report, {("progress", None): progress})

    def _list(self, path: str, options: ListOptions) -> Call[list[FileInfo]]:
        def read(data: Json) -> list[FileInfo]:
            return [FileInfo(**entry) for entry in data["entries"]]

        return self._handle.call("list", {**options, "path": path}, read)

    def _sync(
        self, verb: str, batch: Sequence[Operation], options: SyncOptions
    ) -> Call[SyncResult]:
        params = {**options, "operations": batch}
        return self._handle.call(verb, params, lambda data: cast(SyncResult, data))

    def _diagnose(self, sandbox_dir: str, options: CallOptions) -> Call[Diagnosis]:
        params = {**options, "sandbox_dir": sandbox_dir}
        return self._handle.call("diagnose", params, lambda data: Diagnosis(**data))

    def _check(self, options: CheckOptions) -> Call[ConformanceReport]:
        def read(data: Json) -> ConformanceReport:
            return ConformanceReport([Finding(**check) for check in data["checks"]])

        return self._handle.call("check", options, read)


class Transport(BaseTransport):
    """It may be used from several threads, and by several workspaces."""

    def run(self, command: str, **options: Unpack[RunOptions]) -> RunResult:
        """Runs a command, at most once. Its failure or timeout is a result."""
        return perform(run_call(self._handle, command, options))

    def push(self, source: HostPath, target: str, **options: Unpack[CopyOptions]) -> Report:
        """Copies a file or a tree into the sandbox."""
        return perform(self._copy("push", absolute(source), target, options))

    def pull(self, source: str, target: HostPath, **options: Unpack[CopyOptions]) -> Report:
        """Copies a file or a tree out. What could run on the host is withheld, as skipped."""
        return perform(self._copy("pull", source, absolute(target), options))

    def list_directory(self, path: str, **options: Unpack[ListOptions]) -> list[FileInfo]:
        return perform(self._list(path, options))

    def sync_in(self, batch: Sequence[Operation], **options: Unpack[SyncOptions]) -> SyncResult:
        """Carries out operations towards the sandbox, if all their paths are under the roots."""
        return perform(self._sync("sync_in", batch, options))

    def sync_out(self, batch: Sequence[Operation], **options: Unpack[SyncOptions]) -> SyncResult:
        return perform(self._sync("sync_out", batch, options))

    def diagnose(self, sandbox_dir: str = "", **options: Unpack[CallOptions]) -> Diagnosis:
        """What the sandbox offers, and what would make it faster."""
        return perform(self._diagnose(sandbox_dir, options))

    def check(self, **options: Unpack[CheckOptions]) -> ConformanceReport:
        """Runs the conformance kit. A broken adapter is a finding, not an exception."""
        return perform(self._check(options))

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncTransport(BaseTransport):
    """`Transport`, for asyncio."""

    async def run(self, command: str, **options: Unpack[RunOptions]) -> RunResult:
        return await perform_async(run_call(self._handle, command, options))

    async def push(self, source: HostPath, target: str, **options: Unpack[CopyOptions]) -> Report:
        return await perform_async(self._copy("push", absolute(source), target, options))

    async def pull(self, source: str, target: HostPath, **options: Unpack[CopyOptions]) -> Report:
        return await perform_async(self._copy("pull", source, absolute(target), options))

    async def list_directory(self, path: str, **options: Unpack[ListOptions]) -> list[FileInfo]:
        return await perform_async(self._list(path, options))

    async def sync_in(
        self, batch: Sequence[Operation], **options: Unpack[SyncOptions]
    ) -> SyncResult:
        return await perform_async(self._sync("sync_in", batch, options))

    async def sync_out(
        self, batch: Sequence[Operation], **options: Unpack[SyncOptions]
    ) -> SyncResult:
        return await perform_async(self._sync("sync_out", batch, options))

    async def diagnose(self, sandbox_dir: str = "", **options: Unpack[CallOptions]) -> Diagnosis:
        return await perform_async(self._diagnose(sandbox_dir, options))

    async def check(self, **options: Unpack[CheckOptions]) -> ConformanceReport:
        return await perform_async(self._check(options))

    async def close(self) -> None:
        self._handle.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
