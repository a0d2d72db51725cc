"""Notes which environment variables the user's own files read."""

import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

EVERY_VARIABLE = "*"

# `os.getenv`, `os.environ.get` and `os.path.expandvars` read on their caller's behalf.
_GO_BETWEENS = ("os", "collections.abc", "posixpath", __name__)


def record_reads(is_users: Callable[[str], bool]) -> set[str]:
    """Returns the set that receives the name of each variable read from now on."""
    names: set[str] = set()
    environ_type: Any = type(os.environ)
    get_item, iterate = environ_type.__getitem__, environ_type.__iter__

    def note(name: str) -> None:
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_globals.get("__name__") in _GO_BETWEENS:
            frame = frame.f_back
        if frame is not None and is_users(frame.f_code.co_filename):
            names.add(name)

    def noting_get_item(environ: object, key: Any) -> Any:
        if isinstance(key, (str, bytes)):
            note(os.fsdecode(key))
        return get_item(environ, key)

    def noting_iterate(environ: object) -> Iterator[Any]:
        note(EVERY_VARIABLE)
        yield from iterate(environ)

    environ_type.__getitem__, environ_type.__iter__ = noting_get_item, noting_iterate
    return names


def reported(names: set[str]) -> list[str]:
    """A file that walks the environment reads names that say nothing of the file itself."""
    return [EVERY_VARIABLE] if EVERY_VARIABLE in names else sorted(names)
