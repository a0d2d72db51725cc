"""What a mask leaves out, and whether a kernel goes on to use that part."""

from collections.abc import Iterator

from . import flow
from .ttir import Module, Op, Value, places_of, shape

WHOLE = -1
"""In place of an axis: a scalar condition cuts off a whole tile."""


def _relation(comparison: Op) -> str:
    return comparison.text.split()[0].rstrip(",")[-2:]


def bounds(mask: Value) -> list[tuple[int, bool]]:
    """Each comparison's axis, and whether it cuts off the start."""
    op = mask.op
    if mask.kind in ("arith.andi", "tt.broadcast", "tt.expand_dims"):
        inner = [bound for each in op.operands for bound in bounds(each)]
        return [(flow.moved(op, axis), is_lower) for axis, is_lower in inner]
    if mask.kind == "tt.splat" or (mask.kind == "arith.cmpi" and not flow.is_tile(mask)):
        return [(WHOLE, False)]
    if mask.kind != "arith.cmpi":
        return [(axis, False) for axis in flow.axes(mask)]
    (left, right), relation = op.operands, _relation(op)
    is_lower = relation in (("ge", "gt", "eq") if flow.axes(left) else ("le", "lt", "eq"))
    parts = flow.sources(left, lambda each: each.kind in flow.SPREADS)
    is_range = all(each.kind in (*flow.SPREADS, "tt.make_range") for each in parts)
    is_idle = is_range and relation == "ge" and flow.constant(right) == 0
    return [] if is_idle else [(axis, is_lower) for axis in flow.axes(mask)]


def _cut_axes(mask: Value, is_start: bool) -> set[int]:
    """The axes whose end, or else whose start, the mask may cut off."""
    op = mask.op
    if mask.kind in ("arith.andi", "tt.broadcast", "tt.expand_dims"):
        return {flow.moved(op, at) for each in op.operands for at in _cut_axes(each, is_start)}
    axes, found = flow.axes(mask), bounds(mask)
    parts = list(flow.sources(mask, lambda each: each.kind != "tt.load"))
    loads = [each for each in parts if each.kind == "tt.load"]
    # A comparison of a product, or of a whole tile of data, knows of no bound.
    is_whole = any(len(flow.axes(each)) > 1 and not each.op.operands[1:] for each in loads)
    if is_whole or any(each.kind == "tt.dot" for each in parts):
        return set()
    if mask.kind == "arith.cmpi" and len(axes) == 1 and _relation(op) not in ("eq", "ne"):
        return {axis for axis, is_lower in found if is_lower == is_start or loads}
    return axes | {axis for axis, _ in found}


def is_exposed(tile: Value, axis: int, is_start: bool = False) -> bool:
    """Whether an axis's end, or start, reaches memory or other elements with no mask on the way."""
    seen, waiting = set(), [(tile, axis)]
    while waiting:
        value, axis = state = waiting.pop()
        if state in seen:
            continue
        seen.add(state)
        for user in value.users:
            others = [each for each in user.operands if each is not value]
            if user.name in ("tt.store", "tt.atomic_rmw"):
                masks = {at for mask in user.operands[2:] for at in _cut_axes(mask, is_start)}
                if any(each.name == "scf.if" for each in user.ancestors()):
                    masks.add(WHOLE)
                if axis not in masks and axis not in user.integers("boundaryCheck"):
                    return True
            elif user.name == "tt.reduce":
                (folded,) = user.integers("axis")
                if folded == axis:
                    return True
                waiting += [(each, axis - (folded < axis)) for each in user.results]
            elif user.name == "tt.dot":
                if axis == WHOLE or value is not user.operands[1 - axis % 2]:
                    waiting.append((user.results[0], axis))
                # Along the depth, the left factor's mask may cut a product's stale part off.
                elif tile.kind == "tt.load":
                    return True
            elif user.name.startswith("scf."):
                waiting += [(each, axis) for each in flow.carried(value, user)]
            elif flow.is_elementwise(user) or user.name in ("tt.trans", *flow.SPREADS):
                is_masked = _masks(user, axis) or any(_is_mask(each, axis) for each in others)
                if not is_masked:
                    waiting.append((user.results[0], flow.moved(user, axis)))
    return False


def _masks(op: Op, axis: int) -> bool:
    """Whether it is a `where` by position along the axis."""
    # Either side of the choice may be the part that is kept.
    return op.name == "arith.select" and any(
        axis in _cut_axes(op.operands[0], is_start) for is_start in (False, True)
    )


def _is_mask(value: Value, axis: int) -> bool:
    """Whether it looks like the 0 or -inf that is added, or the 0 or 1 that multiplies."""
    if value.kind in ("tt.broadcast", "tt.expand_dims", "arith.uitofp", *flow.CASTS):
        parts = flow.sources(
            value, lambda each: each.kind in (*flow.SPREADS, *flow.CASTS, "arith.uitofp")
        )
        is_choice = any(each.kind in ("arith.select", "arith.cmpi", "arith.andi") for each in parts)
        return is_choice and axis in flow.axes(value)
    return value.kind == "arith.select" and _masks(value.op, axis)


def _terms(mask: Value) -> set[Value]:
    if mask.kind in ("arith.andi", "tt.broadcast", "tt.expand_dims"):
        return {term for each in mask.op.operands for term in _terms(each)}
    return {mask}


def _stays_masked(tile: Value, terms: set[Value]) -> bool:
    """Whether it only passes, element by element, to stores whose masks have all these terms."""
    seen, waiting = {tile}, [tile]
    while waiting:
        for user in waiting.pop().users:
            if user.name == "tt.store" and user.operands[2:] and terms <= _terms(user.operands[2]):
                continue
            if not flow.is_elementwise(user):
                return False
            waiting += [each for each in user.results if each not in seen]
            seen.update(user.results)
    return True


def loses_padding(module: Module, linalg: str) -> Iterator[Op]:
    """Loads with a constant inner stride. Packing their rows overwrites the `other` after each."""
    with_gaps = r"memref\.copy .* : memref<[^ ]*x\?x\w+, strided<\[[^]]*, (?!1])\d+].* to "
    places = places_of(linalg, with_gaps)
    for load in module.named("tt.load"):
        sides = shape(load.types[0])
        is_padded = len(load.operands) == 3 or "padding" in load.text
        if not is_padded or module.locations.expand(load.location) not in places:
            continue
        # A mask is mended unless that is surely needless. A block's padding is only warned of.
        if load.operands[1:]:
            if not _stays_masked(load.results[0], _terms(load.operands[1])):
                yield load
        elif is_exposed(load.results[0], len(sides) - 1):
            yield load
