"""A binary search of many values at once. A sort gives no indices, so ranks are found this way."""

import triton
import triton.language as tl


@triton.jit
def count_above(descending: tl.tensor, values: tl.tensor, length: tl.tensor) -> tl.tensor:
    """How many of the first `length` along the last axis exceed each value, in f32."""
    AXIS: tl.constexpr = len(values.shape) - 1
    last = tl.full(values.shape, -1.0, tl.float32)
    halvings, rest = 0, length
    while rest > 0:
        halvings, rest = halvings + 1, rest // 2
    # In a `while` on tiles, compiler 1.0.0 leaves out the barrier between rounds.
    for _ in range(halvings):
        step = (length + 1) // 2
        further = last + step.to(tl.float32)
        last = tl.where(tl.gather(descending, further.to(tl.int32), AXIS) > values, further, last)
        length -= step
    return last + 1.0
