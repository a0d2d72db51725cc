"""`triton_side.py interpret|compile FOLDER`: does with Triton alone what the emulator replaces.

`interpret` prints the time in ms of the baseline LayerNorm under `TRITON_INTERPRET=1`. `compile`
takes the LayerNorm that `ascend-aot run` picks for 4096 columns as far as it goes without CANN.
"""

import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

KERNELS = Path(__file__).resolve().parents[3] / "kernels"
sys.path.insert(0, str(KERNELS))


class Tensor:
    """As much of a PyTorch tensor as the interpreter uses."""

    dtype = np.dtype(np.float32)
    device = "cpu"

    def __init__(self, values: Any) -> None:
        self.values = values

    def data_ptr(self) -> int:
        return int(self.values.ctypes.data)

    def cpu(self) -> "Tensor":
        return self

    def to(self, _device: object) -> "Tensor":
        return self

    def copy_(self, _other: "Tensor") -> None:
        """The interpreter worked on this very tensor."""

    @property
    def data(self) -> "Tensor":
        return self


def interpret(folder: Path) -> None:
    from layer_norm_baseline import layer_norm_baseline

    x, weight, bias = (np.load(folder / f"{n}.f32.npy") for n in ["x_short", "weight", "bias"])
    rows, columns = x.shape
    y, mean, rstd = np.empty_like(x), np.empty(rows, np.float32), np.empty(rows, np.float32)
    tensors = [Tensor(values) for values in [x, y, weight, bias, mean, rstd]]
    start = time.perf_counter()
    layer_norm_baseline[(rows,)](*tensors, columns, columns, 1e-5, BLOCK_SIZE=1024)
    print((time.perf_counter() - start) * 1e3)
    centred = x - x.mean(1, keepdims=True)
    expected = centred / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias
    np.testing.assert_allclose(y, expected, atol=1e-4)


def compile_kernel(folder: Path) -> None:
    from layer_norm import layer_norm_tiled
    from triton._C.libtriton import ir
    from triton.backends.ascend import compiler
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    entries = tomllib.loads((KERNELS / "kernels.toml").read_text())["kernel"]
    entry = next(entry for entry in entries if entry["function"] == "layer_norm_tiled")
    signature = {name: kind.replace("T", "fp32") for name, kind in entry["signature"].items()}
    constants = next(choice for choice in entry["constants"] if choice["COLS"] == 2048)

    backend = compiler.AscendBackend(GPUTarget("npu", "Ascend910B4", 0))
    options, context = backend.parse_options({}), ir.context()
    ir.load_dialects(context)
    module = ASTSource(layer_norm_tiled, signature, constants).make_ir(
        options, backend.get_codegen_implementation(), backend.get_module_map(), context
    )
    metadata = dict(vars(options))
    ttir = compiler.make_ttir(module, metadata, options)
    linalg = compiler.ttir_to_linalg(ttir, metadata, options, named_ops=True)
    source = folder / "kernel.ttadapter.mlir"
    source.write_text(compiler._parse_linalg_metadata(linalg, metadata)[0])
    passes = "auto-multi-buffer auto-bind-sub-block hfusion-compile hivm-compile"
    flags = [f"--enable-{name}=true" for name in [*passes.split(), "triton-kernel-compile"]]
    command = ["bishengir-compile", str(source), "--target=Ascend910B4", *flags, "-o", "kernel"]
    subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    {"interpret": interpret, "compile": compile_kernel}[sys.argv[1]](Path(sys.argv[2]))
