"""Arguments that a kernel sees otherwise than as they are passed."""

import contextlib
from collections.abc import Iterator
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator

FLAG = "i1"


def passed_types(signature: dict[str, str]) -> dict[str, str]:
    """Huawei's launchers disagree on how to pass a Boolean, and agree on an i32."""
    return {name: "i32" if kind == FLAG else kind for name, kind in signature.items()}


@contextlib.contextmanager
def rebound(signature: dict[str, str], constants: dict[str, Any]) -> Iterator[None]:
    """Makes flags Booleans again, and gives an argument that this variant fixes its value."""
    visit = CodeGenerator.visit_compound_statement

    def visit_kernel_body(generator: Any, statements: Any) -> Any:
        CodeGenerator.visit_compound_statement = visit
        for name, kind in signature.items():
            if name in constants:
                generator.set_value(name, tl.constexpr(constants[name]))
            elif kind == FLAG:
                flag = generator.lscope[name].__ne__(0, _builder=generator.builder)
                generator.set_value(name, flag)
        return visit(generator, statements)

    CodeGenerator.visit_compound_statement = visit_kernel_body
    try:
        yield
    finally:
        CodeGenerator.visit_compound_statement = visit
