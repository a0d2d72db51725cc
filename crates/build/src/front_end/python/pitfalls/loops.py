"""Rewrites of the variables that loops carry, whose buffers the compiler loses track of."""

from collections.abc import Iterator

from . import dots, flow
from .rewrite import Rewrite
from .ttir import Module, Op, Value, shape


def _carried_tiles(module: Module, *kinds: str) -> Iterator[tuple[Op, Value, str]]:
    for loop, argument, type_ in flow.variables(module, *kinds):
        if type_.startswith("tensor") and "ptr" not in type_:
            yield loop, argument, type_


def _start(rewrite: Rewrite, argument: Value, name: str) -> None:
    """Has the loop give its argument this value for the first round."""
    rewrite.edit(argument.op, rf"(?<={argument.name} = )[^,)]+", name)


def _yield(rewrite: Rewrite, argument: Value, name: str) -> None:
    """Has the loop give its argument this value for the next round."""
    place = argument.index - (argument.op.name == "scf.for")
    rewrite.edit(argument.op.body[-1], rf"(yield (?:[^ ]+ ){{{place}}})[^, ]+", rf"\1{name}")


def _yield_copy(rewrite: Rewrite, argument: Value, type_: str) -> None:
    following = flow.choices(argument)[1]
    _yield(rewrite, argument, rewrite.copy(argument.op.body[-1], following.name, type_))


def _unused_variables_of_nested_loops(rewrite: Rewrite) -> None:
    """Compiler 1.0.0 deletes such loops, stores and all, unless the variable never changes."""
    inner = rewrite.module.named("scf.for")
    pairs = [(op, outer) for op in inner for outer in list(op.ancestors())[1:]]
    loops = {each for pair in pairs if pair[1].name == "scf.for" for each in pair}
    needed = flow.needed(rewrite.module.ops) if loops else set()
    for loop in (each for each in rewrite.module.ops if each in loops):
        for argument, result in zip(loop.arguments[1:], loop.results, strict=True):
            if argument not in needed and result not in needed:
                _yield(rewrite, argument, argument.name)


def _variables_that_share_a_tile(rewrite: Rewrite) -> None:
    """Their buffers get mixed up if a round gives two one tile, or swaps an inner loop's result."""
    for loop, argument, type_ in _carried_tiles(rewrite.module, "scf.for"):
        yielded, place = loop.body[-1].operands, argument.index - 1
        following = yielded[place]
        is_swapped = following.kind == "scf.for" and any(
            each.op is loop and each is not argument for each in flow.choices(following)
        )
        if following in yielded[:place] or is_swapped:
            _yield_copy(rewrite, argument, type_)


def _tile_kept_from_some_rounds(rewrite: Rewrite) -> None:
    """A branch keeps only the address of the tile that it takes, which later rounds overwrite."""
    for loop, argument, type_ in _carried_tiles(rewrite.module, "scf.for", "scf.while"):
        taken = set(_taken_by_branches(flow.choices(argument)[1]))
        itself = {each for each in taken if each is argument or flow.choices(each) == [argument]}
        if itself and any(loop in each.op.ancestors() for each in taken - itself):
            _yield_copy(rewrite, argument, type_)


def _taken_by_branches(value: Value) -> Iterator[Value]:
    """What the branches that give this value take from outside, rather than compute."""
    for each in flow.branches(value):
        if value.op not in each.op.ancestors() and not flow.branches(each):
            yield each
        yield from _taken_by_branches(each)


def _load_that_a_branch_shares(rewrite: Rewrite) -> None:
    """The compiler drops the copy that a loop takes of it, and leaves the loop's tile unwritten."""
    for loop, argument, type_ in _carried_tiles(rewrite.module, "scf.for", "scf.while"):
        first = flow.choices(argument)[0]
        chosen = (result for user in first.users for result in user.results)
        if first.kind == "tt.load" and any(first in flow.branches(each) for each in chosen):
            _start(rewrite, argument, rewrite.times_one(loop, first, type_))


def _variables_swapped_beside_a_product(rewrite: Rewrite) -> None:
    """The compiler runs four rounds at a time, and repeats only what an operation computes."""
    loops = {each for dot in rewrite.module.named("tt.dot") for each in dot.ancestors()}
    for loop, argument, type_ in flow.variables(rewrite.module, "scf.for"):
        end, following = loop.body[-1], flow.choices(argument)[1]
        if loop not in loops or following is argument or following not in loop.arguments[1:]:
            continue
        if "ptr" not in type_:
            _yield(rewrite, argument, rewrite.times_one(end, following, type_))
        elif not shape(type_):
            zero = rewrite.calculator(end, "i32")("subi", rewrite.one(end), 1)
            code = f"tt.addptr {following.name}, {zero} : {type_}, i32"
            _yield(rewrite, argument, rewrite.add(end, code))


def _carried_products(rewrite: Rewrite) -> None:
    """Only sums of products stay in the cube. Other uses miss a product that a loop carries."""
    for loop, argument, type_ in _carried_tiles(rewrite.module, "scf.for"):
        first, following = flow.choices(argument)
        is_used, is_product = _leaves_the_cube(argument), dots.is_bare_product(following)
        if dots.is_bare_product(first) and (is_used or not is_product):
            _start(rewrite, argument, rewrite.times_one(loop, first, type_))
        if is_used and is_product and following.kind == "tt.dot":
            _yield(rewrite, argument, rewrite.times_one(loop.body[-1], following, type_))


def _leaves_the_cube(tile: Value) -> bool:
    return any(
        tile in user.operands[:2] if user.name == "tt.dot" else not user.name.startswith("scf.")
        for user in tile.users
    )


def mend(rewrite: Rewrite) -> None:
    _variables_that_share_a_tile(rewrite)
    _tile_kept_from_some_rounds(rewrite)
    _load_that_a_branch_shares(rewrite)
    _variables_swapped_beside_a_product(rewrite)
    _unused_variables_of_nested_loops(rewrite)
    _carried_products(rewrite)


def copy_carried_tiles(rewrite: Rewrite) -> None:
    """For the fault that `emulator/carried.rs` finds. A copy has a buffer of its own."""
    for loop, argument, type_ in _carried_tiles(rewrite.module, "scf.for"):
        first, following = flow.choices(argument)
        if _is_chosen(first):
            _start(rewrite, argument, rewrite.copy(loop, first.name, type_))
        if _is_chosen(following):
            _yield_copy(rewrite, argument, type_)


def _is_chosen(value: Value) -> bool:
    return bool(flow.branches(value)) or value.op.name in ("scf.for", "scf.while")
