"""What the compiler gets wrong, and right kernels that look alike.

A line that must get a warning says `warns:` and some of its words, or `differs:` if the emulator
shows the fault too. Every other kernel must agree with the interpreter. A parameter's name gives
its type and value.
"""

import triton
import triton.language as tl
from triton.language.extra.cann import extension


@triton.jit
def rows(SIDE: tl.constexpr) -> tl.tensor:
    return tl.arange(0, SIDE)[:, None]


@triton.jit
def columns(SIDE: tl.constexpr) -> tl.tensor:
    return tl.arange(0, SIDE)[None, :]


@triton.jit
def square(SIDE: tl.constexpr) -> tl.tensor:
    return rows(SIDE) * SIDE + columns(SIDE)


@triton.jit
def unsigned_shifts(U: tl.tensor, Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    u = tl.load(U + x)
    tl.store(Z + x, (u >> 4) + (u >> x.to(tl.uint32)) + (u.to(tl.uint16) >> 3))


@triton.jit
def unsigned_extremes(U: tl.tensor, Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    a, b = tl.load(U + x), tl.load(U + 16 + x)
    tl.store(Z + x, tl.maximum(a, b) + tl.minimum(a.to(tl.uint16), b.to(tl.uint16)))


@triton.jit
def unsigned_widened(U: tl.tensor, Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z + x, (tl.load(U + x).to(tl.int64) >> 20).to(tl.int32))


@triton.jit
def random_numbers(Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    tl.store(Y + x, tl.rand(n, x))


@triton.jit
def carried_from_a_branch(F: tl.tensor, Y: tl.tensor, n: int, zero: int) -> None:
    x = tl.arange(0, 16)
    scores = tl.load(F + x)
    if zero:
        scores = tl.softmax(scores)
    for k in range(n):
        best = tl.max(scores, 0)
        tl.store(Y + k, best)
        scores -= tl.where(scores == best, 1000.0, 0.0)


@triton.jit
def carried_through_a_branch(F: tl.tensor, Z: tl.tensor, n: int, zero: int) -> None:
    x = tl.arange(0, 16)
    total = x * 7
    for _ in range(n):
        if zero == 0:
            total += tl.minimum(x, total % n)
        else:
            total += tl.argmax(tl.load(F + x), 0)
    tl.store(Z + x, total)


@triton.jit
def carried_twice(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    a, b = tl.load(F + x), tl.load(F + 16 + x)
    for _ in range(n):
        a = tl.abs(a) * 3 - b
        b = a
    tl.store(Y + x, a)


@triton.jit
def swapped_after_an_inner_loop(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    a, b = tl.load(F + x), tl.load(F + 16 + x)
    for _ in range(n):
        for k in range(3):
            a += tl.load(F + x + k)
        a, b = b, a
    tl.store(Y + x, a + b * 3)


@triton.jit
def kept_from_some_rounds(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 64)
    a, b = tl.load(F + x) / 4, tl.load(F + 64 + x)
    for k in range(n):
        for _ in range(3):
            a -= a * tl.abs(a)
        if k < 2:
            b = a
    tl.store(Y + x, a + b)


@triton.jit
def kept_from_an_early_load(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    best = tl.load(F + x)
    for k in range(n):
        row = tl.load(F + k * 16 + x)
        tl.store(Y + 16 + k, tl.max(row))
        if k == 1:
            best = row
    tl.store(Y + x, best)


@triton.jit
def load_shared_by_a_branch(F: tl.tensor, Y: tl.tensor, n: int, zero: int) -> None:
    x = tl.arange(0, 16)
    a, b = tl.load(F + x), tl.load(F + 16 + x)
    if zero != 0:
        b = a
    for _ in range(n):
        a *= 3
    tl.store(Y + x, a + b)


@triton.jit
def swapped_beside_a_product(H: tl.tensor, F: tl.tensor, Y: tl.tensor, n: int) -> None:
    total, a, b = tl.load(F + square(16)), tl.load(F + 256 + square(16)), tl.load(F + square(16))
    here, there, this, that = H, H + 256, 0, 512
    for _ in range(n):
        total = tl.dot(tl.load(here + square(16)), tl.load(H + this + square(16)), total)
        here, there, this, that, a, b = there, here, that, this, b, a
    tl.store(Y + square(16), total)
    tl.store(Y + 256 + square(16), a)


@triton.jit
def swapped_tensors(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    source, target = F, Y
    for _ in range(n):  # differs: from one tensor to another
        tl.store(target + x, tl.load(source + x) + 1)
        tl.debug_barrier()
        source, target = target, source


@triton.jit
def tensor_changed_while_looping(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    total, source = tl.load(F + x), F
    while n > 0:  # differs: from one tensor to another
        total += tl.load(source + x)
        source, n = Y + 16, n - 1
    tl.store(Y + x, total)


@triton.jit
def tensor_chosen_by_a_loop(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    source = Y
    for k in range(n):
        source = F + k
    tl.store(Y + x, tl.load(source + x))


@triton.jit
def padding_of_a_transposed_load(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    tile = tl.load(F + columns(16) * 16 + rows(16), mask=columns(16) < n, other=1.0)
    tl.store(Y + square(16), tile)


@triton.jit
def padding_of_a_block_with_gaps(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    block = tl.make_block_ptr(F, (16, n), (1, 16), (0, 0), (16, 16), (1, 0))
    tile = tl.load(block, boundary_check=(1,), padding_option="zero")  # differs: padding is lost
    tl.store(Y + square(16), tile)


@triton.jit
def exchanges(U: tl.tensor, Z: tl.tensor, n: int) -> None:
    x = tl.arange(0, 16)
    new = tl.load(U + x).to(tl.int32)
    for k in range(n):
        tl.atomic_xchg(Z + k * 16 + x, new)
    tl.store(Z + 200, tl.atomic_xchg(Z + 201, n))


@triton.jit
def gather_from_a_later_start(F: tl.tensor, U: tl.tensor, Y: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Y + x, tl.load(F + ((tl.load(U + x).to(tl.int32) & 63) + tl.arange(16, 32))))


@triton.jit
def gather_of_one_element(F: tl.tensor, Y: tl.tensor, Z: tl.tensor, n: int) -> None:
    one = tl.arange(0, 1)
    tl.store(Y + one, tl.load(F + n + tl.load(Z + one)))


@triton.jit
def transposed_boundary(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    block = tl.make_block_ptr(F, (n, 11), (1, 16), (0, 0), (16, 16), (0, 1))
    tl.store(Y + square(16), tl.load(block, boundary_check=(0,), padding_option="zero"))


@triton.jit
def lower_bound(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    a = tl.load(H + square(32), mask=columns(32) >= n + 11, other=0.0)  # differs: lower bound
    tl.store(Y + square(32), tl.dot(a, tl.load(H + square(32))))


@triton.jit
def lower_bound_of_rows(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    a = tl.load(H + square(32), mask=rows(32) >= n, other=0.0)
    tl.store(Y + square(32), tl.dot(a, tl.load(H + square(32))))


@triton.jit
def product_stored_from_a_lower_bound(H: tl.tensor, Y: tl.tensor, Z: tl.tensor, n: int) -> None:
    a, at = tl.load(H + square(32)), square(32)
    tl.store(Y + at, tl.dot(a, a), mask=columns(32) >= 8)
    total = tl.zeros((32, 32), tl.float32)
    for step in range(n - 2):
        total += tl.dot(a, tl.load(H + 1024 * step + at))
    tl.store(Y + 1024 + at, total, mask=(columns(32) >= n + 3) & (rows(32) < 20))
    small = (tl.load(H + at) * 9).to(tl.int8)
    tl.store(Z + at, tl.dot(small, small), mask=columns(32) >= n)


@triton.jit
def product_that_starts_a_loop(H: tl.tensor, F: tl.tensor, Y: tl.tensor, n: int) -> None:
    a, step = tl.load(H + square(16)), tl.load(F + square(16))
    tile = tl.dot(a, a)
    for k in range(n - 2):
        tl.store(Y + k * 256 + square(16), tile * step)
        tile -= step


@triton.jit
def product_of_the_round_before(H: tl.tensor, F: tl.tensor, Y: tl.tensor, n: int) -> None:
    tile = tl.load(F + square(16))
    for k in range(n):
        tl.store(Y + k, tl.min(tile))
        tile = tl.dot(tl.load(H + k * 256 + square(16)), tl.load(H + square(16)))


@triton.jit
def running_sum_of_products(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    total = tl.zeros((16, 16), tl.float32)
    for k in range(n):
        tl.store(Y + 256 + k * 256 + square(16), total * 2)
        total += tl.dot(tl.load(H + k * 256 + square(16)), tl.load(H + square(16)))
    tl.store(Y + square(16), total)


@triton.jit
def factor_from_two_rounds_before(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    a, b = tl.load(F + square(16)), tl.load(F + 256 + square(16))
    for _ in range(n):
        product = tl.dot(b * 0.1, tl.load(F + square(16)))  # differs: rounds before
        a, b = product * 0.1 + a, a * 2
    tl.store(Y + square(16), a + b)


@triton.jit
def slice_of_a_product(H: tl.tensor, Y: tl.tensor) -> None:
    a = tl.load(H + square(32))
    part = extension.extract_slice(tl.dot(a, a), (0, 8), (16, 16), (1, 1))  # differs: this slice
    tl.store(Y + square(16), part)


@triton.jit
def whole_blocks_of_a_product(H: tl.tensor, Y: tl.tensor) -> None:
    a = tl.load(H + square(32))
    tl.store(Y + square(16), extension.extract_slice(tl.dot(a, a), (3, 16), (16, 16), (1, 1)))


@triton.jit
def other_of_one(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    a = tl.load(H + square(32), mask=columns(32) < n, other=1.0)  # differs: `other`
    tl.store(Y + square(32), tl.dot(a, tl.load(H + square(32))))


@triton.jit
def other_at_the_end_of_a_row(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    b = tl.load(H + square(16), mask=columns(16) < n, other=1.0)  # differs: `other`
    tl.store(Y + square(16), tl.dot(tl.load(H + square(16)), b))


@triton.jit
def other_of_a_transposed_factor(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    b = tl.load(H + square(16), mask=columns(16) < n, other=1.0)  # differs: `other`
    tl.store(Y + square(16), tl.dot(tl.load(H + square(16)), tl.trans(b)))


@triton.jit
def product_or_sum(H: tl.tensor, Y: tl.tensor, zero: int) -> None:
    tile = tl.load(H + square(16)).to(tl.float32)
    for k in range(3):
        tile += tl.load(H + 256 + square(16)).to(tl.float32)
        if zero != 0:
            a = tl.load(H + k * 256 + square(16))
            tile = tl.dot(a, tl.load(H + square(16)))  # differs: does not order
    tl.store(Y + square(16), tile)


@triton.jit
def gaps_beside_a_choice(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.load(F + square(16))
    gaps = tl.load(F + rows(16) * 32 + 2 * columns(16), mask=columns(16) < n, other=0.0)
    tl.store(Y, tl.sum(tl.where(x > 0, x, 2 * x) - gaps))


@triton.jit
def stale_columns(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    b = tl.load(H + square(32), mask=rows(32) < n, other=0.0)
    product = tl.dot(tl.load(H + square(32)), tl.trans(b))  # differs: stale data
    tl.store(Y + tl.arange(0, 32), tl.sum(product, 1))


@triton.jit
def stale_columns_past_a_lower_bound(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    b = tl.load(H + square(32), mask=columns(32) < n, other=0.0)
    product = tl.dot(tl.load(H + square(32)), b)  # differs: stale data
    tl.store(Y + square(32), product + 1, mask=columns(32) >= 2)


@triton.jit
def stale_columns_under_a_mask_of_data(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    a, b = tl.load(H + square(32)), tl.load(H + square(32), mask=columns(32) < n, other=0.0)
    product = tl.dot(a, b)  # differs: stale data
    tl.store(Y + square(32), tl.where(tl.load(H + 1024 + square(32)) > 0, product, 0.0))


@triton.jit
def masked_columns(H: tl.tensor, Y: tl.tensor, n: int) -> None:
    inside = columns(32) < n
    product = tl.dot(tl.load(H + square(32)), tl.load(H + square(32), mask=inside, other=0.0))
    tl.store(Y + square(32), product, mask=inside)
    tl.store(Y + 1024 + square(32), tl.where(inside, product, 0.0))


@triton.jit
def skipped_product(H: tl.tensor, Y: tl.tensor, zero: int) -> None:
    a = tl.load(H + square(16), mask=zero > 0, other=0.0)
    tl.store(Y + square(16), tl.dot(a, tl.load(H + square(16))))  # differs: is skipped


@triton.jit
def sum_of_booleans(F: tl.tensor, Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z, tl.sum(tl.load(F + x) > 0))  # differs: their own type


@triton.jit
def any_of_booleans(F: tl.tensor, Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z, tl.sum(tl.load(F + x) > 0) > 0)


@triton.jit
def sum_of_bytes(U: tl.tensor, Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z, tl.sum(tl.load(U + x).to(tl.int8)))  # warns: their own type


@triton.jit
def not_of_an_integer(Z: tl.tensor, n: int) -> None:
    if not n:  # differs: inverts its bits
        tl.store(Z, 1)


@triton.jit
def not_of_a_boolean(Z: tl.tensor, n: int) -> None:
    if not (n > 7):
        tl.store(Z, ~n)


@triton.jit
def smaller(a: tl.tensor, a_index: tl.tensor, b: tl.tensor, b_index: tl.tensor) -> tuple:
    is_first = (a < b) | ((a == b) & (a_index < b_index))
    return tl.where(is_first, a, b), tl.where(is_first, a_index, b_index)


@triton.jit
def own_indices(F: tl.tensor, Z: tl.tensor, n: int) -> None:
    x = n + tl.arange(0, 16)
    _, index = tl.reduce((tl.load(F + x), x), 0, smaller)  # differs: in place of your index
    tl.store(Z, index)


@triton.jit
def positions(F: tl.tensor, Z: tl.tensor) -> None:
    tl.store(Z + tl.arange(0, 16), tl.argmin(tl.load(F + square(16)), 0))


@triton.jit
def merged_casts(Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z + x, tl.cast(x * 99, tl.int8, overflow_mode="saturate"))
    tl.store(Z + 16 + x, (x * 99).to(tl.int8))  # differs: merges this cast


@triton.jit
def result_of_cas(Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z + 16 + x, tl.atomic_cas(Z + x, x * 0, x + 1))  # differs: after the swap


@triton.jit
def tickets_from_one_address(Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z + 16 + x, tl.atomic_add(Z + x * 0, 1))  # warns: share an address


@triton.jit
def tickets_from_many_addresses(Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    tl.store(Z + 32 + x, tl.atomic_add(Z + x, 1) + tl.atomic_add(Z + 16, 1))


@triton.jit
def reload(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    for k in range(n):
        tl.store(Y + k, tl.load(F + k))
    for k in range(n):
        tl.store(Y + k, tl.load(Y + k) * 2)  # warns: has just stored


@triton.jit
def update_in_place(Y: tl.tensor, n: int) -> None:
    for k in range(n):
        tl.store(Y + k, tl.load(Y + k) + 2)


@triton.jit
def transposed_extreme(H: tl.tensor, Y: tl.tensor) -> None:
    a, b = tl.load(H + square(32)), tl.load(H + 1024 + square(32))
    limited = tl.minimum(b, tl.trans(tl.maximum(a, b)))
    tl.store(Y + square(32), tl.dot(a, limited))  # warns: unaligned access


@triton.jit
def barrier(Z: tl.tensor) -> None:
    x = tl.arange(0, 16)
    extension.sync_block_all("all_vector", 0)  # warns: may hang
    tl.store(Z + x, x)


@triton.jit
def variable_unused_afterwards(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.load(F + square(16))
    for _ in range(n):
        for k in range(3):
            x += x
            tl.store(Y + k * 256 + square(16), x)


@triton.jit
def unused_variable(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.load(F + square(16))
    unused = x
    for _ in range(n):
        for k in range(3):
            unused += x
            tl.store(Y + k * 256 + square(16), x + x)


@triton.jit
def branch_between_loops(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    x = tl.load(F + square(16))
    for i in range(n):
        if i < 2:
            for k in range(3):
                x += x
                tl.store(Y + k * 256 + square(16), x)


@triton.jit
def cast_there_and_back(F: tl.tensor, Y: tl.tensor, n: int) -> None:
    at = tl.arange(0, 16)
    a, b = tl.load(F + at), tl.load(F + 16 + at)
    for k in range(3):
        tl.store(Y + 16 + k, tl.max(b))
        if n == 0:
            tl.store(Y + at, tl.floor(a))
        else:
            b = a.to(tl.float16).to(tl.float32)
