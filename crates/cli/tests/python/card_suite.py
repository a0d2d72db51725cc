"""Tests as they would be written for a card. They expect `--check --stub engine`."""

import unittest

import torch
import torch_npu
import triton
from engine.triton_utils import HAS_TRITON, tl

import engine  # noqa: F401
import kernels


def add(x, bias, y):
    kernels.add[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, bias, y, x.numel(), 64)
    return y


class Suite(unittest.TestCase):
    def test_tensors_are_on_the_device(self):
        x, bias = torch.randn(100, device="npu"), torch.randn(100).npu()
        y = add(x, bias, torch.empty_like(x))
        self.assertEqual((y.device.type, y.cpu().device.type), ("npu", "cpu"))
        torch.testing.assert_close(y.cpu(), x.cpu() + bias.cpu())

    def test_views_and_aliases_share_their_storage(self):
        x = torch.arange(24.0, device="npu")
        add(x[8:16], x[8:16], x[16:])
        self.assertEqual(x.tolist(), [*range(16), *range(16, 32, 2)])

    def test_a_tensor_holds_addresses(self):
        x, y = torch.arange(16.0, device="npu"), torch.zeros(8, device="npu")
        kernels.through_addresses[(1,)](torch.tensor([x[8:].data_ptr(), y.data_ptr()]).npu())
        self.assertEqual(y.tolist(), [*range(8, 16)])

    def test_empty_is_uninitialised_until_written(self):
        x, y = torch.empty(8, device="npu"), torch.empty(8, device="npu")
        x[:4] = 1
        with self.assertRaisesRegex(RuntimeError, "uninitialised data reaches .* offset 16"):
            add(x, x, y)
        x[4:] = 2
        self.assertEqual(add(x, x, y).tolist(), [2] * 4 + [4] * 4)

    def test_a_fault_names_the_line_and_leaves_the_device_usable(self):
        x = torch.ones(8, device="npu")
        with self.assertRaisesRegex(RuntimeError, r"(?s)kernels.py:24: .*X \+ block - 1"):
            kernels.previous[(8,)](x, torch.empty_like(x))
        self.assertEqual(add(x, x, torch.empty_like(x)).tolist(), [2] * 8)

    def test_autotune_passes_over_an_overflow_and_undoes_its_trials(self):
        x = torch.zeros(4096, device="npu")
        kernels.increment[lambda meta: (triton.cdiv(4096, meta["BLOCK"]),)](x, 4096)
        self.assertEqual(kernels.increment.best_config.kwargs, {"BLOCK": 2048})
        self.assertEqual(x.tolist(), [1] * 4096)

    def test_warmup_gives_a_kernel_to_launch(self):
        x, y = torch.ones(8, device="npu"), torch.zeros(8, device="npu")
        kernel = kernels.add.warmup(x, x, y, 8, BLOCK=64, grid=(1,))
        self.assertEqual(y.tolist(), [0] * 8)
        kernel[(1, 1, 1)](x, x, y, 8)
        self.assertEqual(y.tolist(), [2] * 8)

    def test_a_cann_operator_is_named(self):
        with self.assertRaisesRegex(NotImplementedError, "torch_npu.npu_rms_norm.* needs CANN"):
            torch_npu.npu_rms_norm(torch.ones(8).npu(), torch.ones(8).npu())

    def test_the_accelerator_is_the_device_and_what_would_mislead_is_refused(self):
        torch.accelerator.synchronize()
        torch.accelerator.empty_cache()
        self.assertEqual(torch.accelerator.current_device_index(), 0)
        with self.assertRaisesRegex(NotImplementedError, "autocast"):
            torch.autocast("npu", dtype=torch.bfloat16)
        with torch.autocast("npu", enabled=False):
            self.assertEqual(torch.ones(1).npu().dtype, torch.float32)

    def test_a_stub_gives_triton_and_refuses_the_rest(self):
        from engine.config import load

        self.assertTrue(HAS_TRITON and tl is triton.language)
        with self.assertRaisesRegex(NotImplementedError, "engine.config.load"):
            load()


unittest.main()
