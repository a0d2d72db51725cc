"""Kernels with the schedules of published timings, in which a program loops over tiles.

They exist to be timed by the profiler's model. Matrices are dense, M by N.
"""

import triton
import triton.language as tl


@triton.jit
def tile(
    rows: tl.tensor, cols: tl.tensor, M: tl.tensor, N: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The offsets of these rows and columns, and which of them are inside the matrix."""
    return rows[:, None] * N + cols[None, :], (rows < M)[:, None] & (cols < N)[None, :]


@triton.jit
def row_mean(
    X: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    SHARE: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """Each program takes SHARE rows, and reduces every tile as it comes."""
    for top in range(0, SHARE, ROWS):
        rows = tl.program_id(0) * SHARE + top + tl.arange(0, ROWS)
        sums = tl.zeros([ROWS], tl.float32)
        for left in range(0, N, COLS):
            at, inside = tile(rows, left + tl.arange(0, COLS), M, N)
            sums += tl.sum(tl.load(X + at, mask=inside, other=0.0), 1)
        tl.store(Out + rows, sums / N, mask=rows < M)


@triton.jit
def sigmoid_sum(
    X: tl.tensor,
    Bias: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    SHARE: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """Each program takes SHARE rows, adds up whole tiles, and reduces once."""
    for top in range(0, SHARE, ROWS):
        rows = tl.program_id(0) * SHARE + top + tl.arange(0, ROWS)
        sums = tl.zeros([ROWS, COLS], tl.float32)
        for left in range(0, N, COLS):
            cols = left + tl.arange(0, COLS)
            at, inside = tile(rows, cols, M, N)
            values = tl.load(X + at, mask=inside, other=0.0)
            bias = tl.load(Bias + cols, mask=cols < N, other=0.0)
            sums += tl.where(inside, tl.sigmoid(2.0 * values + bias), 0.0)
        tl.store(Out + rows, tl.sum(sums, 1), mask=rows < M)


@triton.jit
def column_mean(
    X: tl.tensor, Out: tl.tensor, M: tl.tensor, N: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr
) -> None:
    """Each program takes COLS columns, adds up whole tiles, and reduces once."""
    cols = tl.program_id(0) * COLS + tl.arange(0, COLS)
    sums = tl.zeros([ROWS, COLS], tl.float32)
    for top in range(0, M, ROWS):
        at, inside = tile(top + tl.arange(0, ROWS), cols, M, N)
        sums += tl.load(X + at, mask=inside, other=0.0)
    tl.store(Out + cols, tl.sum(sums, 0) / M, mask=cols < N)


@triton.jit
def row_max(
    X: tl.tensor, Out: tl.tensor, M: tl.tensor, N: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr
) -> None:
    """Each program takes ROWS rows, keeps the maximum of whole tiles, and reduces once."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    peaks = tl.full([ROWS, COLS], float("-inf"), tl.float32)
    for left in range(0, N, COLS):
        at, inside = tile(rows, left + tl.arange(0, COLS), M, N)
        values = tl.load(X + at, mask=inside, other=float("-inf"))
        # With the default handling of NaN, the published tiles do not fit on chip.
        peaks = tl.maximum(peaks, values, propagate_nan=tl.PropagateNan.ALL)
    tl.store(Out + rows, tl.max(peaks, 1), mask=rows < M)


@triton.jit
def subtract_column(
    X: tl.tensor,
    Column: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """The programs split the rows evenly, and load the column's part again for every tile."""
    share = tl.cdiv(M, tl.num_programs(0))
    end = tl.minimum((tl.program_id(0) + 1) * share, M)
    for top in range(tl.program_id(0) * share, end, ROWS):
        rows = top + tl.arange(0, ROWS)
        for left in range(0, N, COLS):
            at, inside = tile(rows, left + tl.arange(0, COLS), end, N)
            values = tl.load(X + at, mask=inside, other=0.0)
            column = tl.load(Column + rows[:, None], mask=(rows < end)[:, None], other=0.0)
            tl.store(Out + at, values - column, mask=inside)


@triton.jit
def copy(X: tl.tensor, Out: tl.tensor, SHARE: tl.constexpr, COLS: tl.constexpr) -> None:
    """Each program takes SHARE consecutive elements."""
    for left in range(0, SHARE, COLS):
        at = tl.program_id(0) * SHARE + left + tl.arange(0, COLS)
        tl.store(Out + at, tl.load(X + at))
