"""The connection to the `ascend-aot` command, and the memory that is shared with it."""

import json
import mmap
import os
import socket
import threading
import weakref
from collections import defaultdict, deque
from typing import Any

from .settings import SETTINGS

PADDING = 64
"""The emulator uses at most this much past the end of an allocation."""

IDLE_BYTES_KEPT = 256 << 20


class RefusedError(Exception):
    """The command's answer to a request that failed."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Link:
    """One JSON request a line, each answered in turn."""

    def __init__(self) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(SETTINGS.socket)
        self._socket, self._replies = connection, connection.makefile("rb")
        self._lock = threading.RLock()
        self._unanswered = 1
        with open(self._reply(), "r+b") as shared:
            self._arena = mmap.mmap(shared.fileno(), 0)
        self._end = 0
        self._idle: defaultdict[int, list[int]] = defaultdict(list)
        self._idle_bytes = 0
        self._released: deque[tuple[int, int]] = deque()
        self._to_detach: list[int] = []
        self.allocated_bytes = 0
        self.process = os.getpid()

    def call(self, name: str, **fields: Any) -> Any:
        with self._lock:
            self._catch_up()
            request = json.dumps({"released": self._to_detach, "call": {name: fields}})
            self._to_detach = []
            self._unanswered += 1
            self._socket.sendall(request.encode() + b"\n")
            return self._reply()

    def allocate(self, size: int) -> tuple[int, memoryview]:
        """Shared memory and its offset. It is released when the view is."""
        room = 1 << (size + PADDING - 1).bit_length()
        with self._lock:
            self._catch_up()
            if self._idle[room]:
                start = self._idle[room].pop()
                self._idle_bytes -= room
            else:
                alignment = min(room, mmap.PAGESIZE)
                start = -(-self._end // alignment) * alignment
                if start + room > len(self._arena):
                    raise RefusedError("memory", f"the device has no room for {size} bytes")
                self._end = start + room
            self.allocated_bytes += room
        view = memoryview(self._arena)[start : start + size]
        # A finaliser can run inside any of these methods, so it only leaves a note.
        weakref.finalize(view, self._released.append, (start, room)).atexit = False
        return start, view

    def _catch_up(self) -> None:
        # An interrupt or a test's time-out can leave a launch running.
        while self._unanswered:
            self._read()
        while self._released:
            start, room = self._released.popleft()
            self._to_detach.append(start)
            self._idle[room].append(start)
            self._idle_bytes += room
            self.allocated_bytes -= room
            if self._idle_bytes > IDLE_BYTES_KEPT and room >= mmap.PAGESIZE:
                self._arena.madvise(mmap.MADV_REMOVE, start, room)

    def _read(self) -> Any:
        line = self._replies.readline()
        if not line:
            raise ConnectionError("the `ascend-aot` command has ended")
        self._unanswered -= 1
        return json.loads(line)

    def _reply(self) -> Any:
        reply = self._read()
        if "Err" in reply:
            raise RefusedError(**reply["Err"])
        return reply["Ok"]


_link: Link | None = None
_connecting = threading.Lock()


def link() -> Link:
    global _link
    with _connecting:
        _link = _link or Link()
    if _link.process != os.getpid():
        raise RuntimeError(
            "a forked process cannot use the NPU after its parent has; use the 'spawn' start method"
        )
    return _link
