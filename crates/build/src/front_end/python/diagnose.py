"""Turns an exception into a message at a line of the user's own code."""

import ast
import re
import subprocess
import traceback
from typing import Any

from triton.compiler import CompilationError
from triton.language import constexpr

from . import adapt
from .loader import Loader
from .mistake import MistakeError, Position
from .placeholder import missing_module

ADAPTER_ERROR = re.compile(r"^(.+?):(\d+):\d+: error: (.*)$", re.MULTILINE)
ADAPTER_LINES_SHOWN = 8


def explain(error: BaseException, loader: Loader, fallback: Position | None) -> MistakeError:
    if isinstance(error, MistakeError):
        return MistakeError(str(error), error.position or fallback)
    if isinstance(error, SyntaxError) and error.filename and loader.is_users(error.filename):
        position = (loader.relative(error.filename), error.lineno or 1)
        return MistakeError(f"{type(error).__name__}: {error.msg}", position)
    if isinstance(error, CompilationError):
        return _in_kernel(error, loader, fallback)
    if isinstance(error, subprocess.CalledProcessError) and fallback is not None:
        return _in_adapter(error, loader, fallback)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if loader.is_users(frame.filename):
            fallback = (loader.relative(frame.filename), frame.lineno or 1)
            break
    return MistakeError(_describe(error), fallback, key="source")


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _in_kernel(outermost: CompilationError, loader: Loader, at: Position | None) -> MistakeError:
    """Takes the innermost line that is the user's, and the innermost message."""
    message = "Triton cannot compile this"
    error: BaseException | None = outermost
    while isinstance(error, CompilationError):
        message = error.error_message or message
        function = adapt.FUNCTIONS_BY_TEXT.get(error.src)
        if function is not None and loader.is_users(function.fn.__code__.co_filename):
            file, first_line = adapt.position(function, loader)
            at = (file, first_line + getattr(error.node, "lineno", 1) - 1)
            may_lack = error.__cause__ is None or "Placeholder" in str(error.__cause__)
            if may_lack and (lost := _lost_name(error.node, function, at, loader)):
                return lost
        error = error.__cause__
    return MistakeError(message if error is None else _describe(error), at)


def _lost_name(node: ast.AST, function: Any, at: Position, loader: Loader) -> MistakeError | None:
    """The real cause, if the failing code uses a name that the import could not provide."""
    for name in (each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
        value = function.__globals__.get(name)
        if module := missing_module(value.value if isinstance(value, constexpr) else value):
            return MistakeError(
                f"`{name}` comes from `{module}`, which was not found; a kernel can use Triton, "
                "and Python files beside its own file or beside the manifest",
                at,
            )
        if (error := loader.undefined.get((function.fn.__module__, name))) is not None:
            cause = explain(error, loader, at)
            return MistakeError(
                f"{cause}\n{at[0]}:{at[1]} needs `{name}` from here", cause.position
            )
    return None


def _in_adapter(error: subprocess.CalledProcessError, loader: Loader, at: Position) -> MistakeError:
    log = error.stderr.decode(errors="replace")
    start = "Triton-Ascend cannot lower this to linalg IR"
    for file, line, message in ADAPTER_ERROR.findall(log):
        if file in loader.sources:
            return MistakeError(f"{start}: {message}", (file, int(line)))
    head = "\n".join(log.splitlines()[:ADAPTER_LINES_SHOWN])
    return MistakeError(f"{start} (status {error.returncode}):\n{head}", at)
