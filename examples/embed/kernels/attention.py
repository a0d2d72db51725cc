"""Self-attention over sentences that are packed one after another, without padding."""

import triton
import triton.language as tl


@triton.jit
def attention(
    Qkv: tl.tensor,
    Starts: tl.tensor,
    Out: tl.tensor,
    hidden: tl.tensor,
    scale: tl.tensor,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    HEAD: tl.constexpr,
) -> None:
    """Out = softmax(scale * Q K^T) V, with a program for each sentence and head.

    A row of Qkv holds one token's query, key and value, each `hidden` wide. Sentence s has the
    rows from Starts[s] up to Starts[s + 1]: at least 1 and at most KEYS, so that all of its keys
    fit on chip at once.
    """
    first = tl.load(Starts + tl.program_id(0))
    length = tl.load(Starts + tl.program_id(0) + 1) - first
    stride = 3 * hidden
    head = tl.program_id(1) * HEAD
    Queries = Qkv + first * stride + head
    Results = Out + first * hidden + head

    rows = tl.arange(0, QUERIES)[:, None]
    keys = tl.arange(0, KEYS)[:, None]
    cols = tl.arange(0, HEAD)[None, :]
    # Compared as floats, since the oldest compiler makes a scalar loop of an integer compare.
    is_token = tl.arange(0, KEYS).to(tl.float32) < length.to(tl.float32)

    for done in range(0, length, QUERIES):
        inside = rows < length - done
        q = tl.load(Queries + (done + rows) * stride + cols, mask=inside, other=0.0)
        k = tl.load(Queries + hidden + keys * stride + cols, mask=keys < length, other=0.0)
        # The compiler skips the masked part of a dot, which is then stale memory rather than 0:
        # it must be replaced, since adding -inf would let a NaN through.
        scores = tl.where(is_token[None, :], tl.dot(q, tl.trans(k)) * scale, -float("inf"))
        weights = tl.exp(scores - tl.max(scores, axis=1)[:, None])
        weights = weights / tl.sum(weights, axis=1)[:, None]
        v = tl.load(Queries + 2 * hidden + keys * stride + cols, mask=keys < length, other=0.0)
        result = tl.dot(weights.to(v.dtype), v)
        tl.store(Results + (done + rows) * hidden + cols, result, mask=inside)
