"""Kernels that test launchers and launching, rather than any op."""

import triton
import triton.language as tl


@triton.jit
def match(ref, self, M, m, _, strideX, loop: tl.constexpr, MODE: tl.constexpr):
    """Every name here is awkward in Rust, and so is this text: */ "] \\ {0} <script>

        panic!("a docstring ran as a test");

    ```
    panic!("so did its fenced block");
    ```
    """
    block = tl.program_id(0) * tl.num_programs(1) + tl.program_id(1)
    block = block * tl.num_programs(2) + tl.program_id(2)
    value = tl.load(ref + block * strideX).to(tl.float32) * _
    tl.store(self + block, value + M + (m >> 32).to(tl.float32) + loop)


@triton.jit
def flip(Bits, mask):
    """The compiler takes a lock for this atomic."""
    tl.atomic_xor(Bits + tl.arange(0, 8), tl.full([8], 0, tl.int32) + mask)


@triton.jit
def count(Y, n, BLOCK: tl.constexpr):
    for start in range(0, n, BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        tl.store(Y + offsets, offsets, mask=offsets < n)


@triton.jit
def shift(Y, Bias, keep, SHAPE: tl.constexpr):
    value = tl.sum(tl.full(SHAPE, 1.0, tl.float32))
    if Bias is not None:
        value += tl.load(Bias)
    tl.store(Y, tl.where(not keep, -value, value))
