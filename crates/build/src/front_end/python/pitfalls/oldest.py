"""What only compiler 1.0.0, which is CANN 8.5's, gets wrong. No rewrite is known to avoid it."""

from collections.abc import Iterator

from . import flow
from .ttir import Module, Op, Value

# `emulator/hazards.rs` drops the warnings that start so, if another compiler is in use.
PREFIX = "may give wrong results with compiler 1.0.0: "
SHARED_TILE = PREFIX + (
    "this branch gives one variable's tile to another, and a loop's update of either then changes "
    "both; choose with tl.where and a mask of the tile's shape, or use CANN 9"
)
DELETED_LOOPS = PREFIX + (
    "these nested loops are deleted, stores and all, since their variable is not used after them; "
    "store it after the loops, or use CANN 9"
)


def _stores(op: Op) -> bool:
    return (op.name in flow.ACCESSES and op.name != "tt.load") or any(map(_stores, op.body))


def _deleted_loops(module: Module) -> Iterator[Op]:
    needed: set[Value] = set()
    for loop in module.named("scf.for"):
        # An `if` between the two loops saves them.
        if not (inner := {op for op in loop.body if op.name == "scf.for" and _stores(op)}):
            continue
        needed = needed or flow.needed(module.ops)
        for argument, result in zip(loop.arguments[1:], loop.results, strict=True):
            parts = flow.sources(loop.body[-1].operands[result.index], lambda each: True)
            # A variable that nothing needs at all is mended.
            if argument in needed and result not in needed and any(x.op in inner for x in parts):
                yield loop


def _lives_on(tile: Value, choice: Op) -> bool:
    """Whether a tile from before the choice is still some other variable after it."""
    # A cast to a narrower float and back gives the very tile that it started from.
    if tile.kind == "arith.extf" and (narrow := tile.op.operands[0]).kind == "arith.truncf":
        return _lives_on(narrow.op.operands[0], choice)
    if choice in tile.op.ancestors() or flow.constant(tile) is not None:
        return False
    # A loop that it comes into from outside needs it again in the next round.
    loops = (op for op in choice.ancestors() if op.name in ("scf.for", "scf.while"))
    if any(loop not in tile.op.ancestors() for loop in loops):
        return True
    others = (user for user in tile.users if choice not in user.ancestors())
    return any(user.number > choice.number for user in others)


def _tiles_of_loops(module: Module) -> set[Value]:
    """The variables of loops, and all that may share their buffers by way of loops and branches."""
    values = [value for op in module.ops for value in op.arguments + op.results]
    links = [{value, *flow.choices(value), *flow.branches(value)} for value in values]
    found = {argument for _, argument, _ in flow.variables(module, "scf.for", "scf.while")}
    while joined := [link for link in links if link & found and link - found]:
        found.update(*joined)
    return found


def _shared_tiles(module: Module) -> Iterator[Op]:
    updated = _tiles_of_loops(module)
    for op in module.named("arith.select"):
        is_branch = len(op.types) == 1 and op.types[0].startswith("tensor")
        if is_branch and any(tile in updated and _lives_on(tile, op) for tile in op.operands[1:]):
            yield op
    for end in module.named("scf.yield"):
        if (branch := end.parent) is not None and branch.name == "scf.if":
            typed = zip(end.operands, end.types, strict=False)
            tiles = (tile for tile, kind in typed if kind.startswith("tensor"))
            if any(tile in updated and _lives_on(tile, branch) for tile in tiles):
                yield branch


def warnings(module: Module) -> Iterator[tuple[Op, str]]:
    yield from ((op, DELETED_LOOPS) for op in _deleted_loops(module))
    yield from ((op, SHARED_TILE) for op in _shared_tiles(module))
