"""Matmuls on the schedules of published ones. B is stored [K, N], or [N, K] if TRANSPOSED."""

import triton
import triton.language as tl


@triton.jit
def one_tile(
    A: tl.tensor,
    B: tl.tensor,
    Out: tl.tensor,
    row: tl.tensor,
    col: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH: tl.constexpr,
    TRANSPOSED: tl.constexpr,
) -> None:
    rows, cols = row + tl.arange(0, ROWS), col + tl.arange(0, COLS)
    acc = tl.zeros((ROWS, COLS), tl.float32)
    for start in range(0, K, DEPTH):
        k = start + tl.arange(0, DEPTH)
        a = tl.load(A + rows[:, None] * K + k[None, :], rows[:, None] < M, care_padding=False)
        if TRANSPOSED:
            b = tl.load(B + cols[:, None] * K + k[None, :], cols[:, None] < N, care_padding=False)
            b = tl.trans(b)
        else:
            b = tl.load(B + k[:, None] * N + cols[None, :], cols[None, :] < N, care_padding=False)
        acc = tl.dot(a, b, acc)
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(Out + rows[:, None] * N + cols[None, :], acc, mask)


@triton.jit
def matmul_in_parts(
    A: tl.tensor,
    B: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Each of 4 by 6 programs takes one rectangle of the result, row by row."""
    height, width = M // 4, tl.cdiv(N, 6 * COLS) * COLS
    top, left = tl.program_id(0) % 4 * height, tl.program_id(0) // 4 * width
    for row in range(top, top + height, ROWS):
        for col in range(left, tl.minimum(left + width, N), COLS):
            one_tile(A, B, Out, row, col, M, N, K, ROWS, COLS, DEPTH, True)


@triton.jit
def matmul_in_turn(
    A: tl.tensor,
    B: tl.tensor,
    Out: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH: tl.constexpr,
    TRANSPOSED: tl.constexpr,
) -> None:
    """Programs take tiles in turn, down each band of three rows of tiles and then across."""
    down, across = tl.cdiv(M, ROWS), tl.cdiv(N, COLS)
    for tile in range(tl.program_id(0), down * across, tl.num_programs(0)):
        top = tile // across // 3 * 3
        height, place = tl.minimum(down - top, 3), tile - top * across
        row, col = (top + place % height) * ROWS, place // height * COLS
        one_tile(A, B, Out, row, col, M, N, K, ROWS, COLS, DEPTH, TRANSPOSED)
