"""What the kernels of every family share: tile addresses, masks and the count of live rows."""

import triton
import triton.language as tl

try:
    import triton.language.extra.cann.extension as extension
except ImportError:
    # Ascend's tile operations moved out of `tl` after Triton-Ascend 3.2.0.
    import triton.language as extension

__all__ = ["corner", "extension", "lanes_below", "larger", "live_rows", "tile_at"]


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


@triton.jit
def lanes_below(length: tl.tensor, COLS: tl.constexpr) -> tl.tensor:
    """A mask for `where`. Compiler 1.0.0 would turn an integer compare into a scalar loop."""
    return tl.arange(0, COLS).to(tl.float32) < length.to(tl.float32)


@triton.jit
def live_rows(
    Live: tl.tensor, Flag: tl.tensor, rows: tl.tensor, has_live: tl.tensor, has_flag: tl.tensor
) -> tl.tensor:
    """The count in Live, cut to `0 ..= rows`. One outside `-1 ..= rows` raises Flag."""
    if has_live != 0:
        live = tl.load(Live)
        if ((live < -1) | (live > rows)) & (has_flag != 0):
            tl.atomic_max(Flag, 1)
        rows = tl.minimum(tl.maximum(live, 0), rows)
    return rows


@triton.jit
def larger(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """One vector call. Triton's default would first replace each NaN."""
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)
