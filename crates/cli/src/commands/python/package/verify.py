"""`--verify`: each launch runs in Triton's interpreter too."""

import struct
from typing import Any

import torch
from ascend_aot_front_end.interpreter import compare
from ascend_aot_front_end.interpreter.dump import Launch
from ascend_aot_front_end.interpreter.trial import CannotRunError
from numpy import frombuffer, uint8

from .compiler import FILES, LOWERING, warn_once
from .describe import Variant
from .errors import MiscompileError
from .link import link
from .memory import Allocation

Operand = tuple[dict[str, Any], Allocation | None]


def _copy(allocation: Allocation) -> Any:
    """Not through `Tensor.numpy`, since PyTorch may have been imported without NumPy."""
    data = bytearray(allocation.size)
    torch.frombuffer(data, dtype=torch.uint8).untyped_storage().copy_(allocation.shared)
    return frombuffer(data, uint8)


class Witness:
    """Keeps what a launch can reach, from before it runs."""

    def __init__(self, is_written: dict[Allocation, bool]) -> None:
        self._is_written = is_written
        self._before = {each: _copy(each) for each in is_written}
        self._addresses = {each: link().call("address", **each.chunk) for each in is_written}

    def judge(
        self, variant: Variant, grid: list[int], operands: list[Operand], written: list[bool]
    ) -> None:
        __tracebackhide__ = True
        name, launch = variant.kernel.__name__, self._launch(variant, grid, operands, written)
        try:
            with LOWERING:
                verdict = compare.judge(launch, variant.kernel, variant.constants, _file_name)
        except CannotRunError as error:
            warn_once(f"--verify cannot compare `{name}`: {error}")
            return
        if "differs" in verdict:
            raise MiscompileError(
                f"`{name}` differs from Triton's interpreter: {verdict['differs']}"
            )

    def _launch(
        self, variant: Variant, grid: list[int], operands: list[Operand], written: list[bool]
    ) -> Launch:
        buffers = {
            each: {
                "name": hex(at),
                "scalar": "u8",
                "address": at,
                "written": self._is_written[each],
            }
            for each, at in self._addresses.items()
        }
        arguments, values = [], []
        given = zip(variant.signature.items(), operands, written, strict=True)
        for (name, spelling), (operand, allocation), is_written in given:
            scalar, access = spelling.lstrip("*"), "read_write" if is_written else "read"
            kind = "value" if scalar == spelling else {"pointer": access}
            arguments.append({"name": name, "scalar": scalar, "kind": kind})
            if allocation is None:
                values.append(_bits(operand, scalar))
            else:
                values.append(self._addresses[allocation] + operand["tensor"][1])
                buffers[allocation].update(name=name, scalar=scalar)
        owners = {at: each for each, at in self._addresses.items()}

        def contents(buffer: dict[str, Any], when: str) -> Any:
            allocation = owners[buffer["address"]]
            return _copy(allocation) if when == "after" else self._before[allocation].copy()

        record = {"arguments": arguments, "values": values, "grid": grid}
        return Launch({**record, "buffers": list(buffers.values())}, contents)


def _bits(operand: dict[str, Any], scalar: str) -> int:
    bits: int = operand["float" if "float" in operand else "bits"]
    if "float" not in operand or scalar == "fp64":
        return bits
    (value,) = struct.unpack("<d", bits.to_bytes(8, "little"))
    return int(torch.tensor(value, dtype=torch.float32, device="cpu").view(torch.int32)) % (1 << 32)


def _file_name(file: str) -> str | None:
    return FILES.relative(file) if FILES.is_users(file) else None
