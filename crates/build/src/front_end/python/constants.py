"""Constants and options in the bundle's form, such as `{"BLOCK": {"int": 1024}}`."""

import dataclasses
import math
import numbers
from typing import Any

import triton
import triton.language as tl
from triton.backends.ascend.compiler import NPUOptions
from triton.compiler.code_generator import str_to_ty

from .mistake import MistakeError

Constant = dict[str, Any]
Constants = dict[str, Constant]

ANY: Constant = {"text": "any"}
"""The value of an argument that other variants fix, and this one does not."""

OPTION_DEFAULTS = {field.name: field.default for field in dataclasses.fields(NPUOptions)}


def encode(value: Any, kernel: Any) -> Constant | None:
    """`None` if a manifest cannot hold the value."""
    if isinstance(value, tl.constexpr):
        return encode(value.value, kernel)
    if isinstance(value, tl.dtype):
        return {"text": f"tl.{value.codegen_name()}"}
    if value is None:
        return {"text": "None"}
    if isinstance(value, bool):
        return {"bool": value}
    if isinstance(value, numbers.Integral):
        return {"int": int(value)} if -(1 << 63) <= int(value) < 1 << 63 else None
    if isinstance(value, float):
        return None if math.isnan(value) else {"float": repr(float(value))}
    if isinstance(value, str):
        return {"text": value}
    if isinstance(value, (tuple, list)):
        items = [encode(item, kernel) for item in value]
        return None if None in items else {"tuple": items}
    name = _function_name(value, kernel) if callable(value) else None
    return None if name is None else {"function": name}


def encode_all(values: dict[str, Any], kernel: Any) -> Constants:
    return {name: each for name, raw in values.items() if (each := encode(raw, kernel)) is not None}


def encode_options(values: dict[str, Any], kernel: Any) -> Constants:
    """Those of `values` that are options, and differ from the default."""
    changed = {name: raw for name, raw in values.items() if OPTION_DEFAULTS.get(name, raw) != raw}
    return encode_all({name: changed[name] for name in changed.keys() - kernel.arg_names}, kernel)


def decode(constant: Constant, types: dict[str, str], kernel: Any) -> Any:
    ((kind, value),) = constant.items()
    if kind == "float":
        return float(value)
    if kind == "tuple":
        return tuple(decode(item, types, kernel) for item in value)
    if kind == "function":
        if not callable(function := _look_up(value, kernel)):
            message = f"`{value}` is no function in the file of `{kernel.__name__}`"
            raise MistakeError(message, key="constants")
        return function
    if kind != "text":
        return value
    if value in types:
        return str_to_ty(types[value])
    if value.startswith("tl.") and isinstance(dtype := getattr(tl, value[3:], None), tl.dtype):
        return dtype
    return None if value == "None" else value


def _look_up(name: str, kernel: Any) -> Any:
    first, *rest = name.split(".")
    value = {"tl": tl, "triton": triton, **kernel.__globals__}.get(first)
    for part in rest:
        value = getattr(value, part, None)
    return value


def _function_name(function: Any, kernel: Any) -> str | None:
    own = getattr(function, "__name__", "")
    names = [own, f"tl.{own}", *kernel.__globals__]
    return next((name for name in names if _look_up(name, kernel) is function), None)
