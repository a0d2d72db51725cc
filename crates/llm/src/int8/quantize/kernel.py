"""`Scales = max|X| / 127` for each live row, and `Out = X / Scales`, rounded to nearest even."""

import triton
import triton.language as tl

from ...tiles import corner, extension, larger, live_rows, tile_at

# The smallest normal f32, which a row of zeros is divided by.
TINY = tl.constexpr(1.1754943508222875e-38)
# An f32 this large has no fraction, so adding it rounds. The toolchain has no `rint`.
ROUNDER = tl.constexpr(12582912.0)


@triton.jit
def larger_half(x: tl.tensor) -> tl.tensor:
    ROWS: tl.constexpr = x.shape[0]
    HALF: tl.constexpr = x.shape[1] // 2
    left = extension.extract_slice(x, (0, 0), (ROWS, HALF), (1, 1))
    return larger(left, extension.extract_slice(x, (0, HALF), (ROWS, HALF), (1, 1)))


@triton.jit
def peak_of_rows(x: tl.tensor) -> tl.tensor:
    """Each row's largest magnitude, or NaN. Halving the rows first is cheaper than reducing all."""
    peaks = tl.abs(x)
    for _ in tl.static_range(3):
        peaks = larger_half(peaks)
    return tl.max(peaks, 1, propagate_nan=True)


@triton.jit
def to_int8(x: tl.tensor, scales: tl.tensor) -> tl.tensor:
    whole = x / larger(scales, TINY)[:, None] + ROUNDER - ROUNDER
    return tl.cast(whole.to(tl.float16), tl.int8, overflow_mode="saturate")


@triton.jit
def quantize_tiled(
    X: tl.tensor,
    Live: tl.tensor,
    Out: tl.tensor,
    Scales: tl.tensor,
    Flag: tl.tensor,
    rows: tl.tensor,
    N: tl.tensor,
    x_stride: tl.tensor,
    out_stride: tl.tensor,
    has_live: tl.tensor,
    has_flag: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For N <= COLS: reads x once. Programs take tiles of ROWS rows in turn."""
    live = live_rows(Live, Flag, rows, has_live, has_flag)
    lanes = tl.arange(0, ROWS)
    for row in range(tl.program_id(0) * ROWS, live, tl.num_programs(0) * ROWS):
        mask = corner(live - row, N, ROWS, COLS)
        x = tl.load(tile_at(X, row, x_stride, ROWS, COLS), mask, other=0.0).to(tl.float32)
        scales = peak_of_rows(x) / 127.0
        tl.store(Scales + row + lanes, scales, lanes < live - row)
        tl.store(tile_at(Out, row, out_stride, ROWS, COLS), to_int8(x, scales), mask)


@triton.jit
def quantize_streamed(
    X: tl.tensor,
    Live: tl.tensor,
    Out: tl.tensor,
    Scales: tl.tensor,
    Flag: tl.tensor,
    rows: tl.tensor,
    N: tl.tensor,
    x_stride: tl.tensor,
    out_stride: tl.tensor,
    has_live: tl.tensor,
    has_flag: tl.tensor,
    COLS: tl.constexpr,
) -> None:
    """For any N: reads a row twice, the second time from L2. Programs take rows in turn."""
    live = live_rows(Live, Flag, rows, has_live, has_flag)
    for row in range(tl.program_id(0), live, tl.num_programs(0)):
        peak = tl.zeros([1], tl.float32)
        for start in range(0, N, COLS):
            x_tile = tile_at(X + start, row, x_stride, 1, COLS)
            x = tl.load(x_tile, corner(1, N - start, 1, COLS), other=0.0).to(tl.float32)
            peak = larger(peak, peak_of_rows(x))
        scale = peak / 127.0
        tl.store(Scales + row + tl.arange(0, 1), scale)

        for start in range(0, N, COLS):
            mask = corner(1, N - start, 1, COLS)
            x_tile = tile_at(X + start, row, x_stride, 1, COLS)
            x = tl.load(x_tile, mask, other=0.0).to(tl.float32)
            tl.store(tile_at(Out + start, row, out_stride, 1, COLS), to_int8(x, scale), mask)
