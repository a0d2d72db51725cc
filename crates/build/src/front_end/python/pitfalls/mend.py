"""Rewrites that steer round the compiler's faults. Each leaves the kernel's meaning as it is."""

from . import dots, flow, loops, masks
from .rewrite import Rewrite, bits, literal
from .ttir import Module, Op, Value, element, shape


def _unsigned_as_signed(rewrite: Rewrite) -> None:
    """The library has unsigned calls only for bytes, so the signed ones are used."""
    names = ("arith.shrui", "arith.maxui", "arith.minui", "arith.extui", "tt.mulhiui")
    for op in rewrite.module.named(*names):
        type_, operands = op.types[0], [each.name for each in op.operands]
        if bits(type_) <= 8 or not (shape(type_) or op.name == "tt.mulhiui"):
            continue
        calculate, sign = rewrite.calculator(op, type_), -(1 << bits(type_) - 1)
        if op.name == "arith.shrui":
            count = flow.constant(op.operands[1])
            if count is not None and 0 < count < bits(type_):
                kept = rewrite.add(op, literal((1 << bits(type_) - int(count)) - 1, type_))
            else:
                copies = calculate("shli", calculate("shrsi", sign, operands[1]), 1)
                kept = calculate("xori", copies, -1)
            rewrite.replace(op, f"arith.andi {calculate('shrsi', *operands)}, {kept} : {type_}")
        elif op.name == "arith.extui":
            # An address must stay regular, or its access becomes a scalar loop.
            if not (flow.is_regular(op.operands[0]) and _steers_access(op.results[0])):
                rewrite.replace(op, _widened(rewrite, op, operands[0], type_, op.types[1]))
        elif op.name == "tt.mulhiui":
            if bits(type_) == 32:
                wide = type_.replace("i32", "i64")
                calculate = rewrite.calculator(op, wide)
                factors = [rewrite.add(op, _widened(rewrite, op, x, type_, wide)) for x in operands]
                high = calculate("shrsi", calculate("muli", *factors), 32)
                rewrite.replace(op, f"arith.trunci {high} : {wide} to {type_}")
        else:
            signed = op.name.removeprefix("arith.").replace("ui", "si")
            best = calculate(signed, *(calculate("addi", each, sign) for each in operands))
            back = rewrite.add(op, literal(sign, type_))
            rewrite.replace(op, f"arith.addi {best}, {back} : {type_}")


def _widened(rewrite: Rewrite, op: Op, name: str, narrow: str, wide: str) -> str:
    extended = rewrite.add(op, f"arith.extsi {name} : {narrow} to {wide}")
    low = rewrite.add(op, literal((1 << bits(narrow)) - 1, wide))
    return f"arith.andi {extended}, {low} : {wide}"


def _steers_access(value: Value) -> bool:
    return any(
        user.name in ("tt.addptr", "arith.cmpi")
        or (user.name in flow.LINEAR and _steers_access(user.results[0]))
        for user in value.users
    )


def _start_of_range(rewrite: Rewrite) -> None:
    """Where a range is taken apart into elements, as for a gather, each loses the range's start."""
    taken_apart = [
        op.operands[0] for op in rewrite.module.named("tensor.extract", "tensor.extract_slice")
    ]
    for op in rewrite.module.named(*flow.ACCESSES):
        if not flow.is_regular(op.operands[0]):
            taken_apart += op.operands
    parts = {
        part for each in taken_apart for part in flow.sources(each, lambda x: x.kind != "tt.load")
    }
    for op in rewrite.module.named("tt.make_range"):
        (start,), (end,), type_ = op.integers("start"), op.integers("end"), op.types[-1]
        if start != 0 and op.results[0] in parts:
            bounds = f"{{end = {end - start} : i32, start = 0 : i32}}"
            counted = rewrite.add(op, f"tt.make_range {bounds} : {type_}")
            first = rewrite.add(op, literal(start, type_))
            rewrite.replace(op, f"arith.addi {counted}, {first} : {type_}")


def _offset_of_one_element(rewrite: Rewrite) -> None:
    """A loaded offset in a tile of one element replaces the pointer's own offset."""
    for op in rewrite.module.named("tt.addptr"):
        (base, offset), (pointers, offsets) = op.operands, op.types
        if set(shape(pointers)) != {1} or base.kind != "tt.splat" or flow.is_regular(offset):
            continue
        start = base.op.operands[0]
        if start.is_argument and start.op.name == "tt.func":
            continue
        zero = rewrite.add(op, "arith.constant 0 : index")
        indices = ", ".join([zero] * len(shape(offsets)))
        scalar = rewrite.add(op, f"tensor.extract {offset.name}[{indices}] : {offsets}")
        pointer = base.op.types[0]
        moved = rewrite.add(op, f"tt.addptr {start.name}, {scalar} : {pointer}, {element(offsets)}")
        rewrite.replace(op, f"tt.splat {moved} : {pointer} -> {pointers}")


def _boundary_of_permuted_block(rewrite: Rewrite) -> None:
    """The front end sorts a block's axes by its `order`, but not those of `boundary_check`."""
    for op in rewrite.module.named("tt.load", "tt.store"):
        checked = op.integers("boundaryCheck")
        origins = flow.sources(op.operands[0], lambda each: each.kind == "tt.advance")
        orders = {tuple(x.op.integers("order")) for x in origins if x.kind == "tt.make_tensor_ptr"}
        if checked and len(orders) == 1:
            outermost_first = orders.pop()[::-1]
            axes = ", ".join(map(str, sorted(outermost_first.index(axis) for axis in checked)))
            rewrite.edit(op, r"boundaryCheck = array<[^>]*>", f"boundaryCheck = array<i32: {axes}>")


def _exchange(rewrite: Rewrite) -> None:
    """An exchange leaves the old contents in its operand's buffer. That of a scalar is dropped."""
    for op in rewrite.module.named("tt.atomic_rmw"):
        if not op.text.startswith(" exch"):
            continue
        names, types = [each.name for each in op.operands], op.types[:-1]
        is_scalar = not shape(types[1])
        if is_scalar:
            splats = (
                f"tt.splat {x} : {t} -> tensor<1x{t}>" for x, t in zip(names, types, strict=True)
            )
            names = [rewrite.add(op, each) for each in splats]
            types = [f"tensor<1x{each}>" for each in types]
        names[1] = rewrite.copy(op, names[1], types[1])
        kind = op.text[: op.text.index("%")]
        code = f"tt.atomic_rmw{kind}{', '.join(names)} : ({', '.join(types)}) -> {types[1]}"
        if is_scalar:
            old, zero = rewrite.add(op, code), rewrite.add(op, "arith.constant 0 : index")
            code = f"tensor.extract {old}[{zero}] : {types[1]}"
        rewrite.replace(op, code)


def _tile_type(access: Op, of: str = "") -> str:
    """The type of what a load or store moves, or of a tile of that shape."""
    sides = "".join(f"{side}x" for side in shape(access.types[0]))
    return f"tensor<{sides}{of or element(access.types[0])}>"


def _padding_of_rows_with_gaps(rewrite: Rewrite, linalg: str) -> None:
    for load in masks.loses_padding(rewrite.module, linalg):
        if len(load.operands) == 3:
            types = f"{_tile_type(load, 'i1')}, {_tile_type(load)}"
            loaded, (_, mask, other) = rewrite.add(load, f"tt.load{load.text}"), load.operands
            # A select at a load's own location is taken for a mask that does not limit it.
            place = rewrite.module.locations.expand(load.location).removeprefix(" loc")
            code = f"arith.select {mask.name}, {loaded}, {other.name} : {types}"
            rewrite.replace(load, code, f' loc("padding"{place})')


def _product_stored_from_within_a_block(rewrite: Rewrite, linalg: str) -> None:
    """Unlike the cube, the vector cores can start anywhere."""
    for store in dots.stores_from_within_a_block(rewrite.module, linalg):
        moved = rewrite.times_one(store, store.operands[1], _tile_type(store))
        rewrite.edit(store, r"(?<=, )[^,]+", moved)


def rewritten(module: Module, linalg: str) -> Rewrite:
    """`linalg` is what the front end makes of the module as it is."""
    rewrite = Rewrite(module)
    _unsigned_as_signed(rewrite)
    _start_of_range(rewrite)
    _offset_of_one_element(rewrite)
    _boundary_of_permuted_block(rewrite)
    _exchange(rewrite)
    _padding_of_rows_with_gaps(rewrite, linalg)
    _product_stored_from_within_a_block(rewrite, linalg)
    loops.mend(rewrite)
    return rewrite
