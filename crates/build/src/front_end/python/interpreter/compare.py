"""Judges what a device wrote."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from triton.compiler.code_generator import str_to_ty

from .builder import Builder
from .dump import Launch
from .memory import Memory, from_storage, storage
from .trial import EPSILON, Array, CannotRunError, Trial
from .walker import FileNames, Walker, mended_triton

TRIALS = 20
MARGIN = 3
"""A device may stray this many times as far as any trial did."""

SMALLEST_STEP = {"fp16": 2.0**-24, "bf16": 2.0**-126, "fp32": 2.0**-126, "fp64": 2.0**-1022}


class Doubts:
    """The elements of one allocation for which the device's value is not yet accounted for."""

    def __init__(self, launch: Launch, buffer: dict[str, Any], memory: Memory) -> None:
        self._record, self._buffer = launch.record, buffer
        self._type, self._line = str_to_ty(buffer["scalar"]).name, ""
        if buffer["address"] in memory.stores:
            self._type, self._line = memory.stores[buffer["address"]]
        got = self._stored(launch.contents(buffer, "after"))
        wanted = self._stored(memory.contents[buffer["address"]])
        bits = f"u{got.itemsize}"
        self.indices = np.flatnonzero(got.view(bits) != wanted.view(bits))
        self._got, self._wanted = self._values(got), self._values(wanted)
        self._allowed = np.zeros(self.indices.size)
        self.left_open = 0
        if self._type in EPSILON:
            # A small number of last places needs no trial.
            places = 1 if self._type in ("fp16", "bf16") else 4
            step = np.abs(self._wanted) * EPSILON[self._type] + SMALLEST_STEP[self._type]
            self._allowed = np.nan_to_num(step, posinf=0.0) * places
            self._drop(_distance(self._got, self._wanted) <= self._allowed)

    def weigh(self, memory: Memory) -> None:
        """Accepts the elements that another trial moves about as far."""
        other = self._values(self._stored(memory.contents[self._buffer["address"]]))
        if self._type in EPSILON:
            moved = _distance(other, self._wanted)
            is_open = np.isinf(moved)
            accepted = _distance(self._got, self._wanted) <= self._allowed + MARGIN * moved
        else:
            # Nearness means nothing for an index or a ticket.
            is_open = accepted = other != self._wanted
        self.left_open += int(np.count_nonzero(is_open))
        self._drop(accepted)

    def describe(self) -> str:
        size = storage(self._type).itemsize
        name, offset = self._argument_at(self._buffer["address"] + int(self.indices[0]) * size)
        got, wanted = (_spell(each[0], self._type) for each in (self._got, self._wanted))
        store = f"stored at {self._line}" if self._line else "which the kernel does not store to"
        return (
            f"{name}[{offset // size}] is {got}, and the interpreter gives {wanted} "
            f"(elements that differ in `{name}`, {store}: {self.indices.size})"
        )

    def _argument_at(self, address: int) -> tuple[str, int]:
        """The nearest pointer at or before an address, a written one first, and the distance."""
        pairs = zip(self._record["arguments"], self._record["values"], strict=True)
        nearest = [
            (argument["kind"] == {"pointer": "read"}, address - value, argument["name"])
            for argument, value in pairs
            if argument["kind"] != "value" and self._buffer["address"] <= value <= address
        ]
        whole = (False, address - self._buffer["address"], self._buffer["name"])
        _, offset, name = min(nearest, default=whole)
        return name, offset

    def _stored(self, data: Array) -> Array:
        dtype = storage(self._type)
        return data[: data.size - data.size % dtype.itemsize].view(dtype)

    def _values(self, stored: Array) -> Array:
        values = from_storage(stored[self.indices], self._type)
        return values.astype(np.float64) if self._type in EPSILON else values

    def _drop(self, accepted: Array) -> None:
        self.indices, self._allowed = self.indices[~accepted], self._allowed[~accepted]
        self._got, self._wanted = self._got[~accepted], self._wanted[~accepted]


def _distance(a: Array, b: Array) -> Array:
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(is_same, 0.0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))


def _spell(value: Any, name: str) -> str:
    return str(np.float32(value) if name in EPSILON and name != "fp64" else value)


def judge(
    launch: Launch, kernel: Any, constants: dict[str, Any], files: FileNames
) -> dict[str, Any]:
    """Where a launch `differs`, or how many elements its `agrees` leaves open."""
    arguments, grid = launch.arguments() | constants, launch.record["grid"]

    def run(trial: Trial) -> Memory:
        buffers = launch.record["buffers"]
        memory = Memory({each["address"]: launch.contents(each, "before") for each in buffers})
        builder = Builder(memory, trial)
        builder.set_grid_dim(*grid)
        try:
            for block in trial.blocks(int(np.prod(grid))):
                builder.set_grid_idx(*np.unravel_index(block, grid))
                Walker(kernel, builder, files).run(arguments)
        except Exception as error:
            cause: BaseException = error
            while cause.__cause__ is not None:
                cause = cause.__cause__
            why = cause if isinstance(cause, CannotRunError) else repr(cause)
            raise CannotRunError(f"{builder.line}: {why}") from error
        return memory

    with mended_triton():
        return _verdict(launch, run)


def _verdict(launch: Launch, run: Callable[[Trial], Memory]) -> dict[str, Any]:
    memory = run(Trial(0))
    written = [buffer for buffer in launch.record["buffers"] if buffer["written"]]
    doubts = [Doubts(launch, buffer, memory) for buffer in written]
    for number in range(1, TRIALS + 1):
        if not any(each.indices.size for each in doubts):
            break
        # A spoiled value may send a trial astray, and then it shows nothing.
        with contextlib.suppress(CannotRunError):
            memory = run(Trial(number))
            for each in doubts:
                each.weigh(memory)
    if places := [each.describe() for each in doubts if each.indices.size]:
        return {"differs": "; ".join(places)}
    return {"agrees": sum(each.left_open for each in doubts)}
