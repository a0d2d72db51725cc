"""`Out = silu(X[:, :N]) * X[:, N:]`, on the live rows."""

import triton
import triton.language as tl

from ...tiles import corner, live_rows, tile_at


@triton.jit
def swiglu(
    X: tl.tensor,
    Live: tl.tensor,
    Out: tl.tensor,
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
    """Programs take tiles in turn, so that one long row spreads over the cores too."""
    live = live_rows(Live, Flag, rows, has_live, has_flag)
    tiles_across = tl.cdiv(N, COLS)
    for tile in range(tl.program_id(0), tl.cdiv(live, ROWS) * tiles_across, tl.num_programs(0)):
        row, col = tile // tiles_across * ROWS, tile % tiles_across * COLS
        mask = corner(live - row, N - col, ROWS, COLS)
        gate = tl.load(tile_at(X + col, row, x_stride, ROWS, COLS), mask, care_padding=False)
        up = tl.load(tile_at(X + N + col, row, x_stride, ROWS, COLS), mask, care_padding=False)
        gate = gate.to(tl.float32)
        silu = gate / (1.0 + tl.exp(-gate))
        tl.store(tile_at(Out + col, row, out_stride, ROWS, COLS), silu * up.to(tl.float32), mask)
