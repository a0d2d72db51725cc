"""Each storage that a kernel can reach is one allocation, in memory shared with the emulator."""

import weakref
from typing import Any

import torch

from .link import RefusedError, link
from .settings import SETTINGS

FILLED_WITHOUT_CHECKER = 64 << 20
"""A larger `torch.empty` is left alone, so that it costs memory only where it is written."""

_FILLER_BYTES = torch.tensor(SETTINGS.filler, dtype=torch.uint8, device="cpu")
_FILLER_WORD = _FILLER_BYTES.view(torch.int32).item()


class Allocation:
    """The storage itself moves here if it can. Otherwise each launch copies it in and out."""

    def __init__(self, storage: Any, keep_contents: bool) -> None:
        self.size: int = storage.nbytes()
        try:
            start, view = link().allocate(self.size)
        except RefusedError as refusal:
            raise torch.cuda.OutOfMemoryError(str(refusal)) from None
        self.chunk = {"start": start, "len": self.size}
        self._storage = weakref.ref(storage)
        self._address: int | None = None
        self.shared = _over(view)
        # One that cannot be resized has lent its memory, as to NumPy, or has borrowed it.
        if storage.resizable() and hasattr(storage, "_swap_data_ptr_"):
            if keep_contents:
                self.shared.copy_(storage)
            storage._swap_data_ptr_(_over(view))

    def before_launch(self) -> None:
        if (storage := self._apart()) is not None:
            self.shared.copy_(storage)

    def after_launch(self) -> None:
        if (storage := self._apart()) is not None:
            storage.copy_(self.shared)

    def _apart(self) -> Any:
        storage = self._storage()
        if storage is None or storage.nbytes() != self.size:
            return None
        return None if storage.data_ptr() == self.shared.data_ptr() else storage

    def expose(self) -> int:
        """The device address, through which any later launch may reach it."""
        if self._address is None:
            self._address = link().call("address", **self.chunk)
            EXPOSED.add(self)
        return self._address


EXPOSED: weakref.WeakSet[Allocation] = weakref.WeakSet()


def _over(view: memoryview) -> Any:
    return torch.frombuffer(view, dtype=torch.uint8).untyped_storage()


def allocation_of(storage: Any, keep_contents: bool = True) -> Allocation:
    """`storage` is not empty."""
    allocation: Allocation | None = getattr(storage, "npu_allocation", None)
    if allocation is None or allocation.size != storage.nbytes():
        allocation = storage.npu_allocation = Allocation(storage, keep_contents)
    return allocation


def make_resizable(storage: Any) -> bool:
    """Moves a storage back to PyTorch's own memory, and says whether it had left."""
    allocation = getattr(storage, "npu_allocation", None)
    if allocation is None or storage.data_ptr() != allocation.shared.data_ptr():
        return False
    storage._swap_data_ptr_(storage.clone())
    return True


def leave_uninitialised(storage: Any, on_npu: bool) -> None:
    """Fills a new storage with what the checker takes as unwritten, and floats read as NaN."""
    size = storage.nbytes()
    if size and on_npu:
        allocation_of(storage, keep_contents=False)
    if size and (SETTINGS.check or size <= FILLED_WITHOUT_CHECKER):
        data, whole = torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage), size // 4 * 4
        data[:whole].view(torch.int32).fill_(_FILLER_WORD)
        if whole < size:
            data[whole:] = _FILLER_BYTES[: size - whole]
