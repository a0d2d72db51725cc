"""Calls that move elements without changing them."""

import triton
import triton.language as tl
from slots import offsets_2d, offsets_3d, put

try:
    from triton.language.extra.cann import extension
except ImportError:
    import triton.language as extension


@triton.jit
def broadcasts(X: tl.tensor, Out: tl.tensor) -> None:
    row = tl.load(X + tl.arange(0, 16))
    put(Out, 0, tl.full((40,), 3, X.dtype.element_ty))
    put(Out, 1, tl.broadcast_to(tl.load(X + tl.arange(0, 1)), (40,)))
    put(Out, 2, tl.broadcast_to(row[None, :], (4, 16)))
    put(Out, 3, tl.broadcast_to(row[:, None], (16, 32)))
    put(Out, 4, tl.broadcast_to(tl.load(X + offsets_2d(2, 16))[:, None, :], (2, 4, 16)))


@triton.jit
def transposes(X: tl.tensor, Out: tl.tensor) -> None:
    put(Out, 0, tl.trans(tl.load(X + offsets_2d(16, 32))))
    block = tl.load(X + offsets_3d(2, 4, 16))
    put(Out, 1, tl.permute(block, (1, 0, 2)))
    put(Out, 2, tl.permute(block, (2, 1, 0)))


@triton.jit
def shuffles(X: tl.tensor, Indices: tl.tensor, Out: tl.tensor) -> None:
    lanes = tl.arange(0, 32)
    first, second = tl.load(X + lanes), tl.load(X + 32 + lanes)
    even, odd = tl.split(tl.load(X + offsets_2d(32, 2)))
    put(Out, 0, tl.interleave(first, second))
    put(Out, 1, even)
    put(Out, 2, odd)
    put(Out, 3, tl.load(X + lanes * 3) + first)
    put(Out, 4, extension.gather(first, tl.load(Indices + lanes), 0))
    put(Out, 5, extension.flip(first, 0))
    whole = tl.load(X + tl.arange(0, 64))
    put(Out, 6, extension.insert_slice(whole, first + second, [16], [32], [1]))
    put(Out, 7, extension.sort(first, 0, False))
    put(Out, 8, extension.sort(second, 0, True))
