import triton
import triton.language as tl


@triton.jit
def soft_cap(
    X: tl.tensor, Out: tl.tensor, count: tl.tensor, cap: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """`Out = cap * tanh(X / cap)`. Programs take blocks in turn."""
    for block in range(tl.program_id(0), tl.cdiv(count, BLOCK), tl.num_programs(0)):
        at = block * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(X + at, at < count).to(tl.float32)
        tl.store(Out + at, cap * (2.0 * tl.sigmoid(2.0 * x / cap) - 1.0), at < count)
