"""Masked and strided transfers, scalar accesses, and updates from several programs at once."""

import triton
import triton.language as tl
from slots import SLOT, offsets_2d, put

LEN = tl.constexpr(32)


@triton.jit
def transfers(X: tl.tensor, Indices: tl.tensor, Out: tl.tensor) -> None:
    lanes, count = tl.arange(0, LEN), tl.load(Indices)
    put(Out, 0, tl.load(X + lanes, mask=lanes < count, other=9.0))
    put(Out, 1, tl.load(X + lanes, mask=lanes >= count, other=9.0))
    put(Out, 2, tl.load(X + 1 + tl.arange(0, 3)[:, None] * 20 + tl.arange(0, 5)[None, :]))
    put(Out, 3, tl.load(X + tl.load(Indices + lanes)))
    tl.store(Out + 4 * SLOT + offsets_2d(2, 8), 4.0, mask=tl.arange(0, 2)[:, None] < count - 10)


@triton.jit
def atomic_transfers(X: tl.tensor, Out: tl.tensor) -> None:
    lanes = tl.arange(0, LEN)
    own = tl.load(X + tl.program_id(0) * LEN + lanes)
    tl.atomic_add(Out + lanes, own)
    tl.atomic_max(Out + SLOT + lanes, own)
    tl.atomic_min(Out + 2 * SLOT + lanes, own)


@triton.jit
def locked_updates(X: tl.tensor, Out: tl.tensor) -> None:
    lanes = tl.arange(0, LEN)
    own = tl.load(X + tl.program_id(0) * LEN + lanes)
    tl.atomic_and(Out + lanes, own)
    tl.atomic_or(Out + SLOT + lanes, own)
    tl.atomic_xor(Out + 2 * SLOT + lanes, own)
    # The same operands from every program, so that their order does not matter.
    first = tl.load(X + lanes)
    tl.atomic_cas(Out + 3 * SLOT + lanes, first, first + 100)
    tl.atomic_xchg(Out + 4 * SLOT + lanes, first)


@triton.jit
def printed_copy(X: tl.tensor, Out: tl.tensor) -> None:
    x = tl.load(X + tl.arange(0, 4))
    tl.device_print("printed_copy", x)
    put(Out, 0, x)
