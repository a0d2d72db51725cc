"""The `npu` device: CPU tensors whose storages carry a mark."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils import _device

from . import memory

Tensor = torch.Tensor
UNINITIALISED = {
    torch.empty,
    torch.empty_like,
    torch.empty_permuted,
    torch.empty_strided,
    Tensor.new_empty,
    Tensor.new_empty_strided,
}


def is_npu(device: Any) -> bool:
    # An index alone names the accelerator.
    return isinstance(device, int) or str(device).partition(":")[0] == "npu"


def _storages(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Tensor):
            if torch._C._has_storage(value):
                yield value.untyped_storage()
        elif isinstance(value, (tuple, list)):
            yield from _storages(value)


def _any_on_npu(storages: Iterable[Any]) -> bool:
    return any(hasattr(storage, "on_npu") for storage in storages)


def is_on_npu(tensor: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return _any_on_npu(_storages([tensor]))


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """A move between host and device copies, as on a card."""
    target = kwargs.get("device")
    if args and isinstance(args[0], Tensor):
        target = "npu" if is_on_npu(args[0]) else args[0].device
    elif args and isinstance(args[0], (str, int, torch.device)):
        target = args[0]
        args = ("cpu" if is_npu(target) else target, *args[1:])
    elif is_npu(target):
        kwargs["device"] = "cpu"
    was_on_npu = is_on_npu(tensor)
    on_npu = was_on_npu if target is None else is_npu(target)
    moved = tensor.to(*args, **kwargs)
    if moved is tensor and on_npu != was_on_npu:
        moved = tensor.clone()
    if on_npu:
        for storage in _storages([moved]):
            storage.on_npu = True
    return moved


def _data_ptr(tensor: Any) -> int:
    address: int = tensor.data_ptr()
    if not address or not is_on_npu(tensor):
        return address
    offset: int = tensor.storage_offset() * tensor.element_size()
    return memory.allocation_of(tensor.untyped_storage()).expose() + offset


def _as_tensor(function: Callable[..., Any], data: Any, *args: Any, **kwargs: Any) -> Any:
    """These may return their argument's own memory, which a move to the device must not mark."""
    device = kwargs.pop("device", None) or _device.CURRENT_DEVICE
    tensor = function(data, *args, **kwargs)
    if is_on_npu(data):
        tensor.untyped_storage().on_npu = True
    return tensor if device is None else _to(tensor, device)


REPLACED: dict[Any, Callable[..., Any]] = {
    Tensor.to: _to,
    Tensor.cpu: lambda tensor, **kwargs: _to(tensor, "cpu", **kwargs),
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.data_ptr: _data_ptr,
    Tensor.device.__get__: lambda x: torch.device("npu", 0) if is_on_npu(x) else x.device,
    Tensor.is_cpu.__get__: lambda x: x.is_cpu and not is_on_npu(x),
    Tensor.get_device: lambda x: 0 if is_on_npu(x) else x.get_device(),
    Tensor.pin_memory: lambda tensor, *args, **kwargs: tensor.clone(),
    Tensor.record_stream: lambda tensor, stream: None,
    torch.as_tensor: functools.partial(_as_tensor, torch.as_tensor),
    torch.asarray: functools.partial(_as_tensor, torch.asarray),
    torch._C._nn._parse_to: torch._C._nn._parse_to,
}


class _NpuMode(TorchFunctionMode):  # type: ignore[misc]
    """Runs each operator on the CPU, and marks what a card would have put on the device."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if (replacement := REPLACED.get(function)) is not None:
            return replacement(*args, **kwargs)
        device = kwargs.get("device")
        if device is None and function in _device._device_constructors():
            device = _device.CURRENT_DEVICE
        if device is not None and is_npu(device):
            kwargs["device"] = "cpu"
        kwargs.pop("pin_memory", None)

        try:
            result = function(*args, **kwargs)
        except RuntimeError as error:
            resized = _storages([args[:1], kwargs.get("out")])
            if "not resizable" not in str(error) or not any(map(memory.make_resizable, resized)):
                raise
            result = function(*args, **kwargs)

        if outputs := list(_storages([result])):
            inputs = list(_storages([args, *kwargs.values()]))
            on_npu = _any_on_npu(inputs) if device is None else is_npu(device)
            for storage in outputs:
                if storage in inputs or storage.device.type != "cpu":
                    continue
                if on_npu:
                    storage.on_npu = True
                if function in UNINITIALISED:
                    memory.leave_uninitialised(storage, on_npu)
        return result


def _with_npu(function: Callable[..., Any]) -> Callable[..., Any]:
    """For the user's code where the mode is off: in a new thread, or called from an operator."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if any(isinstance(mode, _NpuMode) for mode in _get_current_function_mode_stack()):
            return function(*args, **kwargs)
        with _NpuMode():
            return function(*args, **kwargs)

    return call


def _adapt_callbacks() -> None:
    thread: Any = threading.Thread
    thread._bootstrap_inner = _with_npu(thread._bootstrap_inner)
    backward = torch.autograd.function.BackwardCFunction
    backward.apply = _with_npu(backward.apply)
    register = torch.library.Library.impl

    @functools.wraps(register)
    def register_for_cpu(
        library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **kwargs: Any
    ) -> Any:
        key = dispatch_key or library.dispatch_key
        if key in ("PrivateUse1", "NPU"):
            # PyTorch's own operators have a kernel for the CPU already.
            if str(getattr(fn, "__module__", "")).startswith("torch.distributed"):
                return None
            return register(library, op_name, _with_npu(fn), "CPU", **kwargs)
        if key == "CompositeExplicitAutograd" and library.ns not in ("aten", "prims"):
            fn = _with_npu(fn)
        return register(library, op_name, fn, dispatch_key, **kwargs)

    torch.library.Library.impl = register_for_cpu


def _adapt_constructors() -> None:
    """These take a device where the mode does not see it."""
    generator, with_default = torch.Generator, _device.DeviceContext.__torch_function__

    class GeneratorType(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, generator)

        def __call__(cls, device: Any = "cpu") -> Any:
            return generator("cpu" if is_npu(device) else device)

    def leave_npu_to_the_mode(
        context: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if is_npu(context.device):
            return function(*args, **(kwargs or {}))
        return with_default(context, function, types, args, kwargs)

    def load(storage: Any, location: str) -> Any:
        if not is_npu(location):
            return None
        storage.on_npu = True
        return storage

    torch.Generator = GeneratorType("Generator", (), {})
    _device.DeviceContext.__torch_function__ = leave_npu_to_the_mode
    torch.serialization.register_package(0, lambda storage: None, load)


def install() -> None:
    torch.utils.rename_privateuse1_backend("npu")
    Tensor.npu = lambda tensor, device=None, *args, **kwargs: tensor.to("npu")
    Tensor.is_npu = property(is_on_npu)
    torch.nn.Module.npu = lambda module, device=None: module.to("npu")
    _adapt_callbacks()
    _adapt_constructors()
    _NpuMode().__enter__()
