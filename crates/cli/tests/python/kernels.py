"""What the programs beside this file launch."""

import triton
import triton.language as tl


@triton.jit
def relu(x):
    return tl.maximum(x, 0.0)


@triton.jit
def add(X, Bias, Y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + i, mask=i < n)
    if Bias is not None:
        x += tl.load(Bias + i, mask=i < n)
    tl.store(Y + i, x, mask=i < n)


@triton.jit
def previous(X, Y):
    block = tl.program_id(0)
    tl.store(Y + block, tl.where(block == 0, 0, tl.load(X + block - 1)))


@triton.jit
def through_addresses(Table):
    source = tl.load(Table).to(tl.pointer_type(tl.float32))
    target = tl.load(Table + 1).to(tl.pointer_type(tl.float32))
    tl.store(target + tl.arange(0, 8), tl.load(source + tl.arange(0, 8)))


@triton.jit
def activate(X, keep, SHAPE: tl.constexpr, ACTIVATION: tl.constexpr):
    i = tl.arange(0, 8)
    x = ACTIVATION(tl.load(X + i)) * tl.sum(tl.full(SHAPE, 1.0, tl.float32))
    if not keep:
        x *= 0.5
    tl.store(X + i, x)


@triton.autotune(
    [triton.Config({"BLOCK": block}, multibuffer=False) for block in (8, 2048, 1 << 17)], key=["n"]
)
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def increment(X, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(X + i, tl.load(X + i, mask=i < n) + 1, mask=i < n)


@triton.jit
def fill(Y, N: tl.constexpr, CORES: tl.constexpr):
    tl.store(Y + tl.arange(0, N), tl.full([N], CORES, tl.float32))
