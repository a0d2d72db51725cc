#!/usr/bin/env python3
"""Compares the emulator with Triton's interpreter on random kernels.

Fails if a kernel differs without a warning, and prints it with all that does not matter left out.
"""

import argparse
import copy
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generate import BLOCK, Generator, Kernel, Statement

BATCH = 25
AGREES, REFUSED, STOPPED = "agree", "do not compile", "stop with a fault"
WARNED, SILENT, UNKNOWN = "differ, with a warning", "differ in silence", "cannot be compared"
WARNINGS = ("may give wrong results", "integer division of a tensor")

FORMATS = {"fp32": "f", "fp16": "e", "bf16": "H", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}
FORMATS |= {"u8": "B", "u16": "H", "u32": "I"}


def write_input(folder: Path, name: str, kind: str) -> None:
    draw, count, size = random.Random(name), 2 * BLOCK, struct.calcsize(FORMATS[kind])
    values: list[float]
    if kind[0] == "u":
        values = [draw.getrandbits(8 * size) for _ in range(count)]
    elif kind[0] == "i":
        values = [draw.randint(-100, 100) for _ in range(count)]
    else:
        values = [draw.gauss(0, 2) for _ in range(count)]
    if kind == "bf16":
        values = [struct.unpack("<HH", struct.pack("<f", each))[1] for each in values]
    dtype = kind.replace("fp", "f").upper()
    header = f'{{"x":{{"dtype":"{dtype}","shape":[{count}],"data_offsets":[0,{count * size}]}}}}'
    data = struct.pack(
        f"<Q{len(header)}s{count}{FORMATS[kind]}", len(header), header.encode(), *values
    )
    (folder / f"{name}-{kind}.safetensors").write_bytes(data)


def entry(kernel: Kernel) -> str:
    types = [f'{name} = "*{kind}"' for name, kind in kernel.types.items()]
    signature = ", ".join(types + [f'{name} = "i32"' for name in kernel.scalars])
    return (
        f'[[kernel]]\nsource = "k.py"\nfunction = "{kernel.name}"\nsignature = {{ {signature} }}\n'
    )


class Hunt:
    def __init__(self, command: str, compiler: str, inputs: Path) -> None:
        self.command, self.compiler, self.inputs = os.path.abspath(command), compiler, inputs
        for name, kinds in [("A", "fb"), ("B", "fb"), ("I", "i"), ("U", "u")]:
            for kind in (kind for kind in FORMATS if kind[0] in kinds):
                write_input(inputs, name, kind)

    def run(self, folder: Path, *words: str) -> tuple[bool, str]:
        variables = {**os.environ, "ASCEND_AOT_DUMP": "dump", "ASCEND_AOT_DEVICE": "emulator"}
        done = subprocess.run(
            [self.command, *words], cwd=folder, env=variables, capture_output=True, text=True
        )
        return done.returncode == 0, done.stdout + done.stderr

    def launch(self, folder: Path, kernel: Kernel) -> tuple[str, str]:
        """What the kernel counts as if it differs, or why it did not run; and what was said."""
        (folder / "one.toml").write_text(entry(kernel))
        options = ["--no-cache", "--soc", "none", "--compiler", self.compiler]
        compiled, said = self.run(folder, "compile", "one.toml", "--out", "k.bundle", *options)
        if not compiled:
            return REFUSED, said
        given = [f"{name}={value}" for name, value in kernel.scalars.items()]
        given += [f"{x}={self.inputs}/{x}-{kernel.types[x]}.safetensors" for x in "ABIU"]
        given += [f"{name}=zeros:{2 * BLOCK}" for name in "YZS"]
        grid = ["--grid", str(kernel.grid)]
        ran, fault = self.run(folder, "launch", "k.bundle", kernel.name, *grid, *given)
        if not ran:
            return STOPPED, fault
        return WARNED if any(warning in said for warning in WARNINGS) else SILENT, said

    def judge(self, kernels: list[Kernel]) -> list[tuple[str, str]]:
        """Each kernel's outcome, and what the command said of it."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            sources = ["import triton\nimport triton.language as tl\n"]
            (folder / "k.py").write_text("\n".join(sources + [each.source() for each in kernels]))
            (folder / "kernels.toml").write_text("".join(map(entry, kernels)))
            outcomes = [self.launch(folder, kernel) for kernel in kernels]
            _, report = self.run(folder, "verify", "kernels.toml", "dump")
        for place, (kernel, (outcome, _)) in enumerate(zip(kernels, outcomes, strict=True)):
            if outcome in (REFUSED, STOPPED):
                continue
            if found := re.search(f": {kernel.name} (differs|could not).*", report):
                outcomes[place] = (outcome if found[1] == "differs" else UNKNOWN, found[0][2:])
            else:
                outcomes[place] = (AGREES if "launches agree" in report else UNKNOWN, report)
        return outcomes

    def reduce(self, kernel: Kernel) -> Kernel:
        place = 0
        while place < len(bodies := list(smaller(kernel.body))):
            candidate = copy.copy(kernel)
            candidate.body = bodies[place]
            if self.judge([candidate])[0][0] == SILENT:
                kernel = candidate
            else:
                place += 1
        return kernel


def smaller(body: list[Statement]) -> Iterator[list[Statement]]:
    """`body` without each of its statements in turn, the inner ones too."""
    for place, statement in enumerate(body):
        before, after = body[:place], body[place + 1 :]
        has_else = statement.text.startswith("if") and after and after[0].text == "else:"
        if len(body) > 1 + bool(has_else):
            yield before + after[bool(has_else) :]
        for inner in smaller(statement.body):
            yield [*before, Statement(statement.text, inner), *after]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the ascend-aot program")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--compiler", default="1.2.0")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-reduce", action="store_true", help="print differing kernels whole")
    parser.add_argument("--verbose", action="store_true", help="say why each does not agree")
    options = parser.parse_args()
    kernels = [Generator(options.first + each).kernel() for each in range(options.count)]
    batches = [kernels[start : start + BATCH] for start in range(0, len(kernels), BATCH)]
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as inputs, ThreadPoolExecutor(options.jobs) as pool:
        hunt = Hunt(options.command, options.compiler, Path(inputs))
        for batch, outcomes in zip(batches, pool.map(hunt.judge, batches), strict=True):
            for kernel, (outcome, said) in zip(batch, outcomes, strict=True):
                counts[outcome] += 1
                if outcome in (SILENT, UNKNOWN) or (options.verbose and outcome != AGREES):
                    reason = said[max(said.find("error: "), 0) :][:400]
                    print(f"# {kernel.name} ({outcome}): {reason!r}")
                if outcome == SILENT:
                    shown = kernel if options.no_reduce else hunt.reduce(kernel)
                    print(f"# {kernel.types} {kernel.scalars}\n{shown.source()}")
                sys.stdout.flush()
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print(f"Of {len(kernels)} kernels under compiler {options.compiler}: {summary}")
    return int(counts[SILENT] + counts[UNKNOWN] > 0 or counts[AGREES] == 0)


if __name__ == "__main__":
    sys.exit(main())
