"""Sizes that do not fill blocks of 32 bytes, for which the library pads, packs or overruns."""

import triton
import triton.language as tl
from slots import offsets_2d, offsets_3d, put

try:
    from triton.language.extra.cann import extension
except ImportError:
    import triton.language as extension


@triton.jit
def odd_broadcasts(X: tl.tensor, Out: tl.tensor) -> None:
    column, row = tl.load(X + tl.arange(0, 5))[:, None], tl.load(X + tl.arange(0, 19))[None, :]
    matrix = tl.load(X + offsets_2d(3, 7))
    put(Out, 0, tl.broadcast_to(row, (5, 19)))
    put(Out, 1, tl.broadcast_to(column, (5, 19)))
    put(Out, 2, tl.broadcast_to(tl.load(X + tl.arange(0, 2))[:, None], (2, 9)))
    put(Out, 3, tl.broadcast_to(matrix[None, :, :], (5, 3, 7)))
    put(Out, 4, tl.broadcast_to(matrix[:, None, :], (3, 5, 7)))
    put(Out, 5, tl.broadcast_to(matrix[:, :, None], (3, 7, 5)))
    put(Out, 6, column + row)
    put(Out, 7, tl.load(X + offsets_3d(3, 5, 1)) - tl.load(X + offsets_3d(3, 1, 8)))


@triton.jit
def odd_masks(X: tl.tensor, Out: tl.tensor) -> None:
    column, row = tl.load(X + tl.arange(0, 5)), tl.load(X + tl.arange(0, 19))
    matrix = tl.load(X + offsets_2d(5, 19))
    put(Out, 0, tl.where((column > 0)[:, None] & (row > 0)[None, :], matrix, 2.0))
    put(Out, 1, (matrix > 3).to(tl.float32))


@triton.jit
def odd_moves(X: tl.tensor, Out: tl.tensor) -> None:
    put(Out, 0, tl.trans(tl.load(X + offsets_2d(5, 19))))
    put(Out, 1, tl.trans(tl.load(X + offsets_2d(2, 3))))
    put(Out, 2, tl.permute(tl.load(X + offsets_3d(3, 5, 7)), (1, 0, 2)))
    put(Out, 3, tl.permute(tl.load(X + offsets_3d(3, 5, 7)), (2, 1, 0)))
    put(Out, 4, tl.sum(tl.load(X + offsets_3d(3, 5, 7)), 2))


@triton.jit
def odd_sorts_and_scans(X: tl.tensor, Out: tl.tensor) -> None:
    put(Out, 0, extension.sort(tl.load(X + offsets_2d(3, 5)), 1, False))
    put(Out, 1, tl.cumsum(tl.load(X + offsets_3d(3, 5, 7)), 1))


@triton.jit
def odd_wraps(X: tl.tensor, Out: tl.tensor) -> None:
    row, matrix = tl.load(X + tl.arange(0, 41)), tl.load(X + offsets_2d(5, 41))
    column = tl.load(X + tl.arange(0, 5))
    put(Out, 0, (matrix.to(tl.int8) & row.to(tl.int8)[None, :]).to(tl.int32))
    put(Out, 1, (matrix.to(tl.int8) | column.to(tl.int8)[:, None]).to(tl.int32))
