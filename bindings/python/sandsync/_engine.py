"""The engine's process, which all that is open in this one shares."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Protocol, cast

from ._wire import Json, decode, encode
from .errors import Error, read_error

PROTOCOL = 1
LONGEST_MESSAGE = 64 << 20


@dataclass
class Question:
    """A request or a notification of the engine's. A notification has no id."""

    id: int | None
    method: str
    subject: int | None
    params: Json
    stop: threading.Event = field(default_factory=threading.Event)
    on_stop: Callable[[], object] | None = None

    def cancel(self) -> None:
        self.stop.set()
        if self.on_stop:
            self.on_stop()


class Listener(Protocol):
    """Both are called on the reading thread, and must not block."""

    def on_question(self, question: Question) -> None: ...
    def on_response(self, response: Json | Error) -> None: ...


def _line(message: Json) -> bytes:
    line = json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False).encode() + b"\n"
    if len(line) > LONGEST_MESSAGE:
        raise Error("limit_exceeded", "a message to the engine would be longer than 64 MiB")
    return line


class Engine:
    def __init__(self) -> None:
        program = os.environ.get("SANDSYNC_ENGINE") or Path(__file__).with_name("sandsync-engine")
        try:
            # In a session of its own, Ctrl-C reaches it only as our cancel.
            self._process = subprocess.Popen(
                [os.path.abspath(program), "serve", "--stdio"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=1 << 20,
                cwd="/",
                start_new_session=True,
            )
        except OSError as error:
            raise Error("missing_tool", f"cannot start '{program}': {error.strerror}") from error
        self.pipes = cast(
            "tuple[IO[bytes], IO[bytes]]", (self._process.stdin, self._process.stdout)
        )
        self.users = 0
        self.end: str | None = None
        """Why it takes no more calls."""
        self._is_unwanted = False
        self.ids = itertools.count(1)
        self._lock = threading.Lock()
        self._calls: dict[int, Listener] = {}
        self._questions: dict[int, Question] = {}
        self._outbox: queue.SimpleQueue[bytes | Callable[[], None] | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, name="sandsync-reader", daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, name="sandsync-writer", daemon=True).start()
        self._outbox.put(_line({"id": 0, "method": "initialize", "params": {"protocol": PROTOCOL}}))

    def call(self, number: int, method: str, params: Json, listener: Listener | None) -> None:
        line = _line({"id": number, "method": method, "params": params})
        with self._lock:
            if self.end:
                raise Error("not_started", self.end)
            if listener:
                self._calls[number] = listener
        self._outbox.put(line)

    def cancel(self, call: int) -> None:
        self._outbox.put(_line({"method": "cancel", "params": {"id": call}}))

    def abandon(self, call: int) -> None:
        """Nobody waits for it any more, so its questions are refused."""
        self.cancel(call)
        self._forget(call)

    def answer(self, question: Question, result: Json | Error) -> None:
        if question.id is None:
            return
        if isinstance(result, Error):
            error = {"code": -32000, "message": result.message, "data": {"code": result.code}}
            self._outbox.put(_line({"id": question.id, "error": encode(error)}))
        else:
            self._outbox.put(_line({"id": question.id, "result": result}))
        self._questions.pop(question.id, None)

    def later(self, action: Callable[[], None]) -> None:
        """Safe in a finalizer, which may run on a thread that holds any of our locks."""
        self._outbox.put(action)

    def shut_down(self, wait: bool) -> None:
        """Calls that are winding up may still have questions, so the last of them ends it."""
        with self._lock:
            self._is_unwanted = True
            if self._calls:
                return
        self._outbox.put(None)
        if wait:
            self._reader.join()

    def _forget(self, call: int) -> Listener | None:
        with self._lock:
            listener = self._calls.pop(call, None)
        if self._is_unwanted:
            self.shut_down(wait=False)
        return listener

    def _write(self) -> None:
        with contextlib.suppress(BrokenPipeError), self.pipes[0] as pipe:
            for item in iter(self._outbox.get, None):
                if callable(item):
                    item()
                elif isinstance(item, bytes):
                    pipe.write(item)
                    pipe.flush()

    def _read(self) -> None:
        cause = ""
        try:
            with self.pipes[1] as pipe:
                for line in pipe:
                    self._take(decode(line))
        except Exception as error:
            cause = f": {error}"
        self._outbox.put(None)
        status = self._process.wait()
        with self._lock:
            self.end = f"sandsync's engine has ended with status {status}{cause}"
            calls, self._calls = self._calls, {}
        for question in list(self._questions.values()):
            question.cancel()
        for listener in calls.values():
            listener.on_response(Error("outcome_unknown", self.end))

    def _take(self, message: Json) -> None:
        if "method" in message:
            self._take_question(message)
            return
        response = read_error(message["error"]["data"]) if "error" in message else message["result"]
        if isinstance(response, Error) and not message["id"]:
            raise response  # It is for `initialize`, or for we know not which call.
        if listener := self._forget(message["id"]):
            listener.on_response(response)

    def _take_question(self, message: Json) -> None:
        params = message["params"]
        listener = self._calls.get(params.pop("call"))
        if message["method"] == "cancel":
            if cancelled := self._questions.get(params["id"]):
                cancelled.cancel()
            return
        question = Question(
            message.get("id"), message["method"], params.pop("subject", None), params
        )
        if question.id is not None:
            self._questions[question.id] = question
        if listener:
            listener.on_question(question)
        else:
            self.answer(question, Error("cancelled", "the caller has gone"))


_lock = threading.Lock()
_shared: Engine | None = None


def acquire() -> Engine:
    global _shared
    with _lock:
        if _shared is None or _shared.end:
            _shared = Engine()
        _shared.users += 1
        return _shared


def release(engine: Engine, wait: bool = True) -> None:
    """The last user ends the engine."""
    global _shared
    with _lock:
        engine.users -= 1
        if engine.users or engine.end:
            return
        if _shared is engine:
            _shared = None
    engine.shut_down(wait)


def _leave_engine_to_parent() -> None:
    """A child that kept the pipes would keep the engine alive after the parent's death."""
    global _lock, _shared
    engine, _shared, _lock = _shared, None, threading.Lock()
    if engine and not engine.end:
        engine.end = "it was opened before this process forked; open it again"
        engine._lock = threading.Lock()
        with open(os.devnull, "r+b") as nothing:
            for pipe in engine.pipes:
                with contextlib.suppress(ValueError):
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


os.register_at_fork(after_in_child=_leave_engine_to_parent)
