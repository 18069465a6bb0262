"""Stage a workspace into a sandbox, and bring the sandbox's work back."""

from .errors import Error, ErrorCode, Problem
from .fleet import FleetResult, stage_all, stage_all_async
from .options import Asset, AssetHelper, AssetPaths, AssetRestore, AsyncAssetRestore, Project
from .reports import (
    Change,
    Conflict,
    ConformanceReport,
    Diagnosis,
    FileInfo,
    Finding,
    GitReport,
    HostChanges,
    Progress,
    ProjectFailure,
    Report,
    Revision,
    RunResult,
    Skipped,
)
from .saved import SavedState, list_saved_state, remove_saved_state
from .targets import Adapter, ExecRequest, ExecResult, Local, Prefix, RunnerLimits, Ssh, SshKey
from .transport import AsyncTransport, Transport
from .workspace import AsyncWorkspace, WatchRound, Workspace

__all__ = [
    "Adapter",
    "Asset",
    "AssetHelper",
    "AssetPaths",
    "AssetRestore",
    "AsyncAssetRestore",
    "AsyncTransport",
    "AsyncWorkspace",
    "Change",
    "Conflict",
    "ConformanceReport",
    "Diagnosis",
    "Error",
    "ErrorCode",
    "ExecRequest",
    "ExecResult",
    "FileInfo",
    "Finding",
    "FleetResult",
    "GitReport",
    "HostChanges",
    "Local",
    "Prefix",
    "Problem",
    "Progress",
    "Project",
    "ProjectFailure",
    "Report",
    "Revision",
    "RunResult",
    "RunnerLimits",
    "SavedState",
    "Skipped",
    "Ssh",
    "SshKey",
    "Transport",
    "WatchRound",
    "Workspace",
    "list_saved_state",
    "remove_saved_state",
    "stage_all",
    "stage_all_async",
]
