"""From a call of a `@triton.jit` function to the variant that Triton would compile for it."""

from types import SimpleNamespace
from typing import Any

import torch
from triton.backends.ascend.compiler import NPUOptions
from triton.backends.compiler import AttrsDescriptor
from triton.runtime.jit import create_function_from_signature

from .compiler import warn_once
from .describe import Variant
from .launch import CompiledKernel
from .stubs import Stub

# Triton also tells variants apart by what is a multiple of 16, which its compiler ignores here.
_SPECIALISER = SimpleNamespace(compute_spec_key=lambda x, align: AttrsDescriptor.is_equal_to_1(x))


def run(kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> CompiledKernel:
    for hook in kernel.pre_run_hooks:
        hook(*args, **kwargs)
    for value in (*args, *kwargs.values()):
        if type(value) is Stub:
            value.__refuse__()
    if kernel.binder is None:
        kernel.binder = create_function_from_signature(
            kernel.signature, kernel.params, _SPECIALISER
        )
    kwargs.update(kernel.bishengir_option or {})
    with torch._C.DisableTorchFunction():
        bound, types, constants, values, options = kernel.binder(*args, **kwargs)
    options.pop("stream", None)

    key = (types, repr((constants, options)), *(id(each) for each in constants if callable(each)))
    compiled: CompiledKernel | None = kernel.cache[0].get(key)
    if compiled is None:
        compiled = CompiledKernel(_specialise(kernel, bound, types, options))
        kernel.cache[0][key] = compiled
    _refuse_changed_globals(kernel)
    compiled.record(bound.values())
    if not warmup:
        compiled.launch(grid(bound) if callable(grid) else grid, values)
    return compiled


def compile_source(
    src: Any, target: object = None, options: dict[str, Any] | None = None
) -> CompiledKernel:
    """`triton.compile`"""
    signature = {name: kind for name, kind in src.signature.items() if name not in src.constants}
    compiled = CompiledKernel(Variant(src.fn, signature, dict(src.constants), options or {}))
    compiled.record(())
    return compiled


def _specialise(
    kernel: Any, bound: dict[str, Any], types: tuple[Any, ...], options: dict[str, Any]
) -> Variant:
    for name in options.keys() - NPUOptions.__dataclass_fields__.keys():
        # Later releases have more options.
        warn_once(f"`{name}` is ignored: it is no parameter of `{kernel.__name__}`, nor an option")
    signature = {}
    for parameter, kind in zip(
        (each for each in kernel.params if not each.is_constexpr), types, strict=False
    ):
        value = bound[parameter.name]
        is_one = AttrsDescriptor.is_equal_to_1(value) and not parameter.do_not_specialize
        if value is not None and not is_one:
            signature[parameter.name] = "i1" if kind == "u1" else kind.replace("*k", "*")
    constants = {name: value for name, value in bound.items() if name not in signature}
    return Variant(kernel, signature, constants, options)


def _refuse_changed_globals(kernel: Any) -> None:
    # Asking for the key makes Triton note the globals that the kernel uses.
    _ = kernel.cache_key
    for (name, _), (compiled, namespace) in kernel.used_global_vals.items():
        if (now := namespace.get(name)) != compiled:
            raise RuntimeError(
                f"the global `{name}` has changed from {compiled} to {now} "
                f"since `{kernel.__name__}` was compiled; pass it as an argument"
            )
