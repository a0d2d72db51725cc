"""Launches that no single signature describes. The argument is the type of the tensors."""

import sys

import torch
import triton

import kernels

x = torch.arange(-4, 4, dtype=getattr(torch, sys.argv[1]), device="npu")
kernels.add[(1,)](x, x, torch.empty_like(x), 8, 64)
kernels.add[(1,)](x, None, torch.empty_like(x), 1, 64, multibuffer=False, num_warps=8)
kernels.activate[(1,)](x.float(), False, (2, 8), kernels.relu)
kernels.increment[lambda meta: (triton.cdiv(4096, meta["BLOCK"]),)](torch.ones(4096).npu(), 4096)
cores = triton.runtime.driver.active.utils.get_device_properties(0)["num_vectorcore"]
kernels.fill[(1,)](torch.empty(24, device="npu"), 24, cores)
