"""`torch_side.py write|time FOLDER`: writes the inputs, or prints PyTorch's median times in ms."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

SHAPES = {
    "x": (2048, 4096),
    "x_short": (256, 4096),
    "x_tall": (20480, 4096),
    "x_small": (4, 4096),
    "weight": (4096,),
    "bias": (4096,),
    "a": (1024, 1024),
    "b": (1024, 1024),
    "c": (1024,),
    "tokens": (4096, 4096),
}
REPEATS = 21


def write(folder: Path) -> None:
    random = np.random.default_rng(0)
    for name, shape in SHAPES.items():
        values = random.standard_normal(shape, dtype=np.float32)
        np.save(folder / f"{name}.f32.npy", values)
        np.save(folder / f"{name}.f16.npy", values.astype(np.float16))
    np.save(folder / "indices.npy", random.permutation(4096))


def median_ms(work: Callable[[], object]) -> float:
    work()
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def measure(folder: Path) -> dict[str, float]:
    x, weight, bias, a, b, c, tokens = (
        torch.from_numpy(np.load(folder / f"{name}.f32.npy"))
        for name in ["x", "weight", "bias", "a", "b", "c", "tokens"]
    )
    indices = torch.from_numpy(np.load(folder / "indices.npy"))
    return {
        "layer-norm": median_ms(lambda: torch.nn.functional.layer_norm(x, (4096,), weight, bias)),
        "matmul-bias": median_ms(lambda: torch.addmm(c, a, b)),
        "token-reorder": median_ms(lambda: tokens.index_select(0, indices)),
    }


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        print(json.dumps(measure(Path(sys.argv[2]))))
