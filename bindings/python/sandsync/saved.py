"""What the state directory holds."""

from dataclasses import dataclass

from ._calls import Call, perform
from ._engine import acquire, release
from ._wire import Json
from .options import HostPath


@dataclass(frozen=True)
class SavedState:
    name: str
    path: str
    host_dir: str
    sandbox_dir: str
    id: str
    bytes: int
    last_used: str
    revisions: dict[str, int]
    """Their `count`, `bytes`, `keep_days` and `keep_bytes`."""
    unfinished_restore: bool


def _call(method: str, params: Json) -> Json:
    engine = acquire()
    try:
        return perform(Call(engine, method, params, dict))
    finally:
        release(engine)


def list_saved_state(state_dir: HostPath | None = None) -> list[SavedState]:
    return [SavedState(**one) for one in _call("state.list", {"state_dir": state_dir})["states"]]


def remove_saved_state(name: str, state_dir: HostPath | None = None) -> None:
    """Forgets a sandbox, by `SavedState.name`. A directory's revisions go with its last one."""
    _call("state.remove", {"name": name, "state_dir": state_dir})
