"""Causal attention over paged caches, with an online softmax.

A job is up to ROWS queries that share a key head: a group's heads, or one head of consecutive
tokens. Its keys go by in chunks, and a chunk is loaded in runs that never cross a page. The cube
and the vector cores exchange a chunk's scores and weights through each program's own scratch
memory. The cube scores one chunk while the vector cores weigh the one before.

Only the rows that some query of the job sees are loaded, so the others may hold NaN.
"""

import triton
import triton.language as tl

from ...tiles import corner, larger
from ..access import load_corner, report, store_corner, tile_at

HUGE = tl.constexpr(1e38)


@triton.jit
def find_run(
    Table: tl.tensor,
    i: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    page: tl.tensor,
    run: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The `i`-th run of a chunk: its first column, its length, and its first row in the caches."""
    aligned = (begin // run + i) * run
    start = tl.maximum(aligned, begin)
    slot = tl.load(Table + start // page).to(tl.int64) * page + start % page
    return start - begin, tl.minimum(aligned + run, end) - start, slot


@triton.jit
def write_scores(
    Q: tl.tensor,
    q_stride: tl.tensor,
    K: tl.tensor,
    Table: tl.tensor,
    Scores: tl.tensor,
    rows: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    D: tl.tensor,
    slot_stride: tl.tensor,
    page: tl.tensor,
    run: tl.tensor,
    ROWS: tl.constexpr,
    DIM: tl.constexpr,
    CHUNK: tl.constexpr,
    KEYS: tl.constexpr,
) -> None:
    for i in range(0, tl.cdiv(end, run) - begin // run):
        column, keys, slot = find_run(Table, i, begin, end, page, run)
        k = load_corner(K + slot * slot_stride, slot_stride, keys, D, KEYS, DIM)
        # Were it loaded once, outside the loop, compiler 1.0.0 would leave its flag unpaired.
        q = load_corner(Q, q_stride, rows, D, ROWS, DIM)
        store_corner(Scores + column, CHUNK, rows, keys, tl.dot(q, tl.trans(k)))


@triton.jit
def read_weights(
    Scores: tl.tensor,
    top: tl.tensor,
    rows: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    position: tl.tensor,
    window: tl.tensor,
    scale: tl.tensor,
    CHUNK: tl.constexpr,
    CAUSAL: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """Each row's largest score so far, and the chunk's weights relative to that."""
    ROWS: tl.constexpr = top.shape[0]
    mask = corner(rows, end - begin, ROWS, CHUNK)
    scores = tl.load(tile_at(Scores, CHUNK, ROWS, CHUNK), mask, other=float("-inf")) * scale
    if CAUSAL:  # noqa: SIM102, since Triton would compile both sides of an `and`
        if (end - 1 > position) | (position + rows - 1 - begin >= window):
            # A query sees the keys within `reach` half-steps of its window's middle. The scalars
            # stay integers: both vector cores would write a float's result to one place.
            reach = tl.minimum(window, position - begin + ROWS) - 1
            middle = (2 * tl.arange(0, ROWS) + (2 * (position - begin) - reach)).to(tl.float32)
            away = tl.abs(middle[:, None] - (2 * tl.arange(0, CHUNK)).to(tl.float32)[None, :])
            scores += larger(away + (-reach).to(tl.float32), 0.0) * (-3 * HUGE)
    top = larger(top, tl.max(scores, 1, propagate_nan=True))
    return top, tl.exp(scores - top[:, None])


@triton.jit
def weigh_values(
    V: tl.tensor,
    Table: tl.tensor,
    Weights: tl.tensor,
    rows: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    D: tl.tensor,
    slot_stride: tl.tensor,
    page: tl.tensor,
    run: tl.tensor,
    ROWS: tl.constexpr,
    DIM: tl.constexpr,
    CHUNK: tl.constexpr,
    KEYS: tl.constexpr,
) -> tl.tensor:
    sums = tl.zeros([ROWS, DIM], tl.float32)
    for i in range(0, tl.cdiv(end, run) - begin // run):
        column, keys, slot = find_run(Table, i, begin, end, page, run)
        weights = load_corner(Weights + column, CHUNK, rows, keys, ROWS, KEYS)
        v = load_corner(V + slot * slot_stride, slot_stride, keys, D, KEYS, DIM)
        sums = tl.dot(weights, v, sums)
    return sums


@triton.jit
def attend(
    Q: tl.tensor,
    q_stride: tl.tensor,
    K: tl.tensor,
    V: tl.tensor,
    Table: tl.tensor,
    Scores: tl.tensor,
    Weights: tl.tensor,
    rows: tl.tensor,
    first: tl.tensor,
    last: tl.tensor,
    position: tl.tensor,
    window: tl.tensor,
    scale: tl.tensor,
    D: tl.tensor,
    slot_stride: tl.tensor,
    page: tl.tensor,
    run: tl.tensor,
    ROWS: tl.constexpr,
    DIM: tl.constexpr,
    CHUNK: tl.constexpr,
    KEYS: tl.constexpr,
    CAUSAL: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The result over the keys `first..last`, and the log of each row's total weight."""
    Scores += tl.program_id(0) * 2 * ROWS * CHUNK
    Weights += tl.program_id(0) * ROWS * CHUNK
    step = CHUNK // run * run
    second = first // run * run + step
    end = tl.minimum(second, last)
    write_scores(
        Q,
        q_stride,
        K,
        Table,
        Scores,
        rows,
        first,
        end,
        D,
        slot_stride,
        page,
        run,
        ROWS,
        DIM,
        CHUNK,
        KEYS,
    )
    top = tl.full([ROWS], -HUGE, tl.float32)
    top, weights = read_weights(
        Scores, top, rows, first, end, position, window, scale, CHUNK, CAUSAL
    )
    store_corner(Weights, CHUNK, rows, end - first, weights)
    total = tl.sum(weights, 1)
    sums = tl.zeros([ROWS, DIM], tl.float32)
    for begin in range(second, last, step):
        end = tl.minimum(begin + step, last)
        Turn = Scores + (1 + (begin - second) // step) % 2 * ROWS * CHUNK
        write_scores(
            Q,
            q_stride,
            K,
            Table,
            Turn,
            rows,
            begin,
            end,
            D,
            slot_stride,
            page,
            run,
            ROWS,
            DIM,
            CHUNK,
            KEYS,
        )
        new_top, fresh = read_weights(
            Turn, top, rows, begin, end, position, window, scale, CHUNK, CAUSAL
        )
        waiting = tl.maximum(begin - step, first)
        more = weigh_values(
            V,
            Table,
            Weights,
            rows,
            waiting,
            begin,
            D,
            slot_stride,
            page,
            run,
            ROWS,
            DIM,
            CHUNK,
            KEYS,
        )
        store_corner(Weights, CHUNK, rows, end - begin, fresh)
        shrink = tl.exp(top - new_top)
        sums = (sums + more) * shrink[:, None]
        total = total * shrink + tl.sum(fresh, 1)
        top = new_top
    waiting = tl.maximum(second + (tl.cdiv(last - second + step, step) - 2) * step, first)
    sums += weigh_values(
        V, Table, Weights, rows, waiting, last, D, slot_stride, page, run, ROWS, DIM, CHUNK, KEYS
    )
    return sums * (1.0 / total)[:, None], top + tl.log(total)


@triton.jit
def missing_pages(
    Table: tl.tensor, first: tl.tensor, last: tl.tensor, page: tl.tensor, pages: tl.tensor
) -> tl.tensor:
    """1 if one of these keys is on a page that the caches lack."""
    missing = 0
    for i in range(first // page, tl.cdiv(last, page)):
        found = tl.load(Table + i)
        missing |= tl.where((found >= 0) & (found < pages), 0, 1)
    return missing


@triton.jit
def attention_decode(
    Q: tl.tensor,
    K: tl.tensor,
    V: tl.tensor,
    Tables: tl.tensor,
    Lengths: tl.tensor,
    Out: tl.tensor,
    Parts: tl.tensor,
    Logs: tl.tensor,
    Scores: tl.tensor,
    Weights: tl.tensor,
    Flag: tl.tensor,
    sequences: tl.tensor,
    kv_heads: tl.tensor,
    group: tl.tensor,
    D: tl.tensor,
    page: tl.tensor,
    run: tl.tensor,
    pages: tl.tensor,
    capacity: tl.tensor,
    window: tl.tensor,
    splits: tl.tensor,
    q_stride: tl.tensor,
    out_stride: tl.tensor,
    table_stride: tl.tensor,
    scale: tl.tensor,
    has_flag: tl.tensor,
    ROWS: tl.constexpr,
    DIM: tl.constexpr,
    CHUNK: tl.constexpr,
    KEYS: tl.constexpr,
) -> None:
    """One query a sequence. Its keys are cut into `splits` jobs, for `attention_merge` to join."""
    slot_stride = kv_heads.to(tl.int64) * D
    any_bad = 0
    for job in range(tl.program_id(0), sequences * splits * kv_heads, tl.num_programs(0)):
        head = job % kv_heads
        split = job // kv_heads % splits
        sequence = job // kv_heads // splits
        Table = Tables + sequence * table_stride
        length = tl.load(Lengths + sequence)
        any_bad |= tl.where((length >= -1) & (length <= capacity), 0, 1)
        length = tl.where((length > 0) & (length <= capacity), length, 0)
        oldest = tl.maximum(length - window, 0)
        runs = tl.cdiv(length, run) - oldest // run
        first = tl.maximum((oldest // run + runs * split // splits) * run, oldest)
        last = tl.minimum((oldest // run + runs * (split + 1) // splits) * run, length)
        missing = missing_pages(Table, first, last, page, pages)
        any_bad |= missing
        Heads = Out + sequence * out_stride + head * group * D
        if (first < last) & (missing == 0):
            out, log = attend(
                Q + sequence * q_stride + head * group * D,
                D,
                K + head * D,
                V + head * D,
                Table,
                Scores,
                Weights,
                group,
                first,
                last,
                0,
                0,
                scale,
                D,
                slot_stride,
                page,
                run,
                ROWS,
                DIM,
                CHUNK,
                KEYS,
                False,
            )
            store_part(Heads, Parts, Logs, job, splits, group, D, out, log)
        else:
            # An empty split weighs nothing. One with a bad page outweighs all, with its zeros.
            weight = tl.zeros([ROWS], tl.float32) + tl.where(missing != 0, HUGE, -HUGE)
            store_part(
                Heads, Parts, Logs, job, splits, group, D, tl.zeros([ROWS, DIM], tl.float32), weight
            )
    report(Flag, has_flag, any_bad)


@triton.jit
def store_part(
    Heads: tl.tensor,
    Parts: tl.tensor,
    Logs: tl.tensor,
    job: tl.tensor,
    splits: tl.tensor,
    group: tl.tensor,
    D: tl.tensor,
    out: tl.tensor,
    log: tl.tensor,
) -> None:
    if splits == 1:
        store_corner(Heads, D, group, D, out)
    else:
        store_corner(Parts + job * group * D, D, group, D, out)
        lanes = tl.arange(0, log.shape[0])
        tl.store(Logs + job * group + lanes, log, lanes < group)


@triton.jit
def attention_merge(
    Parts: tl.tensor,
    Logs: tl.tensor,
    Out: tl.tensor,
    sequences: tl.tensor,
    heads: tl.tensor,
    D: tl.tensor,
    splits: tl.tensor,
    out_stride: tl.tensor,
    SPLITS: tl.constexpr,
    DIM: tl.constexpr,
) -> None:
    """Averages the splits' results by their total weights."""
    lanes = tl.arange(0, SPLITS)
    columns = tl.arange(0, DIM)
    for job in range(tl.program_id(0), sequences * heads, tl.num_programs(0)):
        sequence, head = job // heads, job % heads
        part = sequence * splits * heads + head
        logs = tl.load(Logs + part + lanes * heads, lanes < splits, other=float("-inf"))
        parts = tl.load(
            tile_at(Parts + part * D, heads * D, SPLITS, DIM),
            corner(splits, D, SPLITS, DIM),
            other=0.0,
        )
        weights = tl.exp(logs - tl.max(logs[None, :], 1))
        weights /= tl.sum(weights[None, :], 1)
        out = tl.sum(parts * weights[:, None], 0)
        tl.store(Out + sequence * out_stride + head * D + columns, out, columns < D)


@triton.jit
def attention_prefill(
    Q: tl.tensor,
    K: tl.tensor,
    V: tl.tensor,
    Tables: tl.tensor,
    Lengths: tl.tensor,
    Starts: tl.tensor,
    Out: tl.tensor,
    Scores: tl.tensor,
    Weights: tl.tensor,
    Flag: tl.tensor,
    tokens: tl.tensor,
    sequences: tl.tensor,
    kv_heads: tl.tensor,
    group: tl.tensor,
    D: tl.tensor,
    page: tl.tensor,
    run: tl.tensor,
    pages: tl.tensor,
    capacity: tl.tensor,
    window: tl.tensor,
    q_stride: tl.tensor,
    out_stride: tl.tensor,
    table_stride: tl.tensor,
    scale: tl.tensor,
    has_flag: tl.tensor,
    ROWS: tl.constexpr,
    DIM: tl.constexpr,
    CHUNK: tl.constexpr,
    KEYS: tl.constexpr,
) -> None:
    """Any number of queries a sequence. Every program walks the sequences, and takes jobs in turn.

    The first and last steps are the tokens before and after all sequences, which get zeros.
    """
    slot_stride = kv_heads.to(tl.int64) * D
    programs = tl.num_programs(0)
    turn = tl.program_id(0)
    any_bad = 0
    start = 0
    for i in range(0, sequences + 2):
        stop = tl.where(i > sequences, tokens, tl.load(Starts + tl.minimum(i, sequences)))
        sequence = tl.minimum(tl.maximum(i - 1, 0), sequences - 1)
        in_order = (stop >= start) & (stop <= tokens)
        any_bad |= tl.where(in_order | (stop == -1), 0, 1)
        queries = tl.where(in_order, stop - start, 0)
        length = tl.load(Lengths + sequence)
        length = tl.where((sequence == i - 1) & (tl.load(Starts + sequence) == start), length, 0)
        fits = (length >= queries) & (length <= capacity)
        any_bad |= tl.where(fits | (length == 0) | (length == -1), 0, 1)
        length = tl.where(fits, length, 0)
        Table = Tables + sequence * table_stride
        # A few queries fill a tile better with the heads of a group.
        by_head = queries < group
        across = tl.where(by_head, kv_heads, kv_heads * group)
        tall = tl.where(by_head, 1, ROWS)
        tiles = tl.cdiv(queries, tall)
        for job in range(turn, tiles * across, programs):
            # The last queries have the most keys, so they go first.
            query = (tiles - 1 - job // across) * tall
            count = tl.minimum(queries - query, tall)
            head = job % across * tl.where(by_head, group, 1)
            rows = tl.where(by_head, group, count)
            position = length - queries + query
            first = tl.maximum(position + 1 - window, 0)
            last = tl.maximum(position + count, 0)
            missing = missing_pages(Table, first, last, page, pages)
            any_bad |= missing
            Rows = Out + (start + query) * out_stride + head * D
            row_stride = tl.where(by_head, D, out_stride)
            if (length > 0) & (missing == 0):
                out, _ = attend(
                    Q + (start + query) * q_stride + head * D,
                    tl.where(by_head, D, q_stride),
                    K + head // group * D,
                    V + head // group * D,
                    Table,
                    Scores,
                    Weights,
                    rows,
                    first,
                    last,
                    position,
                    tl.where(by_head, 2147483647, window),
                    scale,
                    D,
                    slot_stride,
                    page,
                    run,
                    ROWS,
                    DIM,
                    CHUNK,
                    KEYS,
                    True,
                )
                store_corner(Rows, row_stride, rows, D, out)
            else:
                store_corner(Rows, row_stride, rows, D, tl.zeros([ROWS, DIM], Out.dtype.element_ty))
        turn = (turn + programs - tiles * across % programs) % programs
        start += queries
    report(Flag, has_flag, any_bad)
