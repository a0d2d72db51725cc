"""Element-wise steps, in place. Programs take blocks of elements in turn."""

import triton
import triton.language as tl

SQRT_HALF = tl.constexpr(0.7071067811865476)


@triton.jit
def add(X: tl.tensor, Y: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    """X += Y, over `count` elements."""
    for start in range(tl.program_id(0) * BLOCK, count, tl.num_programs(0) * BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        inside = offsets < count
        total = tl.load(X + offsets, mask=inside) + tl.load(Y + offsets, mask=inside)
        tl.store(X + offsets, total, mask=inside)


@triton.jit
def gelu(X: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    """X = GELU(X) in its exact form, with the error function, over `count` elements."""
    for start in range(tl.program_id(0) * BLOCK, count, tl.num_programs(0) * BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        inside = offsets < count
        x = tl.load(X + offsets, mask=inside).to(tl.float32)
        tl.store(X + offsets, 0.5 * x * (1.0 + tl.erf(x * SQRT_HALF)), mask=inside)
