//! Triton kernels on Huawei Ascend NPUs, with no Python at run time.
