"""`torch.npu`. A launch has ended when its call returns, so nothing here ever waits."""

import contextlib
import functools
import sys
import time
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from . import device
from .errors import CannOperatorError
from .link import link
from .settings import SETTINGS
from .stubs import Stub

OPERATOR_LIBRARIES = ("npu", "atb", "_C_ascend")
"""The parts of `torch.ops` that CANN's and the engines' native libraries fill."""

WITHOUT_EFFECT = (
    "empty_cache",
    "init",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
    "set_compile_mode",
    "set_device",
    "set_option",
    "set_stream",
    "synchronize",
)


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


class Event:
    """It measures the host's wall time, which says nothing about a card."""

    __init__ = synchronize = wait = _nothing

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "Event") -> float:
        return (end._seconds - self._seconds) * 1000


class Stream(contextlib.nullcontext[None]):
    npu_stream = 0
    synchronize = wait_event = wait_stream = _nothing

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def query(self) -> bool:
        return True

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # PyTorch probes a device's module for private hooks.
        if name.startswith("_"):
            raise AttributeError(name)
        return Stub(f"torch.npu.{name}", CannOperatorError)


class _MissingOperatorError(CannOperatorError, AttributeError):
    """`hasattr` must still say no."""


def _explain_missing_operators() -> None:
    namespace = type(torch.ops.aten)
    find = namespace.__getattr__

    def find_or_explain(library: Any, name: str) -> Any:
        try:
            return find(library, name)
        except AttributeError:
            if library.name not in OPERATOR_LIBRARIES:
                raise
            raise _MissingOperatorError(f"torch.ops.{library.name}.{name}") from None

    namespace.__getattr__ = find_or_explain


def _refuse_autocast() -> None:
    """It would leave every tensor in f32, and kernels would run in the wrong type."""
    start = torch.autocast.__init__

    @functools.wraps(start)
    def start_or_refuse(
        self: Any,
        device_type: str,
        dtype: Any = None,
        enabled: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if enabled and device_type == "npu":
            raise CannOperatorError('torch.autocast("npu")')
        start(self, device_type, dtype, enabled, *args, **kwargs)

    torch.autocast.__init__ = start_or_refuse


def install() -> None:
    stream = Stream()
    properties = SimpleNamespace(
        name=SETTINGS.soc,
        total_memory=SETTINGS.memory_bytes,
        cube_core_num=SETTINGS.cube_cores,
        vector_core_num=SETTINGS.vector_cores,
        multi_processor_count=SETTINGS.vector_cores,
        L2_cache_size=SETTINGS.l2_bytes,
    )
    npu = _Module("torch.npu")
    vars(npu).update(
        dict.fromkeys(WITHOUT_EFFECT, _nothing),
        __path__=[],
        _is_in_bad_fork=lambda: False,
        is_available=lambda: True,
        is_initialized=lambda: True,
        is_bf16_supported=lambda: True,
        is_current_stream_capturing=lambda: False,
        get_amp_supported_dtype=lambda: [torch.float16, torch.bfloat16],
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=contextlib.nullcontext,
        get_device_name=lambda device=None: SETTINGS.soc,
        get_device_properties=lambda device=None: properties,
        memory_allocated=lambda device=None: link().allocated_bytes,
        memory_reserved=lambda device=None: link().allocated_bytes,
        mem_get_info=lambda device=None: (
            max(SETTINGS.memory_bytes - link().allocated_bytes, 0),
            SETTINGS.memory_bytes,
        ),
        # Random tensors on the device come from the CPU's generator.
        manual_seed=torch.default_generator.manual_seed,
        manual_seed_all=torch.default_generator.manual_seed,
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: torch.set_rng_state(state),
        Event=Event,
        Stream=Stream,
        stream=contextlib.nullcontext,
        current_stream=lambda device=None: stream,
        default_stream=lambda device=None: stream,
        utils=npu,
    )
    device.install()
    torch._register_device_module("npu", npu)
    sys.modules["torch_npu.npu"] = sys.modules["torch_npu.npu.utils"] = npu
    vars(torch.accelerator).update(
        {name: vars(npu)[name] for name in vars(npu).keys() & torch.accelerator.__all__},
        current_device_index=npu.current_device,
        set_device_index=_nothing,
    )
    _refuse_autocast()
    _explain_missing_operators()
