"""Rotates each head of Q and K, and writes K and V to their slots in the caches.

Both styles are `y = x * cos + x[partner] * sin`, with the sign in `sin`. They differ only in
the indices from which a program gathers those three, so one kernel serves both.
"""

import triton
import triton.language as tl

from ...tiles import corner, lanes_below
from ..access import load_corner, report, store_corner, tile_at


@triton.jit
def read_index(
    Words: tl.tensor, i: tl.tensor, words: tl.tensor, limit: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """An index of one or two words, or -1 if it is not below `limit`; and whether it is bad."""
    low = tl.load(Words + i * words)
    high = tl.where(words == 2, tl.load(Words + i * words + words - 1), low >> 31)
    good = (high == low >> 31) & (low >= -1) & (low < limit)
    return tl.where(good, low, -1).to(tl.int64), tl.where(good, 0, 1)


@triton.jit
def load_row(Row: tl.tensor, count: tl.tensor, COLS: tl.constexpr) -> tl.tensor:
    columns = tl.arange(0, COLS)
    return tl.load(Row + columns, columns < count, other=0.0).to(tl.float32)


@triton.jit
def pairing(
    R: tl.tensor, interleaved: tl.tensor, COLS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """For each column: its pair's number, its partner's column, and the sign of its sine."""
    columns = tl.arange(0, COLS).to(tl.float32)
    half = (R // 2).to(tl.float32)
    second = tl.where(columns >= half, 1.0, 0.0)
    pair = columns - second * half
    distance = half
    if interleaved != 0:
        pair = tl.floor(columns * 0.5)
        second = columns - 2.0 * pair
        distance = 1.0
    sign = 2.0 * second - 1.0
    turns = lanes_below(R, COLS)
    partner = tl.where(turns, columns - sign * distance, columns)
    return tl.where(turns, pair, 0.0), partner.to(tl.int32), sign


@triton.jit
def partners_of(partner: tl.tensor, HEADS: tl.constexpr) -> tl.tensor:
    """Where each element's partner is in a flat tile. A gather by rows would be a call for each."""
    COLS: tl.constexpr = partner.shape[0]
    starts = tl.arange(0, HEADS) * COLS
    return (starts[:, None] + partner[None, :]).reshape(HEADS * COLS)


@triton.jit
def rotate(
    X: tl.tensor,
    Y: tl.tensor,
    Weight: tl.tensor,
    cos: tl.tensor,
    sin: tl.tensor,
    partners: tl.tensor,
    heads: tl.tensor,
    D: tl.tensor,
    R: tl.tensor,
    eps: tl.tensor,
    has_weight: tl.tensor,
) -> None:
    COLS: tl.constexpr = cos.shape[0]
    HEADS: tl.constexpr = partners.shape[0] // COLS
    mask = corner(heads, D, HEADS, COLS)
    x = tl.load(tile_at(X, D, HEADS, COLS), mask, other=0.0).to(tl.float32)
    if has_weight != 0:
        shrink = 1.0 / tl.sqrt(tl.sum(x * x, 1) / D + eps)
        x *= shrink[:, None] * load_row(Weight, D, COLS)[None, :]
    others = tl.gather(x.reshape(HEADS * COLS), partners, 0).reshape(HEADS, COLS)
    y = x * cos[None, :] + others * sin[None, :]
    if R < D:
        y = tl.where(lanes_below(R, COLS)[None, :], y, x)
    store_corner(Y, D, heads, D, y)


@triton.jit
def rope_cache(
    Q: tl.tensor,
    K: tl.tensor,
    V: tl.tensor,
    Positions: tl.tensor,
    Slots: tl.tensor,
    CosSin: tl.tensor,
    QWeight: tl.tensor,
    KWeight: tl.tensor,
    QOut: tl.tensor,
    KCache: tl.tensor,
    VCache: tl.tensor,
    Flag: tl.tensor,
    tokens: tl.tensor,
    q_heads: tl.tensor,
    kv_heads: tl.tensor,
    D: tl.tensor,
    R: tl.tensor,
    table_rows: tl.tensor,
    cache_rows: tl.tensor,
    position_words: tl.tensor,
    slot_words: tl.tensor,
    q_stride: tl.tensor,
    k_stride: tl.tensor,
    v_stride: tl.tensor,
    out_stride: tl.tensor,
    table_stride: tl.tensor,
    eps: tl.tensor,
    interleaved: tl.tensor,
    has_weights: tl.tensor,
    has_flag: tl.tensor,
    HEADS: tl.constexpr,
    KV_HEADS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For D <= COLS. With weights, each head is first normalised, as RMSNorm does.

    A job is one tile of each of a token's Q, K and V, and programs take runs of jobs. The loop is
    flat, and skips by masks, since only so do one job's loads overlap the last one's work.
    """
    pair, partner, sign = pairing(R, interleaved, COLS)
    cos_at, sin_at = pair.to(tl.int32), (pair + (R // 2).to(tl.float32)).to(tl.int32)
    of_q, of_k = partners_of(partner, HEADS), partners_of(partner, KV_HEADS)
    across = tl.maximum(tl.cdiv(q_heads, HEADS), tl.cdiv(kv_heads, KV_HEADS))
    share = tl.cdiv(tokens * across, tl.num_programs(0))
    first = tl.program_id(0) * share
    any_bad = 0
    for job in range(first, tl.minimum(first + share, tokens * across)):
        token, q_head, kv_head = job // across, job % across * HEADS, job % across * KV_HEADS
        position, bad_position = read_index(Positions, token, position_words, table_rows)
        slot, bad_slot = read_index(Slots, token, slot_words, cache_rows)
        any_bad |= bad_position | bad_slot
        angles = load_row(CosSin + position * table_stride, tl.where(position >= 0, R, 0), COLS)
        cos, sin = tl.gather(angles, cos_at, 0), tl.gather(angles, sin_at, 0) * sign

        heads = tl.where(position >= 0, tl.maximum(q_heads - q_head, 0), 0)
        From, To = Q + token * q_stride + q_head * D, QOut + token * out_stride + q_head * D
        rotate(From, To, QWeight, cos, sin, of_q, heads, D, R, eps, has_weights)

        heads = tl.where((position >= 0) & (slot >= 0), tl.maximum(kv_heads - kv_head, 0), 0)
        Key, row = K + token * k_stride + kv_head * D, (slot * kv_heads + kv_head) * D
        rotate(Key, KCache + row, KWeight, cos, sin, of_k, heads, D, R, eps, has_weights)
        v = load_corner(V + token * v_stride + kv_head * D, D, heads, D, KV_HEADS, COLS)
        store_corner(VCache + row, D, heads, D, v)
    report(Flag, has_flag, any_bad)
