"""The textbook LayerNorm: one program per row, three masked passes. Forward only."""

import triton
import triton.language as tl


@triton.jit
def layer_norm_baseline(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Mean: tl.tensor,
    Rstd: tl.tensor,
    stride: tl.tensor,
    N: tl.tensor,
    eps: tl.tensor,
    BLOCK_SIZE: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    x_row = X + row * stride
    y_row = Y + row * stride

    sums = tl.zeros([BLOCK_SIZE], tl.float32)
    for start in range(0, N, BLOCK_SIZE):
        cols = start + tl.arange(0, BLOCK_SIZE)
        sums += tl.load(x_row + cols, mask=cols < N, other=0.0).to(tl.float32)
    mean = tl.sum(sums, axis=0) / N

    squares = tl.zeros([BLOCK_SIZE], tl.float32)
    for start in range(0, N, BLOCK_SIZE):
        cols = start + tl.arange(0, BLOCK_SIZE)
        x = tl.load(x_row + cols, mask=cols < N, other=0.0).to(tl.float32)
        centred = tl.where(cols < N, x - mean, 0.0)
        squares += centred * centred
    rstd = 1.0 / tl.sqrt(tl.sum(squares, axis=0) / N + eps)

    tl.store(Mean + row, mean)
    tl.store(Rstd + row, rstd)

    for start in range(0, N, BLOCK_SIZE):
        cols = start + tl.arange(0, BLOCK_SIZE)
        mask = cols < N
        weight = tl.load(Weight + cols, mask=mask).to(tl.float32)
        bias = tl.load(Bias + cols, mask=mask).to(tl.float32)
        x = tl.load(x_row + cols, mask=mask, other=0.0).to(tl.float32)
        tl.store(y_row + cols, (x - mean) * rstd * weight + bias, mask=mask)
