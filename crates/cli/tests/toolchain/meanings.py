"""Right kernels that Triton's interpreter, as it comes, fails on or would call wrong."""

import triton
import triton.language as tl
from triton.language.extra.cann import extension


@triton.jit
def halves(X: tl.tensor, Y: tl.tensor) -> None:
    at = tl.arange(0, 8)
    x = tl.load(X + at).to(tl.bfloat16)
    square = tl.load(X + tl.arange(0, 2)[:, None] * 2 + tl.arange(0, 2)[None, :]).to(tl.bfloat16)
    tl.store(Y + at, x * x + x + tl.sum(tl.dot(square, square)))


@triton.jit
def extensions(X: tl.tensor, Y: tl.tensor) -> None:
    at = tl.arange(0, 8)
    x = tl.load(X + at)
    for start in range(0, 8, 8):
        start = tl.multiple_of(start, 8)
        part = extension.extract_slice(x, [start], [8], [1]) + start.to(tl.float32)
        x = extension.insert_slice(x, part * extension.get_element(x, [2]), [0], [8], [1])
    clipped = tl.cast((x * 9).to(tl.int32), tl.int8, overflow_mode="saturate")
    tl.store(Y + at, tl.gather(x, 7 - at, 0) + clipped + tl.argmax(x, 0))


@triton.jit
def cancelling(X: tl.tensor, Y: tl.tensor) -> None:
    at = tl.arange(0, 8)
    x = tl.sin(tl.load(X + at)) * 1000
    tl.store(Y + at, tl.sum(x - tl.sum(x) / 8) + (at + 1) * 1e-6)


@triton.jit
def undefined(X: tl.tensor, Y: tl.tensor) -> None:
    at = tl.arange(0, 16)
    tl.store(Y + at, tl.load(X + at, mask=at < tl.num_programs(0) + 4, care_padding=False) + 1)


@triton.jit
def inexact(X: tl.tensor, Y: tl.tensor) -> None:
    at = tl.arange(0, 8)
    x = tl.load(X + at)
    tl.store(Y + at, -x % 3.0)
    tl.store(Y + 8 + at, tl.exp2(-x))


@triton.jit
def not_a_number(X: tl.tensor, Y: tl.tensor) -> None:
    at = tl.arange(0, 8)
    x = tl.sqrt(tl.load(X + at) - 3)
    tl.store(Y + at, tl.clamp(x, -1, 1))
    tl.store(Y + 8 + at, tl.argmax(x, 0) + at)
