"""The stages of Triton-Ascend up to linalg IR. `triton.compile` itself would want a card."""

import os
from typing import Any

from triton._C.libtriton import ir
from triton.backends.ascend import compiler
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def to_linalg(
    kernel: Any, name: str, signature: dict[str, str], constants: dict[str, Any], soc: str
) -> dict[str, str]:
    backend = compiler.AscendBackend(GPUTarget("npu", soc, 0))
    options = backend.parse_options({})
    context = ir.context()
    ir.load_dialects(context)
    kernel.repr = lambda _: name
    metadata = dict(vars(options))

    os.environ["TRITON_DISABLE_LINE_INFO"] = "false"
    module = ASTSource(kernel, signature, constants).make_ir(
        options, backend.get_codegen_implementation(), backend.get_module_map(), context
    )
    ttir = str(compiler.make_ttir(module, metadata, options))

    def linalg() -> str:
        text = compiler.ttir_to_linalg(ttir, metadata, options, named_ops=True)
        return str(compiler._parse_linalg_metadata(text, metadata)[0])

    located = linalg()
    # CANN's compiler gets the text exactly as Triton would hand it over by default.
    os.environ["TRITON_DISABLE_LINE_INFO"] = "true"
    plain = linalg()
    mix_mode = "aiv" if metadata["mix_mode"] == "aiv" else "mix"
    return {"located_linalg": located, "linalg": plain, "mix_mode": mix_mode}
