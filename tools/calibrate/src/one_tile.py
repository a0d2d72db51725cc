"""Kernels with the schedules of published timings, in which a program handles one tile.

They exist to be timed by the profiler's model. Each is written plainly on purpose.
"""

import triton
import triton.language as tl


@triton.jit
def add(A: tl.tensor, B: tl.tensor, Out: tl.tensor, N: tl.tensor, COLS: tl.constexpr) -> None:
    at = tl.program_id(0) * COLS + tl.arange(0, COLS)
    total = tl.load(A + at, mask=at < N, other=0.0) + tl.load(B + at, mask=at < N, other=0.0)
    tl.store(Out + at, total, mask=at < N)


@triton.jit
def load_row(Row: tl.tensor, N: tl.tensor, FILL: tl.constexpr, COLS: tl.constexpr) -> tl.tensor:
    cols = tl.arange(0, COLS)
    return tl.load(Row + cols, mask=cols < N, other=FILL)


@triton.jit
def store_row(Row: tl.tensor, values: tl.tensor, N: tl.tensor, COLS: tl.constexpr) -> None:
    cols = tl.arange(0, COLS)
    tl.store(Row + cols, values, mask=cols < N)


@triton.jit
def layer_norm(
    X: tl.tensor,
    Weight: tl.tensor,
    Bias: tl.tensor,
    Out: tl.tensor,
    N: tl.tensor,
    COLS: tl.constexpr,
) -> None:
    first = tl.program_id(0) * N
    row = load_row(X + first, N, 0.0, COLS)
    centred = tl.where(tl.arange(0, COLS) < N, row - tl.sum(row) / N, 0.0)
    scale = 1.0 / tl.sqrt(tl.sum(centred * centred) / N + 1e-5)
    weight = load_row(Weight, N, 0.0, COLS)
    bias = load_row(Bias, N, 0.0, COLS)
    store_row(Out + first, centred * scale * weight + bias, N, COLS)


@triton.jit
def rms_norm(
    X: tl.tensor, Weight: tl.tensor, Out: tl.tensor, N: tl.tensor, COLS: tl.constexpr
) -> None:
    first = tl.program_id(0) * N
    row = load_row(X + first, N, 0.0, COLS)
    scale = 1.0 / tl.sqrt(tl.sum(row * row) / N + 1e-6)
    weight = load_row(Weight, N, 0.0, COLS)
    store_row(Out + first, row * scale * weight, N, COLS)


@triton.jit
def softmax(X: tl.tensor, Out: tl.tensor, N: tl.tensor, COLS: tl.constexpr) -> None:
    first = tl.program_id(0) * N
    row = load_row(X + first, N, float("-inf"), COLS)
    powers = tl.exp(row - tl.max(row))
    store_row(Out + first, powers / tl.sum(powers), N, COLS)
