"""What calls return. A path that is not UTF-8 holds surrogates, as from `os.fsdecode`."""

from dataclasses import dataclass, field
from typing import Literal

from ._wire import Json, to_bytes

EntryKind = Literal["file", "directory", "symlink", "special"]


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    kind: EntryKind
    size: int


@dataclass(frozen=True)
class Conflict:
    path: str
    code: str
    reason: str
    settled: bool
    """A policy chose the winner, so nothing is left to do."""
    kept_at: str = ""
    """Where the losing version is, if there is one."""


@dataclass(frozen=True)
class Skipped:
    path: str
    code: str
    reason: str


@dataclass(frozen=True)
class GitReport:
    base: str
    head: str
    branch: str
    refs_kept: list[str]


@dataclass(frozen=True)
class ProjectFailure:
    id: str
    cause: str


@dataclass(frozen=True)
class Revision:
    number: int
    time: str
    kind: str
    sandbox: str
    added: int
    modified: int
    deleted: int
    commit: str
    branch: str
    from_sandbox: bool


@dataclass(frozen=True)
class HostChanges:
    added: list[Change]
    modified: list[Change]
    deleted: list[Change]


@dataclass(frozen=True)
class Report:
    """What a call did, or would do."""

    added: list[Change] = field(default_factory=list)
    modified: list[Change] = field(default_factory=list)
    deleted: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    left_behind: list[Skipped] = field(default_factory=list)
    """Work that is still only in the sandbox. When there is none, the sandbox may be destroyed."""
    warnings: list[str] = field(default_factory=list)
    bytes_sent: int = 0
    bytes_received: int = 0
    calls: int = 0
    git: GitReport | None = None
    assets: dict[str, str] = field(default_factory=dict)
    projects: dict[str, str] = field(default_factory=dict)
    failed_projects: list[ProjectFailure] = field(default_factory=list)
    revision: int | None = None
    displaced: int | None = None
    """The revision that holds what the call overwrote or deleted."""
    revisions: list[Revision] = field(default_factory=list)
    host_changes: HostChanges | None = None
    patch: bytes = b""


def _read_changes(data: Json) -> Json:
    return {key: [Change(**one) for one in data[key]] for key in ("added", "modified", "deleted")}


def read_report(data: Json) -> Report:
    fields = data | _read_changes(data)
    fields.pop("error", None)
    for key, kind in (
        ("conflicts", Conflict),
        ("skipped", Skipped),
        ("left_behind", Skipped),
        ("failed_projects", ProjectFailure),
        ("revisions", Revision),
    ):
        fields[key] = [kind(**one) for one in data[key]]
    fields["git"] = data["git"] and GitReport(**data["git"])
    fields["patch"] = to_bytes(data.get("patch", ""))
    if "host_changes" in data:
        fields["host_changes"] = HostChanges(**_read_changes(data["host_changes"]))
    return Report(**fields)


@dataclass(frozen=True)
class RunResult:
    status: int
    """128 + N after signal N; 124 after a timeout."""
    out_bytes: bytes
    err_bytes: bytes
    timed_out: bool
    dropped_bytes: int
    warnings: list[str]

    @property
    def out(self) -> str:
        return self.out_bytes.decode("utf-8", "replace")

    @property
    def err(self) -> str:
        return self.err_bytes.decode("utf-8", "replace")


def read_run_result(data: Json) -> RunResult:
    return RunResult(
        out_bytes=to_bytes(data.pop("out")), err_bytes=to_bytes(data.pop("err")), **data
    )


@dataclass(frozen=True)
class Progress:
    sequence: int
    phase: Literal["git_sync", "config_sync", "export", "restore", "finalize"]
    label: str
    text: str
    """One line for a person."""
    done: int | None = None
    total: int | None = None


@dataclass(frozen=True)
class FileInfo:
    path: str
    kind: EntryKind
    size: int
    mode: int


@dataclass(frozen=True)
class Diagnosis:
    tools: list[str]
    facts: dict[str, str]
    advice: list[str]


@dataclass(frozen=True)
class Finding:
    requirement: str
    verdict: Literal["passed", "failed", "skipped"]
    detail: str


@dataclass(frozen=True)
class ConformanceReport:
    checks: list[Finding]

    @property
    def failures(self) -> list[Finding]:
        return [check for check in self.checks if check.verdict == "failed"]

    @property
    def passed(self) -> bool:
        return not self.failures
