"""Runs Triton-Ascend's front end on one kernel, with no PyTorch and no device."""
