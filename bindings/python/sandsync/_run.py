"""A user's command, on a transport or in a workspace."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator

from ._calls import Call, Handler, Handlers
from ._engine import Question
from ._handle import Handle
from ._wire import to_bytes
from .options import RunOptions
from .reports import RunResult, read_run_result


def _pieces(chunks: Iterable[str | bytes]) -> Iterator[bytes]:
    """None is empty, which would end the input, or too long for a message."""
    size = 1 << 20
    for chunk in chunks:
        data = to_bytes(chunk) if isinstance(chunk, str) else chunk
        yield from (data[at : at + size] for at in range(0, len(data), size))


async def _async_pieces(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        for piece in _pieces([chunk]):
            yield piece


def _input_handler(source: str | bytes | Iterable[bytes] | AsyncIterable[bytes]) -> Handler:
    if isinstance(source, AsyncIterable):
        coming = _async_pieces(source)

        async def next_piece(question: Question) -> bytes:
            return await anext(coming, b"")

        return Handler(next_piece, lambda data, _: {"data": data})
    pieces = _pieces([source] if isinstance(source, str | bytes | bytearray) else source)
    # It may wait for the command's output, which the caller's thread must stay free to deliver.
    return Handler(lambda _: next(pieces, b""), lambda data, _: {"data": data}, needs_thread=True)


def run_call(handle: Handle, command: str, options: RunOptions) -> Call[RunResult]:
    def show(question: Question) -> object:
        sink = (
            options.get("on_out") if question.params["stream"] == "out" else options.get("on_err")
        )
        return sink and sink(to_bytes(question.params["data"]))

    handlers: Handlers = {("output", None): Handler(show)}
    if (source := options.get("input")) is not None:
        handlers["input", None] = _input_handler(source)
    env = [{"name": name, "value": value} for name, value in (options.get("env") or {}).items()]
    params = {**options, "command": command, "env": env, "input": source is not None}
    return handle.call("run", params, read_run_result, handlers)
