"""The textbook token reorder: each program assembles one tile of rows and stores it whole."""

import triton
import triton.language as tl
from ascend_extension import extension


@triton.jit
def reorder_baseline(
    X: tl.tensor,
    Indices: tl.tensor,
    Out: tl.tensor,
    S: tl.tensor,
    D: tl.constexpr,
    BLOCK_SIZE: tl.constexpr,
) -> None:
    first = tl.program_id(0) * BLOCK_SIZE
    rows = first + tl.arange(0, BLOCK_SIZE)
    row_mask = rows < S
    cols = tl.arange(0, D)
    selected = tl.load(Indices + rows, mask=row_mask, other=0)
    tile = tl.zeros((BLOCK_SIZE, D), dtype=X.dtype.element_ty)

    for i in range(0, BLOCK_SIZE):
        if first + i < S:
            source = extension.get_element(selected, (i,))
            values = tl.load(X + source * D + cols)
            tile = extension.insert_slice(tile, values[None, :], (i, 0), (1, D), (1, 1))

    tl.store(Out + rows[:, None] * D + cols[None, :], tile, mask=row_mask[:, None])
