"""The textbook matmul + bias: one program, one exact tile, no masks."""

import triton
import triton.language as tl


@triton.jit
def matmul_baseline(
    Out: tl.tensor,
    X: tl.tensor,
    Y: tl.tensor,
    Bias: tl.tensor,
    A: tl.constexpr,
    B: tl.constexpr,
    C: tl.constexpr,
) -> None:
    rows = tl.arange(0, A)
    depth = tl.arange(0, B)
    cols = tl.arange(0, C)
    out_offsets = rows[:, None] * C + cols[None, :]
    x = tl.load(X + rows[:, None] * B + depth[None, :])
    y = tl.load(Y + depth[:, None] * C + cols[None, :])
    bias = tl.load(Bias + out_offsets)
    tl.store(Out + out_offsets, tl.dot(x, y) + bias)
