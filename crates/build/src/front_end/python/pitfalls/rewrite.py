"""Changes to the text of a module."""

import re
from collections.abc import Callable

from .ttir import Module, Op, Value, element, shape


class Rewrite:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._lines = list(module.lines)
        self._added: dict[int, list[str]] = {}
        self._count = 0
        self.changed: list[Op] = []

    def add(self, before: Op, code: str) -> str:
        """Inserts an operation, and gives the name of its result."""
        self._count += 1
        name = f"%mended{self._count}"
        self._added.setdefault(before.number, []).append(f"{name} = {code}{before.location}")
        return name

    def replace(self, op: Op, code: str, location: str = "") -> None:
        self.changed.append(op)
        self._lines[op.number] = f"{op.results[0].name} = {code}{location or op.location}"

    def edit(self, op: Op, pattern: str, new: str) -> None:
        line = re.sub(pattern, new, self._lines[op.number], count=1)
        if line != self._lines[op.number]:
            self.changed.append(op)
            self._lines[op.number] = line

    def calculator(self, before: Op, type_: str) -> Callable[..., str]:
        """A function that inserts `arith` operations on one type. Numbers become constants."""

        def calculate(name: str, *operands: str | int) -> str:
            names = [
                each if isinstance(each, str) else self.add(before, literal(each, type_))
                for each in operands
            ]
            return self.add(before, f"arith.{name} {', '.join(names)} : {type_}")

        return calculate

    def copy(self, op: Op, name: str, type_: str) -> str:
        return self.add(op, f"bufferization.alloc_tensor() copy({name}) : {type_}")

    def one(self, op: Op) -> str:
        """An i32 that the compiler cannot fold away."""
        return self.calculator(op, "i32")("minsi", self.add(op, "tt.get_num_programs x : i32"), 1)

    def times_one(self, op: Op, value: Value, type_: str) -> str:
        """The same value, but computed: a tile passes through the vector cores."""
        kind, one = element(type_), self.one(op)
        if kind != "i32":
            cast = "sitofp" if "f" in kind else "trunci" if bits(kind) < 32 else "extsi"
            one = self.add(op, f"arith.{cast} {one} : i32 to {kind}")
        if shape(type_):
            one = self.add(op, f"tt.splat {one} : {kind} -> {type_}")
        return self.calculator(op, type_)("mulf" if "f" in kind else "muli", value.name, one)

    def text(self) -> str:
        lines = enumerate(self._lines)
        return "".join(
            f"{each}\n" for at, line in lines for each in (*self._added.get(at, ()), line)
        )


def literal(number: int, type_: str) -> str:
    return f"arith.constant {f'dense<{number}>' if shape(type_) else number} : {type_}"


def bits(type_: str) -> int:
    return int(element(type_)[1:])
