"""A host directory and its copy in one sandbox."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ._calls import Call, Handler, Handlers, perform, perform_async
from ._engine import Question
from ._handle import Handle
from ._run import run_call
from ._wire import Json, to_bytes
from .errors import Error, read_error
from .options import (
    Asset,
    AssetPaths,
    AssetRestore,
    AsyncAssetRestore,
    CallOptions,
    DiffOptions,
    Flag,
    HostPath,
    ResolveOptions,
    RestoreOptions,
    RevisionName,
    RewindOptions,
    RunOptions,
    StageOptions,
    WorkspaceOptions,
)
from .reports import Progress, Report, RunResult, read_report
from .targets import Target
from .transport import BaseTransport

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Side = Literal["host", "sandbox"]


@dataclass(frozen=True)
class WatchRound:
    side: Side
    """Whose changes it carried."""
    report: Report
    error: Error | None
    """It failed, and will be tried again."""


def _read_round(data: Json) -> WatchRound:
    error = read_error(data["failure"]) if "failure" in data else None
    return WatchRound(data["side"], read_report(data["report"]), error)


def _read_content(data: Json) -> bytes | None:
    return to_bytes(data["content"]) if "content" in data else None


class BaseWorkspace:
    def __init__(
        self,
        sandbox: Target | BaseTransport,
        *,
        host_dir: HostPath,
        sandbox_dir: HostPath,
        sandbox_id: str,
        **options: Unpack[WorkspaceOptions],
    ) -> None:
        """Checks the options. It makes no call to the sandbox, and changes nothing."""
        way = (sandbox if isinstance(sandbox, BaseTransport) else BaseTransport(sandbox))._handle
        self._way = way
        self._owns_way = not isinstance(sandbox, BaseTransport)
        names = {"host_dir": host_dir, "sandbox_dir": sandbox_dir, "sandbox_id": sandbox_id}
        try:
            self._handle = Handle("workspace", {**options, **names}, way)
        except BaseException:
            self._close_way()
            raise
        if tell := options.get("on_progress"):
            progress = Handler(lambda question: tell(Progress(**question.params)))
            self._handle.handlers["progress", self._handle.number] = progress
        self._assets: dict[str, Asset] = {}
        self.host_dir: str = self._handle.opened["host_dir"]
        self.sandbox_dir: str = self._handle.opened["sandbox_dir"]
        self.runtime_root: str = self._handle.opened["runtime_root"]
        """The sandbox directory that holds assets and projects."""

    def _close_way(self) -> None:
        if self._owns_way:
            self._way.close()

    def _close(self) -> None:
        self._handle.close()
        self._close_way()

    def _hook_argument(self, params: Json, read: Callable[[str], Call[bytes | None]]) -> object:
        raise NotImplementedError

    def _take_assets(self, assets: Sequence[Asset], dry_run: bool = False) -> Handlers:
        """Remembers them for later restores, and gives what runs their hooks."""
        given = {asset.key: asset for asset in assets}
        if not dry_run:
            self._assets.update(given)

        def provision(question: Question) -> object:
            hook: Any = given[question.params.pop("key")].provision
            return hook(AssetPaths(**question.params))

        def restore(question: Question) -> object:
            def read(path: str) -> Call[bytes | None]:
                params = {"hook": question.params["hook"], "path": path}
                handlers = dict(self._handle.handlers)
                return Call(self._handle.engine, "asset.read_file", params, _read_content, handlers)

            hook: Any = self._assets[question.params["key"]].restore
            return hook and hook(self._hook_argument(question.params, read))

        return {
            ("provision", None): Handler(provision, lambda command, _: {"command": command}),
            ("restore_asset", self._handle.number): Handler(restore),
        }

    def _with_hooks(self, options: RestoreOptions) -> Json:
        return {**options, "assets": [asset for asset in self._assets.values() if asset.restore]}

    def _call(self, verb: str, options: Mapping[str, object]) -> Call[Report]:
        return self._handle.call(verb, options, read_report)

    def _stage(self, options: StageOptions) -> Call[Report]:
        handlers = self._take_assets(options.get("assets", ()), options.get("dry_run", False))
        return self._handle.call("stage", options, read_report, handlers)

    def _restore(self, options: RestoreOptions) -> Call[Report]:
        handlers = self._take_assets(options.get("assets", ()))
        return self._handle.call("restore", self._with_hooks(options), read_report, handlers)

    def _watch(
        self,
        stop: Flag | None,
        on_round: Callable[[WatchRound], object] | None,
        stage: StageOptions,
        restore: RestoreOptions,
    ) -> Call[Report]:
        if stage.get("stop") or restore.get("stop"):
            raise TypeError("give stop to watch itself")
        handlers = self._take_assets([*stage.get("assets", ()), *restore.get("assets", ())])
        if on_round:
            handlers["round", None] = Handler(lambda q: on_round(_read_round(q.params)))
        params = {"stage": stage, "restore": self._with_hooks(restore), "on_round": on_round}
        return self._handle.call("watch", {**params, "stop": stop}, read_report, handlers)


class Workspace(BaseWorkspace):
    """All that it knows is in the state directory, so another process may carry on where this one
    stopped. It may be used from several threads. Each call raises `Error`, and loses nothing."""

    def stage(self, **options: Unpack[StageOptions]) -> Report:
        """Makes the sandbox hold the host's files, and keeps its unrestored work."""
        return perform(self._stage(options))

    def run(self, command: str, **options: Unpack[RunOptions]) -> RunResult:
        """Runs a command in the sandbox's directory, at most once."""
        return perform(run_call(self._handle, command, options))

    def restore(self, **options: Unpack[RestoreOptions]) -> Report:
        """Brings the sandbox's changes back. It can be repeated, also while a command runs."""
        return perform(self._restore(options))

    def watch(
        self,
        *,
        stop: Flag | None = None,
        on_round: Callable[[WatchRound], object] | None = None,
        stage: StageOptions | None = None,
        restore: RestoreOptions | None = None,
    ) -> Report:
        """Keeps both sides in step until `stop` or Ctrl-C, and then makes a last round."""
        return perform(self._watch(stop, on_round, stage or {}, restore or {}))

    def diff(self, **options: Unpack[DiffOptions]) -> Report:
        """What `restore` would do."""
        return perform(self._call("diff", options))

    def status(self, **options: Unpack[CallOptions]) -> Report:
        """What each side has changed, the open conflicts, and what is left behind."""
        return perform(self._call("status", options))

    def undo(self, **options: Unpack[CallOptions]) -> Report:
        """Takes the last restore back."""
        return perform(self._call("undo", options))

    def resolve(self, take: Side, **options: Unpack[ResolveOptions]) -> Report:
        """Closes open conflicts."""
        return perform(self._call("resolve", {**options, "take": take}))

    def save(self, **options: Unpack[CallOptions]) -> Report:
        """Records the sandbox as a revision, and leaves the host's files as they are."""
        return perform(self._call("save", options))

    def log(self, **options: Unpack[CallOptions]) -> Report:
        """Fills `Report.revisions`, oldest first."""
        return perform(self._call("log", options))

    def rewind(self, to: RevisionName, **options: Unpack[RewindOptions]) -> Report:
        """Makes the host directory hold a revision."""
        return perform(self._call("rewind", {**options, "to": to}))

    def clean(self, **options: Unpack[CallOptions]) -> Report:
        """Removes sandsync's own files from the sandbox, unless work is left behind."""
        return perform(self._call("clean", options))

    def close(self) -> None:
        """Cancels the calls under way. It restores nothing, and leaves the sandbox as it is."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _hook_argument(self, params: Json, read: Callable[[str], Call[bytes | None]]) -> object:
        return AssetRestore(params["dir"], params["runtime_root"], lambda p: perform(read(p)))


class AsyncWorkspace(BaseWorkspace):
    """`Workspace`, for asyncio. Cancelling a task cancels its call."""

    async def stage(self, **options: Unpack[StageOptions]) -> Report:
        return await perform_async(self._stage(options))

    async def run(self, command: str, **options: Unpack[RunOptions]) -> RunResult:
        return await perform_async(run_call(self._handle, command, options))

    async def restore(self, **options: Unpack[RestoreOptions]) -> Report:
        return await perform_async(self._restore(options))

    async def watch(
        self,
        *,
        stop: Flag | None = None,
        on_round: Callable[[WatchRound], object] | None = None,
        stage: StageOptions | None = None,
        restore: RestoreOptions | None = None,
    ) -> Report:
        return await perform_async(self._watch(stop, on_round, stage or {}, restore or {}))

    async def diff(self, **options: Unpack[DiffOptions]) -> Report:
        return await perform_async(self._call("diff", options))

    async def status(self, **options: Unpack[CallOptions]) -> Report:
        return await perform_async(self._call("status", options))

    async def undo(self, **options: Unpack[CallOptions]) -> Report:
        return await perform_async(self._call("undo", options))

    async def resolve(self, take: Side, **options: Unpack[ResolveOptions]) -> Report:
        return await perform_async(self._call("resolve", {**options, "take": take}))

    async def save(self, **options: Unpack[CallOptions]) -> Report:
        return await perform_async(self._call("save", options))

    async def log(self, **options: Unpack[CallOptions]) -> Report:
        return await perform_async(self._call("log", options))

    async def rewind(self, to: RevisionName, **options: Unpack[RewindOptions]) -> Report:
        return await perform_async(self._call("rewind", {**options, "to": to}))

    async def clean(self, **options: Unpack[CallOptions]) -> Report:
        return await perform_async(self._call("clean", options))

    async def close(self) -> None:
        self._close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _hook_argument(self, params: Json, read: Callable[[str], Call[bytes | None]]) -> object:
        return AsyncAssetRestore(
            params["dir"], params["runtime_root"], lambda path: perform_async(read(path))
        )
