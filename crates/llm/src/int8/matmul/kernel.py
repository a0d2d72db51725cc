"""`Out = X @ Y.T * XScales[:, None] * YScales + Bias`, summed in i32. Y is stored [N, K]."""

import triton
import triton.language as tl

from ...tiles import corner, tile_at


@triton.jit
def load_vector(Vector: tl.tensor, length: tl.tensor, LENGTH: tl.constexpr) -> tl.tensor:
    lanes = tl.arange(0, LENGTH)
    return tl.load(Vector + lanes, lanes < length, other=0.0).to(tl.float32)


@triton.jit
def matmul_int8(
    X: tl.tensor,
    XScales: tl.tensor,
    Y: tl.tensor,
    YScales: tl.tensor,
    Bias: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    width: tl.tensor,
    x_stride: tl.tensor,
    y_stride: tl.tensor,
    out_stride: tl.tensor,
    has_bias: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Programs take tiles of ROWS by `width` in turn. K must not be 0.

    A `width` below COLS shares the weights evenly among the cores.
    """
    tiles_down = tl.cdiv(M, ROWS)
    for tile in range(tl.program_id(0), tiles_down * tl.cdiv(N, width), tl.num_programs(0)):
        row, col = tile % tiles_down * ROWS, tile // tiles_down * width
        rows, cols = M - row, tl.minimum(N - col, width)
        x_scales = load_vector(XScales + row, rows, ROWS)
        y_scales = load_vector(YScales + col, cols, COLS)
        bias = load_vector(Bias + col, cols * has_bias, COLS)
        sums = tl.zeros([ROWS, COLS], tl.int32)
        for k in range(0, K, DEPTH):
            x_tile = tile_at(X + k, row, x_stride, ROWS, DEPTH)
            x = tl.load(x_tile, corner(rows, K - k, ROWS, DEPTH), care_padding=False)
            y_tile = tile_at(Y + k, col, y_stride, COLS, DEPTH)
            y = tl.load(y_tile, corner(cols, K - k, COLS, DEPTH), care_padding=False)
            sums = tl.dot(x, tl.trans(y), sums, out_dtype=tl.int32)

        out = sums.to(tl.float32) * x_scales[:, None] * y_scales[None, :] + bias[None, :]
        tl.store(
            tile_at(Out + col, row, out_stride, ROWS, COLS), out, corner(rows, cols, ROWS, COLS)
        )
