"""The rest of Triton's NumPy builder: memory, `dot`, and Ascend's extensions."""

import dataclasses
from operator import index
from typing import Any, NoReturn

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import BlockPointerHandle, TensorHandle

from .arithmetic import Arithmetic, Handle, Operation, held_as
from .memory import Memory, storage
from .trial import EPSILON, Array, CannotRunError, Trial, rounded

ATOMICS: dict[str, Operation] = {
    "ADD": np.add,
    "FADD": np.add,
    "MIN": np.minimum,
    "UMIN": np.minimum,
    "MAX": np.maximum,
    "UMAX": np.maximum,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "XCHG": lambda old, new: new,
}


class Builder(Arithmetic):
    def __init__(self, memory: Memory, trial: Trial) -> None:
        super().__init__(trial)
        self.memory = memory
        self.line = ""
        """The file and line of the user's statement that is running."""
        self.codegen_fns["min_dot_size"] = lambda lhs, rhs: (1, 1, 1)
        self.options: Any = dataclasses.replace(
            self.options,
            sanitize_overflow=False,
            default_dot_input_precision="ieee",
            allowed_dot_input_precisions=("ieee", "hf32", "tf32", "tf32x3"),
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("get_") and name.endswith("_attr"):
            return lambda value=None: value
        if name.startswith("create_"):
            raise CannotRunError(f"the interpreter lacks `{name.removeprefix('create_')}`")
        raise AttributeError(name)

    def create_splat(self, value: Handle, shape: list[int]) -> Handle:
        return TensorHandle(np.full(shape, value.data.flat[0]), value.dtype)

    def create_addptr(self, pointer: Handle, offset: Handle) -> Handle:
        size = held_size(pointer.dtype.element_ty)
        return TensorHandle(pointer.data + offset.data.astype(np.uint64) * size, pointer.dtype)

    def create_masked_load(self, pointer: Handle, mask: Handle, other: Handle, *_: Any) -> Handle:
        dtype, active = pointer.dtype.element_ty, _lanes(mask, pointer)
        values = np.zeros(active.shape, held_as(dtype))
        is_undefined = ~active if other is None else np.zeros_like(active)
        if other is not None:
            values[...] = other.data
        values[active], is_undefined[active] = self.memory.read(pointer.data[active], _name(dtype))
        return TensorHandle(self.trial.undefined(values, is_undefined), dtype)

    def create_masked_store(self, pointer: Handle, value: Handle, mask: Handle, *_: Any) -> None:
        active = _lanes(mask, pointer)
        # Of the lanes that store to one address, any may win.
        order = slice(None, None, -1 if self.trial.is_odd else 1)
        addresses = pointer.data[active][order]
        values = np.broadcast_to(value.data, active.shape)[active][order]
        self.memory.write(addresses, values, _name(pointer.dtype.element_ty), self.line)

    def create_tensor_pointer_load(
        self, block: Any, checked: list[int], padding: Any, *_: Any
    ) -> Handle:
        pointer, mask = _block_pointers(block, checked)
        fill = np.nan if padding == ir.PADDING_OPTION.PAD_NAN else 0
        other = None if padding is None else TensorHandle(np.array([fill]), None)
        return self.create_masked_load(pointer, mask, other)

    def create_tensor_pointer_store(
        self, block: Any, value: Handle, checked: list[int], *_: Any
    ) -> None:
        pointer, mask = _block_pointers(block, checked)
        self.create_masked_store(pointer, value, mask)

    def create_make_tensor_descriptor(
        self, base: Handle, shape: list[Handle], strides: list[Handle], sides: Any, *_: Any
    ) -> Operation:
        """A function from offsets to a block pointer, and the axes that it checks."""
        sides = [index(each) for each in sides]
        checked = list(range(len(sides)))
        return lambda at: (BlockPointerHandle(base, shape, strides, at, sides, None), checked)

    def create_descriptor_load(self, descriptor: Operation, at: list[Handle], *_: Any) -> Handle:
        return self.create_tensor_pointer_load(*descriptor(at), ir.PADDING_OPTION.PAD_ZERO)

    def create_descriptor_store(
        self, descriptor: Operation, value: Handle, at: list[Handle]
    ) -> None:
        block, checked = descriptor(at)
        self.create_tensor_pointer_store(block, value, checked)

    def create_atomic_rmw(
        self, kind: Any, pointer: Handle, value: Handle, mask: Handle, *_: Any
    ) -> Handle:
        return self._update(pointer, _lanes(mask, pointer), ATOMICS[kind.name], value)

    def create_atomic_cas(self, pointer: Handle, expected: Handle, new: Handle, *_: Any) -> Handle:
        def swap(old: Array, expected: Array, new: Array) -> Array:
            return np.where(old == expected, new, old)

        return self._update(pointer, np.ones(pointer.data.shape, bool), swap, expected, new)

    def _update(self, pointer: Handle, active: Array, change: Operation, *given: Handle) -> Handle:
        dtype = pointer.dtype.element_ty
        addresses, lanes = pointer.data.ravel(), np.flatnonzero(active)
        lanes = lanes[self.trial.blocks(lanes.size)]
        operands = [np.broadcast_to(each.data, active.shape).ravel() for each in given]
        old = np.zeros(active.size, held_as(dtype))
        while lanes.size:
            # Each round takes one lane of every address.
            _, first = np.unique(addresses[lanes], return_index=True)
            now, lanes = lanes[first], np.delete(lanes, first)
            old[now] = self.memory.read(addresses[now], dtype.name)[0]
            before = old[now].astype(np.float64) if dtype.is_floating() else old[now]
            new = change(before, *(each[now] for each in operands))
            if dtype.is_floating():
                new = self.trial.inexact(new, dtype.name)
            self.memory.write(addresses[now], new, dtype.name, self.line)
        return TensorHandle(self.trial.undefined(old.reshape(active.shape), ~active), dtype)

    def create_dot(self, a: Handle, b: Handle, start: Handle, precision: Any, _: int) -> Handle:
        dtype = start.dtype
        x, y, z = (each.data.astype(np.float64) for each in (a, b, start))
        exact = x @ y + z
        if not dtype.is_floating():
            return TensorHandle(exact.astype(np.int64).astype(held_as(dtype)), dtype)
        if self.trial.number == 0:
            return TensorHandle(rounded(exact, dtype.name), dtype)
        share = EPSILON["fp32"] * (1 + x.shape[-1] ** 0.5)
        if precision == ir.INPUT_PRECISION.HF32:
            share = EPSILON["fp16"]
        error = (np.abs(x) @ np.abs(y) + np.abs(z)) * share + np.abs(exact) * EPSILON[dtype.name]
        return TensorHandle(self.trial.disturbed(exact, dtype.name, error), dtype)

    def create_extract_scalar(self, tile: Handle, indices: list[Handle]) -> Handle:
        ones = [1] * len(indices)
        element = self.create_extract_slice(tile, indices, ones, ones)
        return TensorHandle(element.data.reshape(1), tile.dtype)

    def create_extract_slice(self, tile: Handle, *window: Any) -> Handle:
        indices, inside = _window(tile, *window)
        return TensorHandle(self.trial.undefined(tile.data[indices], ~inside), tile.dtype)

    def create_insert_slice(self, tile: Handle, part: Handle, *window: Any) -> Handle:
        indices, inside = _window(tile, *window)
        if not inside.all():
            raise CannotRunError("insert_slice goes outside its tile")
        result = tile.data.copy()
        result[indices] = part.data.reshape(inside.shape)
        return TensorHandle(result, tile.dtype)

    def create_gather(self, tile: Handle, picks: Handle, axis: int) -> Handle:
        inside = np.clip(picks.data.astype(np.int64), 0, tile.data.shape[axis] - 1)
        values = np.take_along_axis(tile.data, inside, axis)
        return TensorHandle(self.trial.undefined(values, inside != picks.data), tile.dtype)

    def create_flip(self, tile: Handle, axis: int) -> Handle:
        return TensorHandle(np.flip(tile.data, axis), tile.dtype)

    def create_sort(self, tile: Handle, axis: int, descending: bool) -> Handle:
        ascending = TensorHandle(np.sort(tile.data, axis), tile.dtype)
        return self.create_flip(ascending, axis) if descending else ascending

    def create_histogram(self, tile: Handle, bins: int) -> Handle:
        counted = tile.data[(tile.data >= 0) & (tile.data < bins)].astype(np.int64)
        return TensorHandle(np.bincount(counted, minlength=bins).astype(np.int32), tl.int32)

    def create_custom_op_for_inter_core_sync(self, name: str, *_: Any) -> None:
        """Within a block, the interpreter's order is already the one that flags ask for."""
        if name == "sync_block_all":
            raise CannotRunError("the interpreter runs one block at a time, so none can wait")

    def create_inline_asm(self, *_: Any) -> NoReturn:
        raise CannotRunError("the interpreter cannot run inline assembly")

    def create_print(self, *_: Any) -> None:
        """The device has printed it."""

    def create_assume(self, *_: Any) -> None:
        """It is only a hint."""


def _name(dtype: Any) -> str:
    return "uint64" if dtype.is_ptr() else str(dtype.name)


def held_size(dtype: Any) -> Any:
    return np.uint64(storage(_name(dtype)).itemsize)


def _lanes(mask: Handle, pointer: Handle) -> Array:
    return np.broadcast_to(mask.data.astype(bool, copy=False), pointer.data.shape)


def _block_pointers(block: Any, checked: list[int]) -> tuple[Handle, Handle]:
    places = np.indices(block.tensor_shape, np.int64)
    offsets, inside = np.zeros_like(places[0]), np.ones(block.tensor_shape, bool)
    for axis, place in enumerate(places):
        place = place + block.offsets[axis].data.item()
        offsets += place * block.strides[axis].data.item()
        if axis in checked:
            inside &= (place >= 0) & (place < block.shape[axis].data.item())
    dtype = block.base.dtype
    addresses = block.base.data + offsets.astype(np.uint64) * held_size(dtype.element_ty)
    return TensorHandle(addresses, dtype), TensorHandle(inside, tl.int1)


def _window(tile: Handle, offsets: list[Handle], sizes: Any, strides: Any) -> tuple[Any, Array]:
    """The indices of a slice, moved into the tile, and which of them were in it."""
    axes = zip(offsets, sizes, strides, strict=True)
    wanted = np.ix_(*(at.data.item() + np.arange(0, index(n)) * index(by) for at, n, by in axes))
    kept = [np.clip(each, 0, side - 1) for each, side in zip(wanted, tile.data.shape, strict=True)]
    inside = np.ones([each.size for each in wanted], bool)
    for before, after in zip(wanted, kept, strict=True):
        inside &= before == after
    return tuple(kept), inside
