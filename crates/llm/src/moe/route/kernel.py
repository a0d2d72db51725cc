"""Picks each token's `K` best experts, and weighs them.

Experts are ranked by a key that is finite if they may be picked, and CLOSED otherwise. So the picks
are distinct and in range whatever the logits hold. Ids are held in f32, which is exact at these
sizes, and which the vector cores can sort and gather.
"""

import triton
import triton.language as tl

from ...tiles import corner, extension, tile_at
from ..search import count_above

# The most experts that a token can take.
SLOTS = tl.constexpr(16)
HUGE = tl.constexpr(1e38)
CLOSED = tl.constexpr(float("-inf"))


@triton.jit
def finite(x: tl.tensor) -> tl.tensor:
    """Clamps to finite numbers. NaN becomes the lowest."""
    return tl.minimum(tl.where(x > -HUGE, x, -HUGE), HUGE, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def largest(x: tl.tensor) -> tl.tensor:
    return tl.max(x, 1, keep_dims=True, propagate_nan=True)


@triton.jit
def numbered(ROWS: tl.constexpr, COLS: tl.constexpr) -> tl.tensor:
    """Each element's column."""
    return tl.broadcast_to(tl.arange(0, COLS).to(tl.float32)[None, :], (ROWS, COLS))


@triton.jit
def ranked(keys: tl.tensor, ids: tl.tensor, count: tl.tensor, WIDTH: tl.constexpr) -> tl.tensor:
    """WIDTH ids, of which the first `count` have the largest keys: best first, lower id first.

    A sort gives no indices and `tl.argmax` takes 15 calls. So a binary search among the sorted keys
    counts those that beat each, and a second sort orders the ids by that.
    """
    ROWS: tl.constexpr = keys.shape[0]
    COLS: tl.constexpr = keys.shape[1]
    beaten_by = count_above(tl.sort(keys, descending=True), keys, count)
    order = tl.sort(beaten_by * COLS + ids)
    order = extension.extract_slice(order, (0, 0), (ROWS, WIDTH), (1, 1))
    return order - tl.floor(order * (1.0 / COLS)) * COLS


@triton.jit
def in_best_groups(
    scores: tl.tensor, ids: tl.tensor, E: tl.tensor, groups: tl.tensor, top_groups: tl.tensor
) -> tl.tensor:
    """Whether each expert is in one of the groups whose two best scores have the largest sums."""
    COLS: tl.constexpr = scores.shape[1]
    group_of = tl.floor((ids + 0.5) / (E // groups).to(tl.float32))
    merits = tl.full(scores.shape, CLOSED, tl.float32)
    for group in range(groups):
        own = tl.sort(
            tl.where(group_of == tl.cast(group, tl.float32), scores, CLOSED), descending=True
        )
        merit = tl.sum(tl.where(ids < 2, own, 0.0), 1, keep_dims=True)
        merits = tl.where(ids == tl.cast(group, tl.float32), merit, merits)
    # Sorting by id takes each place back to its group.
    places = tl.sort(ranked(merits, ids, top_groups, COLS) * COLS + ids) - ids * COLS
    return tl.gather(places, group_of.to(tl.int32), 1) < top_groups.to(tl.float32)


@triton.jit
def dispatch_one_token(
    picks: tl.tensor,
    Offsets: tl.tensor,
    Sources: tl.tensor,
    Positions: tl.tensor,
    K: tl.tensor,
    first: tl.tensor,
    L: tl.tensor,
    COLS: tl.constexpr,
) -> None:
    """The picks are distinct, so each one's row is the number of local picks below it."""
    slots, cols = tl.arange(0, SLOTS), tl.arange(0, COLS + 8)
    rest = L.to(tl.float32)
    bins = tl.where(slots.to(tl.float32) < K.to(tl.float32), picks - first.to(tl.float32), rest)
    bins = tl.where(bins >= 0, tl.minimum(bins, rest, propagate_nan=tl.PropagateNan.ALL), rest)
    below = cols.to(tl.float32)[None, :] - bins[:, None]
    below = tl.maximum(below, 0.0, propagate_nan=tl.PropagateNan.ALL)
    offsets = tl.sum(tl.minimum(below, 1.0, propagate_nan=tl.PropagateNan.ALL), 0)
    tl.store(Offsets + cols, offsets.to(tl.int32), cols < L + 1)
    rows = tl.where(bins < rest, tl.gather(offsets, bins.to(tl.int32), 0), -1.0)
    tl.store(Positions + slots, rows.to(tl.int32), slots < K)
    live = slots.to(tl.float32) < extension.get_element(offsets, (L,))
    tl.store(Sources + slots, tl.where(live, 0, -1), slots < K)


@triton.jit
def moe_route(
    Logits: tl.tensor,
    Bias: tl.tensor,
    Weights: tl.tensor,
    Experts: tl.tensor,
    Offsets: tl.tensor,
    Sources: tl.tensor,
    Positions: tl.tensor,
    tokens: tl.tensor,
    E: tl.tensor,
    K: tl.tensor,
    logits_stride: tl.tensor,
    sigmoid: tl.tensor,
    renormalize: tl.tensor,
    has_bias: tl.tensor,
    groups: tl.tensor,
    top_groups: tl.tensor,
    scale: tl.tensor,
    first: tl.tensor,
    L: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
) -> None:
    """For E <= COLS. Programs take tiles of ROWS tokens in turn. `groups` is 0 for none.

    If ROWS and `tokens` are 1, it also dispatches to the `L` experts from `first`, unless L is 0.
    """
    ids = numbered(ROWS, COLS)
    for row in range(tl.program_id(0) * ROWS, tokens, tl.num_programs(0) * ROWS):
        tile = tile_at(Logits, row, logits_stride, ROWS, COLS)
        logits = tl.load(tile, corner(tokens - row, E, ROWS, COLS), other=CLOSED)
        # The padding ties with the lowest, and loses by its ids.
        logits = finite(logits.to(tl.float32))

        # Without a bias the logits rank as the scores do, and rounding has made no ties of them.
        keys = logits
        if (has_bias | groups) != 0:
            if sigmoid != 0:
                scores = tl.sigmoid(logits)
            else:
                powers = tl.exp(logits - largest(logits))
                scores = powers / tl.sum(powers, 1, keep_dims=True)
            if has_bias != 0:
                cols = tl.arange(0, COLS)
                scores = finite(scores + tl.load(Bias + cols, cols < E, other=CLOSED)[None, :])
                keys = scores
            if groups != 0:
                keys = tl.where(in_best_groups(scores, ids, E, groups, top_groups), keys, CLOSED)

        picks = ranked(keys, ids, K, SLOTS)
        experts = picks.to(tl.int32)
        mask = corner(tokens - row, K, ROWS, SLOTS)
        tl.store(tile_at(Experts, row, K.to(tl.int64), ROWS, SLOTS), experts, mask)

        taken = numbered(ROWS, SLOTS) < K.to(tl.float32)
        picked = tl.where(taken, tl.gather(logits, experts, 1), CLOSED)
        if sigmoid != 0:
            weights = tl.sigmoid(picked)
            if renormalize != 0:
                weights /= tl.sum(weights, 1, keep_dims=True) + 1e-20
        elif renormalize != 0:
            weights = tl.exp(picked - largest(picked))
            weights /= tl.sum(weights, 1, keep_dims=True)
        else:
            top = largest(logits)
            weights = tl.exp(picked - top) / tl.sum(tl.exp(logits - top), 1, keep_dims=True)
        tl.store(tile_at(Weights, row, K.to(tl.int64), ROWS, SLOTS), weights * scale, mask)

        if ROWS == 1:  # noqa: SIM102, since Triton would compile both sides of an `and`
            if L != 0:
                only = tl.reshape(picks, (SLOTS,))
                dispatch_one_token(only, Offsets, Sources, Positions, K, first, L, COLS)
