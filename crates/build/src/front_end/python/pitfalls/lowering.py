"""Where mending and warning join Triton-Ascend's stages."""

import contextlib
import subprocess
from collections.abc import Callable
from typing import Any

from triton._C.libtriton import ir, passes

from . import loops, mend, warn
from .ttir import Module

UNMENDED = (
    "may give wrong results: the compiler gets this operation wrong, and the kernel does not "
    "compile with the rewrite that avoids the fault; use smaller tiles, or check it with "
    "`ascend-aot verify`"
)


def before_merging(module: Any) -> list[warn.Finding]:
    """What shows only until Triton's passes merge equal operations."""
    if '"saturate"' not in str(module):
        return []
    manager = ir.pass_manager(module.context)
    passes.common.add_inliner(manager)
    manager.run(module)
    return list(warn.merged_casts(Module(str(module))))


def mended(
    ttir: str, lower: Callable[[str], dict[str, Any]], found: list[warn.Finding]
) -> dict[str, Any]:
    """Lowers the mended IR, and the alternatives that `Lowered` has in `front_end/mod.rs`."""
    module, plain = Module(ttir), lower(ttir)
    found = [*found, *warn.in_module(module, plain["located_linalg"])]

    def with_remarks(lowered: dict[str, Any], findings: list[warn.Finding]) -> dict[str, Any]:
        return {**lowered, "remarks": lowered["remarks"] + warn.as_remarks(findings)}

    rewrite = mend.rewritten(module, plain["located_linalg"])
    places = [(module.locations.expand(op.location), UNMENDED) for op in rewrite.changed]
    unmended = with_remarks(plain, found + places)
    lowered = dict(unmended)
    with contextlib.suppress(subprocess.CalledProcessError):
        if mends := len(rewrite.changed):
            lowered = {**with_remarks(lower(rewrite.text()), found), "unmended": unmended}
        loops.copy_carried_tiles(rewrite)
        if len(rewrite.changed) > mends:
            lowered["with_copies"] = with_remarks(lower(rewrite.text()), found)
    return lowered
