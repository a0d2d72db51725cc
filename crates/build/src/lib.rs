//! Compiles Triton-Ascend kernels ahead of time, from a build script.
