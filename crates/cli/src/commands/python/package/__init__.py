"""Stands in for an NPU in a user's Python: tensors stay on the CPU, and kernels are emulated."""
