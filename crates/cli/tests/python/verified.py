"""A right launch, and then one that the front end gets wrong."""

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def scale_unless(X: tl.tensor, Y: tl.tensor, factor: float, keep: int) -> None:
    at = tl.arange(0, 8)
    x = tl.load(X + at)
    if not keep:
        x = (x * factor).to(x.dtype)
    tl.store(Y + at, x)


values = torch.arange(16, dtype=torch.bfloat16, device="npu")
scale_unless[(1,)](values[:8], values[8:], 0.3, 0)
print("the first launch agrees")
scale_unless[(1,)](values[:8], values[8:], 0.5, 2)
