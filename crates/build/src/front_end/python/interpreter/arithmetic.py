"""Triton's NumPy builder, with its element-wise operations put right."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from .memory import from_storage, storage, to_storage
from .trial import Array, CannotRunError, Trial, rounded

Handle = Any
Operation = Callable[..., Any]

BUILT_ERROR = 2.0**-20
"""The absolute error of a function that the compiler builds from a polynomial."""

_erf = np.vectorize(math.erf, otypes=[np.float64])

EXTERNAL: dict[str, Operation] = {
    "atan": np.arctan,
    "ilogb": lambda x: np.floor(np.log2(np.abs(x))),
    "isinf": np.isinf,
    "isnan": np.isnan,
    "ldexp": lambda x, power: x * np.exp2(power),
    "log1p": np.log1p,
    "pow": np.power,
    "recip": np.reciprocal,
    "relu": lambda x: np.maximum(x, 0),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "tan": np.tan,
    "tanh": np.tanh,
}
"""Ascend's libdevice, by the stem of each symbol."""


def held_as(dtype: Any) -> Any:
    """The NumPy type in which a value of a Triton type is computed."""
    if dtype.is_ptr():
        return np.dtype(np.uint64)
    return np.dtype({"int1": bool, "bf16": np.float32}.get(dtype.name) or storage(dtype.name))


def _float(
    function: Operation, places: float = 1.0, floor: float = 0.0, is_built: bool = False
) -> Operation:
    def create(self: "Arithmetic", *operands: Handle) -> Handle:
        dtype = operands[0].dtype
        exact = function(*(each.data.astype(np.float64) for each in operands))
        return TensorHandle(self.trial.inexact(exact, dtype.name, places, floor, is_built), dtype)

    return create


def _integer(function: Operation, is_undefined: Operation | None = None) -> Operation:
    def create(self: "Arithmetic", lhs: Handle, rhs: Handle) -> Handle:
        a, b = lhs.data, rhs.data.astype(lhs.data.dtype, copy=False)
        if a.dtype == bool:
            return TensorHandle(function(a.astype(np.int8), b.astype(np.int8)) & 1 != 0, tl.int1)
        result = function(a, b)
        if is_undefined is not None:
            result = self.trial.undefined(result, is_undefined(b))
        return TensorHandle(result, lhs.dtype)

    return create


def _extreme(ignoring_nan: Operation, keeping_nan: Operation) -> Operation:
    def create(self: "Arithmetic", lhs: Handle, rhs: Handle) -> Handle:
        # Triton does not say whether NaN wins a reduction.
        keeps = self.is_folding and not self.trial.is_odd
        return self.binary_op(lhs, rhs, keeping_nan if keeps else ignoring_nan)

    return create


def _too_far(count: Array) -> Array:
    return (count < 0) | (count >= 8 * count.itemsize)


def _as_kind(kind: str, function: Operation) -> Operation:
    """Applies `function` to the bits as signed or unsigned, whatever they are held as."""
    return lambda a, b: function(*(x.view(f"{kind}{a.itemsize}") for x in (a, b))).view(a.dtype)


def _high_product(a: Array, b: Array) -> Array:
    return (a.astype(object) * b.astype(object) >> 8 * a.itemsize).astype(a.dtype)


class Arithmetic(InterpreterBuilder):  # type: ignore[misc]
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self.trial = trial
        self.is_folding = False
        for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)):
            setattr(self, f"get_{name}", self._whole(name))

    def binary_op(self, lhs: Handle, rhs: Handle, op: Operation) -> Handle:
        result = op(lhs.data, rhs.data)
        return TensorHandle(result, tl.int1 if result.dtype == bool else lhs.dtype)

    create_fadd = _float(np.add)
    create_fsub = _float(np.subtract)
    create_fmul = _float(np.multiply)
    create_fdiv = create_precise_divf = _float(np.divide)
    create_frem = _float(np.fmod)
    create_sqrt = create_precise_sqrt = _float(np.sqrt)
    create_rsqrt = _float(lambda x: 1 / np.sqrt(x), 2)
    create_exp = _float(np.exp, 4)
    create_exp2 = _float(np.exp2, 16, is_built=True)
    create_log = _float(np.log, 4, 2.0**-23)
    create_log2 = _float(np.log2, 4, 2.0**-23, is_built=True)
    create_sin = _float(np.sin, 8, BUILT_ERROR)
    create_cos = _float(np.cos, 8, BUILT_ERROR)
    create_tanh = _float(np.tanh, 8, BUILT_ERROR)
    create_erf = _float(_erf, 8, BUILT_ERROR)

    create_add = _integer(np.add)
    create_sub = _integer(np.subtract)
    create_mul = _integer(np.multiply)
    create_sdiv = create_udiv = _integer(lambda a, b: (a - np.fmod(a, b)) // b, np.logical_not)
    create_srem = create_urem = _integer(np.fmod, np.logical_not)
    create_shl = _integer(np.left_shift, _too_far)
    create_lshr = _integer(_as_kind("u", np.right_shift), _too_far)
    create_ashr = _integer(_as_kind("i", np.right_shift), _too_far)
    create_umulhi = _integer(_as_kind("u", _high_product))

    create_maxnumf = _extreme(np.fmax, np.maximum)
    create_minnumf = _extreme(np.fmin, np.minimum)

    def create_fma(self, x: Handle, y: Handle, z: Handle) -> Handle:
        return self.create_fadd(self.create_fmul(x, y), z)

    def create_mod(self, x: Handle, y: Handle) -> Handle:
        """Ascend's `%` of floats takes the dividend's sign, as C's does."""
        whole = self.unary_op(self.create_fdiv(x, y), np.trunc)
        return self.create_fsub(x, self.create_fmul(whole, y))

    def create_fabs(self, x: Handle) -> Handle:
        return self.unary_op(x, np.abs)

    def create_clampf(self, x: Handle, low: Handle, high: Handle, propagate: Any) -> Handle:
        clipped = self.ternary_op(x, low, high, np.clip)
        if propagate == ir.PROPAGATE_NAN.NONE:
            # NaN may become either bound.
            bound = (high if self.trial.is_odd else low).data
            clipped.data = np.where(np.isnan(clipped.data), bound, clipped.data)
        return clipped

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, operands: list[Handle], to: Any, pure: bool
    ) -> Handle:
        stem = symbol.removeprefix("__hmf_")
        names = (stem, stem.removesuffix("Dh"), stem.removesuffix("f"), stem.removesuffix("i"))
        function = next((EXTERNAL[name] for name in names if name in EXTERNAL), None)
        if function is None:
            raise CannotRunError(f"the interpreter lacks the function {symbol}")
        dtype = to.scalar
        if not dtype.is_floating():
            values = function(*(each.data for each in operands))
            return TensorHandle(values.astype(held_as(dtype)), dtype)
        exact = function(*(each.data.astype(np.float64) for each in operands))
        if function is not np.power or self.trial.number == 0:
            return TensorHandle(self.trial.inexact(exact, dtype.name, 16, BUILT_ERROR), dtype)
        # It is built from a logarithm, so even an exact power is a little off.
        return TensorHandle(self.trial.disturbed(exact, dtype.name, exact * 2.0**-17), dtype)

    def _whole(self, name: str) -> Operation:
        """As in the compiler, a number that is too large for the type wraps."""
        dtype = getattr(tl, name)
        return lambda value: TensorHandle(
            np.array([int(value) % 2**64], np.uint64).astype(name), dtype
        )

    def get_bf16(self, value: float) -> Handle:
        return TensorHandle(rounded([value], "bf16"), tl.bfloat16)

    def get_null_value(self, dtype: Any) -> Handle:
        return TensorHandle(np.zeros(1, held_as(dtype.scalar)), dtype.scalar)

    def get_all_ones_value(self, dtype: Any) -> Handle:
        return TensorHandle(~self.get_null_value(dtype).data, dtype.scalar)

    def cast_impl(self, source: Handle, to: Any) -> Handle:
        dtype, data = to.scalar, source.data
        if dtype.is_floating():
            return TensorHandle(self.trial.inexact(data.astype(np.float64), dtype.name), dtype)
        if data.dtype.kind == "f":
            limits, whole = np.iinfo(held_as(dtype)), np.trunc(data.astype(np.float64))
            is_outside = ~((whole >= limits.min) & (whole <= limits.max))
            values = self.trial.undefined(_saturated(data, dtype), is_outside)
        else:
            values = data.astype(held_as(dtype))
        result = TensorHandle(values, dtype)
        result.set_attr("cast_from", data)
        return result

    def create_fp_to_fp(self, source: Handle, to: Any, rounding: Any) -> Handle:
        """Without fp8, only rounding towards zero comes here."""
        name = to.scalar.name
        nearest = rounded(source.data, name)
        bits = to_storage(nearest, name)
        bits = bits.view(f"u{bits.itemsize}") - (np.abs(nearest) > np.abs(source.data))
        return TensorHandle(from_storage(bits.view(storage(name)), name), to.scalar)

    def create_bitcast(self, source: Handle, to: Any) -> Handle:
        dtype = to.scalar
        if dtype.is_ptr() or source.dtype.is_ptr():
            return TensorHandle(source.data.astype(held_as(dtype)), dtype)
        bits = to_storage(source.data, source.dtype.name).view(storage(dtype.name))
        return TensorHandle(from_storage(bits, dtype.name), dtype)

    create_int_to_ptr = create_ptr_to_int = create_bitcast

    def create_annotation(self, value: Handle, name: str, hint: Any) -> None:
        """Only one hint has a meaning: it makes the cast before it saturate."""
        if (name, hint) == ("overflow_mode", "saturate") and "cast_from" in value.attr:
            value.data = _saturated(value.attr["cast_from"], value.dtype)


def _saturated(data: Array, dtype: Any) -> Array:
    limits = np.iinfo(held_as(dtype))
    if data.dtype.kind == "f":
        data = np.nan_to_num(data.astype(np.float64))
    inside = np.where(data <= limits.min, limits.dtype.type(limits.min), data.astype(limits.dtype))
    return np.where(data >= limits.max, limits.dtype.type(limits.max), inside)
