"""`Out[t] = Residual[t] + sum over k of Weights[t, k] * X[Positions[t, k]]`, summed in f32."""

import triton
import triton.language as tl


@triton.jit
def moe_combine(
    X: tl.tensor,
    Positions: tl.tensor,
    Weights: tl.tensor,
    Residual: tl.tensor,
    Out: tl.tensor,
    Flag: tl.tensor,
    tokens: tl.tensor,
    K: tl.tensor,
    R: tl.tensor,
    H: tl.tensor,
    share: tl.tensor,
    x_stride: tl.tensor,
    residual_stride: tl.tensor,
    out_stride: tl.tensor,
    has_residual: tl.tensor,
    has_flag: tl.tensor,
    COLS: tl.constexpr,
    TOGETHER: tl.constexpr,
) -> None:
    across = tl.cdiv(H, COLS)
    cols = tl.arange(0, COLS)
    begin = tl.program_id(0) * share
    any_bad = 0
    for piece in range(begin, tl.minimum(begin + share, tokens * across)):
        token = piece // across
        col = piece % across * COLS
        residual = Residual + token * residual_stride + col + cols
        total = tl.load(residual, cols < (H - col) * has_residual, other=0.0).to(tl.float32)
        for k in range(0, K, TOGETHER):
            for i in tl.static_range(TOGETHER):
                pair = token * K + tl.minimum(k + i, K - 1)
                row = tl.load(Positions + pair)
                any_bad |= tl.where((row >= -1) & (row < R), 0, 1)
                live = (row >= 0) & (row < R) & (k + i < K)
                weight = tl.where(live, tl.load(Weights + pair), 0.0)
                x = tl.load(
                    X + row * x_stride + col + cols, cols < tl.where(live, H - col, 0), other=0.0
                )
                total += x.to(tl.float32) * weight
        tl.store(Out + token * out_stride + col + cols, total, cols < H - col)
    if (any_bad & has_flag) != 0:
        tl.atomic_max(Flag, 1)
