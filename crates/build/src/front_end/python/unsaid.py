"""What Triton knows while it compiles, and leaves out of its result or its exception."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from triton.language import semantic

from .mistake import MistakeError
from .pitfalls.ttir import position

DROPPED = (
    "this assertion is dropped; to keep it, launch with `debug=True`, or give the manifest "
    "`options = { debug = true }`"
)
BYTE_AS_MASK = "; a Boolean that is loaded from memory is an i8, so add `.to(tl.int1)`"


@contextlib.contextmanager
def assertions(keep: bool, remarks: list[dict[str, Any]]) -> Iterator[None]:
    """Compiles the user's assertions, or adds a warning to `remarks` for each that is dropped.

    Triton's own `debug` would also write files, and check all integer arithmetic in i64.
    """
    device_assert = semantic.device_assert

    def note(condition: Any, message: str, builder: Any) -> None:
        caller = sys._getframe(1)
        # Triton's own checks for overflow come here too, and so do assertions on constants.
        written = caller.f_locals.get("cond") if caller.f_code.co_name == "device_assert" else True
        if not hasattr(written, "handle") and written:
            return
        if keep:
            builder.create_assert(condition.handle, message)
        elif at := position(str(builder.get_loc())):
            remarks.append({"file": at[0], "line": at[1], "message": DROPPED})

    semantic.device_assert = note
    try:
        yield
    finally:
        semantic.device_assert = device_assert


@contextlib.contextmanager
def verifier_errors() -> Iterator[None]:
    """MLIR writes the cause of "PassManager::run failed" straight to standard error."""
    with tempfile.TemporaryFile() as log:
        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        except RuntimeError as error:
            log.seek(0)
            for line in log.read().decode(errors="replace").splitlines():
                location, is_error, cause = line.partition(": error: ")
                if is_error:
                    is_byte = "must be 1-bit" in cause and cause.endswith(("i8>'", "'i8'"))
                    message = f"Triton rejects this: {cause}{BYTE_AS_MASK if is_byte else ''}"
                    raise MistakeError(message, position(location)) from error
            raise
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
