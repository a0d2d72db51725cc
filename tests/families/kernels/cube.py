"""The forms of `tl.dot`. Sizes are no multiples of the cube's 16."""

import triton
import triton.language as tl
from slots import offsets_2d, put

M, K, N = tl.constexpr(20), tl.constexpr(40), tl.constexpr(24)


@triton.jit
def dots(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    put(Out, 0, tl.dot(tl.load(A + offsets_2d(M, K)), tl.load(B + offsets_2d(K, N))))
    put(Out, 1, tl.dot(tl.trans(tl.load(A + offsets_2d(K, M))), tl.load(B + offsets_2d(K, N))))
    put(Out, 2, tl.dot(tl.load(A + offsets_2d(M, K)), tl.trans(tl.load(B + offsets_2d(N, K)))))


@triton.jit
def integer_dot(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    put(Out, 0, tl.dot(tl.load(A + offsets_2d(M, K)), tl.load(B + offsets_2d(K, N))))


@triton.jit
def masked_dot(A: tl.tensor, B: tl.tensor, Depth: tl.tensor, Out: tl.tensor) -> None:
    inside = tl.arange(0, K) < tl.load(Depth)
    a = tl.load(A + offsets_2d(M, K), mask=inside[None, :], other=0.0)
    b = tl.load(B + offsets_2d(K, N), mask=inside[:, None], other=0.0)
    put(Out, 0, tl.dot(a, b))


@triton.jit
def biased_dot(A: tl.tensor, B: tl.tensor, Bias: tl.tensor, Out: tl.tensor) -> None:
    bias = tl.broadcast_to(tl.load(Bias + tl.arange(0, N))[None, :], (M, N))
    put(Out, 0, tl.dot(tl.load(A + offsets_2d(M, K)), tl.load(B + offsets_2d(K, N)), bias))


@triton.jit
def mixed_dot(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    """Vector cores feed the cube and finish its result."""
    a = tl.abs(tl.load(A + offsets_2d(M, K)))
    put(Out, 0, tl.dot(a, tl.load(B + offsets_2d(K, N))) * 0.5)
