"""The stages of Triton-Ascend up to linalg IR. `triton.compile` itself would want a card."""

import os
from typing import Any

from triton._C.libtriton import ir
from triton.backends.ascend import compiler
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from . import binding, unsaid
from .constants import Constants, decode
from .pitfalls import lowering, warn

OPTIONS = ("enable_linearize", "enable_nd2nz_on_vector", "enable_select_analysis")
"""Those that these stages read."""


def to_linalg(
    kernel: Any,
    name: str,
    signature: dict[str, str],
    constants: dict[str, Any],
    chosen: Constants,
    soc: str,
) -> dict[str, Any]:
    backend = compiler.AscendBackend(GPUTarget("npu", soc, 0))
    options = backend.parse_options(
        {name: decode(chosen[name], {}, kernel) for name in OPTIONS if name in chosen}
    )
    context = ir.context()
    ir.load_dialects(context)
    kernel.repr = lambda _: name
    metadata = dict(vars(options))

    os.environ["TRITON_DISABLE_LINE_INFO"] = "false"
    absent = {name: value for name, value in constants.items() if name not in signature}
    remarks: list[dict[str, Any]] = []
    is_debug = chosen.get("debug") == {"bool": True}
    found: list[warn.Finding] = []
    with (
        binding.rebound(signature, constants),
        unsaid.assertions(is_debug, remarks),
        warn.watching_not(found),
    ):
        module = ASTSource(kernel, binding.passed_types(signature), absent).make_ir(
            options, backend.get_codegen_implementation(), backend.get_module_map(), context
        )
    with unsaid.verifier_errors():
        found += lowering.before_merging(module)
        ttir = str(compiler.make_ttir(module, metadata, options))

    def linalg(ttir: str, has_lines: bool) -> str:
        os.environ["TRITON_DISABLE_LINE_INFO"] = "false" if has_lines else "true"
        text = compiler.ttir_to_linalg(ttir, metadata, options, named_ops=True)
        return str(compiler._parse_linalg_metadata(text, metadata)[0])

    def lower(ttir: str) -> dict[str, Any]:
        # CANN's compiler gets the text without lines, as Triton would hand it over by default.
        located, plain = linalg(ttir, True), linalg(ttir, False)
        mix_mode = "aiv" if metadata["mix_mode"] == "aiv" else "mix"
        return {
            "located_linalg": located,
            "linalg": plain,
            "mix_mode": mix_mode,
            "remarks": remarks,
        }

    return lowering.mended(ttir, lower, found)
