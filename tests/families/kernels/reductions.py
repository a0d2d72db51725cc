"""Reductions and scans along each axis."""

import triton
import triton.language as tl
from slots import offsets_2d, offsets_3d, put


@triton.jit
def multiply(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a * b


@triton.jit
def both(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a & b


@triton.jit
def either(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a | b


@triton.jit
def sums(X: tl.tensor, Out: tl.tensor) -> None:
    tile, block = tl.load(X + offsets_2d(5, 24)), tl.load(X + offsets_3d(3, 5, 8))
    put(Out, 0, tl.sum(tl.load(X + tl.arange(0, 120)), 0))
    put(Out, 1, tl.sum(tile, 0))
    put(Out, 2, tl.sum(tile, 1))
    put(Out, 3, tl.sum(block, 0))
    put(Out, 4, tl.sum(block, 1))
    put(Out, 5, tl.sum(block, 2))


@triton.jit
def extremes(X: tl.tensor, Out: tl.tensor) -> None:
    tile = tl.load(X + offsets_2d(5, 24))
    put(Out, 0, tl.max(tile, 1))
    put(Out, 1, tl.min(tile, 0))
    put(Out, 2, tl.argmax(tile, 1))
    put(Out, 3, tl.argmin(tile, 0))


@triton.jit
def bitwise_reductions(X: tl.tensor, Out: tl.tensor) -> None:
    tile = tl.load(X + offsets_2d(5, 24))
    put(Out, 0, tl.reduce(tile, 0, both))
    put(Out, 1, tl.reduce(tile, 0, either))
    put(Out, 2, tl.xor_sum(tile, 1))


@triton.jit
def scans_and_products(X: tl.tensor, Out: tl.tensor) -> None:
    tile = tl.load(X + offsets_2d(5, 24))
    put(Out, 0, tl.cumsum(tile, 0))
    put(Out, 1, tl.cumprod(tile, 0))
    put(Out, 2, tl.cumsum(tile, 1))
    put(Out, 3, tl.cumsum(tile, 0, reverse=True))
    put(Out, 4, tl.reduce(tile, 0, multiply))
