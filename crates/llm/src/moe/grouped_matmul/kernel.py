"""`Out[rows of e] = X[rows of e] @ Weights[e]^T`, for the rows that Offsets gives each expert e.

Every program walks all the offsets, and they take the experts' tiles in turn. So the tiles that
share an expert's weights run at one time, and the weights cross HBM once.
"""

import triton
import triton.language as tl

from ...tiles import corner, tile_at


@triton.jit
def product(
    X: tl.tensor,
    W: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    C: tl.tensor,
    x_stride: tl.tensor,
    w_stride: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
) -> tl.tensor:
    """C must not be 0: the compiler folds zeroing into the first dot."""
    DEPTH: tl.constexpr = DEPTH_BYTES * 8 // X.dtype.element_ty.primitive_bitwidth
    SUM: tl.constexpr = tl.int32 if X.dtype.element_ty == tl.int8 else tl.float32
    sums = tl.zeros((ROWS, COLS), SUM)
    for c in range(0, C, DEPTH):
        x_tile = tile_at(X + c, 0, x_stride, ROWS, DEPTH)
        x = tl.load(x_tile, corner(rows, C - c, ROWS, DEPTH), care_padding=False)
        w_tile = tile_at(W + c, 0, w_stride, COLS, DEPTH)
        w = tl.load(w_tile, corner(cols, C - c, COLS, DEPTH), care_padding=False)
        sums = tl.dot(x, tl.trans(w), sums, out_dtype=SUM)
    return sums


@triton.jit
def live_rows_of(start: tl.tensor, end: tl.tensor, done: tl.tensor, R: tl.tensor) -> tl.tensor:
    """An expert's count of rows. It is 0 unless they are all there, and after those `done`."""
    return tl.where((done <= start) & (start < end) & (end <= R), end - start, 0)


@triton.jit
def grouped_matmul(
    X: tl.tensor,
    Sources: tl.tensor,
    Weights: tl.tensor,
    Offsets: tl.tensor,
    Out: tl.tensor,
    R: tl.tensor,
    E: tl.tensor,
    N: tl.tensor,
    C: tl.tensor,
    tokens: tl.tensor,
    width: tl.tensor,
    x_stride: tl.tensor,
    w_stride: tl.tensor,
    out_stride: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
) -> None:
    """Tiles are `width` wide. Unless `tokens` is 0, each is one row, which Sources picks from X."""
    height = tl.where(tokens == 0, ROWS, 1)
    across = tl.cdiv(N, width)
    tile = tl.program_id(0)
    start = tl.load(Offsets)
    done = 0
    for expert in range(E):
        end = tl.load(Offsets + expert + 1)
        if end != start:
            count = live_rows_of(start, end, done, R)
            done = tl.where(count > 0, end, done)
            tiles = tl.cdiv(count, height) * across
            for own in range(tile, tiles, tl.num_programs(0)):
                row, col = start + own // across * height, own % across * width
                rows, cols = tl.minimum(end - row, height), tl.minimum(N - col, width)
                source = row
                if tokens != 0:
                    source = tl.load(Sources + row)
                if (tokens == 0) | ((source >= 0) & (source < tokens)):
                    x = X + source * x_stride
                    w = Weights + (tl.cast(expert, tl.int64) * N + col) * w_stride
                    sums = product(x, w, rows, cols, C, x_stride, w_stride, ROWS, COLS, DEPTH_BYTES)
                    out = tile_at(Out + col, row, out_stride, ROWS, COLS)
                    tl.store(out, sums, corner(rows, cols, ROWS, COLS))
                tile += tl.num_programs(0)
            tile -= tiles
        start = end


@triton.jit
def grouped_matmul_int8(
    X: tl.tensor,
    XScales: tl.tensor,
    Weights: tl.tensor,
    WeightScales: tl.tensor,
    Offsets: tl.tensor,
    Out: tl.tensor,
    R: tl.tensor,
    E: tl.tensor,
    N: tl.tensor,
    C: tl.tensor,
    width: tl.tensor,
    x_stride: tl.tensor,
    w_stride: tl.tensor,
    out_stride: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
) -> None:
    """The vector cores scale the sums, which they get through the workspace."""
    down, along = tl.arange(0, ROWS), tl.arange(0, COLS)
    across = tl.cdiv(N, width)
    tile = tl.program_id(0)
    start = tl.load(Offsets)
    done = 0
    for expert in range(E):
        end = tl.load(Offsets + expert + 1)
        if end != start:
            count = live_rows_of(start, end, done, R)
            done = tl.where(count > 0, end, done)
            tiles = tl.cdiv(count, ROWS) * across
            for own in range(tile, tiles, tl.num_programs(0)):
                row, col = start + own // across * ROWS, own % across * width
                rows, cols = end - row, tl.minimum(N - col, width)
                channel = tl.cast(expert, tl.int64) * N + col
                x, w = X + row * x_stride, Weights + channel * w_stride
                sums = product(x, w, rows, cols, C, x_stride, w_stride, ROWS, COLS, DEPTH_BYTES)
                x_scales = tl.load(XScales + row + down, down < rows, other=0.0)
                w_scales = tl.load(WeightScales + channel + along, along < cols, other=0.0)
                scaled = sums.to(tl.float32) * x_scales[:, None] * w_scales[None, :]
                out = tile_at(Out + col, row, out_stride, ROWS, COLS)
                tl.store(out, scaled, corner(rows, cols, ROWS, COLS))
                tile += tl.num_programs(0)
            tile -= tiles
        start = end


@triton.jit
def check_groups(
    Offsets: tl.tensor,
    Sources: tl.tensor,
    Flag: tl.tensor,
    R: tl.tensor,
    E: tl.tensor,
    tokens: tl.tensor,
) -> None:
    """Raises Flag for what the products skip. A store to it would tie them to the vector cores."""
    bad = 0
    start = 0
    for entry in range(E + 1):
        end = tl.load(Offsets + entry)
        bad |= tl.where((start <= end) & (end <= R), 0, 1)
        start = end
    for row in range(tl.where(tokens == 0, 0, R)):
        source = tl.load(Sources + row)
        bad |= tl.where((source >= -1) & (source < tokens), 0, 1)
    if bad != 0:
        tl.atomic_max(Flag, 1)
