"""What cannot be mended: the front end's own faults, and those reported from cards."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from unittest import mock

from triton.language import semantic

from . import dots, flow, masks, oldest
from .ttir import Module, Op, Value, element, position, shape

NOT = (
    "may give wrong results: `not` of an integer inverts its bits here, so `not 1` is true; "
    "write `x == 0`"
)
NARROW_SUM = (
    "may give wrong results: this Triton adds Booleans and 8- or 16-bit integers in their own "
    "type, so the sum overflows before it is widened; write `tl.sum(x.to(tl.int32))`"
)
MERGED_CASTS = (
    "may give wrong results: the compiler merges this cast with a saturating cast of the same "
    "value, so it saturates too; clamp with tl.minimum and tl.maximum in place of overflow_mode"
)
CAS_RESULT = (
    "may give wrong results: tl.atomic_cas returns what memory holds after the swap, not before "
    "it; do not use the result, or use tl.atomic_max, or within one block tl.atomic_xchg"
)
SHARED_ADDRESS = (
    "may give wrong results: lanes of an atomic that share an address are reported to get equal "
    "old values on a card; make one scalar atomic, and add tl.arange or tl.cumsum to it"
)
RELOAD = (
    "may give wrong results: a scalar load of what the kernel has just stored is reported to give "
    "garbage on a card; keep the values in a tile, or read them in a second kernel"
)
TRANSPOSED_EXTREME = (
    "may fault: a minimum or maximum with a transposed minimum or maximum, as a factor of tl.dot, "
    "is reported to make an unaligned access on a card; transpose the loads instead"
)
OWN_INDICES = (
    "may give wrong results: the compiler takes this reduction for an argmax or argmin, and "
    "returns a position along the axis in place of your index; use tl.argmax or tl.argmin, and "
    "work the index out from the position"
)
BLOCK_PADDING = (
    "may give wrong results: this block's padding is lost, since the first axis in its `order` "
    "does not have a stride of 1; put the axis that has first, or load with a mask"
)
CHOSEN_PRODUCT = (
    "may give wrong results: a loop carries a tile that a branch takes either from this tl.dot or "
    "from other arithmetic, and the compiler does not order the two; multiply the product by a "
    "run-time 1.0"
)
LATE_FACTOR = (
    "may give wrong results: a factor of this tl.dot comes from a product of two or more rounds "
    "before, and the compiler runs several rounds' products at once; write the loop with `while` "
    "or tl.static_range"
)
CHANGED_BASE = (
    "may give wrong results: this loop moves a pointer from one tensor to another, but it keeps "
    "its first tensor and only takes the offset; put each tensor's accesses under an `if`, or pass "
    "one tensor and change the offset"
)
BARRIER = (
    "may hang: sync_block_all waits for every block, so it never ends with more blocks than "
    "cores, and a card is reported to hang on it; split the kernel in two at the barrier"
)

Finding = tuple[str, str]
"""A location in MLIR's words, and a message."""


@contextlib.contextmanager
def watching_not(found: list[Finding]) -> Iterator[None]:
    """In the IR, `not` looks like a `~` that is meant."""
    invert = semantic.not_

    def watched(operand: Any, builder: Any) -> Any:
        if not operand.dtype.is_bool() and not hasattr(operand, "was_bool_to_int8"):
            found.append((str(builder.get_loc()), NOT))
        return invert(operand, builder)

    with mock.patch.object(semantic, "not_", watched):
        yield


def merged_casts(inlined: Module) -> Iterator[Finding]:
    """Takes the module before equal operations are merged."""
    known: dict[Value, object] = {}
    casts = [(op, flow.expression(op.results[0], known)) for op in inlined.named("arith.trunci")]
    saturating = {op for op, _ in casts if any('"saturate"' in x.text for x in op.results[0].users)}
    keys = {key for op, key in casts if op in saturating}
    for op, key in casts:
        if key in keys and op not in saturating:
            yield inlined.locations.expand(op.location), MERGED_CASTS


def _narrow_sums(module: Module) -> Iterator[tuple[Op, str]]:
    for op in module.named("tt.reduce", "tt.scan"):
        if [each.name for each in op.body[:-1]] != ["arith.addi"]:
            continue
        kind = element(op.body[0].types[0])
        if kind in ("i1", "i8", "i16"):
            wider = list(_widenings(op.results[0]))
            if any(kind != "i1" or not _is_compared_with_zero(each) for each in wider):
                yield op, NARROW_SUM


def _widenings(value: Value) -> Iterator[Value]:
    for user in value.users:
        if user.name in ("arith.extsi", "arith.extui", "arith.sitofp", "arith.uitofp"):
            yield user.results[0]
        elif user.name in (*flow.SPREADS, "tt.reshape", "tt.trans", "arith.addi", "arith.subi"):
            yield from _widenings(user.results[0])


def _is_compared_with_zero(value: Value) -> bool:
    """A sum of Booleans is compiled as "any", which is all that such a test asks."""
    return all(
        user.name == "arith.cmpi" and 0 in map(flow.constant, user.operands) for user in value.users
    )


def _own_indices(module: Module) -> Iterator[tuple[Op, str]]:
    for op in module.named("tt.reduce"):
        chooses = sum(each.name == "arith.select" for each in op.body) > 1
        if len(op.operands) != 2 or not chooses or not op.results[1].users:
            continue
        indices = op.operands[1]
        while indices.kind in (*flow.SPREADS, *flow.CASTS):
            indices = indices.op.operands[0]
        is_position = indices.kind == "tt.make_range" and indices.op.integers("start") == [0]
        if element(op.types[1]).startswith("i") and not is_position and flow.constant(indices) != 0:
            yield op, OWN_INDICES


def _atomics(module: Module) -> Iterator[tuple[Op, str]]:
    for op in module.named("tt.atomic_cas", "tt.atomic_rmw"):
        pointers = op.operands[0]
        lanes = {axis for axis, side in enumerate(shape(op.types[-1])) if side > 1}
        if not op.results[0].users:
            continue
        if op.name == "tt.atomic_cas":
            yield op, CAS_RESULT
        elif lanes - flow.axes(pointers) or (lanes and not flow.is_regular(pointers)):
            yield op, SHARED_ADDRESS


def _fixed_terms(pointer: Value, known: dict[Value, object]) -> Counter[object]:
    """The summands of an address, without those that run over a loop or a range."""
    if pointer.kind in ("tt.addptr", "arith.addi", *flow.SPREADS, *flow.CASTS):
        return sum((_fixed_terms(each, known) for each in pointer.op.operands), Counter())
    parts = flow.sources(pointer, lambda each: True)
    runs = any(
        x.kind == "tt.make_range" or (x.is_argument and x.op.name == "scf.for") for x in parts
    )
    if runs or flow.constant(pointer) == 0:
        return Counter()
    return Counter([flow.expression(pointer, known)])


def _may_follow(later: Op, earlier: Op) -> bool:
    branches = {op.parent: op.region for op in earlier.ancestors()}
    is_apart = any(branches.get(op.parent, op.region) != op.region for op in later.ancestors())
    return earlier.number < later.number and not is_apart


def _reloads(module: Module) -> Iterator[tuple[Op, str]]:
    """The scalar unit reads through a cache that stores do not pass."""
    known: dict[Value, object] = {}
    stores = [(op, _fixed_terms(op.operands[0], known)) for op in module.named("tt.store")]
    for load in module.named("tt.load"):
        if shape(load.types[0]):
            continue
        terms = _fixed_terms(load.operands[0], known)
        if terms and any(terms == stored and _may_follow(load, op) for op, stored in stores):
            yield load, RELOAD


def _transposed_extremes(module: Module) -> Iterator[tuple[Op, str]]:
    def uncast(value: Value) -> Value:
        return uncast(value.op.operands[0]) if value.kind in flow.CASTS else value

    def is_extreme(value: Value) -> bool:
        return uncast(value).kind.startswith(("arith.max", "arith.min", "tt.clampf"))

    for dot in module.named("tt.dot"):
        for factor in map(uncast, filter(is_extreme, dot.operands[:2])):
            turned = [each for each in map(uncast, factor.op.operands) if each.kind == "tt.trans"]
            if any(is_extreme(each.op.operands[0]) for each in turned):
                yield dot, TRANSPOSED_EXTREME


def _chosen_products(module: Module) -> Iterator[tuple[Op, str]]:
    """The cube and the vector cores then each run the loop, with no flag between them."""
    for loop in module.named("scf.for"):
        for value in (each for each in loop.body[-1].operands if each.kind == "scf.if"):
            made = list(flow.sources(value, lambda each: False))
            if any(flow.is_elementwise(x.op) and loop in x.op.ancestors() for x in made):
                products = (x.op for x in made if x.kind == "tt.dot" and loop in x.op.ancestors())
                yield from ((dot, CHOSEN_PRODUCT) for dot in products if dots.is_fresh(dot))


def _late_factors(module: Module) -> Iterator[tuple[Op, str]]:
    """The compiler sees only that a factor needs the product of the round just before."""

    def has_product(values: Iterable[Value], loop: Op) -> bool:
        return any(each.kind == "tt.dot" and loop in each.op.ancestors() for each in values)

    for loop, argument, _ in flow.variables(module, "scf.for"):
        following = flow.choices(argument)[1]
        is_direct = has_product(flow.within_a_round(following, loop), loop)
        if not is_direct and has_product(flow.sources(following, lambda each: True), loop):
            for dot in (op for op in loop.body if op.name == "tt.dot"):
                if any(argument in flow.within_a_round(each, loop) for each in dot.operands[:2]):
                    yield dot, LATE_FACTOR


def _changed_bases(module: Module) -> Iterator[tuple[Op, str]]:
    pointers = {each for op in module.named(*flow.ACCESSES) for each in flow.trail(op.operands[0])}
    for pointer in pointers:
        if pointer.is_argument and len(flow.bases(pointer)) > 1:
            yield pointer.op, CHANGED_BASE


def in_module(module: Module, linalg: str) -> Iterator[Finding]:
    barriers = [(op, BARRIER) for op in module.named("tt.custom") if '"sync_block_all"' in op.text]
    for op, message in (
        *dots.warnings(module, linalg),
        *_chosen_products(module),
        *_late_factors(module),
        *_changed_bases(module),
        *oldest.warnings(module),
        *_narrow_sums(module),
        *_own_indices(module),
        *_atomics(module),
        *_reloads(module),
        *_transposed_extremes(module),
        *((op, BLOCK_PADDING) for op in masks.loses_padding(module, linalg) if not op.operands[1:]),
        *barriers,
    ):
        yield module.locations.expand(op.location), message


def as_remarks(found: list[Finding]) -> list[dict[str, Any]]:
    placed = {(at, message) for location, message in found if (at := position(location))}
    return [{"file": file, "line": line, "message": text} for (file, line), text in sorted(placed)]
