"""Masked transfers to and from the cube, which takes a mask only as a smaller size."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import flow, masks
from .masks import WHOLE
from .ttir import Module, Op, Value, element, places_of, shape

LOWER_BOUND = (
    "may give wrong results: the mask of this load has a lower bound, and tl.dot then multiplies "
    "the wrong part of the tile; add the bound to the pointer and mask with `offsets < n`, or load "
    "without it and apply tl.where"
)
OTHER = (
    "may give wrong results: tl.dot does not see this load's `other`, which is not 0; load with "
    "other=0 and apply tl.where"
)
STALE = (
    "may give wrong results: the columns of this product that a load's mask leaves out "
    "hold stale data, whatever `other` says, and they are used; mask the store too, or pass the "
    "product through tl.where"
)

SKIPPED = (
    "may give wrong results: when the scalar condition in a load's mask is false, this tl.dot is "
    "skipped and its product holds stale data; put the tl.dot under an `if`"
)
SLICED = (
    "may give wrong results: this slice of a product starts within a block of 16 columns, and the "
    "wrong columns are stored; start at a multiple of 16, or multiply the product by a run-time 1.0"
)

COLUMNS = 1

CUBE_SIDE = 16
"""The cube computes whole blocks of this many rows and columns."""


@dataclass
class Factor:
    """Its axes are those that the product sees, after any transposition."""

    load: Op
    has_other: bool = False
    starts_within_rows: bool = False
    along_rows: int = COLUMNS
    """The axis that is contiguous in memory. The transfer ends it with zeros, over `other`."""
    ends: set[int] = field(default_factory=set)
    starts: set[int] = field(default_factory=set)


def _factor(value: Value, selected: set[str], module: Module) -> Factor | None:
    turns = []
    while value.kind == "tt.trans":
        turns.append(value.op)
        value = value.op.operands[0]
    load = value.op
    if value.kind != "tt.load" or module.locations.expand(load.location) in selected:
        return None
    factor = Factor(load, has_other="padding = 2" in load.text)
    for turn in reversed(turns):
        factor.along_rows = flow.moved(turn, factor.along_rows)
    bounds = [(axis, False) for axis in load.integers("boundaryCheck")]
    if len(load.operands) > 1:
        bounds = masks.bounds(load.operands[1])
        factor.has_other = any(flow.constant(other) != 0 for other in load.operands[2:])
    for axis, is_lower in bounds:
        factor.starts_within_rows |= is_lower and axis == COLUMNS
        for turn in reversed(turns):
            axis = flow.moved(turn, axis)
        (factor.starts if is_lower else factor.ends).add(axis)
    return factor


def is_fresh(dot: Op) -> bool:
    """Whether it starts its accumulator, which a skipped product then leaves unset."""
    return flow.constant(dot.operands[2]) is not None


def _is_product(value: Value) -> bool:
    """Whether it may go from the cube to memory, without passing through the vector cores."""
    fused = (*flow.CASTS, "arith.addf", "arith.addi", "arith.maxnumf", "arith.maximumf")
    return any(each.kind == "tt.dot" for each in flow.sources(value, lambda x: x.kind in fused))


def is_bare_product(value: Value) -> bool:
    """Whether it may be a product, or a sum of them, that the vector cores have not touched."""
    made = flow.sources(value, lambda each: each.kind in flow.CASTS)
    return any(each.kind == "tt.dot" and _sums_in_the_cube(each.op) for each in made)


def _sums_in_the_cube(dot: Op) -> bool:
    earlier = flow.sources(dot.operands[2], lambda each: False)
    return all(x.kind in ("tt.dot", "arith.constant") or flow.choices(x) for x in earlier)


def stores_from_within_a_block(module: Module, linalg: str) -> Iterator[Op]:
    """Stores of a product whose mask may start a row within one of the cube's blocks."""
    places = places_of(linalg, r"extract_slice [^ ]+\[[^]]*, (?!0])[^],]+]")
    for store in module.named("tt.store"):
        is_cut = module.locations.expand(store.location) in places
        if is_cut and len(store.operands) == 3 and _is_product(store.operands[1]):
            yield store


def _slices_from_within_a_block(module: Module) -> Iterator[Op]:
    for store in module.named("tt.store"):
        for part in flow.sources(store.operands[1], lambda each: each.kind in flow.CASTS):
            if part.kind == "tensor.extract_slice" and _is_product(part.op.operands[0]):
                column = re.search(r"\[[^]]*, (\d+)]", part.op.text.split("] [")[0] + "]")
                if column and int(column[1]) % CUBE_SIDE:
                    yield part.op


def warnings(module: Module, linalg: str) -> Iterator[tuple[Op, str]]:
    yield from ((each, SLICED) for each in _slices_from_within_a_block(module))
    # The front end applies a mask that it cannot turn into a size on the vector cores.
    selected = places_of(linalg, r"arith\.select .*tensor<")
    for dot in module.named("tt.dot"):
        sides = shape(dot.types[-1])
        if len(sides) != 2:
            continue
        factors = [_factor(each, selected, module) for each in dot.operands[:2]]
        for outer, factor in enumerate(factors):
            if factor is None:
                continue
            depth, partner = 1 - outer, factors[1 - outer]
            product, is_cut = dot.results[0], partner is not None and outer in partner.ends
            # The depth is the left factor's, and only 16-bit types are filled as they should be.
            is_misfilled = factor.has_other and element(dot.types[0]) not in ("f16", "bf16")
            if COLUMNS in factor.starts or factor.starts_within_rows:
                yield factor.load, LOWER_BOUND
            elif factor.has_other and depth in factor.ends | factor.starts:
                meets_zeros = partner is not None and is_cut and not partner.has_other
                is_lost = outer == 0 or is_misfilled or is_cut or depth == factor.along_rows
                if is_lost and not meets_zeros:
                    yield factor.load, OTHER
            cuts = ((factor.ends, False), (factor.starts, True))
            if any(outer in at and masks.is_exposed(product, outer, start) for at, start in cuts):
                if outer == COLUMNS and sides[outer] > CUBE_SIDE:
                    yield dot, STALE
                elif is_misfilled or (factor.has_other and outer == factor.along_rows):
                    yield factor.load, OTHER
            if WHOLE in factor.ends and is_fresh(dot) and masks.is_exposed(product, WHOLE):
                yield dot, SKIPPED
