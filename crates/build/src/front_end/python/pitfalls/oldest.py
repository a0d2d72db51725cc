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
    for loop in module.named("scf.for"):
        inner = {
            op for op in module.named("scf.for") if op.parent and loop in op.parent.ancestors()
        }
        if not (inner := set(filter(_stores, inner))):
            continue
        needed = flow.needed(module.ops)
        for argument, result in zip(loop.arguments[1:], loop.results, strict=True):
            parts = flow.sources(loop.body[-1].operands[result.index], lambda each: True)
            # A variable that nothing needs at all is mended.
            if argument in needed and result not in needed and any(x.op in inner for x in parts):
                yield loop


def _lives_on(tile: Value, choice: Op) -> bool:
    """Whether a tile from before the choice is still some other variable after it."""
    if choice in tile.op.ancestors() or flow.constant(tile) is not None:
        return False
    others = (user for user in tile.users if choice not in user.ancestors())
    return any(user.number > choice.number for user in others)


def _shared_tiles(module: Module) -> Iterator[Op]:
    if not any("tensor<" in loop.text for loop in module.named("scf.for")):
        return
    for op in module.named("arith.select"):
        is_branch = len(op.types) == 1 and op.types[0].startswith("tensor")
        if is_branch and any(_lives_on(tile, op) for tile in op.operands[1:]):
            yield op
    for end in module.named("scf.yield"):
        if (branch := end.parent) is not None and branch.name == "scf.if":
            typed = zip(end.operands, end.types, strict=False)
            if any(kind.startswith("tensor") and _lives_on(tile, branch) for tile, kind in typed):
                yield branch


def warnings(module: Module) -> Iterator[tuple[Op, str]]:
    yield from ((op, DELETED_LOOPS) for op in _deleted_loops(module))
    yield from ((op, SHARED_TILE) for op in _shared_tiles(module))
