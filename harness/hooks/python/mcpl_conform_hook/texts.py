"""The texts within a value, each with the name of the member that holds it."""

from __future__ import annotations

from collections.abc import Mapping
from types import FrameType, ModuleType, TracebackType

SHORTEST = 6
"""The harness takes no shorter text for a credential."""

MOST_VALUES = 20_000
"""An error may hold a client, and with it much of the heap."""


def _members(value: object) -> list[tuple[object, object]]:
    if isinstance(value, Mapping):
        return [pair for key, member in value.items() for pair in ((key, member), ("", key))]
    if isinstance(value, (list, tuple, set, frozenset)):
        return [("", member) for member in value]
    members: list[tuple[object, object]] = list(getattr(value, "__dict__", {}).items())
    if not isinstance(value, BaseException):
        # A url's class may keep its parts apart.
        return [("", str(value)), *members] if type(value).__name__.lower().endswith("url") else members
    attached = ("args", "filename", "exceptions", "__cause__", "__context__")
    return [("message", str(value)), *members, *((name, getattr(value, name, None)) for name in attached)]


def texts_of(root: object, with_context: bool) -> list[tuple[str, str]]:
    texts: list[tuple[str, str]] = []
    queue: list[tuple[object, object]] = [("", root)]
    seen: set[int] = set()
    for name, value in queue:
        if name == "__context__" and not with_context:
            continue
        if isinstance(value, (bytes, bytearray, memoryview)):
            texts.append((str(name), bytes(value).decode(errors="replace")))
        elif isinstance(value, (str, int)):
            texts.append((str(name), str(value)))
        elif not (callable(value) or isinstance(value, (FrameType, ModuleType, TracebackType))):
            if id(value) not in seen and len(queue) < MOST_VALUES:
                seen.add(id(value))
                queue += _members(value)
    return [named for named in texts if len(named[1]) >= SHORTEST]
