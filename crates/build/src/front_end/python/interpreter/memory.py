"""A launch's global memory, at the device's addresses. Triton's own would read the host's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .trial import Array, CannotRunError, rounded

STORAGE = {"int1": "uint8", "bf16": "uint16", "fp16": "f2", "fp32": "f4", "fp64": "f8"}


def storage(name: str) -> Any:
    """The NumPy type that has the bytes of a Triton type."""
    return np.dtype(STORAGE.get(name, name))


def from_storage(stored: Array, name: str) -> Array:
    if name == "bf16":
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored != 0 if name == "int1" else stored


def to_storage(values: Array, name: str) -> Array:
    if name == "bf16":
        bits = values if values.dtype == np.float32 else rounded(values, name)
        return (np.ascontiguousarray(bits).view(np.uint32) >> 16).astype(np.uint16)
    return np.ascontiguousarray(values.astype(storage(name), copy=False))


class Memory:
    def __init__(self, contents: dict[int, Array]) -> None:
        """Takes each allocation's bytes by its address, and writes to them."""
        self.contents = contents
        self.stores: dict[int, tuple[str, str]] = {}
        """By allocation: the type and the Python line of the last store."""

    def read(self, addresses: Array, name: str) -> tuple[Array, Array]:
        """The values at a row of addresses, and which of them lie outside every allocation."""
        values = np.zeros(addresses.shape, storage(name))
        outside = np.ones(addresses.shape, bool)
        for _, lanes, elements, indices in self._locate(addresses, values.dtype):
            values[lanes], outside[lanes] = elements[indices], False
        return from_storage(values, name), outside

    def write(self, addresses: Array, values: Array, name: str, line: str) -> None:
        stored, count = to_storage(values, name), 0
        for start, lanes, elements, indices in self._locate(addresses, stored.dtype):
            elements[indices] = stored[lanes]
            self.stores[start] = (name, line)
            count += indices.size
        if count < addresses.size:
            raise CannotRunError("a store goes outside the saved tensors")

    def _locate(self, addresses: Array, dtype: Any) -> Iterator[tuple[int, Any, Array, Array]]:
        """Of each allocation that is hit: its start, the lanes, its elements, their indices."""
        if addresses.size == 0:
            return
        low, high, size = int(addresses.min()), int(addresses.max()), dtype.itemsize
        for start, data in self.contents.items():
            last = start + data.size - size
            if high < start or low > last or last < start:
                continue
            lanes: Any = slice(None)
            if low < start or high > last:
                lanes = (addresses >= np.uint64(start)) & (addresses <= np.uint64(last))
            offsets = (addresses[lanes] - np.uint64(start)).astype(np.int64)
            # An element starts at every byte, so that a pointer need not be aligned.
            yield start, lanes, np.ndarray(data.size - size + 1, dtype, data, 0, (1,)), offsets
