"""Triton's driver, and its autotuner's clock."""

import functools
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
import triton
from triton.backends.ascend import driver as ascend_driver
from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner

from . import compiler, jit, launch
from .settings import SETTINGS

PROPERTIES = {
    "max_shared_mem": 1,
    "num_aicore": SETTINGS.cube_cores,
    "num_vectorcore": SETTINGS.vector_cores,
}

UTILITIES = SimpleNamespace(
    get_device_properties=lambda device=None: dict(PROPERTIES),
    get_arch=lambda: SETTINGS.soc,
    get_aicore_num=lambda: SETTINGS.cube_cores,
    get_aivector_core_num=lambda: SETTINGS.vector_cores,
)


def _estimate(
    function: Callable[[], object],
    *args: Any,
    quantiles: Sequence[float] | None = None,
    **kwargs: Any,
) -> float | list[float]:
    milliseconds = launch.estimate_microseconds(function) / 1000
    return [milliseconds] * len(quantiles) if quantiles and len(quantiles) > 1 else milliseconds


@functools.cache
def _say_that_times_are_estimates() -> None:
    print(
        "note: do_bench gives the profiler's estimate for the Triton kernels, not a measurement",
        file=sys.stderr,
    )


def _do_bench(fn: Callable[[], object], *args: Any, **kwargs: Any) -> float | list[float]:
    _say_that_times_are_estimates()
    return _estimate(fn, *args, **kwargs)


def install() -> None:
    triton.runtime.driver.set_active(
        SimpleNamespace(
            utils=UTILITIES,
            get_current_target=lambda: GPUTarget("npu", SETTINGS.soc, 0),
            get_current_device=lambda: 0,
            set_current_device=lambda device: None,
            get_current_stream=lambda device=None: 0,
            get_active_torch_device=lambda: torch.device("npu", 0),
            get_device_interface=lambda: torch.npu,
            get_benchmarker=lambda: _estimate,
        )
    )
    ascend_driver.NPUUtils = lambda: UTILITIES
    # A tuner's own clock would time the emulator, so it cannot be set.
    Autotuner.do_bench = property(lambda tuner: _estimate, lambda tuner, clock: None)
    triton.testing.do_bench = triton.testing.do_bench_npu = _do_bench
    triton.JITFunction.run = jit.run
    triton.compile = triton.compiler.compile = jit.compile_source
    compiler.install()
