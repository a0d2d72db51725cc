"""Estimates the time of candidate tiles on two emulated chips. Run it through scripts/bench sweep.

Each candidate is compiled by every compiler release, and is out if one of them cannot fit it. A
cell is the slowest release's estimate in microseconds. `<` marks the best of a column, and `*` a
tile that kernels.toml ships. Where the best changes along a row is a dispatch threshold.
"""

import argparse
import json
import os
import shutil
import struct
import subprocess
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
# Each cube comes with two vector cores.
CUBES = {"Ascend910B4": 20, "Ascend910B2": 24}

Constants = dict[str, int]
Arguments = dict[str, object]
Times = dict[str, float]


@dataclass(frozen=True)
class Candidate:
    function: str
    constants: Constants

    def __str__(self) -> str:
        return " ".join([self.function, *(f"{k}={v}" for k, v in self.constants.items())])


@dataclass(frozen=True)
class Workload:
    dtype: str
    sizes: list[int]
    cubes: int
    folder: Path


@dataclass(frozen=True)
class Launch:
    select: str
    blocks: int
    arguments: Arguments


@dataclass(frozen=True)
class Table:
    """`launch` gives None where a candidate cannot do a workload."""

    candidates: list[Candidate]
    workloads: list[str]
    launch: Callable[[Candidate, Workload], Launch | None]


def tiles(function: str, names: str, *values: tuple[int, ...]) -> list[Candidate]:
    return [Candidate(function, dict(zip(names.split(), v, strict=True))) for v in values]


def split_rows(rows: int, tile_rows: int, cubes: int) -> tuple[int, int]:
    """The blocks and each one's share, as the library plans them."""
    share = ceil(ceil(rows / tile_rows) / (2 * cubes)) * tile_rows
    return ceil(rows / share), share


def layer_norm(candidate: Candidate, work: Workload) -> Launch | None:
    (m, n), tile = work.sizes, candidate.constants
    too_wide = candidate.function != "layer_norm_streamed" and n > tile["COLS"]
    if too_wide or n <= tile["COLS"] - tile.get("REACH", tile["COLS"]):
        return None
    blocks, share = split_rows(m, tile.get("ROWS", 1), work.cubes)
    matrix, vector, absent = f"empty:{m}x{n}", f"empty:{n}", "empty:1"
    tensors = dict(X=matrix, Y=matrix, Weight=vector, Bias=vector, Mean=absent, Rstd=absent)
    scalars = dict(M=m, N=n, share=share, x_stride=n, y_stride=n, eps=1e-5)
    flags = dict(has_weight=1, has_bias=1, has_mean=0, has_rstd=0)
    return Launch(f"T={work.dtype}", blocks, {**tensors, **scalars, **flags})


def matmul(candidate: Candidate, work: Workload) -> Launch:
    (m, n, k), tile = work.sizes, candidate.constants
    blocks = min(ceil(m / tile["ROWS"]) * ceil(n / tile["COLS"]), work.cubes)
    lengths = dict(X=m * k, Y=k * n, Bias=n, Ones=8192, Out=m * n)
    strides = dict(x_stride=k, y_stride=k if tile["TRANSPOSED"] else n, out_stride=n)
    tensors = {name: f"zeros:{length}" for name, length in lengths.items()}
    scalars = dict(M=m, N=n, K=k, has_bias=1)
    return Launch(f"T={work.dtype}", blocks, {**tensors, **strides, **scalars})


def reorder(candidate: Candidate, work: Workload) -> Launch | None:
    rows, width = work.sizes[0], work.sizes[1] * int(work.dtype[2:]) // 16
    if candidate.function == "reorder_tiled" and width > candidate.constants["COLS"]:
        return None
    indices = work.folder / "indices.safetensors"
    layout = {"indices": {"dtype": "I32", "shape": [rows], "data_offsets": [0, 4 * rows]}}
    header, scattered = json.dumps(layout).encode(), (row * 7919 % rows for row in range(rows))
    indices.write_bytes(struct.pack(f"<Q{len(header)}s{rows}i", len(header), header, *scattered))

    blocks, share = split_rows(rows, 1, work.cubes)
    matrix = f"empty:{rows}x{width}"
    tensors = dict(X=matrix, Indices=indices, Out=matrix, Flag="zeros:1")
    scalars = dict(rows=rows, source_rows=rows, width=width, share=share, has_flag=1)
    return Launch("I=i32", blocks, {**tensors, **scalars, **dict(x_stride=width, out_stride=width)})


def norm_tiles(*values: tuple[int, int, int]) -> list[Candidate]:
    return tiles("layer_norm_tiled", "ROWS COLS TAIL REACH", *((*v, v[-1]) for v in values))


def matmul_tiles(*values: tuple[int, int, int]) -> list[Candidate]:
    return tiles("matmul_row_bias", "ROWS COLS DEPTH_BYTES TRANSPOSED", *((*v, 1) for v in values))


TABLES = {
    "narrow-layer-norm": Table(
        norm_tiles((52, 128, 128), (64, 128, 128), (16, 512, 384), (10, 768, 256), (8, 1024, 256))
        + norm_tiles((4, 2048, 512), (3, 2560, 512), (2, 4096, 1024), (4, 4096, 1024)),
        [f"fp16 4096x{n}" for n in (128, 384, 768, 1000, 2048, 2560, 4096)],
        layer_norm,
    ),
    "by-row-layer-norm": Table(
        tiles("layer_norm_by_row", "COLS STEP", (8192, 512), (8192, 1024)),
        ["fp16 32x7168"] + [f"fp16 4096x{n}" for n in (4100, 4608, 5120, 5200, 6200, 8192)],
        layer_norm,
    ),
    "wide-layer-norm": Table(
        tiles("layer_norm_sliced", "COLS SLICE", (8192, 1024), (8192, 2048), (8192, 4096))
        + tiles("layer_norm_streamed", "ROWS COLS", (1, 4096), (2, 2048), (6, 1024), (8, 1024)),
        ["fp32 1200x5120", "fp32 1200x8192"] + [f"fp16 {m}x32769" for m in (40, 160, 200, 480)],
        layer_norm,
    ),
    "matmul": Table(
        matmul_tiles((16, 208, 512), (32, 208, 512), (64, 208, 512), (64, 256, 512))
        + matmul_tiles((128, 128, 512), (128, 256, 256), (128, 256, 512), (128, 256, 640))
        + matmul_tiles((256, 128, 512), (256, 256, 512)),
        [f"fp16 {m}x4096x4096" for m in (1, 32, 64, 128, 4096)],
        matmul,
    ),
    "reorder": Table(
        tiles("reorder_tiled", "ROWS COLS", (32, 256), (64, 256), (32, 512), (16, 1024))
        + tiles("reorder_by_row", "ROWS COLS", (512, 4096), (64, 16384), (512, 16384)),
        [f"fp16 16384x{d}" for d in (16, 128, 256, 512, 1000, 7168)],
        reorder,
    ),
}


def inline(table: dict[str, Any]) -> str:
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in table.items()) + " }"


def manifest_entry(function: str) -> dict[str, Any]:
    entries: list[dict[str, Any]] = tomllib.loads((KERNELS / "kernels.toml").read_text())["kernel"]
    return next(entry for entry in entries if entry["function"] == function)


@dataclass(frozen=True)
class Tools:
    command: str
    driver: str
    compilers: list[str]
    folder: Path

    def compile(self, candidate: Candidate) -> list[Path] | None:
        """A bundle from each release, or None if the tile does not fit on chip under one."""
        entry, manifest = manifest_entry(candidate.function), self.folder / "kernels.toml"
        manifest.write_text(
            f'[[kernel]]\nsource = "{entry["source"]}"\nfunction = "{candidate.function}"\n'
            f"signature = {inline(entry['signature'])}\ntypes = {inline(entry['types'])}\n"
            f"constants = [{inline(candidate.constants)}]\n"
            f"options = {inline(entry.get('options', {}))}\n"
        )
        bundles = [self.folder / f"{number}.bundle" for number in range(len(self.compilers))]
        for bundle, compiler in zip(bundles, self.compilers, strict=True):
            command = [self.driver, "compile", str(manifest), str(bundle), compiler]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode != 0:
                if "KiB" in done.stderr:
                    return None
                raise SystemExit(done.stderr)
        return bundles

    def estimate(self, bundle: Path, function: str, launch: Launch, chip: str) -> float:
        profile = self.folder / "profile.json"
        command = [self.command, "launch", str(bundle), function, "--select", launch.select]
        command += ["--grid", str(launch.blocks), "--device", "emulator", "--profile", str(profile)]
        command += ["--soc", chip, *(f"{name}={value}" for name, value in launch.arguments.items())]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return float(json.loads(profile.read_text())["estimated_us"])


def measure(
    tools: Tools, table: Table, candidate: Candidate, bundles: list[Path], chip: str
) -> Times:
    times = {}
    for name in table.workloads:
        dtype, shape = name.split()
        work = Workload(dtype, [int(n) for n in shape.split("x")], CUBES[chip], tools.folder)
        if launch := table.launch(candidate, work):
            times[name] = max(tools.estimate(b, candidate.function, launch, chip) for b in bundles)
    return times


def sweep(tools: Tools, table: Table) -> None:
    rows: dict[str, list[tuple[Candidate, Times]]] = {chip: [] for chip in CUBES}
    for candidate in table.candidates:
        bundles = tools.compile(candidate)
        for chip in CUBES:
            times = measure(tools, table, candidate, bundles, chip) if bundles else {}
            rows[chip].append((candidate, times))
    for chip in CUBES:
        print_table(chip, table, rows[chip])


def print_table(chip: str, table: Table, rows: list[tuple[Candidate, Times]]) -> None:
    print(f"| Tile, on an {chip} |", " | ".join(table.workloads), "|")
    print("|---" * (len(table.workloads) + 1) + "|")
    for candidate, times in rows:
        shipped = candidate.constants in manifest_entry(candidate.function)["constants"]
        cells = [
            f"{times[w]:.1f}" + " <" * all(times[w] <= other.get(w, times[w]) for _, other in rows)
            if w in times
            else ""
            for w in table.workloads
        ]
        print(f"| {candidate}{' *' * shipped} |", " | ".join(cells) if times else "too big", "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", required=True, help="the ascend-aot binary")
    parser.add_argument("--driver", required=True, help="the program of tools/kernels")
    parser.add_argument("--compiler", required=True, action="append", help="a bishengir-compile")
    parser.add_argument("tables", nargs="*", help=f"among {', '.join(TABLES)}; the default is all")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no table named {', '.join(sorted(unknown))}")

    os.environ["ASCEND_AOT_SOC"] = "none"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(KERNELS, folder, dirs_exist_ok=True)
        tools = Tools(options.command, options.driver, options.compiler, Path(folder))
        for name in options.tables or TABLES:
            sweep(tools, TABLES[name])


if __name__ == "__main__":
    main()
