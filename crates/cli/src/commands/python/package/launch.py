"""A compiled kernel, and its launches on the emulator."""

import linecache
import operator
import re
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch
import triton

from . import describe, memory, verify
from .compiler import compile_variant
from .describe import Variant
from .errors import KernelFaultError
from .link import RefusedError, link
from .settings import SETTINGS

POSITION = re.compile(r"(/.+?):(\d+): ")


@dataclass
class _Trial:
    microseconds: float = 0
    saved: dict[memory.Allocation, Any] = field(default_factory=dict)


_thread = threading.local()


def estimate_microseconds(function: Callable[[], object]) -> float:
    """The profiler's estimate for the launches of `function`, whose writes are then undone."""
    outer = getattr(_thread, "trial", None)
    trial = _thread.trial = _Trial()
    try:
        function()
    finally:
        _thread.trial = outer
        for allocation, contents in trial.saved.items():
            allocation.shared.copy_(contents)
            allocation.after_launch()
    return trial.microseconds


class CompiledKernel:
    """What a launch and `warmup` return. It takes every argument that is no `tl.constexpr`."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant
        self._program = compile_variant(variant)
        self._names = [each.name for each in variant.kernel.params if not each.is_constexpr]
        self._is_recorded = not SETTINGS.record
        self.name = variant.kernel.__name__
        self.asm = {"ttadapter": self._program.linalg}
        self.metadata = SimpleNamespace(name=self.name, shared=1, **variant.options)
        self.n_regs = self.n_spills = 0

    def _init_handles(self) -> None:
        """Callers of `warmup` load the kernel with this. It is loaded already."""

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        def run(*values: Any, stream: object = None) -> None:
            self._check_specialisation(values)
            self.launch(grid, values)

        return run

    def _check_specialisation(self, values: Sequence[Any]) -> None:
        if len(values) != len(self._names):
            names = ", ".join(self._names)
            raise TypeError(f"`{self.name}` takes ({names}), not {len(values)} arguments")
        for name, value in zip(self._names, values, strict=True):
            if self._variant.constants.get(name) == 1 and value != 1:
                raise ValueError(
                    f"`{self.name}` was compiled for {name}=1, and a card would ignore {value}; "
                    f"list `{name}` in do_not_specialize"
                )

    def record(self, values: Iterable[Any]) -> None:
        if not self._is_recorded and getattr(_thread, "trial", None) is None:
            self._is_recorded = True
            remarks = describe.remarks(self._variant, values)
            more = {"remarks": remarks, "linalg": self._program.linalg}
            link().call("record", variant=describe.table(self._variant) | more)

    def launch(self, grid: Sequence[int], values: Sequence[Any]) -> None:
        __tracebackhide__ = True
        if not 1 <= len(grid) <= 3 or min(sides := [int(side) for side in grid]) < 0:
            raise ValueError(f"a grid has one to three sides, none negative; this is {grid}")
        signature, trial = self._variant.signature, getattr(_thread, "trial", None)
        with torch._C.DisableTorchFunction():
            operands = [
                _operand(name, signature[name], value)
                for name, value in zip(self._names, values, strict=True)
                if name in signature
            ]
            reached = {each: False for _, each in operands if each}
            reached |= dict.fromkeys(memory.EXPOSED, True)
            for (_, allocation), is_written in zip(operands, self._program.written, strict=True):
                if allocation and is_written:
                    reached[allocation] = True
            for allocation, is_written in reached.items():
                allocation.before_launch()
                if trial and is_written and allocation not in trial.saved:
                    trial.saved[allocation] = allocation.shared.clone()
            witness = verify.Witness(reached) if SETTINGS.verify and not trial else None
            try:
                microseconds = link().call(
                    "launch",
                    program=self._program.number,
                    grid=[*sides, 1, 1][:3],
                    operands=[operand for operand, _ in operands],
                    reached=[each.chunk for each in reached] if SETTINGS.check else [],
                    trial=trial is not None,
                )
            except RefusedError as refusal:
                raise self._explain(refusal) from None
            for allocation, is_written in reached.items():
                if is_written:
                    allocation.after_launch()
            if witness and 0 not in sides:
                witness.judge(self._variant, [*sides, 1, 1][:3], operands, self._program.written)
        if trial:
            trial.microseconds += microseconds

    def _explain(self, refusal: RefusedError) -> Exception:
        if refusal.kind == "memory":
            exhausted: Exception = torch.cuda.OutOfMemoryError(str(refusal))
            return exhausted
        if refusal.kind != "fault":
            return RuntimeError(f"cannot launch `{self.name}`: {refusal}")
        position = POSITION.match(str(refusal))
        line = linecache.getline(position[1], int(position[2])).strip() if position else ""
        return KernelFaultError(f"{refusal}\n    {line}".rstrip())


def _operand(name: str, kind: str, value: Any) -> tuple[dict[str, Any], memory.Allocation | None]:
    if not kind.startswith("*"):
        if kind.startswith("fp"):
            return {"float": int.from_bytes(struct.pack("<d", value), "little")}, None
        return {"bits": operator.index(value) % (1 << 64)}, None
    if value is None or isinstance(value, int):
        return {"bits": value or 0}, None
    tensor = value.base if isinstance(value, triton.TensorWrapper) else value
    if not isinstance(tensor, torch.Tensor) or tensor.device.type != "cpu":
        raise TypeError(f"`{name}` must be a tensor with data, or a Python number; it is {value!r}")
    storage = tensor.untyped_storage()
    if not storage.nbytes():
        return {"bits": 0}, None
    allocation = memory.allocation_of(storage)
    offset = tensor.storage_offset() * tensor.element_size()
    return {"tensor": [allocation.chunk, offset]}, allocation
