"""Appends notes to the file that the harness reads. Nothing here may raise into the host."""

from __future__ import annotations

import functools
import json
import os
import sys
import threading
from typing import Any, Callable, NamedTuple

from . import stack
from .texts import texts_of


class Note(NamedTuple):
    kind: str
    value: object
    """What holds its texts."""
    to: str | None = None
    """A write's stream or file."""
    frames: list[stack.Frame] | None = None
    """The current ones, by default."""


MOST_BYTES = 128 << 20
_PATH = os.path.join(os.path.dirname(__file__), "..", "..", "notes.jsonl")
_write = os.write
_state = threading.local()


def note(describe: Callable[[], Note | None]) -> None:
    """Writes the note that `describe` gives, if it gives one. What that itself causes is not noted."""
    if getattr(_state, "is_busy", False):
        return
    _state.is_busy = True
    try:
        described = describe()
        # Python attaches the error being handled to any other, even one that `os.getenv` catches itself.
        texts = texts_of(described.value, with_context=described.kind != "error") if described else []
        if described and texts:
            _append(
                {
                    "kind": described.kind,
                    "to": described.to,
                    "texts": texts,
                    "entry": getattr(sys.modules["__main__"], "__file__", None),
                    "stack": described.frames or stack.current(),
                    "caller": stack.task_start(),
                }
            )
    except Exception:
        pass  # The harness then names no line.
    finally:
        _state.is_busy = False


def _append(fields: dict[str, object]) -> None:
    line = json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n"
    # Opened each time: a daemon closes all its descriptors, and the number may then be a file of its own.
    file = os.open(_PATH, os.O_WRONLY | os.O_APPEND)
    try:
        if os.fstat(file).st_size < MOST_BYTES:
            _write(file, line)
    finally:
        os.close(file)


def note_calls(owner: object, method: str, describe: Callable[..., Note | None]) -> None:
    """Notes each call of a method, before it is made. `describe` gets its arguments."""
    original = getattr(owner, method, None)
    if original is None:
        return

    @functools.wraps(original)
    def noting(*args: Any, **named: Any) -> Any:
        note(lambda: describe(*args, **named))
        return original(*args, **named)

    setattr(owner, method, noting)
