"""`Out = X @ Y + Bias`, accumulated in f32. Y is stored [K, N], or [N, K] if TRANSPOSED.

Programs take output tiles in turn. Where K may be short, the accumulator starts from a small dot of
constants: the compiler folds zeroing into the first dot, so K = 0 would store uninitialised memory.
The constants come from global memory because `tl.full` would bring in the vector cores.
"""

import triton
import triton.language as tl
from rows import corner, tile_at

# The cube's block along K, and so the smallest depth of a dot.
BLOCK = tl.constexpr(16)
# The rows of tiles in a band.
BAND = tl.constexpr(4)


@triton.jit
def accumulate(
    acc: tl.tensor,
    X: tl.tensor,
    Y: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    DEPTH: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    ZERO_PADDING: tl.constexpr,
) -> tl.tensor:
    """Adds the products from `begin` to `end` along K. X and Y point at the tile's operands."""
    ROWS: tl.constexpr = acc.shape[0]
    COLS: tl.constexpr = acc.shape[1]
    for k in range(begin, end, DEPTH):
        x_tile = tile_at(X + k, 0, x_stride, ROWS, DEPTH)
        x = tl.load(x_tile, corner(rows, end - k, ROWS, DEPTH), care_padding=ZERO_PADDING)
        if TRANSPOSED:
            y_tile = tile_at(Y + k, 0, y_stride, COLS, DEPTH)
            y = tl.load(y_tile, corner(cols, end - k, COLS, DEPTH), care_padding=ZERO_PADDING)
            y = tl.trans(y)
        else:
            y_tile = tile_at(Y, k, y_stride, DEPTH, COLS)
            y = tl.load(y_tile, corner(end - k, cols, DEPTH, COLS), care_padding=ZERO_PADDING)
        acc = tl.dot(x, y, acc)
    return acc


@triton.jit
def add_product(
    acc: tl.tensor,
    X: tl.tensor,
    Y: tl.tensor,
    row: tl.tensor,
    col: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    DEPTH_BYTES: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    ANY_K: tl.constexpr = True,
) -> tl.tensor:
    """Zeroing a tile's padding stalls the loads, so only a partial last block of K gets it."""
    DEPTH: tl.constexpr = DEPTH_BYTES * 8 // X.dtype.element_ty.primitive_bitwidth
    X += row * x_stride
    if TRANSPOSED:
        Y += col * y_stride
    else:
        Y += col
    rows, cols, whole = M - row, N - col, K - K % BLOCK
    acc = accumulate(acc, X, Y, rows, cols, 0, whole, x_stride, y_stride, DEPTH, TRANSPOSED, False)
    if ANY_K:
        acc = accumulate(
            acc, X, Y, rows, cols, whole, K, x_stride, y_stride, BLOCK, TRANSPOSED, True
        )
    return acc


@triton.jit
def even_width(M: tl.tensor, N: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr) -> tl.tensor:
    """The width, up to COLS, at which the tiles keep every program busy to the end."""
    down, programs = tl.maximum(tl.cdiv(M, ROWS), 1), tl.num_programs(0)
    rounds = tl.cdiv(down * tl.cdiv(N, COLS), programs)
    across = tl.maximum(rounds * programs // down, 1)
    return tl.maximum(tl.minimum(tl.cdiv(tl.cdiv(N, across), BLOCK) * BLOCK, COLS), BLOCK)


@triton.jit
def multiply_tiles(
    X: tl.tensor,
    Y: tl.tensor,
    Bias: tl.tensor,
    Ones: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    out_stride: tl.tensor,
    has_bias: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    FROM_BIAS: tl.constexpr,
) -> None:
    """Without FROM_BIAS, K must be a multiple of BLOCK, and not 0."""
    width, down = even_width(M, N, ROWS, COLS), tl.cdiv(M, ROWS)
    across = tl.cdiv(N, width)
    for tile in range(tl.program_id(0), down * across, tl.num_programs(0)):
        # Tiles go down a band of rows before they go across, so that L2 serves both operands.
        top = tile // across // BAND * BAND
        height, place = tl.minimum(down - top, BAND), tile - top * across
        row, col = (top + place % height) * ROWS, place // height * width
        end = col + tl.minimum(N - col, width)
        out_tile = tile_at(Out + col, row, out_stride, ROWS, COLS)
        mask = corner(M - row, end - col, ROWS, COLS)
        if FROM_BIAS:
            ones = tl.load(tile_at(Ones, 0, BLOCK, ROWS, BLOCK))
            bias_tile = tile_at(Bias + col * has_bias, 0, COLS, BLOCK, COLS)
            bias = tl.load(bias_tile, mask=corner(1, end - col, BLOCK, COLS), other=0.0)
            acc = tl.dot(ones, bias)
        else:
            acc = tl.zeros((ROWS, COLS), tl.float32)
        acc = add_product(
            acc, X, Y, row, col, M, end, K, x_stride, y_stride, DEPTH_BYTES, TRANSPOSED, FROM_BIAS
        )
        tl.store(out_tile, acc, mask)


@triton.jit
def matmul_row_bias(
    X: tl.tensor,
    Y: tl.tensor,
    Bias: tl.tensor,
    Ones: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    out_stride: tl.tensor,
    has_bias: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
    TRANSPOSED: tl.constexpr,
) -> None:
    """Adds an [N] bias as a dot with ones, so the cube cores do everything.

    With `has_bias` 0, Bias points at COLS zeros. The cube's own bias input is no alternative:
    with `tl.trans`, the compiler silently drops the transposition.
    """
    # A loop with only one dot has flags enough to load a tile while the one before is finished.
    if (has_bias != 0) | (K == 0) | (K % BLOCK != 0):
        multiply_tiles(
            X, Y, Bias, Ones, Out, M, N, K, x_stride, y_stride, out_stride, has_bias,
            ROWS, COLS, DEPTH_BYTES, TRANSPOSED, FROM_BIAS=True,
        )  # fmt: skip
    else:
        multiply_tiles(
            X, Y, Bias, Ones, Out, M, N, K, x_stride, y_stride, out_stride, has_bias,
            ROWS, COLS, DEPTH_BYTES, TRANSPOSED, FROM_BIAS=False,
        )  # fmt: skip


@triton.jit
def matmul_full_bias(
    X: tl.tensor,
    Y: tl.tensor,
    Bias: tl.tensor,
    Zeros: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    bias_stride: tl.tensor,
    out_stride: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
    TRANSPOSED: tl.constexpr,
) -> None:
    """Adds an [M, N] bias on the vector cores, which get the product through the workspace."""
    tiles_across = tl.cdiv(N, COLS)
    for tile in range(tl.program_id(0), tl.cdiv(M, ROWS) * tiles_across, tl.num_programs(0)):
        row = tile // tiles_across * ROWS
        col = tile % tiles_across * COLS
        left = tl.load(tile_at(Zeros, 0, BLOCK, ROWS, BLOCK))
        right = tl.load(tile_at(Zeros, 0, COLS, BLOCK, COLS))
        acc = tl.dot(left, right)
        acc = add_product(acc, X, Y, row, col, M, N, K, x_stride, y_stride, DEPTH_BYTES, TRANSPOSED)
        mask = corner(M - row, N - col, ROWS, COLS)
        bias = tl.load(tile_at(Bias + col, row, bias_stride, ROWS, COLS), mask=mask)
        out_tile = tile_at(Out + col, row, out_stride, ROWS, COLS)
        tl.store(out_tile, acc + bias.to(tl.float32), mask=mask)


@triton.jit
def matmul_f32_result(
    X: tl.tensor,
    Y: tl.tensor,
    Bias: tl.tensor,
    Ones: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    out_stride: tl.tensor,
    has_bias: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
    TRANSPOSED: tl.constexpr,
) -> None:
    """`matmul_row_bias`, storing the accumulator as it is."""
    matmul_row_bias(
        X, Y, Bias, Ones, Out, M, N, K, x_stride, y_stride, out_stride, has_bias,
        ROWS, COLS, DEPTH_BYTES, TRANSPOSED,
    )  # fmt: skip
