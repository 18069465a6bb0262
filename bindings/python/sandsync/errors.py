"""The one exception."""

from dataclasses import dataclass
from typing import Literal

from ._wire import Json
from .reports import Report, read_report

ErrorCode = Literal[
    "invalid_argument",
    "not_confined",
    "not_found",
    "not_staged",
    "not_empty",
    "sandbox_lost",
    "missing_tool",
    "not_started",
    "outcome_unknown",
    "timed_out",
    "cancelled",
    "command_failed",
    "sandbox_failed",
    "corrupt_data",
    "limit_exceeded",
    "io_error",
    "state_error",
    "busy",
    "conflict",
    "git_failed",
    "auth_failed",
    "host_key_rejected",
    "remote_error",
]


@dataclass(frozen=True)
class Problem:
    """One of several faults in the same input."""

    path: str
    message: str


class Error(Exception):
    """Why something failed. An adapter may raise one too: `not_started` says that its command
    certainly did not run, and a code such as `sandbox_lost` or `auth_failed` ends the retries."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.path = ""
        self.output = ""
        """The end of what the sandbox printed: raw and untrusted."""
        self.status: int | None = None
        self.problems: list[Problem] = []
        self.report = Report()
        """What was done before the failure."""

    def __str__(self) -> str:
        return self.message


def read_error(data: Json) -> Error:
    fields = data["error"]
    error = Error(fields["code"], fields["message"])
    error.path, error.output, error.status = fields["path"], fields["output"], fields["status"]
    error.problems = [Problem(**problem) for problem in fields["problems"]]
    error.report = read_report(data)
    return error
