"""`h = x_scale * X + Residual`, rounded to the type; `Out = out_scale * h / rms(h) * Weight`.

Sum receives `h`. Out may be X, and Sum may be Residual. An operand whose `has_` flag is 0 is never
touched. X and Out hold `groups` matrices of `rows` by N, so that heads can have a stride of their
own; Residual and Sum go with one group only.

Wide is a residual in f32, in place of those two and with Sum's stride. Bit 0 of `wide_use` adds it
to `h`, and bit 1 stores `h` to it, unrounded. An X in f32 has no use for it.
"""

import triton
import triton.language as tl

from ...tiles import corner, extension, lanes_below, tile_at


@triton.jit
def load_row(
    Row: tl.tensor, start: tl.tensor, N: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr
) -> tl.tensor:
    """A row from `start` on, folded to ROWS by COLS."""
    cols = tl.arange(0, ROWS * COLS)
    return tl.load(Row + start + cols, cols < N - start, care_padding=False).reshape(ROWS, COLS)


@triton.jit
def rounded_sum(
    x: tl.tensor,
    residual: tl.tensor,
    sum_tile: tl.tensor,
    wide_tile: tl.tensor,
    mask: tl.tensor,
    x_scale: tl.tensor,
    has_residual: tl.tensor,
    has_sum: tl.tensor,
    wide_use: tl.tensor,
) -> tl.tensor:
    """A tile of `h` as f32, which is also stored if `has_sum`."""
    h = x.to(tl.float32)
    if ((has_residual | has_sum | wide_use) != 0) | (x_scale != 1.0):
        h *= x_scale
        if has_residual != 0:
            h += residual.to(tl.float32)
        if x.dtype != tl.float32:
            if (wide_use & 1) != 0:
                h += tl.load(wide_tile, mask, care_padding=False)
            if (wide_use & 2) != 0:
                tl.store(wide_tile, h, mask)
        rounded = h.to(x.dtype)
        if has_sum != 0:
            tl.store(sum_tile, rounded, mask)
        h = rounded.to(tl.float32)
    return h


@triton.jit
def part(folded: tl.tensor, index: tl.tensor) -> tl.tensor:
    return extension.extract_slice(folded, (index, 0), (1, folded.shape[1]), (1, 1))


@triton.jit
def rms_norm_tiled(
    X: tl.tensor,
    Residual: tl.tensor,
    Weight: tl.tensor,
    Out: tl.tensor,
    Sum: tl.tensor,
    Wide: tl.tensor,
    groups: tl.tensor,
    rows: tl.tensor,
    N: tl.tensor,
    group_stride: tl.tensor,
    x_stride: tl.tensor,
    residual_stride: tl.tensor,
    out_stride: tl.tensor,
    sum_stride: tl.tensor,
    eps: tl.tensor,
    x_scale: tl.tensor,
    out_scale: tl.tensor,
    has_residual: tl.tensor,
    has_sum: tl.tensor,
    wide_use: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For N <= COLS: reads each input once. Programs take tiles of ROWS rows in turn."""
    weight = load_row(Weight, 0, N, 1, COLS).to(tl.float32)
    inside = lanes_below(N, COLS)[None, :]
    for tile in range(tl.program_id(0), tl.cdiv(rows, ROWS) * groups, tl.num_programs(0)):
        group, row = tile % groups, tile // groups * ROWS
        mask = corner(rows - row, N, ROWS, COLS)
        x_tile = tile_at(X + group * group_stride, row, x_stride, ROWS, COLS)
        x = tl.load(x_tile, mask, care_padding=False)
        residual_tile = tile_at(Residual, row, residual_stride, ROWS, COLS)
        residual_mask = corner(rows - row, N * has_residual, ROWS, COLS)
        residual = tl.load(residual_tile, residual_mask, care_padding=False)

        sum_tile = tile_at(Sum, row, sum_stride, ROWS, COLS)
        wide_tile = tile_at(Wide, row, sum_stride, ROWS, COLS)
        h = rounded_sum(
            x, residual, sum_tile, wide_tile, mask, x_scale, has_residual, has_sum, wide_use
        )
        squares = tl.sum(tl.where(inside, h * h, 0.0), axis=1)
        factor = out_scale / tl.sqrt(squares / N + eps)
        out_tile = tile_at(Out + group * group_stride, row, out_stride, ROWS, COLS)
        tl.store(out_tile, h * factor[:, None] * weight, mask)


@triton.jit
def rms_norm_sliced(
    X: tl.tensor,
    Residual: tl.tensor,
    Weight: tl.tensor,
    Out: tl.tensor,
    Sum: tl.tensor,
    Wide: tl.tensor,
    groups: tl.tensor,
    rows: tl.tensor,
    N: tl.tensor,
    group_stride: tl.tensor,
    x_stride: tl.tensor,
    residual_stride: tl.tensor,
    out_stride: tl.tensor,
    sum_stride: tl.tensor,
    eps: tl.tensor,
    x_scale: tl.tensor,
    out_scale: tl.tensor,
    has_residual: tl.tensor,
    has_sum: tl.tensor,
    wide_use: tl.tensor,
    COLS: tl.constexpr,
    SLICE: tl.constexpr,
) -> None:
    """For N <= COLS: reads each input once, holds a row in its own type and widens it in slices."""
    SLICES: tl.constexpr = COLS // SLICE
    weight = load_row(Weight, 0, N, SLICES, SLICE)
    last = (N - 1) // SLICE
    inside_last = lanes_below(N - last * SLICE, SLICE)[None, :]
    for tile in range(tl.program_id(0), rows * groups, tl.num_programs(0)):
        group, row = tile % groups, tile // groups
        x = load_row(X + group * group_stride + row * x_stride, 0, N, SLICES, SLICE)
        residual = load_row(Residual + row * residual_stride, 0, N * has_residual, SLICES, SLICE)

        kept = tl.zeros([SLICES, SLICE], x.dtype)
        squares = tl.zeros([1, SLICE], tl.float32)
        for i in range(0, last + 1):
            sum_tile = tile_at(Sum + i * SLICE, row, sum_stride, 1, SLICE)
            wide_tile = tile_at(Wide + i * SLICE, row, sum_stride, 1, SLICE)
            mask = corner(1, N - i * SLICE, 1, SLICE)
            h = rounded_sum(
                part(x, i),
                part(residual, i),
                sum_tile,
                wide_tile,
                mask,
                x_scale,
                has_residual,
                has_sum,
                wide_use,
            )
            kept = extension.insert_slice(kept, h.to(x.dtype), (i, 0), (1, SLICE), (1, 1))
            if i == last:
                h = tl.where(inside_last, h, 0.0)
            squares += h * h
        factor = out_scale / tl.sqrt(tl.sum(squares, axis=1) / N + eps)

        for i in range(0, last + 1):
            out = part(kept, i).to(tl.float32) * factor * part(weight, i).to(tl.float32)
            out_tile = tile_at(Out + group * group_stride + i * SLICE, row, out_stride, 1, SLICE)
            tl.store(out_tile, out, corner(1, N - i * SLICE, 1, SLICE))


@triton.jit
def rms_norm_streamed(
    X: tl.tensor,
    Residual: tl.tensor,
    Weight: tl.tensor,
    Out: tl.tensor,
    Sum: tl.tensor,
    Wide: tl.tensor,
    groups: tl.tensor,
    rows: tl.tensor,
    N: tl.tensor,
    group_stride: tl.tensor,
    x_stride: tl.tensor,
    residual_stride: tl.tensor,
    out_stride: tl.tensor,
    sum_stride: tl.tensor,
    eps: tl.tensor,
    x_scale: tl.tensor,
    out_scale: tl.tensor,
    has_residual: tl.tensor,
    has_sum: tl.tensor,
    wide_use: tl.tensor,
    COLS: tl.constexpr,
) -> None:
    """For any N: reads a row twice, the second time from L2. Programs take rows in turn."""
    for tile in range(tl.program_id(0), rows * groups, tl.num_programs(0)):
        group, row = tile % groups, tile // groups
        XRow = X + group * group_stride + row * x_stride
        ResidualRow = Residual + row * residual_stride

        squares = tl.zeros([1], tl.float32)
        for start in range(0, N, COLS):
            x = load_row(XRow, start, N, 1, COLS)
            residual = load_row(ResidualRow, start, tl.where(has_residual != 0, N, start), 1, COLS)
            sum_tile = tile_at(Sum + start, row, sum_stride, 1, COLS)
            wide_tile = tile_at(Wide + start, row, sum_stride, 1, COLS)
            mask = corner(1, N - start, 1, COLS)
            h = rounded_sum(
                x, residual, sum_tile, wide_tile, mask, x_scale, has_residual, 0, wide_use & 1
            )
            squares += tl.sum(tl.where(lanes_below(N - start, COLS)[None, :], h * h, 0.0), axis=1)
        factor = out_scale / tl.sqrt(squares / N + eps)

        for start in range(0, N, COLS):
            x = load_row(XRow, start, N, 1, COLS)
            residual = load_row(ResidualRow, start, tl.where(has_residual != 0, N, start), 1, COLS)
            weight = load_row(Weight, start, N, 1, COLS).to(tl.float32)
            sum_tile = tile_at(Sum + start, row, sum_stride, 1, COLS)
            wide_tile = tile_at(Wide + start, row, sum_stride, 1, COLS)
            mask = corner(1, N - start, 1, COLS)
            h = rounded_sum(
                x, residual, sum_tile, wide_tile, mask, x_scale, has_residual, has_sum, wide_use
            )
            out_tile = tile_at(Out + group * group_stride + start, row, out_stride, 1, COLS)
            tl.store(out_tile, h * factor * weight, mask)
