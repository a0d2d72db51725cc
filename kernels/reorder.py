"""`Out[j] = X[Indices[j]]`, moved as 16-bit words so that one variant copies every type exactly.

An index outside `0 .. source_rows` reads nothing and gives a zero row. Unless it is -1, it also
raises Flag, if `has_flag`. Each program takes `share` consecutive output rows.
"""

import triton
import triton.language as tl
from ascend_extension import extension
from rows import corner, own_rows, tile_at

# Each load of an unrolled loop gets buffers of its own, so it need not wait for the one before.
# With more than four, compiler 1.0.0 makes them wait again.
IN_FLIGHT = tl.constexpr(4)


@triton.jit
def load_indices(Indices: tl.tensor, count: tl.tensor, ROWS: tl.constexpr) -> tl.tensor:
    rows = tl.arange(0, ROWS)
    return tl.load(Indices + rows, mask=rows < count, other=-1)


@triton.jit
def source_row(
    indices: tl.tensor, i: tl.tensor, source_rows: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Index `i` as i64, and whether it names a row."""
    source = extension.get_element(indices, (i,)).to(tl.int64)
    return source, (source >= 0) & (source < source_rows)


@triton.jit
def report(Flag: tl.tensor, has_flag: tl.tensor, any_bad: tl.tensor) -> None:
    if (any_bad & has_flag) != 0:
        tl.atomic_max(Flag, 1)


@triton.jit
def reorder_tiled(
    X: tl.tensor,
    Indices: tl.tensor,
    Out: tl.tensor,
    Flag: tl.tensor,
    rows: tl.tensor,
    source_rows: tl.tensor,
    width: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    out_stride: tl.tensor,
    has_flag: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For width <= COLS: assembles ROWS rows on chip and stores them in one transfer."""
    first, count = own_rows(rows, share)
    cols = tl.arange(0, COLS)
    any_bad = 0
    for done in range(0, count, ROWS):
        indices = load_indices(Indices + first + done, count - done, ROWS)
        tile = tl.zeros((ROWS, COLS), X.dtype.element_ty)
        for group in range(0, tl.minimum(count - done, ROWS), IN_FLIGHT):
            for member in tl.static_range(IN_FLIGHT):
                i = group + member
                source, valid = source_row(indices, i, source_rows)
                if valid:
                    row = tl.load(X + source * x_stride + cols, cols < width, care_padding=False)
                    tile = extension.insert_slice(tile, row[None, :], (i, 0), (1, COLS), (1, 1))
                else:
                    any_bad |= tl.where(source == -1, 0, 1)
        out_tile = tile_at(Out, first + done, out_stride, ROWS, COLS)
        tl.store(out_tile, tile, mask=corner(count - done, width, ROWS, COLS))
    report(Flag, has_flag, any_bad)


@triton.jit
def reorder_by_row(
    X: tl.tensor,
    Indices: tl.tensor,
    Out: tl.tensor,
    Flag: tl.tensor,
    rows: tl.tensor,
    source_rows: tl.tensor,
    width: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    out_stride: tl.tensor,
    has_flag: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For any width: copies COLS words at a time, and fetches ROWS indices at a time.

    The row loop is innermost, so that one row's load overlaps the store of the row before.
    """
    first, count = own_rows(rows, share)
    cols = tl.arange(0, COLS)
    any_bad = 0
    for done in range(0, count, ROWS):
        indices = load_indices(Indices + first + done, count - done, ROWS)
        for start in range(0, width, COLS):
            mask = cols < width - start
            for i in range(0, tl.minimum(count - done, ROWS)):
                source, valid = source_row(indices, i, source_rows)
                target = Out + (first + done + i) * out_stride + start + cols
                if valid:
                    values = tl.load(X + source * x_stride + start + cols, mask, care_padding=False)
                    tl.store(target, values, mask)
                else:
                    tl.store(target, 0, mask)
                    any_bad |= tl.where(source == -1, 0, 1)
    report(Flag, has_flag, any_bad)
