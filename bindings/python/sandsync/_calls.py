"""Making a call, and answering its questions on the caller's thread or loop, in its context."""

import asyncio
import contextlib
import contextvars
import inspect
import queue
import threading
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


class _Waiter(Generic[T]):
    """A call that is under way."""

    def __init__(self, call: Call[T]) -> None:
        self.call = call
        self.params = encode(call.params)
        self.id = 0
        self.response: Json | Error | None = None
        self.is_cancelled = False
        self.raised: BaseException | None = None
        self.adapter_failure: BaseException | None = None
        if call.stop and call.stop.is_set():
            raise Error("cancelled", "cancelled")

    def cancel(self) -> None:
        if not self.is_cancelled:
            self.is_cancelled = True
            self.call.engine.cancel(self.id)

    def poll(self) -> None:
        if self.call.stop and self.call.stop.is_set():
            self.cancel()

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

    def result(self) -> T:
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
        self.context = contextvars.copy_context()

    def on_question(self, question: Question) -> None:
        handler = self.handler(question)
        if handler and handler.needs_thread:
            serve = partial(self.context.copy().run, self.serve, question)
            threading.Thread(target=serve, name="sandsync-worker", daemon=True).start()
        else:
            self.mail.put(partial(self.serve, question))

    def on_response(self, response: Json | Error) -> None:
        self.mail.put(partial(setattr, self, "response", response))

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


def perform(call: Call[T]) -> T:
    """Ctrl-C cancels the call and waits for it to wind up. A second one waits no longer."""
    waiter = _BlockingWaiter(call)
    waiter.id = call.engine.call(call.method, waiter.params, waiter)
    while waiter.response is None:
        try:
            waiter.poll()
            waiter.mail.get(timeout=_POLL_SECONDS if call.stop else None)()
        except queue.Empty:
            pass
        except BaseException as interrupt:
            if waiter.raised:
                call.handlers.clear()
                call.engine.abandon(waiter.id)
                raise
            waiter.end_with(interrupt)
    return waiter.result()


# A loop holds its tasks only weakly.
_tasks: set["asyncio.Task[None]"] = set()


class _AsyncWaiter(_Waiter[T]):
    def __init__(self, call: Call[T]) -> None:
        super().__init__(call)
        self.loop = asyncio.get_running_loop()
        self.context = contextvars.copy_context()
        self.awaited: set[asyncio.Future[None]] = set()
        self.responded: asyncio.Future[None] = self.loop.create_future()

    def soon(self, action: Callable[[], object]) -> bool:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self.loop.call_soon_threadsafe(action, context=self.context)
            return True
        return False

    def on_question(self, question: Question) -> None:
        if not self.soon(partial(self.start_task, question)):
            self.call.engine.answer(question, Error("cancelled", "the caller's loop is closed"))

    def on_response(self, response: Json | Error) -> None:
        self.response = response
        self.soon(partial(self.responded.set_result, None))

    def start_task(self, question: Question) -> None:
        task = self.loop.create_task(self.serve(question))
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
        if question.id is None:
            self.awaited.add(task)
            task.add_done_callback(self.awaited.discard)
        question.on_stop = partial(self.soon, task.cancel)

    async def serve(self, question: Question) -> None:
        try:
            value = self.start(question)
            self.succeed(question, await value if inspect.isawaitable(value) else value)
        except (Exception, asyncio.CancelledError) as error:
            self.fail(question, error)


async def perform_async(call: Call[T]) -> T:
    """A cancelled task waits for its call to wind up."""
    waiter = _AsyncWaiter(call)
    waiter.id = call.engine.call(call.method, waiter.params, waiter)
    while unfinished := {f for f in (waiter.responded, *waiter.awaited) if not f.done()}:
        try:
            waiter.poll()
            await asyncio.wait(unfinished, timeout=_POLL_SECONDS if call.stop else None)
        except asyncio.CancelledError as cancellation:
            waiter.raised = cancellation
            waiter.cancel()
    return waiter.result()
