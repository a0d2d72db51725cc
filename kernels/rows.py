"""How the row-wise kernels divide their rows and address them."""

import triton
import triton.language as tl


@triton.jit
def own_rows(rows: tl.tensor, share: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """This program's first row, as i64 so that offsets cannot wrap, and its number of rows."""
    first = tl.program_id(0) * share
    return first.to(tl.int64), tl.minimum(share, rows - first)


@triton.jit
def tile_at(
    Base: tl.tensor, row: tl.tensor, stride: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr
) -> tl.tensor:
    """Pointers to the tile that starts at `row`. An i64 `stride` keeps offsets from wrapping."""
    return Base + row * stride + tl.arange(0, ROWS)[:, None] * stride + tl.arange(0, COLS)[None, :]


@triton.jit
def corner(rows: tl.tensor, cols: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr) -> tl.tensor:
    """The mask of a tile's first `rows` by `cols` elements. It compiles to transfer lengths."""
    return (tl.arange(0, ROWS)[:, None] < rows) & (tl.arange(0, COLS)[None, :] < cols)
