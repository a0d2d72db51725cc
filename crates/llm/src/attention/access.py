"""Addressing and masks that the family's kernels share."""

import triton
import triton.language as tl

from ..tiles import corner


@triton.jit
def tile_at(
    Base: tl.tensor, stride: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr
) -> tl.tensor:
    return Base + tl.arange(0, ROWS)[:, None] * stride + tl.arange(0, COLS)[None, :]


@triton.jit
def load_corner(
    Base: tl.tensor,
    stride: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> tl.tensor:
    """Loads `rows` by `cols` elements. The rest of the tile is undefined."""
    mask = corner(rows, cols, ROWS, COLS)
    return tl.load(tile_at(Base, stride, ROWS, COLS), mask, care_padding=False)


@triton.jit
def store_corner(
    Base: tl.tensor, stride: tl.tensor, rows: tl.tensor, cols: tl.tensor, tile: tl.tensor
) -> None:
    ROWS: tl.constexpr = tile.shape[0]
    COLS: tl.constexpr = tile.shape[1]
    tl.store(tile_at(Base, stride, ROWS, COLS), tile, corner(rows, cols, ROWS, COLS))


@triton.jit
def report(Flag: tl.tensor, has_flag: tl.tensor, any_bad: tl.tensor) -> None:
    if (any_bad & has_flag) != 0:
        lanes = tl.arange(0, 16)
        tl.atomic_max(Flag + lanes, tl.full([16], 1, tl.int32), lanes < 1)
