"""The ways to reach a sandbox: an adapter of yours, or one that the engine has."""

import os
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from ._calls import Handler
from ._engine import Question
from ._wire import Json, absolute, to_bytes
from .options import HostPath, Strings


@dataclass(frozen=True)
class ExecRequest:
    command: str
    """A script for a POSIX `sh -c`. The directory and the environment are folded into it."""
    input: bytes = b""
    """An adapter that cannot pass it on may ignore it."""
    timeout: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    """Set once the result is no longer wanted. An `async` adapter's task is also cancelled."""


@dataclass(frozen=True)
class ExecResult:
    status: int | None
    """None means that the outcome is unknown."""
    out: str | bytes | None = ""
    err: str | bytes | None = ""


@dataclass(frozen=True)
class RunnerLimits:
    """What is known of a provider. Whatever is left out is found out by trying."""

    has_stdin: bool | None = None
    max_command_bytes: int | None = None
    max_input_bytes: int | None = None
    max_output_bytes: int | None = None
    max_file_bytes: int | None = None
    """A larger file is split. For `write_file` and `read_file` it is 16 MiB unless given."""
    max_call_time: float | None = None
    max_concurrent_calls: int | None = None
    """Above 1, a blocking adapter is called on threads of ours, in the caller's context."""
    tools: Strings | None = None


class Adapter(Protocol):
    """Runs a command in the sandbox. It may also have `limits`, a `RunnerLimits`, and any of:

    - `upload(host_path, sandbox_path)`, or `write_file(sandbox_path, data)`;
    - `download(sandbox_path, host_path)`, or `read_file(sandbox_path) -> bytes`;
    - both `sync_in(operations)` and `sync_out(operations)`.

    Each fails by raising. Files that have no such call travel through `exec`.
    """

    def exec(self, request: ExecRequest, /) -> ExecResult | Awaitable[ExecResult]: ...


@dataclass(frozen=True)
class Local:
    """A directory on this machine. Commands run with no isolation."""


@dataclass(frozen=True)
class Prefix:
    """Whatever `WORDS sh -c SCRIPT` reaches, such as `["docker", "exec", "-i", "box"]`."""

    words: Strings
    binary: bool = False
    """It carries raw bytes, so they stream without base64."""
    cwd: HostPath = "."
    limits: RunnerLimits | None = None


@dataclass(frozen=True)
class SshKey:
    file: HostPath | None = None
    text: str | None = field(default=None, repr=False)
    passphrase: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Ssh:
    """`[user@]host[:port]`, as the user's OpenSSH configuration has it."""

    destination: str
    config_file: HostPath | None = None
    keys: Sequence[SshKey] = ()
    password: str | None = field(default=None, repr=False)
    known_hosts_files: Sequence[HostPath] = ()
    host_key_fingerprint: str | None = None
    accept_new_host: bool | None = None
    connect_timeout: float | None = None
    client: Literal["auto", "builtin", "openssh"] | None = None


Target = Adapter | Local | Prefix | Ssh
_LARGEST_FILE_IN_MEMORY = 16 << 20


def _exec_request(question: Question) -> ExecRequest:
    params = question.params
    timeout = params["timeout_ms"] / 1000 if "timeout_ms" in params else None
    return ExecRequest(params["command"], to_bytes(params["input"]), timeout, question.stop)


def _exec_reply(result: ExecResult, question: Question) -> Json:
    return {"status": result.status, "out": result.out, "err": result.err}


def _copied(result: object, question: Question) -> Json:
    if result is False:
        raise OSError(f"the copy of '{question.params['source']}' returned False")
    return {}


def _save_download(data: bytes | None, question: Question) -> Json:
    if data is None:
        raise FileNotFoundError(question.params["source"])
    descriptor = os.open(question.params["target"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with open(descriptor, "wb") as file:
        file.write(data)
    return {}


_Step = tuple[Callable[[Question], object], Callable[[Any, Question], Json]]


def _adapter_steps(box: Any) -> dict[str, _Step]:
    steps: dict[str, _Step] = {"exec": (lambda q: box.exec(_exec_request(q)), _exec_reply)}

    def offer(method: str, member: str, step: _Step) -> None:
        if callable(getattr(box, member, None)):
            steps.setdefault(method, step)

    def paths(question: Question) -> tuple[str, str]:
        return question.params["source"], question.params["target"]

    def write(question: Question) -> object:
        return box.write_file(paths(question)[1], Path(paths(question)[0]).read_bytes())

    def totals(result: Mapping[str, object] | None, question: Question) -> Json:
        return dict(result or {})

    offer("upload", "upload", (lambda q: box.upload(*paths(q)), _copied))
    offer("upload", "write_file", (write, _copied))
    offer("download", "download", (lambda q: box.download(*paths(q)), _copied))
    offer("download", "read_file", (lambda q: box.read_file(paths(q)[0]), _save_download))
    offer("sync_in", "sync_in", (lambda q: box.sync_in(q.params["operations"]), totals))
    offer("sync_out", "sync_out", (lambda q: box.sync_out(q.params["operations"]), totals))
    return steps


def describe(target: Target) -> tuple[Json, dict[str, Handler]]:
    """The params of `transport.open`, and what answers that transport's questions."""
    if isinstance(target, Local):
        return {"kind": "local"}, {}
    if isinstance(target, Prefix):
        return {"kind": "prefix", **vars(target), "cwd": absolute(target.cwd)}, {}
    if isinstance(target, Ssh):
        return {"kind": "ssh", **vars(target)}, {}
    if not callable(getattr(target, "exec", None)):
        raise TypeError(f"an adapter needs exec(request), which {type(target).__name__} lacks")

    steps = _adapter_steps(target)
    if ("sync_in" in steps) != ("sync_out" in steps):
        raise TypeError("an adapter needs both sync_in and sync_out, or neither")
    declared: Any = getattr(target, "limits", None)
    declared = (declared() if callable(declared) else declared) or {}
    limits = dict(declared if isinstance(declared, Mapping) else vars(declared))
    if hasattr(target, "write_file") or hasattr(target, "read_file"):
        limits["max_file_bytes"] = limits.get("max_file_bytes") or _LARGEST_FILE_IN_MEMORY
    overlaps = (limits.get("max_concurrent_calls") or 1) > 1
    params = {
        "kind": "client",
        "upload": "upload" in steps,
        "download": "download" in steps,
        "operations": "sync_in" in steps,
        "limits": limits,
    }
    return params, {
        method: Handler(run, reply, is_adapter=True, needs_thread=overlaps)
        for method, (run, reply) in steps.items()
    }
