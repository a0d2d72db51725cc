"""Arithmetic, comparisons and casts on rows whose length is no multiple of a register's."""

import triton
import triton.language as tl
from slots import put

try:
    from triton.language.extra.cann import libdevice
except ImportError:
    from triton.language.extra.ascend import libdevice

LEN = tl.constexpr(72)


@triton.jit
def load_row(X: tl.tensor) -> tl.tensor:
    return tl.load(X + tl.arange(0, LEN))


@triton.jit
def arithmetic(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    a, b, first = load_row(A), load_row(B), tl.load(B)
    put(Out, 0, a + b)
    put(Out, 1, a - b)
    put(Out, 2, a * b)
    put(Out, 3, tl.maximum(a, b, tl.PropagateNan.ALL))
    put(Out, 4, tl.minimum(a, b, tl.PropagateNan.ALL))
    put(Out, 5, a + first)
    put(Out, 6, a * first)
    put(Out, 7, first - a)
    put(Out, 8, tl.maximum(a, first, tl.PropagateNan.ALL))
    put(Out, 9, tl.minimum(a, first, tl.PropagateNan.ALL))


@triton.jit
def functions(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    a, b, first = load_row(A), load_row(B), tl.load(B)
    put(Out, 0, a / b)
    put(Out, 1, a / first)
    put(Out, 2, first / b)
    put(Out, 3, tl.abs(a))
    put(Out, 4, libdevice.relu(a))
    put(Out, 5, tl.exp(a))
    put(Out, 6, tl.log(b))
    put(Out, 7, tl.sqrt(b))
    put(Out, 8, tl.rsqrt(b))


@triton.jit
def bitwise(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    a, b = load_row(A), load_row(B)
    put(Out, 0, a & b)
    put(Out, 1, a | b)
    put(Out, 2, a ^ b)
    put(Out, 3, ~a)
    put(Out, 4, a << 3)
    put(Out, 5, a >> 2)
    put(Out, 6, libdevice.pow(b & 7, b & 3))


@triton.jit
def comparisons(A: tl.tensor, B: tl.tensor, Out: tl.tensor) -> None:
    a, b = load_row(A), load_row(B)
    put(Out, 0, a == b)
    put(Out, 1, a != b)
    put(Out, 2, tl.where(a < b, a, b))
    put(Out, 3, tl.where(a <= b, a, 9.0))
    put(Out, 4, tl.where(a > b, 9.0, b))
    put(Out, 5, tl.where(a >= b, 7.0, 9.0))
    put(Out, 6, (a < 2.0) & (b != 1.0))


@triton.jit
def float_casts(A: tl.tensor, Out: tl.tensor) -> None:
    a = load_row(A)
    put(Out, 0, a.to(tl.float16))
    put(Out, 1, a.to(tl.bfloat16))
    put(Out, 2, a.to(tl.int32))
    put(Out, 3, a.to(tl.int64))
    put(Out, 4, tl.floor(a))
    put(Out, 5, tl.ceil(a))


@triton.jit
def integer_casts(A: tl.tensor, Out: tl.tensor) -> None:
    a = load_row(A)
    put(Out, 0, a.to(tl.int16))
    put(Out, 1, a.to(tl.int8))
    # The compiler merges equal casts of one value, whatever their overflow modes.
    put(Out, 2, tl.cast(a + 1, tl.int16, overflow_mode="saturate"))
    put(Out, 3, tl.arange(5, 5 + LEN) * 3)
