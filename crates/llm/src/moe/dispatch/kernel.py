"""A stable sort of (token, choice) pairs by expert.

`moe_sort` sorts chunks of whole tokens, each on its own. If there is one chunk, that is the result.
Otherwise `moe_merge` joins the chunks. Neither scatters single elements, which would take a
transfer each.

A pair's bin is its expert's place among the `L` local ones, or `L` if it has none. Bins and indices
are held in f32, which is exact at these sizes, and which the vector cores can sort.
"""

import triton
import triton.language as tl

from ..search import count_above

# The most bins: one for each local expert, one for the rest, and whole blocks of 32 bytes.
BINS = tl.constexpr(1032)


@triton.jit
def bins_of(experts: tl.tensor, first: tl.tensor, L: tl.tensor) -> tl.tensor:
    local = experts - first.to(tl.float32)
    rest = L.to(tl.float32)
    return tl.where(local >= 0, tl.minimum(local, rest, propagate_nan=tl.PropagateNan.ALL), rest)


@triton.jit
def moe_sort(
    Experts: tl.tensor,
    Offsets: tl.tensor,
    Sources: tl.tensor,
    Positions: tl.tensor,
    Flag: tl.tensor,
    tokens: tl.tensor,
    K: tl.tensor,
    E: tl.tensor,
    first: tl.tensor,
    L: tl.tensor,
    has_flag: tl.tensor,
    PAIRS: tl.constexpr,
    COUNTED: tl.constexpr,
) -> None:
    """Writes each chunk's sources and positions in its place, and a row of L + 1 offsets for it.

    Programs take jobs in turn. A chunk has one for its sources, one for its positions, and one for
    every COUNTED offsets.
    """
    chunk_tokens = PAIRS // K
    jobs = 2 + tl.cdiv(L + 1, COUNTED)
    lanes = tl.arange(0, PAIRS)
    for job in range(tl.program_id(0), tl.cdiv(tokens, chunk_tokens) * jobs, tl.num_programs(0)):
        chunk, part = job // jobs, job % jobs
        token = chunk * chunk_tokens
        pairs = token * K + lanes
        count = tl.minimum(tokens - token, chunk_tokens) * K
        mask = lanes < count
        experts = tl.load(Experts + pairs, mask, other=-1).to(tl.float32)
        bins = bins_of(experts, first, L)
        index = lanes.to(tl.float32)
        keys = tl.sort(bins * PAIRS + index)
        if part < 2:
            sorted_bins = tl.floor(keys * (1.0 / PAIRS))
            origins = keys - sorted_bins * PAIRS
            if part == 0:
                sources = tl.floor((origins + 0.5) / K.to(tl.float32)).to(tl.int32) + token
                sources = tl.where(sorted_bins < L.to(tl.float32), sources, -1)
                tl.store(Sources + pairs, sources, mask)
                if has_flag != 0:
                    bad = tl.where((experts < -1) | (experts >= E.to(tl.float32)), 1.0, 0.0)
                    if tl.sum(bad, 0) > 0:
                        tl.atomic_max(Flag, 1)
            else:
                # Sorting by origin takes each row's number back to its pair.
                rows = tl.sort(origins * PAIRS + index) - index * PAIRS
                positions = tl.where(bins < L.to(tl.float32), rows, -1.0)
                tl.store(Positions + pairs, positions.to(tl.int32), mask)
        else:
            start = (part - 2) * COUNTED
            counted = tl.arange(0, COUNTED)
            offsets = count_above(-keys, (start + counted).to(tl.float32) * -PAIRS, count)
            row = Offsets + chunk * (L + 1) + start
            tl.store(row + counted, offsets.to(tl.int32), counted < L + 1 - start)


@triton.jit
def moe_merge(
    Experts: tl.tensor,
    ChunkOffsets: tl.tensor,
    ChunkSources: tl.tensor,
    ChunkPositions: tl.tensor,
    Offsets: tl.tensor,
    Sources: tl.tensor,
    Positions: tl.tensor,
    tokens: tl.tensor,
    K: tl.tensor,
    first: tl.tensor,
    L: tl.tensor,
    PAIRS: tl.constexpr,
) -> None:
    """Joins the chunks of `moe_sort`. Each program takes some chunks, and then some bins."""
    chunk_pairs = PAIRS // K * K
    chunks = tl.cdiv(tokens * K, chunk_pairs)
    lanes = tl.arange(0, PAIRS)
    each = tl.arange(0, BINS)

    # `starts` is where each bin's rows from the next chunk go.
    share = tl.cdiv(chunks, tl.num_programs(0))
    begin = tl.program_id(0) * share
    if begin < chunks:
        starts = tl.zeros((BINS,), tl.int32)
        for chunk in range(chunks):
            after = (chunk < begin).to(tl.int32)
            row = ChunkOffsets + chunk * (L + 1) + after
            starts += tl.load(row + each, each < L + 1 - after, other=0)
        if begin == 0:
            tl.store(Offsets + each, starts, each < L + 1)
        for chunk in range(begin, tl.minimum(begin + share, chunks)):
            row = ChunkOffsets + chunk * (L + 1)
            shifts = starts - tl.load(row + each, each < L, other=0)
            starts = shifts + tl.load(row + 1 + each, each < L, other=0)
            pairs = chunk * chunk_pairs + lanes
            mask = lanes < tl.minimum(tokens * K - chunk * chunk_pairs, chunk_pairs)
            bins = bins_of(tl.load(Experts + pairs, mask, other=-1).to(tl.float32), first, L)
            # `gather` takes only floats, and moves their bits unchanged.
            moved = tl.gather(shifts.to(tl.float32, bitcast=True), bins.to(tl.int32), 0)
            rows = tl.load(ChunkPositions + pairs, mask, other=0) + moved.to(tl.int32, bitcast=True)
            tl.store(Positions + pairs, tl.where(bins < L.to(tl.float32), rows, -1), mask)

    # The last programs have no chunk unless all do, so they come first here.
    for bin in range(tl.num_programs(0) - 1 - tl.program_id(0), L + 1, tl.num_programs(0)):
        target = 0
        for chunk in range(chunks):
            target += tl.load(ChunkOffsets + chunk * (L + 1) + bin)
        for chunk in range(chunks):
            start = tl.load(ChunkOffsets + chunk * (L + 1) + bin)
            end = tl.load(ChunkOffsets + chunk * (L + 1) + tl.minimum(bin + 1, L))
            end = tl.where(bin < L, end, tl.minimum(tokens * K - chunk * chunk_pairs, chunk_pairs))
            run = ChunkSources + chunk * chunk_pairs + start + lanes
            mask = lanes < end - start
            tl.store(Sources + target + lanes, tl.load(run, mask, care_padding=False), mask)
            target += end - start
