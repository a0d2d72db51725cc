"""Runs a kernel's statements.

Triton's interpreter runs a kernel as Python, where a loop's counter has no type and `and` does not
mean what it does in a kernel. Here Triton's code generator evaluates the expressions, with the
interpreter's builder in place of the compiler's, and only the control flow is ours.
"""

import ast
import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import triton.language as tl
from triton.compiler import code_generator
from triton.compiler.code_generator import CodeGenerator, _is_triton_value
from triton.language import semantic
from triton.runtime.jit import get_jit_fn_file_line

from . import folds
from .arithmetic import held_as
from .builder import Builder
from .trial import CannotRunError

FileNames = Callable[[str], str | None]
"""Gives the name in messages of a file that is the user's."""

LONGEST_WHILE = 100_000
"""A loop that goes on is waiting for another block, which will not run until this one ends."""


@contextlib.contextmanager
def mended_triton() -> Iterator[None]:
    """Nothing can be compiled meanwhile."""
    kinds = (tl.dtype, tl.pointer_type, tl.block_type)
    changes: list[tuple[Any, str, Any]] = [(each, "to_ir", lambda self, _: self) for each in kinds]
    for fold in (folds.reduce, folds.associative_scan):
        changes += [
            (each, fold.__name__, tl.core.builtin(fold)) for each in (tl, tl.core, tl.tensor)
        ]
    for hint in ("multiple_of", "max_contiguous", "max_constancy"):
        changes.append((semantic, hint, lambda tile, values: tile))
    # Ascend pads with zeros where `other` is left out. Triton promises nothing.
    ascend = inspect.unwrap(tl.load).__globals__["semantic"]
    load = ascend._load_legacy
    changes.append((ascend, "_load_legacy", lambda *given: load(*given[:-2], False, given[-1])))
    # The code generator works out a function's signature at every call.
    changes.append((code_generator, "inspect", SimpleNamespace(signature=_signature)))
    with contextlib.ExitStack() as undo:
        for change in changes:
            undo.enter_context(mock.patch.object(*change))
        undo.enter_context(np.errstate(all="ignore"))
        yield


_remembered_signature = functools.lru_cache(maxsize=1024)(inspect.signature)


def _signature(function: Any) -> inspect.Signature:
    return _remembered_signature(getattr(function, "__func__", function))


@functools.cache
def _parsed(function: Any) -> tuple[list[ast.stmt], int]:
    """A function's statements, and the line before that of its `def`."""
    return function.parse().body[0].body, get_jit_fn_file_line(function)[1] - 1


class _Return(BaseException):
    def __init__(self, value: Any) -> None:
        self.value = value


class Walker(CodeGenerator):  # type: ignore[misc]
    """One call of one function."""

    def __init__(self, function: Any, builder: Builder, files: FileNames) -> None:
        self.jit_fn, self.builder, self._files = function, builder, files
        self.gscope = function.__globals__
        self.lscope: dict[str, Any] = {}
        self.local_defs: dict[str, Any] = {}
        # The compile has judged which globals the kernel may read.
        self.visiting_arg_default_value = True
        self._file = files(function.fn.__code__.co_filename)

    def dereference_name(self, name: str) -> Any:
        for scope in (self.lscope, self.gscope, self.builtin_namespace):
            if name in scope:
                return scope[name]
        raise NameError(f"{name} is not defined")

    def run(self, arguments: dict[str, Any]) -> Any:
        for name, value in arguments.items():
            self.lscope[name] = value if _is_triton_value(value) else tl.constexpr(value)
        line = self.builder.line
        try:
            self.visit_compound_statement(_parsed(self.jit_fn)[0])
            result = None
        except _Return as returned:
            result = returned.value
        self.builder.line = line
        return result

    def call_JitFunction(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        bound = function.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return Walker(function, self.builder, self._files).run(bound.arguments)

    def visit(self, node: ast.AST | None) -> Any:
        if node is None:
            return None
        if self._file is not None and isinstance(node, ast.stmt) and hasattr(node, "lineno"):
            self.builder.line = f"{self._file}:{_parsed(self.jit_fn)[1] + node.lineno}"
        visit: Any = getattr(self, f"visit_{type(node).__name__}", self.generic_visit)
        return visit(node)

    def visit_Constant(self, node: ast.Constant) -> Any:
        return tl.constexpr(node.value)

    def visit_Return(self, node: ast.Return) -> None:
        value = self.visit(node.value)
        if isinstance(value, tuple):
            raise _Return(tuple(self._tensor(each) for each in value))
        raise _Return(None if value is None else self._tensor(value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        # A loop's body defines its constants again at each round.
        if isinstance(node.target, ast.Name) and "constexpr" in ast.unparse(node.annotation):
            self.lscope.pop(node.target.id, None)
        super().visit_AnnAssign(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if not isinstance(node.op, ast.Not):
            return super().visit_UnaryOp(node)
        operand = self.visit(node.operand)
        if isinstance(operand, tl.tensor):
            # Python's meaning. Ascend's front end inverts an integer's bits.
            return semantic.equal(operand, self._tensor(0), self.builder)
        return tl.constexpr(not operand)

    def visit_If(self, node: ast.If) -> None:
        self.visit_compound_statement(node.body if self._holds(node.test) else node.orelse)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        test = self.visit(node.test)
        value = self.visit(node.body if _truth(test) else node.orelse)
        return self._tensor(value) if isinstance(test, tl.tensor) else value

    def visit_While(self, node: ast.While) -> None:
        for _ in range(LONGEST_WHILE):
            if not self._holds(node.test):
                return
            self.visit_compound_statement(node.body)
        raise CannotRunError(f"a `while` loop has not ended after {LONGEST_WHILE} rounds")

    def visit_For(self, node: Any) -> None:
        kind = self.visit(node.iter.func)
        if kind is tl.static_range:
            super().visit_For(node)
            return
        args = [self.visit(each) for each in node.iter.args]
        keywords = dict(self.visit(each) for each in node.iter.keywords)
        span = (tl.range if kind is range else kind)(*args, **keywords)
        bounds = [self._tensor(each) for each in (span.start, span.end, span.step)]
        dtype = functools.reduce(semantic.integer_promote_impl, (each.dtype for each in bounds))
        for count in range(*(int(each.handle.data.item()) for each in bounds)):
            self.set_value(node.target.id, folds.tensor(np.array(count, held_as(dtype)), dtype))
            self.visit_compound_statement(node.body)

    def _holds(self, test: ast.expr) -> bool:
        return _truth(self.visit(test))

    def _tensor(self, value: Any) -> Any:
        return semantic.to_tensor(value, self.builder)


def _truth(value: Any) -> bool:
    if not isinstance(value, tl.tensor):
        return bool(value)
    if value.handle.data.size > 1:
        raise folds.TileAsConditionError("a whole tile is the condition of an `if`")
    return bool(value.handle.data.item())
