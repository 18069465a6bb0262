"""Making a call, and answering its questions on the caller's thread or loop, in its context."""

import asyncio
import contextlib
import contextvars
import inspect
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from ._engine import Engine, Question
from ._wire import Json, encode
from .errors import Error
from .options import Flag

T = TypeVar("T")
_POLL_SECONDS = 0.05
_ONE_CANCEL_SECONDS = 0.5


@dataclass(frozen=True)
class Handler:
    """Answers one kind of question."""

    run: Callable[[Question], object]
    reply: Callable[[Any, Question], Json] = lambda value, question: {}
    """Makes the answer of what `run` gave, once that is awaited."""
    is_adapter: bool = False
    """Its failures are the engine's to retry. Any other ends the call, which raises it."""
    needs_thread: bool = False


Handlers = dict[tuple[str, int | None], Handler]
"""By method and subject."""


@dataclass(frozen=True)
class Call(Generic[T]):
    engine: Engine
    method: str
    params: Json
    read: Callable[[Json], T]
    handlers: Handlers = field(default_factory=dict)
    stop: Flag | None = None


def _start_thread(work: Callable[[], object]) -> None:
    threading.Thread(target=work, name="sandsync-worker", daemon=True).start()


class _Waiter(Generic[T]):
    """A call that is under way."""

    def __init__(self, call: Call[T]) -> None:
        self.call = call
        self.params = encode(call.params)
        self.id = next(call.engine.ids)
        self.context = contextvars.copy_context()
        self.response: Json | Error | None = None
        self.raised: BaseException | None = None
        self.adapter_failure: BaseException | None = None
        self._first_cancel = threading.Lock()

    def send(self) -> None:
        call = self.call
        # A watch still has its last round to make.
        if call.stop and call.stop.is_set() and call.method != "workspace.watch":
            raise Error("cancelled", "cancelled")
        try:
            call.engine.call(self.id, call.method, self.params, self)
            if call.stop:
                _start_thread(partial(self.follow, call.stop))
        except BaseException:
            self.abandon()
            raise

    def follow(self, stop: Flag) -> None:
        """On a thread of its own, since the caller's may be inside the adapter."""
        while self.response is None and not stop.is_set():
            time.sleep(_POLL_SECONDS)
        if self.response is None:
            self.cancel()

    def cancel(self) -> None:
        if self._first_cancel.acquire(blocking=False):
            self.call.engine.cancel(self.id)

    def abandon(self) -> None:
        self.cancel()
        self.response = self.response or Error("cancelled", "cancelled")
        self.call.handlers.clear()
        self.call.engine.abandon(self.id)

    def on_question(self, question: Question) -> None:
        raise NotImplementedError

    def on_response(self, response: Json | Error) -> None:
        raise NotImplementedError

    def end_with(self, error: BaseException) -> None:
        """The engine first winds the call up, for which it may need more answers."""
        self.raised = self.raised or error
        self.cancel()

    def handler(self, question: Question) -> Handler | None:
        return self.call.handlers.get((question.method, question.subject))

    def start(self, question: Question) -> object:
        handler = self.handler(question)
        if question.stop.is_set():
            raise Error("cancelled", "cancelled")
        return handler and handler.run(question)

    def succeed(self, question: Question, value: object) -> None:
        handler = self.handler(question)
        self.call.engine.answer(question, encode(handler.reply(value, question)) if handler else {})

    def fail(self, question: Question, error: BaseException) -> None:
        handler = self.handler(question)
        if isinstance(error, Exception) and handler and handler.is_adapter:
            self.adapter_failure = error
        elif not question.stop.is_set() or isinstance(error, KeyboardInterrupt | SystemExit):
            self.end_with(error)
        if not isinstance(error, Error):
            error = Error("outcome_unknown", f"{type(error).__name__}: {error}"[:10_000])
        self.call.engine.answer(question, error)

    def serve(self, question: Question) -> None:
        try:
            value = self.start(question)
            if inspect.iscoroutine(value):
                value.close()
                self.end_with(TypeError("an async callback needs AsyncWorkspace or AsyncTransport"))
                raise Error("cancelled", "cancelled")
            self.succeed(question, value)
        except BaseException as error:
            if not isinstance(error, Exception) and self.raised:
                raise
            self.fail(question, error)

    def serve_on_thread(self, question: Question) -> None:
        _start_thread(partial(self.context.copy().run, self.serve, question))

    def result(self) -> T:
        failure = self.response if isinstance(self.response, Error) else None
        if self.raised and failure and failure.code != "cancelled":
            raise self.raised from failure  # Such as that of a watch's last round.
        if self.raised:
            raise self.raised
        if isinstance(self.response, Error):
            raise self.response from self.adapter_failure
        return self.call.read(self.response or {})


class _Mailbox(threading.local):
    """One for each thread, so that a call made inside a callback serves the outer call too."""

    def __init__(self) -> None:
        self.queue: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()


_mailbox = _Mailbox()


class _BlockingWaiter(_Waiter[T]):
    def __init__(self, call: Call[T]) -> None:
        super().__init__(call)
        self.mail = _mailbox.queue

    def on_question(self, question: Question) -> None:
        handler = self.handler(question)
        if handler and handler.needs_thread:
            self.serve_on_thread(question)
        else:
            self.mail.put(partial(self.serve, question))

    def on_response(self, response: Json | Error) -> None:
        self.response = response  # Not in the mail, where an interrupt could lose it.
        self.mail.put(lambda: None)


def perform(call: Call[T]) -> T:
    """Ctrl-C cancels the call and waits for it to wind up. A second one waits no longer."""
    waiter = _BlockingWaiter(call)
    waiter.send()
    while waiter.response is None or not waiter.mail.empty():
        try:
            waiter.mail.get()()
        except BaseException as interrupt:
            if waiter.raised:
                waiter.abandon()
                raise
            waiter.end_with(interrupt)
    return waiter.result()


# A loop holds its tasks only weakly.
_tasks: set["asyncio.Task[None]"] = set()


class _AsyncWaiter(_Waiter[T]):
    def __init__(self, call: Call[T]) -> None:
        super().__init__(call)
        self.loop = asyncio.get_running_loop()
        self.awaited: set[asyncio.Future[None]] = set()
        self.responded: asyncio.Future[None] = self.loop.create_future()

    def soon(self, action: Callable[[], object]) -> bool:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self.loop.call_soon_threadsafe(action, context=self.context)
            return True
        return False

    def on_question(self, question: Question) -> None:
        handler = self.handler(question)
        if handler and handler.needs_thread and not handler.is_adapter:
            self.serve_on_thread(question)
        elif not self.soon(partial(self.start_task, question)):
            self.call.engine.answer(question, Error("cancelled", "the caller's loop is closed"))

    def on_response(self, response: Json | Error) -> None:
        self.response = response
        self.soon(partial(self.responded.set_result, None))

    def start_task(self, question: Question) -> None:
        task = self.loop.create_task(self.serve_async(question))
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
        if question.id is None:
            self.awaited.add(task)
            task.add_done_callback(self.awaited.discard)
        question.on_stop = partial(self.soon, task.cancel)

    async def serve_async(self, question: Question) -> None:
        try:
            value = self.start(question)
            self.succeed(question, await value if inspect.isawaitable(value) else value)
        except (Exception, asyncio.CancelledError) as error:
            self.fail(question, error)


async def perform_async(call: Call[T]) -> T:
    """A cancelled task waits for its call to wind up. Cancelling again gives a watch up."""
    waiter = _AsyncWaiter(call)
    waiter.send()
    # anyio cancels at every turn of the loop, which is all one request until there is a pause.
    pause: float | None = None
    while unfinished := {f for f in (waiter.responded, *waiter.awaited) if not f.done()}:
        try:
            await asyncio.wait(unfinished, timeout=pause)
            pause = None
        except asyncio.CancelledError as cancellation:
            if pause is None and isinstance(waiter.raised, asyncio.CancelledError):
                call.engine.cancel(waiter.id)
            pause = _ONE_CANCEL_SECONDS
            waiter.raised = cancellation
            waiter.cancel()
    return waiter.result()
