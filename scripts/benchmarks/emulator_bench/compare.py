"""Runs every side of the emulator's benchmark in turn, and prints each figure beside its target.

It imports nothing large, since a child process starts with its parent's peak memory.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
OPS = {
    "layer-norm": ("LayerNorm 2048x4096", {"x": "x", "weight": "weight", "bias": "bias"}),
    "matmul-bias": ("matmul 1024^3", {"x": "a", "y": "b", "bias": "c"}),
    "token-reorder": ("reorder 4096x4096", {"x": "tokens"}),
}
REPEAT = ["--repeat", "21"]
MB = 1e6

Figures = dict[str, float]


@dataclass
class Finished:
    output: str
    wall_ms: float
    peak_mb: float

    @property
    def median_ms(self) -> float:
        return float(json.loads(self.output)["median_ms"])


@dataclass
class Row:
    label: str
    detail: str
    figure: float
    target: float
    unit: str = "x"
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.figure >= self.target if self.at_least else self.figure <= self.target

    def __str__(self) -> str:
        target = f"{'at least' if self.at_least else 'at most'} {self.target:g}{self.unit}"
        cells = [self.label, self.detail, f"{self.figure:.2f}{self.unit}", target]
        return "| " + " | ".join([*cells, "met" if self.met else "MISSED"]) + " |"


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.scratch: Path = options.scratch

    def spawn(self, command: Sequence[object], **variables: object) -> Finished:
        threads = dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS"], self.options.threads)
        environment = {k: str(v) for k, v in {**os.environ, **threads, **variables}.items()}
        words = [str(part) for part in command]
        output, log = self.scratch / "output", self.scratch / "log"
        with output.open("w") as out, log.open("w") as err:
            start = time.perf_counter()
            child = subprocess.Popen(words, env=environment, stdout=out, stderr=err)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            wall_ms = (time.perf_counter() - start) * 1e3
        if child.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{log.read_text()}")
        return Finished(output.read_text(), wall_ms, usage.ru_maxrss * 1024 / MB)

    def torch(self, action: str) -> Finished:
        # With glibc's defaults, PyTorch pays for fresh pages on every call.
        keep = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], 1 << 32)
        return self.spawn([sys.executable, HERE / "torch_side.py", action, self.scratch], **keep)

    def triton(self, action: str, **variables: object) -> Finished:
        python = self.options.toolchain / "bin/python"
        return self.spawn(
            [python, "-B", HERE / "triton_side.py", action, self.scratch], **variables
        )

    def files(self, op: str, dtype: str, **names: str) -> dict[str, Path]:
        files = {k: self.scratch / f"{v}.{dtype}.npy" for k, v in (OPS[op][1] | names).items()}
        if op == "token-reorder":
            files["indices"] = self.scratch / "indices.npy"
        return files | {"out": self.scratch / "out.npy"}

    def run(self, op: str, flags: Sequence[str], dtype: str = "f32", **names: str) -> Finished:
        files = self.files(op, dtype, **names)
        files["out"].unlink(missing_ok=True)
        paths = [part for name, path in files.items() for part in [f"--{name}", path]]
        return self.spawn([self.options.command, "run", op, "--device", "emulator", *paths, *flags])

    def excess_mb(self, op: str, **names: str) -> float:
        peak = self.run(op, [], **names).peak_mb
        return peak - sum(f.stat().st_size for f in self.files(op, "f32", **names).values()) / MB

    def round(self) -> Figures:
        figures = {f"torch {op}": ms for op, ms in json.loads(self.torch("time").output).items()}
        for op in OPS:
            for dtype in ["f32", "f16"]:
                figures[f"{dtype} {op}"] = self.run(op, REPEAT, dtype).median_ms
            figures[f"excess {op}"] = self.excess_mb(op)
        tools = self.options.toolchain
        interpreted = self.triton(
            "interpret", TRITON_INTERPRET=1, PYTHONPATH=self.options.old_numpy
        )
        compiled = self.triton(
            "compile",
            PATH=f"{tools / 'capture'}:{tools / 'compilers'}:{os.environ['PATH']}",
            BISHENG_INSTALL_PATH=tools / "capture",
            SCHEDULED_PROGRAM=self.scratch / "scheduled.mlir",
        )
        return figures | {
            "interpreted": float(interpreted.output),
            "compiled": compiled.wall_ms,
            "short": self.run("layer-norm", REPEAT, x="x_short").median_ms,
            "baseline": self.run("layer-norm", [*REPEAT, "--baseline"], x="x_short").median_ms,
            "tall": self.run("layer-norm", REPEAT, x="x_tall").median_ms,
            "excess tall": self.excess_mb("layer-norm", x="x_tall"),
            "small": self.run("layer-norm", [], x="x_small").wall_ms,
        }


def ratio(label: str, first: float, second: float, target: float, at_least: bool = False) -> Row:
    return Row(label, f"{first:.2f} ms, {second:.2f} ms", first / second, target, at_least=at_least)


def rows(best: Figures) -> Iterator[Row]:
    for op, (name, _) in OPS.items():
        launch = best[f"f32 {op}"]
        yield ratio(f"{name}: f32 over PyTorch", launch, best[f"torch {op}"], 3)
        yield ratio(f"{name}: f16 over f32", best[f"f16 {op}"], launch, 1.5)
        yield Row(f"{name}: peak memory less tensors", "", best[f"excess {op}"], 200, " MB")
    for key, kernel in [("short", "tuned"), ("baseline", "same")]:
        label = f"LayerNorm 256x4096: Triton's interpreter over the {kernel} kernel emulated"
        yield ratio(label, best["interpreted"], best[key], 200, at_least=True)
    yield ratio("LayerNorm: 20480 rows over 2048", best["tall"], best["f32 layer-norm"], 12)
    yield Row("LayerNorm 20480x4096: peak memory less tensors", "", best["excess tall"], 200, " MB")
    label = "LayerNorm 4x4096: importing Triton and compiling over a whole run"
    yield ratio(label, best["compiled"], best["small"], 30, at_least=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench emulator")
    for name in ["--command", "--toolchain", "--old-numpy", "--scratch"]:
        parser.add_argument(name, type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3, help="every side's best round counts")
    parser.add_argument("--strict", action="store_true", help="fail if a target is missed")
    options = parser.parse_args()

    bench = Bench(options)
    bench.torch("write")
    rounds = [bench.round() for _ in range(options.rounds)]
    best = {key: min(figures[key] for figures in rounds) for key in rounds[0]}
    table = list(rows(best))
    print(f"Measured on this host with {options.threads} threads, best of {options.rounds}.\n")
    print("| Figure | Times | Result | Target | |\n|---|---|---|---|---|", *table, sep="\n")
    sys.exit(options.strict and not all(row.met for row in table))


if __name__ == "__main__":
    main()
