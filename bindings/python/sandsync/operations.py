"""Operations, in the JSON form that `sandsync apply` and providers use."""

from typing import Literal, TypedDict


class _Paths(TypedDict):
    sourcePath: str
    targetPath: str


class FileMapping(_Paths, total=False):
    kind: Literal["file", "directory"]
    mode: int
    exclude: list[str]
    followSymlinks: bool
    access: Literal["ro", "rw"]
    writablePath: str
    merge: bool


class _Command(TypedDict):
    command: str


class PostUploadCommand(_Command, total=False):
    cwd: str
    timeoutMs: int


class Operation(TypedDict, total=False):
    operationId: str
    files: list[FileMapping]
    postUploadCommands: list[PostUploadCommand]


class _Totals(TypedDict):
    operationId: str
    filesTransferred: int
    bytesTransferred: int


class OperationResult(_Totals, total=False):
    skipped: list[dict[str, str]]


class SyncResult(TypedDict):
    operations: list[OperationResult]
