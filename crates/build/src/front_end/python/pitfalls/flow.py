"""Where values come from and go to."""

import re
from collections.abc import Callable, Iterator

from .ttir import Module, Op, Value, shape

CASTS = ("arith.extf", "arith.truncf", "arith.extsi", "arith.extui", "arith.trunci")
SPREADS = ("tt.splat", "tt.broadcast", "tt.expand_dims")
LINEAR = (*CASTS, *SPREADS, "tt.addptr", "arith.addi", "arith.subi", "arith.muli")
"""What a regular address or mask is made of."""

MOVES = (*SPREADS, "tt.addptr", "tt.advance", "tt.make_tensor_ptr", "tt.bitcast")
"""What makes a pointer from its first operand."""

ACCESSES = ("tt.load", "tt.store", "tt.atomic_rmw", "tt.atomic_cas")


def _is_control(value: Value) -> bool:
    return value.op.name in ("scf.for", "scf.if", "scf.while")


def _ends(op: Op, name: str) -> list[Op]:
    return [each for each in op.body if each.name == name]


def choices(value: Value) -> list[Value]:
    """What a loop's or a branch's value may be. A loop's counter has none."""
    op, index = value.op, value.index
    yields = [each.operands for each in _ends(op, "scf.yield")]
    if op.name == "scf.if":
        lists = yields
    elif op.name == "scf.for":
        lists, index = [op.operands[3:], *yields], index - value.is_argument
    elif op.name == "scf.while" and value.is_argument and index < len(op.operands):
        lists = [op.operands, *yields]
    elif op.name == "scf.while":
        lists = [each.operands[1:] for each in _ends(op, "scf.condition")]
        index -= len(op.operands) * value.is_argument
    else:
        return []
    return [each[index] for each in lists if 0 <= index < len(each)]


def branches(value: Value) -> list[Value]:
    """What an `if` chooses from, if it gives this value. Triton turns a short one into a select."""
    if value.kind == "arith.select" and len(value.op.types) == 1:
        return value.op.operands[1:]
    return choices(value) if value.kind == "scf.if" else []


def variables(module: Module, *kinds: str) -> Iterator[tuple[Op, Value, str]]:
    """Each loop of these kinds with each value that it carries, and that value's type."""
    for loop in module.named(*kinds):
        is_counted = loop.name == "scf.for"
        types = re.findall(r"-> \((.*)\)" if is_counted else r" : \((.*)\) ->", loop.text)
        typed = zip(loop.arguments[is_counted:], "".join(types).split(", "), strict=False)
        yield from ((loop, argument, type_) for argument, type_ in typed if type_)


def carried(value: Value, user: Op) -> list[Value]:
    """The values that `value` becomes if `user` is a loop, or the end of a region."""
    owner = user.parent if user.name in ("scf.yield", "scf.condition") else user
    if owner is None:
        return []
    return [each for each in owner.arguments + owner.results if value in choices(each)]


def _reached(value: Value, earlier: Callable[[Value], list[Value]]) -> Iterator[Value]:
    seen, waiting = {value}, [value]
    while waiting:
        yield (value := waiting.pop())
        new = [each for each in earlier(value) if each not in seen]
        waiting += new
        seen.update(new)


def sources(value: Value, is_followed: Callable[[Value], bool]) -> Iterator[Value]:
    """`value`, and all that it is computed from through the values that are followed."""

    def earlier(each: Value) -> list[Value]:
        if _is_control(each):
            return choices(each)
        return each.op.operands if not each.is_argument and is_followed(each) else []

    return _reached(value, earlier)


def within_a_round(value: Value, loop: Op) -> set[Value]:
    """All that it is computed from, back to the start of the loop's round."""

    def earlier(each: Value) -> list[Value]:
        if each.op is loop or loop not in each.op.ancestors():
            return []
        return choices(each) if _is_control(each) else each.op.operands

    return {each for each in _reached(value, earlier) if loop in each.op.ancestors()}


def trail(pointer: Value) -> set[Value]:
    """Itself, and each pointer from which it may have been reached by offsets."""
    return set(_reached(pointer, lambda x: x.op.operands[:1] if x.kind in MOVES else choices(x)))


def bases(pointer: Value) -> set[Value]:
    return {each for each in trail(pointer) if each.kind not in MOVES and not _is_control(each)}


def is_tile(value: Value) -> bool:
    """Whether a result is a tensor. A region's argument is not known to be one."""
    if value.is_argument or _is_control(value) or value.kind == "tensor.extract":
        return False
    return value.op.types[-1].startswith("tensor") if value.op.types else False


def is_regular(value: Value) -> bool:
    """Whether a tile is made from ranges and scalars by additions and multiplications."""
    parts = sources(value, lambda each: each.kind != "tt.splat" and each.kind in LINEAR)
    regular = (*LINEAR, "tt.make_range", "arith.constant")
    return all(each.kind in regular or not is_tile(each) for each in parts)


def axes(value: Value, seen: frozenset[Value] = frozenset()) -> set[int]:
    """The axes along which a tile may vary."""
    op, seen = value.op, seen | {value}
    if _is_control(value):
        return {at for each in choices(value) if each not in seen for at in axes(each, seen)}
    if not is_tile(value) or op.name in ("tt.splat", "arith.constant"):
        return set()
    if not is_elementwise(op) and op.name not in ("tt.broadcast", "tt.expand_dims", "tt.trans"):
        return {axis for axis, side in enumerate(shape(op.types[-1])) if side > 1}
    inner = {at for each in set(op.operands) - seen for at in axes(each, seen)}
    return {moved(op, axis) for axis in inner}


def moved(op: Op, axis: int) -> int:
    """Where an axis of an operand is in the result."""
    if op.name == "tt.trans" and axis >= 0:
        return op.integers("order").index(axis)
    return axis + (op.name == "tt.expand_dims" and axis >= op.integers("axis")[0])


def is_elementwise(op: Op) -> bool:
    others = ("tt.addptr", "tt.bitcast", "tt.clampf", "tt.fp_to_fp", "tt.extern_elementwise")
    return op.name.startswith(("arith.", "math.", "tt.precise_")) or op.name in others


def constant(value: Value) -> float | None:
    """The value of a constant scalar, or of every element of a constant tile."""
    while value.kind in (*SPREADS, *CASTS):
        value = value.op.operands[0]
    found = re.match(r" (?:dense<)?(-?\d[\d.e+-]*|0x\w+)[> ]", value.op.text)
    if value.kind != "arith.constant" or found is None:
        return None
    # Only infinities and NaN are spelled in hexadecimal.
    return float("nan" if "x" in found[1] else found[1])


def expression(value: Value, known: dict[Value, object]) -> object:
    """Equal for two values that are computed alike."""
    if value not in known:
        op = value.op
        if value.is_argument or op.body or op.name in ACCESSES:
            known[value] = id(value)
        else:
            operands = [expression(each, known) for each in op.operands]
            known[value] = hash((op.name, re.sub(r"%[\w#.$-]+", "", op.text), *operands))
    return known[value]


def needed(ops: list[Op]) -> set[Value]:
    """The values that anything with an effect depends on."""
    pure = (*SPREADS, "tt.trans", "tt.reshape", "tt.load", "tt.dot", "tt.reduce", "tt.scan")
    found: set[Value] = set()
    for op in ops:
        ends_a_choice = op.name == "scf.yield" and op.parent and op.parent.name != "scf.while"
        if is_elementwise(op) or op.name in pure or ends_a_choice:
            continue
        for operand in op.operands[:3] if op.name == "scf.for" else op.operands:
            found.update(list(sources(operand, lambda each: each not in found)))
    return found
