//! The file format that holds compiled Triton-Ascend kernels.
