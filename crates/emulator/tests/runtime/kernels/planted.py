"""Small kernels for the runtime's and the checker's tests. Several are wrong on purpose."""

import triton
import triton.language as tl


@triton.jit
def add_one(X, Y, n):
    offsets = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + offsets, mask=offsets < n)
    tl.store(Y + offsets, x + 1.0, mask=offsets < n)  # add_one: store


@triton.jit
def gpu_style_gather(X, Indices, Y, n):
    rows = tl.arange(0, 8)
    cols = tl.arange(0, 64)
    sources = tl.load(Indices + rows, mask=rows < n, other=0)
    # Padding is -1 or any large number. On a GPU, the mask keeps those rows from being read.
    valid = ((sources >= 0) & (sources < n))[:, None]
    x = tl.load(X + sources[:, None] * 64 + cols[None, :], mask=valid, other=0.0)  # gather: load
    tl.store(Y + rows[:, None] * 64 + cols[None, :], x)


@triton.jit
def sum_with_padding(X, Y, n):
    offsets = tl.arange(0, 64)
    x = tl.load(X + offsets, mask=offsets < n, care_padding=False)
    tl.store(Y, tl.sum(x))  # sum_with_padding: store


@triton.jit
def sum_of_positives(X, Y, n):
    offsets = tl.arange(0, 64)
    x = tl.load(X + offsets)
    keep = (offsets.to(tl.float32) < n.to(tl.float32)) & (x > 0.0)
    tl.store(Y, tl.sum(tl.where(keep, x, 0.0)))


@triton.jit
def transposed_row_sums(X, Y, n):
    lanes = tl.arange(0, 16)
    x = tl.load(X + lanes[:, None] * 16 + lanes[None, :])
    sums = tl.sum(x, axis=1)
    tile = tl.trans(x + sums[:, None])
    tl.store(Y + lanes[:, None] * 16 + lanes[None, :], tile, mask=lanes[None, :] < n)


@triton.jit
def branch_on_input(X, Y):
    if tl.load(X) > 0.0:  # branch_on_input: branch
        tl.store(Y, 1.0)


@triton.jit
def last_block_wins(Y):
    tl.store(Y + 16 + tl.arange(0, 8), tl.program_id(0).to(tl.float32))  # last_block_wins: store


@triton.jit
def read_previous_block(Y):
    offsets = tl.program_id(0) * 8 + tl.arange(0, 8)
    previous = tl.load(Y + offsets)  # read_previous_block: load
    tl.store(Y + offsets + 8, previous + 1.0)


@triton.jit
def add_atomically(X, Y):
    offsets = tl.arange(0, 8)
    tl.atomic_add(Y + offsets, tl.load(X + offsets))


@triton.jit
def xor_under_lock(X, Y):
    offsets = tl.arange(0, 8)
    tl.atomic_xor(Y + offsets, tl.load(X + offsets))


@triton.jit
def count_to_zero(Y, step):
    value = 1
    while value != 0:
        value += step  # count_to_zero: loop
    tl.store(Y, value)


@triton.jit
def product_corner(X, W, Y, rows, cols):
    lanes = tl.arange(0, 32)
    offsets = lanes[:, None] * 32 + lanes[None, :]
    product = tl.dot(tl.load(X + offsets), tl.load(W + offsets))
    tl.store(Y + offsets, product + 1.0, mask=(lanes[:, None] < rows) & (lanes[None, :] < cols))
