"""A launch with its memory before and after, as ASCEND_AOT_DUMP saves it."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton.language as tl
from triton.compiler.code_generator import str_to_ty

from .folds import tensor
from .memory import from_storage, storage
from .trial import Array, CannotRunError


@dataclass
class Launch:
    record: dict[str, Any]
    """The `Record` of the bundle crate's `dump.rs`."""
    contents: Callable[[dict[str, Any], str], Array]
    """Gives a private copy of a buffer's bytes, "before" or "after"."""

    def arguments(self) -> dict[str, Any]:
        arguments = {}
        for argument, bits in zip(self.record["arguments"], self.record["values"], strict=True):
            dtype, word = str_to_ty(argument["scalar"]), np.array([bits], np.uint64)
            if argument["kind"] != "value":
                value = tensor(word[0], tl.pointer_type(dtype))
            elif argument.get("is_flag"):
                value = tensor(word[0] != 0, tl.int1)
            else:
                value = tensor(from_storage(word.view(storage(dtype.name)), dtype.name)[0], dtype)
            arguments[argument["name"]] = value
        return arguments


def read(path: str) -> Launch:
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        entries = json.loads(file.read(length))
    record = json.loads(entries.pop("__metadata__")["ascend_aot.launch"])
    size = max((each["data_offsets"][1] for each in entries.values()), default=0)
    if os.path.getsize(path) != 8 + length + size:
        raise CannotRunError("the file is cut short; dump again, and let the program finish")

    def contents(buffer: dict[str, Any], when: str) -> Array:
        start, end = entries[f"{buffer['name']}.{when}"]["data_offsets"]
        if start == end:
            return np.zeros(0, np.uint8)
        # It costs memory only where it is written.
        return np.asarray(np.memmap(path, np.uint8, "c", 8 + length + start, end - start))

    return Launch(record, contents)
