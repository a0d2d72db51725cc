"""Sound Triton that the compiler turns into calls that its library gets wrong."""

import triton
import triton.language as tl
from slots import offsets_2d, put

try:
    from triton.language.extra.cann import extension
except ImportError:
    import triton.language as extension


@triton.jit
def broadcast_into_a_slice(X: tl.tensor, Out: tl.tensor) -> None:
    whole = tl.load(X + offsets_2d(8, 16))
    rows = tl.broadcast_to(tl.load(X + tl.arange(0, 5))[None, :], (4, 5))
    put(Out, 0, extension.insert_slice(whole, rows, [1, 3], [4, 5], [1, 1]))


@triton.jit
def scan_of_a_slice(X: tl.tensor, Out: tl.tensor) -> None:
    part = extension.extract_slice(tl.load(X + offsets_2d(4, 16)), [0, 3], [4, 8], [1, 1])
    put(Out, 0, tl.cumsum(part, 0))


@triton.jit
def transpose_into_a_slice(X: tl.tensor, Out: tl.tensor) -> None:
    whole = tl.load(X + offsets_2d(16, 16))
    corner = tl.trans(tl.load(X + offsets_2d(3, 2)))
    put(Out, 0, extension.insert_slice(whole, corner, [0, 0], [2, 3], [1, 1]))


@triton.jit
def sort_of_a_slice(X: tl.tensor, Out: tl.tensor) -> None:
    whole = tl.load(X + tl.arange(0, 64))
    put(Out, 1, extension.sort(extension.extract_slice(whole, [0], [19], [1]), 0, False))
    put(Out, 0, whole + 1)
