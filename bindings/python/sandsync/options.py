"""The keywords that calls take. Each means what the C++ option of its name does; times are in
seconds. A callback may be `async` where its caller is."""

import os
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from .reports import Progress

HostPath = str | os.PathLike[str]
OnConflict = Literal["keep_both", "host", "sandbox", "markers"]
RevisionName = int | Literal["start"]
# Not `Sequence[str]`, which one string is too.
Strings = list[str] | tuple[str, ...]


class Flag(Protocol):
    """Such as a `threading.Event` or an `asyncio.Event`."""

    def is_set(self) -> bool: ...


@dataclass(frozen=True)
class AssetHelper:
    """A small file that is put in the runtime root before its asset's command runs."""

    name: str
    content: str | bytes
    mode: int = 0o600


@dataclass(frozen=True)
class AssetPaths:
    """Sandbox paths. Quote them with `shlex.quote`."""

    archive: str
    dir: str
    runtime_root: str


@dataclass(frozen=True)
class AssetRestore:
    dir: str
    runtime_root: str
    read_file: Callable[[str], bytes | None]
    """The untrusted bytes of a sandbox file, or None. It works until the hook returns."""


@dataclass(frozen=True)
class AsyncAssetRestore:
    dir: str
    runtime_root: str
    read_file: Callable[[str], Awaitable[bytes | None]]


@dataclass(frozen=True)
class Asset:
    """A host directory that lands in `<runtime root>/<key>`."""

    key: str
    dir: HostPath = ""
    exclude: Strings = ()
    follow_symlinks: bool = False
    helpers: Sequence[AssetHelper] = ()
    provision: Callable[[AssetPaths], str | Awaitable[str]] | None = None
    """Builds the command that installs the archive, in place of plain extraction."""
    restore: (
        Callable[[AssetRestore], object] | Callable[[AsyncAssetRestore], Awaitable[object]] | None
    ) = None
    """Called by each restore. After a restart, give the asset to `restore` again."""


@dataclass(frozen=True)
class Project:
    """A host directory that lands in `<runtime root>/project-<id>`, and is never restored."""

    id: str
    dir: HostPath
    exclude: Strings = ()


class Limits(TypedDict, total=False):
    max_bytes: int
    max_files: int
    max_path_length: int
    max_depth: int


class RevisionOptions(TypedDict, total=False):
    off: bool
    keep_days: int
    keep_bytes: int


class TransportOptions(TypedDict, total=False):
    call_timeout: float
    retries: int
    backoff: float
    compression: Literal["auto", "zstd", "gzip", "none"]


class WorkspaceOptions(TypedDict, total=False):
    state_dir: HostPath | None
    runtime_dir: str
    adapter_key: str
    limits: Limits
    lock_timeout: float
    revisions: RevisionOptions
    on_progress: Callable[[Progress], object] | None


class CallOptions(TypedDict, total=False):
    stop: Flag | None
    """Once it is set, the call winds up and raises `cancelled`."""


class StageOptions(CallOptions, total=False):
    exclude: Strings
    include: Strings
    send_only: Strings
    paths: Strings
    preserve: Strings
    forget_lists: bool
    assets: Sequence[Asset]
    projects: Sequence[Project]
    replace: bool
    attach: bool
    adopt: bool
    assets_only: bool
    on_conflict: OnConflict
    git_depth: int
    from_revision: RevisionName | None
    then_run: bool
    dry_run: bool


class RestoreOptions(CallOptions, total=False):
    only: Strings
    accept: Strings
    on_conflict: OnConflict
    adopt: bool
    to_dir: HostPath
    to_ref: str
    assets: Sequence[Asset]
    max_delete: int | None


class DiffOptions(CallOptions, total=False):
    only: Strings
    patch: bool
    adopt: bool
    since: RevisionName | None


class RewindOptions(CallOptions, total=False):
    only: Strings
    accept: Strings
    to_dir: HostPath


class ResolveOptions(CallOptions, total=False):
    only: Strings


class RunOptions(CallOptions, total=False):
    cwd: str | None
    env: Mapping[str, str] | None
    timeout: float | None
    max_output_bytes: int
    input: str | bytes | Iterable[bytes] | AsyncIterable[bytes] | None
    on_out: Callable[[bytes], object] | None
    """Gets standard output as it comes, and the result then holds none."""
    on_err: Callable[[bytes], object] | None


class CopyOptions(CallOptions, total=False):
    replace: bool
    exclude: Strings
    keep: Strings
    preserve: Strings
    follow_symlinks: bool
    sandbox_root: str
    limits: Limits
    on_progress: Callable[[int, int], object] | None
    """Gets the bytes so far and their total, which is 0 for a pull."""


class ListOptions(CallOptions, total=False):
    exclude: Strings
    max_depth: int
    sandbox_root: str
    limits: Limits


class CheckOptions(CallOptions, total=False):
    sandbox_dir: str
    patience: float


class _Roots(TypedDict):
    host_roots: Sequence[HostPath]
    sandbox_roots: Strings


class SyncOptions(_Roots, CallOptions, total=False):
    limits: Limits
