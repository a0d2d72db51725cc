"""Ascend's tile operations, which moved out of `tl` after Triton-Ascend 3.2.0."""

try:
    import triton.language.extra.cann.extension as extension
except ImportError:
    import triton.language as extension

__all__ = ["extension"]
