"""A transport or a workspace that is open in the engine."""

import contextlib
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from ._calls import Call, Handlers, perform
from ._engine import Engine, acquire, release
from ._wire import Json
from .errors import Error

T = TypeVar("T")


def _close(engine: Engine, number: int, wait: bool) -> None:
    with contextlib.suppress(Error):
        engine.call(next(engine.ids), "close", {"handle": number}, None)
    release(engine, wait)


class Handle:
    def __init__(self, kind: str, params: Json, inside: "Handle | None" = None) -> None:
        """Opening makes no call to the sandbox, so a loop can wait for it."""
        self.kind = kind
        self.engine = acquire()
        try:
            if inside:
                params = {**params, inside.kind: inside.require_open(self.engine)}
            self.opened: Json = perform(Call(self.engine, f"{kind}.open", params, dict))
        except BaseException:
            release(self.engine)
            raise
        self.number: int = self.opened["handle"]
        self.handlers: Handlers = dict(inside.handlers) if inside else {}
        forget = partial(_close, self.engine, self.number, wait=False)
        self._finalizer = weakref.finalize(self, self.engine.later, forget)

    def require_open(self, engine: Engine) -> int:
        if not self._finalizer.alive:
            raise Error("invalid_argument", f"the {self.kind} is closed")
        if engine is not self.engine:
            raise Error("not_started", self.engine.end or "its engine has ended")
        return self.number

    def call(
        self,
        verb: str,
        options: Mapping[str, object],
        read: Callable[[Json], T],
        handlers: Handlers | None = None,
    ) -> Call[T]:
        params: Json = {**options, self.kind: self.require_open(self.engine)}
        stop = params.pop("stop", None)
        method = f"{self.kind}.{verb}"
        return Call(self.engine, method, params, read, self.handlers | (handlers or {}), stop)

    def close(self) -> None:
        """Calls that still use it are cancelled, and wind up on their own threads or tasks."""
        if self._finalizer.detach():
            _close(self.engine, self.number, wait=True)
