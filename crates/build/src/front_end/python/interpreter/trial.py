"""The choices that Triton leaves to a device. Each run of a launch makes them in one way."""

from typing import Any

import numpy as np

Array = Any

EPSILON = {"fp16": 2.0**-10, "bf16": 2.0**-7, "fp32": 2.0**-23, "fp64": 2.0**-52}
"""The distance from 1 to the next value of each type."""


class CannotRunError(Exception):
    """The interpreter cannot say what a launch means."""


def rounded(values: Array, name: str) -> Array:
    """To the nearest value of a float type. NumPy has no bf16, so an f32 holds one."""
    if name != "bf16":
        return np.asarray(values).astype(name.replace("fp", "float"), copy=False)
    single = np.asarray(values).astype(np.float32)
    bits = single.view(np.uint32)
    nearest = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(single), np.float32("nan"), nearest.view(np.float32))


class Trial:
    """Trial 0 rounds to nearest, runs blocks in order, and has zeros for undefined values.

    The others disturb all that, in pairs with opposite errors. How far their results stray from
    those of trial 0 is how far a right device's may.
    """

    def __init__(self, number: int) -> None:
        self.number = number
        self.is_odd = number % 2 == 1
        self._salt = np.uint64(0x9E3779B97F4A7C15 * ((number + 1) // 2) % 2**64)
        self._random = np.random.default_rng(number)

    def blocks(self, count: int) -> Array:
        if self.number < 2:
            return np.arange(count)[:: -1 if self.number else 1]
        return self._random.permutation(count)

    def inexact(
        self,
        exact: Array,
        name: str,
        places: float = 1.0,
        floor: float = 0.0,
        is_built: bool = False,
    ) -> Array:
        """Rounds an f64 result, which may be some last `places` off unless it needs no rounding.

        One that `is_built` from other rounded results may be off even then.
        """
        nearest = rounded(exact, name)
        if self.number == 0:
            return nearest
        error = np.abs(exact) * EPSILON[name] * 2 * places
        if name in ("fp16", "bf16"):
            # These are computed in f32, and the compiler may or may not round after each step.
            error = np.ldexp(EPSILON[name] * 0.75, np.frexp(exact)[1] - 1)
        is_exact = (nearest == exact) & (not is_built)
        return self.disturbed(exact, name, np.where(is_exact, 0.0, error + floor))

    def disturbed(self, exact: Array, name: str, error: Array) -> Array:
        """Equal values get equal errors, as on a device, so that they stay equal."""
        exact = np.ascontiguousarray(exact, np.float64)
        mixed = (exact.view(np.uint64) ^ self._salt) * np.uint64(0xD1342543DE82EF95)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xAF251AF3B0F025B5)
        spread = (mixed >> np.uint64(40)) * 2.0**-24 - 0.5
        spread += np.copysign(0.5, spread)
        moved = exact + error * (spread if self.is_odd else -spread)
        return rounded(np.where(np.isfinite(error), moved, exact), name)

    def undefined(self, values: Array, where: Array) -> Array:
        """Spoils `values` where Triton does not define them. Half of the trials leave them."""
        if self.number % 4 in (0, 1) or not np.any(where):
            return values
        if values.dtype.kind == "f":
            # A maximum may pass over NaN, and a product with 0 hides anything else.
            junk = [np.nan, 16384.0, np.nan, -16384.0][self.number // 2 % 4 ^ self.is_odd]
        elif values.dtype.kind == "b":
            junk = ~values
        else:
            # Small, since it may become a loop's bound.
            junk = values ^ self._random.integers(1, 8, values.shape).astype(values.dtype)
        return np.where(where, junk, values).astype(values.dtype)
