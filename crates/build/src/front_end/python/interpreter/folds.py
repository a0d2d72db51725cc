"""Reductions and scans. Triton's interpreter combines one element at a time; these, whole tiles."""

from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

from .trial import EPSILON, Array, rounded


class TileAsConditionError(Exception):
    """A combining function branches, so it must be given one element at a time."""


def tensor(data: Array, dtype: Any) -> Any:
    if np.ndim(data) == 0:
        return tl.tensor(TensorHandle(np.reshape(data, 1), dtype), dtype)
    return tl.tensor(TensorHandle(data, dtype), tl.block_type(dtype, list(data.shape)))


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


class _Fold:
    """Works on arrays whose first axis is the one that is folded."""

    def __init__(self, given: Any, axis: Any, combine: Any, walker: Any) -> None:
        self.is_single = isinstance(given, tl.tensor)
        tiles = [given] if self.is_single else list(given)
        self.dtypes = [tile.dtype for tile in tiles]
        self.axis, self.function, self.walker = _plain(axis), _plain(combine), walker
        self.arrays = [
            tile.handle.data.ravel()
            if self.axis is None
            else np.moveaxis(tile.handle.data, self.axis, 0)
            for tile in tiles
        ]
        self.is_sum = self.function is tl.standard._sum_combine

    def results(self, arrays: list[Array]) -> Any:
        tiles = tuple(tensor(*each) for each in zip(arrays, self.dtypes, strict=True))
        return tiles[0] if self.is_single else tiles

    def add(self, total: Any) -> Array:
        """Sums in any order, where `total` is NumPy's sum or cumulative sum."""
        (data,), (dtype,), trial = self.arrays, self.dtypes, self.walker.builder.trial
        if dtype == tl.int1:
            # As later releases of Triton count them. This one's sum of bits is never what is meant.
            self.dtypes = [tl.int32]
            return total(data, 0, np.int32)
        if not dtype.is_floating():
            return total(data, 0, data.dtype)
        exact = total(data, 0, np.float64)
        if trial.number == 0:
            return rounded(exact, dtype.name)
        size, epsilon = total(np.abs(data), 0, np.float64), EPSILON[dtype.name]
        is_whole = (total(data != np.rint(data), 0) == 0) & (size * epsilon <= 2)
        is_exact = is_whole | (total(data != 0, 0) < 2)
        share = max(epsilon, EPSILON["fp32"] * (1 + len(data) ** 0.5))
        error = np.where(is_exact, 0.0, size * share)
        return trial.disturbed(exact, dtype.name, error).reshape(np.shape(exact))

    def combine(self, left: list[Array], right: list[Array]) -> list[Array]:
        builder = self.walker.builder
        was_folding, builder.is_folding = builder.is_folding, True
        shape, sides = left[0].shape, left + right
        try:
            return [np.broadcast_to(each, shape) for each in self._call(sides)]
        except TileAsConditionError:
            lanes = [self._call([side[at] for side in sides]) for at in np.ndindex(shape)]
            return [np.reshape(each, shape) for each in zip(*lanes, strict=True)]
        finally:
            builder.is_folding = was_folding

    def _call(self, sides: list[Array]) -> list[Array]:
        operands = [tensor(*each) for each in zip(sides, self.dtypes * 2, strict=True)]
        result = self.walker.call_JitFunction(self.function, operands, {})
        return [each.handle.data for each in (result if isinstance(result, tuple) else [result])]


def reduce(
    input: Any,
    axis: Any,
    combine_fn: Any,
    keep_dims: Any = False,
    _builder: Any = None,
    _generator: Any = None,
) -> Any:
    fold = _Fold(input, axis, combine_fn, _generator)
    arrays = [np.asarray(fold.add(np.sum))[None]] if fold.is_sum else fold.arrays
    # Either of two equal values may win, unless the function chooses; neighbours keep the order.
    while (count := len(arrays[0])) > 1:
        paired = count - count % 2
        pairs = fold.combine([a[0:paired:2] for a in arrays], [a[1:paired:2] for a in arrays])
        arrays = [
            np.concatenate([new, old[paired:]]) for new, old in zip(pairs, arrays, strict=True)
        ]
    arrays = [each[0] for each in arrays]
    if not fold.is_single and fold.arrays[0].dtype.kind == "f":
        # As in `argmax`, whose result then depends on the order of its comparisons.
        has_nan = np.isnan(fold.arrays[0]).any(0)
        arrays = [fold.walker.builder.trial.undefined(np.asarray(a), has_nan) for a in arrays]
    if _plain(keep_dims):
        rank = len((input if fold.is_single else input[0]).shape)
        kept = tuple(range(rank)) if fold.axis is None else fold.axis
        arrays = [np.expand_dims(each, kept) for each in arrays]
    return fold.results(arrays)


def associative_scan(
    input: Any,
    axis: Any,
    combine_fn: Any,
    reverse: Any = False,
    _builder: Any = None,
    _generator: Any = None,
) -> Any:
    fold = _Fold(input, axis, combine_fn, _generator)
    order = slice(None, None, -1 if _plain(reverse) else 1)
    arrays = fold.arrays = [each[order] for each in fold.arrays]
    if fold.is_sum:
        arrays = [fold.add(np.cumsum)]
    else:
        for step in (1 << power for power in range((len(arrays[0]) - 1).bit_length())):
            later = fold.combine([a[:-step] for a in arrays], [a[step:] for a in arrays])
            arrays = [np.concatenate([a[:step], b]) for a, b in zip(arrays, later, strict=True)]
    return fold.results([np.moveaxis(each[order], 0, fold.axis or 0) for each in arrays])
