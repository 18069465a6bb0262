"""Python's values as the protocol's JSON, and back."""

import base64
import dataclasses
import json
import math
import os
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

_THIRTY_YEARS = 1e9
_SECONDS = {
    "backoff",
    "call_timeout",
    "connect_timeout",
    "lock_timeout",
    "max_call_time",
    "patience",
    "timeout",
}
# The engine serves many workspaces, and so has no current directory of the caller's.
_HOST_PATHS = {
    "config_file",
    "dir",
    "file",
    "host_dir",
    "host_roots",
    "known_hosts_files",
    "state_dir",
    "to_dir",
}


def to_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def absolute(path: str | os.PathLike[str]) -> str:
    """Keeps `..` and a final slash, whose meaning the engine knows."""
    text = os.fsdecode(path)
    return text if not text or os.path.isabs(text) else os.path.join(os.getcwd(), text)


def _plain(value: object, is_path: bool) -> object:
    if isinstance(value, str | os.PathLike):
        return absolute(value) if is_path else os.fsdecode(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return to_text(bytes(value))
    if isinstance(value, Mapping):
        return encode(value)
    if dataclasses.is_dataclass(value):
        return encode(vars(value))
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, is_path) for item in value]
    return value


def _is_inexact(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_is_inexact, value))
    return (
        isinstance(value, str)
        and not value.isascii()
        and value.encode("utf-8", "replace").decode() != value
    )


def _base64(text: str) -> str:
    return base64.b64encode(to_bytes(text)).decode()


def encode(options: Mapping[str, object]) -> Json:
    """Leaves out None. A callback travels as `true`, and text that is not UTF-8 as base64."""
    fields: Json = {}
    for key, given in options.items():
        value: Any = _plain(given, key in _HOST_PATHS)
        if key in _SECONDS and value is not None:
            if not isinstance(value, int | float) or math.isnan(value):
                raise TypeError(f"{key} must be a number of seconds, not {given!r}")
            fields[key + "_ms"] = round(min(value, _THIRTY_YEARS) * 1000)
        elif _is_inexact(value):
            exact = _base64(value) if isinstance(value, str) else list(map(_base64, value))
            fields[key + "_base64"] = exact
        elif value is not None:
            fields[key] = True if callable(value) else value
    return fields


def _take_exact_bytes(value: object) -> None:
    if isinstance(value, list):
        for item in value:
            _take_exact_bytes(item)
    elif isinstance(value, dict):
        for key, item in list(value.items()):
            if key.endswith("_base64"):
                value[key.removesuffix("_base64")] = _from_base64(value.pop(key))
            elif key not in ("assets", "projects"):  # Their keys are the user's own.
                _take_exact_bytes(item)


def _from_base64(value: str | list[str]) -> object:
    if isinstance(value, list):
        return [_from_base64(item) for item in value]
    return to_text(base64.b64decode(value))


def decode(line: bytes) -> Json:
    """Bytes that are not UTF-8 become surrogates, as in `os.fsdecode`."""
    message: Json = json.loads(line)
    if b'_base64"' in line:
        _take_exact_bytes(message)
    return message
