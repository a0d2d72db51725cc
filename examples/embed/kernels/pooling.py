"""From a vector per token to a vector per sentence."""

import triton
import triton.language as tl


@triton.jit
def pool(
    X: tl.tensor,
    Starts: tl.tensor,
    Out: tl.tensor,
    hidden: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """Out[s] = the mean of X's rows from Starts[s] up to Starts[s + 1], scaled to length 1.

    There is a program for each sentence, and `hidden` is at most COLS.
    """
    sentence = tl.program_id(0)
    first = tl.load(Starts + sentence)
    end = tl.load(Starts + sentence + 1)
    rows = tl.arange(0, ROWS)[:, None]
    cols = tl.arange(0, COLS)

    total = tl.zeros([COLS], tl.float32)
    for row in range(first, end, ROWS):
        inside = (rows < end - row) & (cols[None, :] < hidden)
        tile = tl.load(X + (row + rows) * hidden + cols[None, :], mask=inside, other=0.0)
        total += tl.sum(tile.to(tl.float32), axis=0)

    mean = total / (end - first)
    norm = tl.maximum(tl.sqrt(tl.sum(mean * mean, axis=0)), 1e-12)
    tl.store(Out + sentence * hidden + cols, mean / norm, mask=cols < hidden)
