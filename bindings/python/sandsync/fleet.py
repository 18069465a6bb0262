"""Staging many sandboxes at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._calls import Call, Handlers, perform, perform_async
from ._wire import Json
from .errors import Error, read_error
from .options import StageOptions
from .reports import Report, read_report
from .workspace import AsyncWorkspace, BaseWorkspace, Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class FleetResult:
    report: Report
    error: Error | None


def _read_result(data: Json) -> FleetResult:
    error = read_error(data) if "error" in data else None
    return FleetResult(error.report if error else read_report(data), error)


def _read_results(data: Json) -> list[FleetResult]:
    return [_read_result(one) for one in data["results"]]


def _fleet_call(
    fleet: Sequence[BaseWorkspace], concurrency: int, options: StageOptions
) -> Call[list[FleetResult]]:
    engine = fleet[-1]._handle.engine
    handlers: Handlers = {}
    for workspace in fleet:
        workspace._handle.require_open(engine)
        hooks = workspace._take_assets(options.get("assets", ()), options.get("dry_run", False))
        handlers |= workspace._handle.handlers | hooks
    numbers = [workspace._handle.number for workspace in fleet]
    params: Json = {**options, "workspaces": numbers, "concurrency": concurrency}
    return Call(engine, "stage_all", params, _read_results, handlers, params.pop("stop", None))


def stage_all(
    workspaces: Sequence[Workspace], concurrency: int = 8, **options: Unpack[StageOptions]
) -> list[FleetResult]:
    """Those with one host directory share one scan. Each fails alone; results keep their order."""
    return perform(_fleet_call(workspaces, concurrency, options)) if workspaces else []


async def stage_all_async(
    workspaces: Sequence[AsyncWorkspace], concurrency: int = 8, **options: Unpack[StageOptions]
) -> list[FleetResult]:
    return await perform_async(_fleet_call(workspaces, concurrency, options)) if workspaces else []
