"""LayerNorm over the last axis, in forms for short, long and unbounded rows.

All accumulate in f32, centre before squaring, and may run in place. Each program takes `share`
consecutive rows. An operand whose `has_` flag is 0 is never touched.
"""

import triton
import triton.language as tl
from ascend_extension import extension
from rows import corner, own_rows, tile_at


@triton.jit
def load_optional(
    Vector: tl.tensor,
    present: tl.tensor,
    length: tl.tensor,
    ABSENT: tl.constexpr,
    COLS: tl.constexpr,
) -> tl.tensor:
    cols = tl.arange(0, COLS)
    return tl.load(Vector + cols, mask=cols < tl.where(present != 0, length, 0), other=ABSENT)


@triton.jit
def store_optional(
    Vector: tl.tensor, present: tl.tensor, values: tl.tensor, length: tl.tensor, ROWS: tl.constexpr
) -> None:
    if present != 0:
        rows = tl.arange(0, ROWS)
        tl.store(Vector + rows, values, mask=rows < length)


@triton.jit
def lanes_below(length: tl.tensor, COLS: tl.constexpr) -> tl.tensor:
    # Compiler 1.0.0 turns an integer compare that feeds `where` into a scalar loop.
    return tl.arange(0, COLS).to(tl.float32) < length.to(tl.float32)


@triton.jit
def clear_tail(tile: tl.tensor, inside: tl.tensor) -> tl.tensor:
    """Zeroes the lanes that are not `inside`, a mask of only the tile's last columns."""
    ROWS: tl.constexpr = tile.shape[0]
    TAIL: tl.constexpr = inside.shape[1]
    HEAD: tl.constexpr = tile.shape[1] - TAIL
    if HEAD == 0:
        tile = tl.where(inside, tile, 0.0)
    else:
        tail = tl.where(inside, extension.extract_slice(tile, (0, HEAD), (ROWS, TAIL), (1, 1)), 0.0)
        tile = extension.insert_slice(tile, tail, (0, HEAD), (ROWS, TAIL), (1, 1))
    return tile


@triton.jit
def load_rows(
    X: tl.tensor,
    row: tl.tensor,
    count: tl.tensor,
    N: tl.tensor,
    stride: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> tl.tensor:
    # A load that zeroes its padding must wait for the vector pipe, so `clear_tail` does that.
    mask = corner(count, N, ROWS, COLS)
    return tl.load(tile_at(X, row, stride, ROWS, COLS), mask, care_padding=False)


@triton.jit
def normalise(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Mean: tl.tensor,
    Rstd: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    eps: tl.tensor,
    has_weight: tl.tensor,
    has_bias: tl.tensor,
    has_mean: tl.tensor,
    has_rstd: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    TAIL: tl.constexpr,
    PREFETCH: tl.constexpr,
) -> None:
    """For COLS - TAIL < N <= COLS: reads x once, ROWS rows at a time."""
    first, count = own_rows(M, share)
    if PREFETCH:
        ahead = load_rows(X, first, count, N, x_stride, ROWS, COLS)
    weight = load_optional(Weight, has_weight, N, 1.0, COLS).to(tl.float32)[None, :]
    bias = load_optional(Bias, has_bias, N, 0.0, COLS).to(tl.float32)[None, :]
    inside = tl.broadcast_to(lanes_below(N - (COLS - TAIL), TAIL)[None, :], (ROWS, TAIL))

    for done in range(0, count, ROWS):
        row, left = first + done, count - done
        if PREFETCH:
            x = ahead.to(tl.float32)
        else:
            x = load_rows(X, row, left, N, x_stride, ROWS, COLS).to(tl.float32)
        if N < COLS:
            x = clear_tail(x, inside)
        mean = tl.sum(x, axis=1) / N
        centred = x - mean[:, None]
        if PREFETCH:
            # Any earlier, the compiler copies the row and stalls on the store of the one before.
            ahead = load_rows(X, row + ROWS, left - ROWS, N, x_stride, ROWS, COLS)
        if N < COLS:
            centred = clear_tail(centred, inside)
        rstd = 1.0 / tl.sqrt(tl.sum(centred * centred, axis=1) / N + eps)
        y = centred * rstd[:, None] * weight + bias
        tl.store(tile_at(Y, row, y_stride, ROWS, COLS), y, mask=corner(left, N, ROWS, COLS))
        store_optional(Mean + row, has_mean, mean, left, ROWS)
        store_optional(Rstd + row, has_rstd, rstd, left, ROWS)


@triton.jit
def layer_norm_tiled(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Mean: tl.tensor,
    Rstd: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    eps: tl.tensor,
    has_weight: tl.tensor,
    has_bias: tl.tensor,
    has_mean: tl.tensor,
    has_rstd: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    TAIL: tl.constexpr,
    REACH: tl.constexpr,
) -> None:
    """For N <= COLS: takes several rows at a time, so the statistics stay vectors.

    It has a loop for each TAIL of the last REACH columns, and a slow one for narrower rows.
    """
    REST: tl.constexpr = COLS - REACH
    # Triton would compile the body whatever the constant side of an `and` said.
    if REST > 0:  # noqa: SIM102
        if N <= REST:
            normalise(
                X, Y, Weight, Bias, Mean, Rstd, M, N, share, x_stride, y_stride, eps,
                has_weight, has_bias, has_mean, has_rstd, 1, REST, REST, PREFETCH=False,
            )  # fmt: skip
    for less in tl.static_range(0, REACH, TAIL):
        if less == (COLS - N) // TAIL * TAIL:
            normalise(
                X, Y, Weight, Bias, Mean, Rstd, M, N, share, x_stride, y_stride, eps,
                has_weight, has_bias, has_mean, has_rstd, ROWS, COLS - less, TAIL, PREFETCH=False,
            )  # fmt: skip


@triton.jit
def layer_norm_by_row(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Mean: tl.tensor,
    Rstd: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    eps: tl.tensor,
    has_weight: tl.tensor,
    has_bias: tl.tensor,
    has_mean: tl.tensor,
    has_rstd: tl.tensor,
    COLS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """For N <= COLS: takes one row at a time, in a loop compiled for each multiple of STEP.

    One row's statistics are scalars, and waiting for them would hold back the next load. So the
    kernel loads a row ahead, in place of the compiler's double buffering.
    """
    # Rows over COLS / 2 have no tile, so they get half steps. The widest gets none, and the half
    # steps come last: otherwise the compiler makes other loops up to 15% slower.
    HALF: tl.constexpr = STEP // 2
    step = tl.where((N > COLS // 2) & (N <= COLS - STEP), HALF, STEP)
    padded = tl.cdiv(N, step) * step
    for less in tl.static_range(0, COLS, STEP):
        if padded == COLS - less:
            normalise(
                X, Y, Weight, Bias, Mean, Rstd, M, N, share, x_stride, y_stride, eps,
                has_weight, has_bias, has_mean, has_rstd, 1, COLS - less, STEP, PREFETCH=True,
            )  # fmt: skip
    for less in tl.static_range(STEP + HALF, COLS // 2, STEP):
        if padded == COLS - less:
            normalise(
                X, Y, Weight, Bias, Mean, Rstd, M, N, share, x_stride, y_stride, eps,
                has_weight, has_bias, has_mean, has_rstd, 1, COLS - less, HALF, PREFETCH=True,
            )  # fmt: skip


@triton.jit
def slice_as_f32(row: tl.tensor, start: tl.tensor, SLICE: tl.constexpr) -> tl.tensor:
    return extension.extract_slice(row, (start,), (SLICE,), (1,)).to(tl.float32)


@triton.jit
def layer_norm_sliced(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Mean: tl.tensor,
    Rstd: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    eps: tl.tensor,
    has_weight: tl.tensor,
    has_bias: tl.tensor,
    has_mean: tl.tensor,
    has_rstd: tl.tensor,
    COLS: tl.constexpr,
    SLICE: tl.constexpr,
) -> None:
    """For N <= COLS: reads x once, holds one row in its own type and widens a slice at a time."""
    first, count = own_rows(M, share)
    weight = load_optional(Weight, has_weight, N, 1.0, COLS)
    bias = load_optional(Bias, has_bias, N, 0.0, COLS)
    cols = tl.arange(0, COLS)
    lanes = tl.arange(0, SLICE)
    last = (N - 1) // SLICE * SLICE
    inside_last = lanes_below(N - last, SLICE)

    for done in range(0, count):
        row = first + done
        x = tl.load(X + row * x_stride + cols, cols < N, care_padding=False)

        sums = tl.where(inside_last, slice_as_f32(x, last, SLICE), 0.0)
        for start in range(0, last, SLICE):
            sums += slice_as_f32(x, start, SLICE)
        mean = tl.sum(sums[None, :], axis=1) / N

        centred = tl.where(inside_last, slice_as_f32(x, last, SLICE) - mean, 0.0)
        squares = centred * centred
        for start in range(0, last, SLICE):
            centred = slice_as_f32(x, start, SLICE) - mean
            squares += centred * centred
        rstd = 1.0 / tl.sqrt(tl.sum(squares[None, :], axis=1) / N + eps)

        for start in range(0, N, SLICE):
            y = (slice_as_f32(x, start, SLICE) - mean) * rstd
            y = y * slice_as_f32(weight, start, SLICE) + slice_as_f32(bias, start, SLICE)
            tl.store(Y + row * y_stride + start + lanes, y, mask=lanes < N - start)
        store_optional(Mean + row, has_mean, mean, 1, 1)
        store_optional(Rstd + row, has_rstd, rstd, 1, 1)


@triton.jit
def layer_norm_streamed(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Mean: tl.tensor,
    Rstd: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    eps: tl.tensor,
    has_weight: tl.tensor,
    has_bias: tl.tensor,
    has_mean: tl.tensor,
    has_rstd: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For any N: reads x twice, and weight and bias once for every ROWS rows."""
    first, count = own_rows(M, share)

    for done in range(0, count, ROWS):
        row = first + done

        # Chan's formula merges each chunk's mean and centred squares into the row's.
        mean = tl.zeros([ROWS], tl.float32)
        squares = tl.zeros([ROWS], tl.float32)
        for start in range(0, N, COLS):
            width = tl.minimum(N - start, COLS)
            mask = corner(count - done, width, ROWS, COLS)
            x_tile = tile_at(X + start, row, x_stride, ROWS, COLS)
            x = tl.load(x_tile, mask=mask, other=0.0).to(tl.float32)
            chunk_mean = tl.sum(x, axis=1) / width
            centred = tl.where(lanes_below(width, COLS)[None, :], x - chunk_mean[:, None], 0.0)
            shift = chunk_mean - mean
            step = shift * width / (start + width)
            mean += step
            squares += tl.sum(centred * centred, axis=1) + step * start * shift
        rstd = 1.0 / tl.sqrt(squares / N + eps)

        for start in range(0, N, COLS):
            mask = corner(count - done, N - start, ROWS, COLS)
            weight = load_optional(Weight + start, has_weight, N - start, 1.0, COLS).to(tl.float32)
            bias = load_optional(Bias + start, has_bias, N - start, 0.0, COLS).to(tl.float32)
            x_tile = tile_at(X + start, row, x_stride, ROWS, COLS)
            x = tl.load(x_tile, mask, care_padding=False).to(tl.float32)
            y = (x - mean[:, None]) * rstd[:, None] * weight[None, :] + bias[None, :]
            tl.store(tile_at(Y + start, row, y_stride, ROWS, COLS), y, mask=mask)
        store_optional(Mean + row, has_mean, mean, count - done, ROWS)
        store_optional(Rstd + row, has_rstd, rstd, count - done, ROWS)
