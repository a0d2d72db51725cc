"""Lowers a kernel here, where its globals are, and has the command schedule the IR."""

import functools
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import triton
from ascend_aot_front_end import adapt, diagnose, lower
from ascend_aot_front_end.loader import Loader
from ascend_aot_front_end.mistake import MistakeError
from triton.compiler.errors import MLIRCompilationError

from . import describe
from .describe import Variant
from .link import RefusedError, link
from .settings import SETTINGS


@dataclass
class Program:
    number: int
    written: list[bool]
    linalg: str


class _Files(Loader):  # type: ignore[misc]
    """Names the user's files in full, as a traceback does."""

    def relative(self, file: str) -> str:
        return os.path.abspath(file)

    def is_users(self, file: str) -> bool:
        is_users = not Path(file).is_relative_to(Path(triton.__file__).parent)
        if is_users:
            self.sources[self.relative(file)] = b""
        return is_users


FILES = _Files(Path.cwd())
LOWERING = threading.RLock()


def install() -> None:
    adapt.triton_to_any_machine(FILES)


def compile_variant(variant: Variant) -> Program:
    kernel = variant.kernel
    defined_at = adapt.position(kernel, FILES)
    table = describe.table(variant)
    try:
        with LOWERING, mock.patch.dict(os.environ):
            lowered = lower.to_linalg(
                kernel,
                kernel.__name__,
                variant.signature,
                variant.constants,
                table["options"],
                SETTINGS.soc,
            )
    except (subprocess.CalledProcessError, MistakeError) as error:
        mistake = diagnose.explain(error, FILES, defined_at)
        raise _failure("{}:{}: {}".format(*mistake.position, mistake)) from None
    try:
        reply = link().call("compile", variant=table, lowered=lowered)
    except RefusedError as refusal:
        raise _failure(str(refusal)) from None
    for warning in reply.pop("warnings"):
        warn_once(warning)
    return Program(**reply, linalg=lowered["linalg"])


@functools.cache
def warn_once(message: str) -> None:
    # Not through `warnings`, which a suite may have turned into errors.
    print(f"warning: {message}", file=sys.stderr)


def _failure(message: str) -> Exception:
    """The type that Triton raises, and that its autotuner passes over."""
    error: Any = MLIRCompilationError("", "")
    error.args = (message,)
    error.message = message
    failure: Exception = error
    return failure
