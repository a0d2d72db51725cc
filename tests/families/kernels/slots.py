"""Each kernel reads dense tensors, and writes its results to successive slots of one output."""

import triton
import triton.language as tl

# Elements in a slot of the output.
SLOT = tl.constexpr(1024)


@triton.jit
def offsets_2d(ROWS: tl.constexpr, COLS: tl.constexpr) -> tl.tensor:
    return tl.arange(0, ROWS)[:, None] * COLS + tl.arange(0, COLS)[None, :]


@triton.jit
def offsets_3d(PLANES: tl.constexpr, ROWS: tl.constexpr, COLS: tl.constexpr) -> tl.tensor:
    plane = tl.arange(0, PLANES)[:, None, None] * (ROWS * COLS)
    return plane + tl.arange(0, ROWS)[None, :, None] * COLS + tl.arange(0, COLS)[None, None, :]


@triton.jit
def put(Out: tl.tensor, slot: tl.constexpr, value: tl.tensor) -> None:
    if len(value.shape) == 0:
        offsets = 0
    elif len(value.shape) == 1:
        offsets = tl.arange(0, value.shape[0])
    elif len(value.shape) == 2:
        offsets = offsets_2d(value.shape[0], value.shape[1])
    else:
        offsets = offsets_3d(value.shape[0], value.shape[1], value.shape[2])
    tl.store(Out + slot * SLOT + offsets, value)
