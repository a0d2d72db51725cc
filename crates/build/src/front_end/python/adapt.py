"""Changes to Triton that let any kernel file be imported with no device."""

import ast
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
import triton.language as tl
from triton.compiler import code_generator
from triton.language.extra.ascend import libdevice
from triton.runtime.jit import get_jit_fn_file_line

from .loader import Loader
from .mistake import Position
from .placeholder import Placeholder

FUNCTIONS_BY_TEXT: dict[str, Any] = {}
"""Every function compiled so far. Triton's errors name a function only by its text."""


def triton_to_this_machine(loader: Loader) -> None:
    _record_tuning()
    triton_to_any_machine(loader)
    triton.runtime.driver.set_active(Placeholder("the NPU driver"))
    # A file may launch its kernels while it is imported.
    triton.JITFunction.run = lambda *args, **kwargs: None


def triton_to_any_machine(loader: Loader) -> None:
    """The part that `ascend-aot python` needs too."""
    _add_extension_modules()
    _replace_launch_cache()
    _ignore_annotations()

    def record_position(function: Any) -> Position:
        FUNCTIONS_BY_TEXT[function.src] = function
        return position(function, loader)

    code_generator.get_jit_fn_file_line = record_position


def position(function: Any, loader: Loader) -> Position:
    """Where a function is defined, with no trace of this machine's folders."""
    file, line = get_jit_fn_file_line(function)
    if loader.is_users(file):
        return loader.relative(file), line
    library = os.path.relpath(file, Path(triton.__file__).parent)
    # The emulator tells Triton's own lines from the kernel's by this prefix.
    return f"triton/language/{Path(library).name}", line


def _record_tuning() -> None:
    """Makes `autotune` and `heuristics` leave a note on the kernel instead of wrapping it."""

    def note(attribute: str, value: object) -> Callable[[Any], Any]:
        def decorate(kernel: Any) -> Any:
            setattr(kernel, attribute, value)
            return kernel

        return decorate

    def autotune(configs: Any = (), *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        return note("autotune_configs", list(configs))

    def heuristics(values: dict[str, Any]) -> Callable[[Any], Any]:
        return note("heuristic_names", list(values))

    for module in (triton, triton.runtime, sys.modules["triton.runtime.autotuner"]):
        vars(module).update(autotune=autotune, heuristics=heuristics)


def _add_extension_modules() -> None:
    """Later releases keep in `extra.cann` what this one has in `tl` and `extra.ascend`."""
    cann = ModuleType("triton.language.extra.cann")
    extension = ModuleType(f"{cann.__name__}.extension")
    for module in (libdevice, tl):
        public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
        vars(extension).update(public)
    vars(cann).update(__path__=[], extension=extension, libdevice=libdevice)
    tl.extra.cann = cann
    sys.modules[cann.__name__] = cann
    sys.modules[extension.__name__] = extension
    sys.modules[f"{cann.__name__}.libdevice"] = libdevice


def _replace_launch_cache() -> None:
    """`libentry` only speeds up launches from Python, and its module asks for a device."""
    module = ModuleType("triton.runtime.libentry")
    vars(module).update(libentry=lambda: lambda kernel: kernel, libtuner=triton.autotune)
    sys.modules[module.__name__] = triton.runtime.libentry = module


def _ignore_annotations() -> None:
    """Triton evaluates a parameter's annotation as kernel code, and fails on `torch.Tensor`."""
    generator = code_generator.CodeGenerator
    generator.visit_arg = lambda self, node: node.arg
    visit_annotated = generator.visit_AnnAssign

    def visit(self: Any, node: ast.AnnAssign) -> Any:
        if "constexpr" in ast.unparse(node.annotation) or isinstance(node.annotation, ast.Name):
            return visit_annotated(self, node)
        return self.visit_Assign(ast.Assign([node.target], node.value or ast.Constant(None)))

    generator.visit_AnnAssign = visit
