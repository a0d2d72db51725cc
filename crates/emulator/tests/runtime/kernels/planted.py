"""Small kernels for the runtime's and the checker's tests. Several are wrong on purpose."""

import triton
import triton.language as tl


@triton.jit
def add_one(X: tl.tensor, Y: tl.tensor, n: tl.tensor) -> None:
    offsets = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + offsets, mask=offsets < n)
    tl.store(Y + offsets, x + 1.0, mask=offsets < n)  # add_one: store


@triton.jit
def gpu_style_gather(X: tl.tensor, Indices: tl.tensor, Y: tl.tensor, n: tl.tensor) -> None:
    rows = tl.arange(0, 8)
    cols = tl.arange(0, 64)
    sources = tl.load(Indices + rows, mask=rows < n, other=0)
    # Padding is -1 or any large number. On a GPU, the mask keeps those rows from being read.
    valid = ((sources >= 0) & (sources < n))[:, None]
    x = tl.load(X + sources[:, None] * 64 + cols[None, :], mask=valid, other=0.0)  # gather: load
    tl.store(Y + rows[:, None] * 64 + cols[None, :], x)


@triton.jit
def sum_with_padding(X: tl.tensor, Y: tl.tensor, n: tl.tensor) -> None:
    offsets = tl.arange(0, 64)
    x = tl.load(X + offsets, mask=offsets < n, care_padding=False)
    tl.store(Y, tl.sum(x))  # sum_with_padding: store


@triton.jit
def sum_of_positives(X: tl.tensor, Y: tl.tensor, n: tl.tensor) -> None:
    offsets = tl.arange(0, 64)
    x = tl.load(X + offsets)
    keep = (offsets.to(tl.float32) < n.to(tl.float32)) & (x > 0.0)
    tl.store(Y, tl.sum(tl.where(keep, x, 0.0)))


@triton.jit
def transposed_row_sums(X: tl.tensor, Y: tl.tensor, n: tl.tensor) -> None:
    lanes = tl.arange(0, 16)
    x = tl.load(X + lanes[:, None] * 16 + lanes[None, :])
    sums = tl.sum(x, axis=1)
    tile = tl.trans(x + sums[:, None])
    tl.store(Y + lanes[:, None] * 16 + lanes[None, :], tile, mask=lanes[None, :] < n)


@triton.jit
def branch_on_input(X: tl.tensor, Y: tl.tensor) -> None:
    if tl.load(X) > 0.0:  # branch_on_input: branch
        tl.store(Y, 1.0)


@triton.jit
def last_block_wins(Y: tl.tensor) -> None:
    tl.store(Y + 16 + tl.arange(0, 8), tl.program_id(0).to(tl.float32))  # last_block_wins: store


@triton.jit
def read_previous_block(Y: tl.tensor) -> None:
    offsets = tl.program_id(0) * 8 + tl.arange(0, 8)
    previous = tl.load(Y + offsets)  # read_previous_block: load
    tl.store(Y + offsets + 8, previous + 1.0)


@triton.jit
def add_atomically(X: tl.tensor, Y: tl.tensor) -> None:
    offsets = tl.arange(0, 8)
    tl.atomic_add(Y + offsets, tl.load(X + offsets))


@triton.jit
def xor_under_lock(X: tl.tensor, Y: tl.tensor) -> None:
    offsets = tl.arange(0, 8)
    tl.atomic_xor(Y + offsets, tl.load(X + offsets))


@triton.jit
def count_to_zero(Y: tl.tensor, step: tl.tensor) -> None:
    value = 1
    while value != 0:
        value += step  # count_to_zero: loop
    tl.store(Y, value)


@triton.jit
def product_corner(
    X: tl.tensor, W: tl.tensor, Y: tl.tensor, rows: tl.tensor, cols: tl.tensor
) -> None:
    lanes = tl.arange(0, 32)
    offsets = lanes[:, None] * 32 + lanes[None, :]
    product = tl.dot(tl.load(X + offsets), tl.load(W + offsets))
    tl.store(Y + offsets, product + 1.0, mask=(lanes[:, None] < rows) & (lanes[None, :] < cols))


@triton.jit
def row_argmin(X: tl.tensor, Indices: tl.tensor) -> None:
    rows = tl.arange(0, 29)
    x = tl.load(X + rows[:, None] + tl.arange(0, 1)[None, :])
    tl.store(Indices + rows, tl.argmin(x, 1))


@triton.jit
def store_positives(X: tl.tensor, Y: tl.tensor) -> None:
    offsets = tl.arange(0, 64)
    x = tl.load(X + offsets)
    tl.store(Y + offsets, x, mask=x > 0.0)


@triton.jit
def accumulate(X: tl.tensor, Y: tl.tensor) -> None:
    offsets = tl.arange(0, 64)
    tl.store(Y + offsets, tl.load(Y + offsets) + tl.load(X + offsets))


@triton.jit
def add_product(X: tl.tensor, Y: tl.tensor) -> None:
    # An odd number of rows cannot be split between the two vector cores.
    lanes = tl.arange(0, 17)
    offsets = lanes[:, None] * 17 + lanes[None, :]
    x = tl.load(X + offsets)
    tl.store(Y + offsets, 2.0 * tl.dot(x, x) + tl.load(Y + offsets))
