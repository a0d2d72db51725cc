"""Picks one token for each row of logits, in two launches.

`sample_survey` summarises each chunk of SIDE * SIDE logits, on all cores. `sample_pick` then takes
a row on one core: it chooses a chunk from the summaries, and a token within it. A row has at most
SIDE chunks. A NaN counts as minus infinity.

Top-k and top-p both keep the logits that reach some floor. For a row that asks for either, the
survey sorts each chunk, so that the search for that floor reads little but the logits that stay.
"""

import triton
import triton.language as tl

from ...tiles import corner, extension, lanes_below, larger, tile_at

SIDE = tl.constexpr(64)
CHUNK = tl.constexpr(4096)
INFINITY = tl.constexpr(float("inf"))
LARGEST = tl.constexpr(3.4028234663852886e38)


@triton.jit
def settings(
    Temperature: tl.tensor,
    TopK: tl.tensor,
    TopP: tl.tensor,
    row: tl.tensor,
    V: tl.tensor,
    has_temperature: tl.tensor,
    has_top_k: tl.tensor,
    has_top_p: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """A row's 1 / temperature, which is 0 if it is greedy; its k, 0 if off; its p, 1 if off."""
    beta, top_k, top_p = 0.0, 0, 1.0
    if has_temperature != 0:
        heat = tl.load(Temperature + row)
        # The bounds keep the inverse finite, and above 0.
        if heat > 1e-30:
            beta = 1.0 / tl.where(heat < 1e30, heat, 1e30)
    if has_top_k != 0:
        k = tl.load(TopK + row)
        top_k = tl.where((k > 0) & (k < V), k, 0)
    if has_top_p != 0:
        p = tl.load(TopP + row)
        top_p = tl.where(p < 1.0, p, 1.0)
    return beta, top_k, top_p


@triton.jit
def load_chunk(Row: tl.tensor, chunk: tl.tensor, V: tl.tensor) -> tl.tensor:
    ids = tl.arange(0, CHUNK)
    x = tl.load(Row + chunk * CHUNK + ids, ids < V - chunk * CHUNK, other=-INFINITY)
    x = x.to(tl.float32)
    return tl.where(x == x, x, -INFINITY)


@triton.jit
def largest(x: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    """`tl.max` without the calls that look for NaN."""
    return tl.reduce(x, AXIS, larger)


@triton.jit
def sample_survey(
    Logits: tl.tensor,
    Temperature: tl.tensor,
    TopK: tl.tensor,
    TopP: tl.tensor,
    Peaks: tl.tensor,
    Masses: tl.tensor,
    Sorted: tl.tensor,
    rows: tl.tensor,
    V: tl.tensor,
    stride: tl.tensor,
    has_temperature: tl.tensor,
    has_top_k: tl.tensor,
    has_top_p: tl.tensor,
) -> None:
    """For each chunk: its largest logit, the sum of its weights relative to that, and its sort."""
    chunks = tl.cdiv(V, CHUNK)
    for index in range(tl.program_id(0), rows * chunks, tl.num_programs(0)):
        row = index // chunks
        x = load_chunk(Logits + row * stride, index % chunks, V)
        beta, top_k, top_p = settings(
            Temperature, TopK, TopP, row, V, has_temperature, has_top_k, has_top_p
        )
        # Reducing across rows first is cheaper.
        peak = largest(largest(x.reshape(SIDE, SIDE), 0), 0)
        tl.store(Peaks + index, peak)
        if beta > 0.0:
            finite_peak = tl.where(peak > -INFINITY, peak, 0.0)
            tl.store(Masses + index, tl.sum(tl.exp((x - finite_peak) * beta), 0))
            if (top_k != 0) | (top_p < 1.0):
                ranks = tl.cast(index, tl.int64) * CHUNK + tl.arange(0, CHUNK)
                # Finite padding, so that no tool takes it for an overflow.
                tl.store(Sorted + ranks, extension.sort(larger(x, -LARGEST), 0, True))


@triton.jit
def weigh(x: tl.tensor, top: tl.tensor, beta: tl.tensor, floor: tl.tensor) -> tl.tensor:
    """Probabilities before they are normalised: 1 for the row's largest logit."""
    return tl.where(x >= floor, tl.exp((x - top) * beta), 0.0)


@triton.jit
def load_ranks(Sorted: tl.tensor, rank: tl.tensor, chunks: tl.tensor) -> tl.tensor:
    """SIDE logits of each sorted chunk, from its `rank`-th largest on."""
    mask = corner(chunks, SIDE, SIDE, SIDE)
    return tl.load(tile_at(Sorted + rank, 0, CHUNK, SIDE, SIDE), mask, other=-INFINITY)


@triton.jit
def ceiling_after(ranks: tl.tensor) -> tl.tensor:
    """No logit that ranks below this tile is larger."""
    return extension.get_element(largest(ranks, 0), (SIDE - 1,))


@triton.jit
def total(tile: tl.tensor) -> tl.tensor:
    return tl.sum(tile.reshape(CHUNK), 0)


@triton.jit
def float_of(key: tl.tensor) -> tl.tensor:
    """Maps the integers to the floats, in order."""
    return tl.where(key < 0, key ^ 0x7FFFFFFF, key).to(tl.float32, bitcast=True)


@triton.jit
def highest_floor(
    Sorted: tl.tensor,
    chunks: tl.tensor,
    top: tl.tensor,
    beta: tl.tensor,
    goal: tl.tensor,
) -> tl.tensor:
    """The highest floor at which the kept logits' weights reach `goal`."""
    head = load_ranks(Sorted, 0, chunks)
    beyond_head = ceiling_after(head)

    # The keys of the lowest finite float and of infinity.
    low, high = -0x7F800000, 0x7F800000
    for _ in range(32):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        floor = float_of(middle)
        reached = total(weigh(head, top, beta, floor))
        unread = beyond_head
        # The compiler aborts on a `while` here.
        for rank in range(SIDE, tl.where((reached < goal) & (unread >= floor), CHUNK, 0), SIDE):
            if (reached < goal) & (unread >= floor):
                x = load_ranks(Sorted, rank, chunks)
                reached += total(weigh(x, top, beta, floor))
                unread = ceiling_after(x)
        enough = (reached >= goal) & (floor <= top)
        low, high = tl.where(enough, middle, low), tl.where(enough, high, middle)
    return float_of(low)


@triton.jit
def kept_masses(
    Sorted: tl.tensor, chunks: tl.tensor, top: tl.tensor, beta: tl.tensor, floor: tl.tensor
) -> tl.tensor:
    """The weight that each chunk keeps."""
    masses = tl.zeros([SIDE], tl.float32)
    unread = top
    for rank in range(0, CHUNK, SIDE):
        if unread >= floor:
            x = load_ranks(Sorted, rank, chunks)
            masses += tl.sum(weigh(x, top, beta, floor), 1)
            unread = ceiling_after(x)
    return masses


@triton.jit
def first_true(mask: tl.tensor) -> tl.tensor:
    """The index of the first true lane of a vector, or its length."""
    lanes = tl.arange(0, mask.shape[0]).to(tl.float32)
    return (-largest(tl.where(mask, -lanes, -1.0 * mask.shape[0]), 0)).to(tl.int32)


@triton.jit
def pass_target(weights: tl.tensor, target: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The first of SIDE weights whose running sum passes `target`, and the rest of the target.

    Whatever the rounding, the weight is not 0: if none passes, it is the last that is not.
    """
    lanes = tl.arange(0, SIDE).to(tl.float32)
    # Adding each weight's neighbour at 1, 2, 4 ... lanes back needs no tile.
    sums = weights
    for step in tl.static_range(6):
        back = lanes - (1 << step)
        sums += tl.where(back >= 0.0, tl.gather(sums, larger(back, 0.0).to(tl.int32), 0), 0.0)
    last = largest(tl.where(weights > 0.0, lanes, 0.0), 0).to(tl.int32)
    index = tl.minimum(first_true((sums > target) & (weights > 0.0)), last)
    return index, target - tl.sum(tl.where(lanes_below(index, SIDE), weights, 0.0), 0)


@triton.jit
def sample_pick(
    Logits: tl.tensor,
    Temperature: tl.tensor,
    TopK: tl.tensor,
    TopP: tl.tensor,
    Uniform: tl.tensor,
    Peaks: tl.tensor,
    Masses: tl.tensor,
    Sorted: tl.tensor,
    Out: tl.tensor,
    rows: tl.tensor,
    V: tl.tensor,
    stride: tl.tensor,
    has_temperature: tl.tensor,
    has_top_k: tl.tensor,
    has_top_p: tl.tensor,
) -> None:
    """Programs take rows in turn. A row whose largest logit is infinite is greedy."""
    chunks = tl.cdiv(V, CHUNK)
    lanes = tl.arange(0, SIDE)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        peaks = tl.load(Peaks + row * chunks + lanes, lanes < chunks, other=-INFINITY)
        beta, top_k, top_p = settings(
            Temperature, TopK, TopP, row, V, has_temperature, has_top_k, has_top_p
        )
        top = largest(peaks, 0)
        draws = (beta > 0.0) & (top > -INFINITY) & (top < INFINITY)

        chunk, floor, target = first_true(peaks == top), -LARGEST, 0.0
        if draws:
            Ranks = Sorted + (row * chunks).to(tl.int64) * CHUNK
            masses = tl.load(Masses + row * chunks + lanes, lanes < chunks, other=0.0)
            masses *= tl.exp((peaks - top) * beta)
            # Top-k and then top-p, as a loop so that they share their on-chip buffers.
            for step in range(tl.where(top_k != 0, 0, 1), tl.where(top_p < 1.0, 2, 1)):
                # With a beta of 0 each logit weighs 1, so the weights count them.
                goal = tl.where(step == 0, top_k.to(tl.float32) - 0.5, top_p * tl.sum(masses, 0))
                found = highest_floor(Ranks, chunks, top, tl.where(step == 0, 0.0, beta), goal)
                floor = tl.where(found > floor, found, floor)
                masses = kept_masses(Ranks, chunks, top, beta, floor)
            chunk, target = pass_target(masses, tl.load(Uniform + row) * tl.sum(masses, 0))

        x = load_chunk(Logits + row * stride, chunk, V).reshape(SIDE, SIDE)
        if draws:
            line, target = pass_target(tl.sum(weigh(x, top, beta, floor), 1), target)
        else:
            line = first_true(largest(x, 1) == top)
        in_line = extension.extract_slice(x, (line, 0), (1, SIDE), (1, 1)).reshape(SIDE)
        if draws:
            lane, target = pass_target(weigh(in_line, top, beta, floor), target)
        else:
            lane = first_true(in_line == top)
        tl.store(Out + row, chunk * CHUNK + line * SIDE + lane)
