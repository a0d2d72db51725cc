"""Kernels whose globals depend on packages that a build lacks."""

import torch
import triton
import triton.language as tl

try:
    import safetensors  # noqa: F401

    FACTOR = tl.constexpr(2)
except ImportError:
    FACTOR = tl.constexpr(3)

LARGEST = tl.constexpr(torch.finfo(torch.float16).max)


@triton.jit
def scale(X):
    tl.store(X, tl.load(X) * FACTOR)


@triton.jit
def clip(X):
    tl.store(X, tl.minimum(tl.load(X), LARGEST))


if __name__ == "__main__":
    for kernel in (scale, clip):
        kernel[(1,)](torch.ones(1, device="npu"))
