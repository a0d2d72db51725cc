"""A variant in the terms of `kernels.toml`."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
import triton
from ascend_aot_front_end.constants import encode, encode_options
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import get_jit_fn_file_line

from .settings import SETTINGS

TEXT_BYTES = 200
CORE_NAME = re.compile(r"core|num_?(sms?|programs?)", re.IGNORECASE)
TILE_NAME = re.compile(r"block|tile|chunk|^b[a-z]$", re.IGNORECASE)


@dataclass
class Variant:
    kernel: Any
    signature: dict[str, str]
    constants: dict[str, Any]
    options: dict[str, Any]


def table(variant: Variant) -> dict[str, Any]:
    kernel, signature, constants = variant.kernel, variant.signature, variant.constants
    encoded, implied, obstacle = [], [], None
    *wrappers, innermost = _layers(kernel.__globals__.get(kernel.__name__))
    configs = [
        config for each in wrappers if isinstance(each, Autotuner) for config in each.configs
    ]
    tuned = {name for config in configs for name in config.kwargs}
    for parameter in kernel.params:
        if (name := parameter.name) not in constants:
            continue
        value = encode(constants[name], kernel)
        has_default = parameter.is_constexpr and parameter.has_default
        if value is not None and _reads_back(constants[name]):
            encoded.append((name, value))
            if name in tuned or (has_default and value == encode(parameter.default, kernel)):
                implied.append(name)
        elif not (has_default and constants[name] is parameter.default):
            obstacle = f"a manifest cannot hold the constant {name} = {constants[name]!r}"
    source, line = get_jit_fn_file_line(kernel)
    if innermost is not kernel or not os.path.isfile(source):
        obstacle = f"no file has `{kernel.__name__}` at its top level"
    return {
        "source": os.path.abspath(source),
        "line": line,
        "function": kernel.__name__,
        "signature": [(name, signature[name]) for name in kernel.arg_names if name in signature],
        "constants": encoded,
        "options": encode_options(variant.options, kernel),
        "tuned_options": [encode_options(config.all_kwargs(), kernel) for config in configs],
        "implied": implied,
        "obstacle": obstacle,
    }


def _reads_back(value: Any) -> bool:
    """In a manifest, some strings stand for something else."""
    means_more = isinstance(value, str) and (value == "None" or value.startswith("tl."))
    return not means_more and len(str(value).encode()) <= TEXT_BYTES


def _layers(value: Any) -> list[Any]:
    """A decorated kernel, from the outside in."""
    if isinstance(value, triton.KernelInterface) and not isinstance(value, triton.JITFunction):
        return [value, *_layers(getattr(value, "fn", None))]
    return [value]


def remarks(variant: Variant, values: Iterable[Any]) -> dict[str, str]:
    """By name, the constants that seem to tie the variant to this launch's shapes or this chip."""
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    sizes = {size for each in tensors for size in (*each.shape, *each.stride(), each.numel())}
    found = {}
    for parameter in variant.kernel.params:
        name, value = parameter.name, variant.constants.get(parameter.name)
        if type(value) is not int or value < 1:
            continue
        is_tile = TILE_NAME.search(name) and value.bit_count() == 1
        is_core_count = value in (SETTINGS.cube_cores, SETTINGS.vector_cores)
        if is_core_count and (value not in sizes or CORE_NAME.search(name)):
            found[name] = "looks like a core count, which ties a variant to one chip"
        elif value == 1 and not parameter.is_constexpr and "stride" not in name.lower():
            found[name] = "was 1, so Triton made it a constant; do_not_specialize prevents that"
        elif value > 1 and value in sizes and not is_tile:
            found[name] = "looks like a shape, so each size needs a variant"
    return found
