"""Runs as `sitecustomize`, and changes PyTorch and Triton when the program imports them."""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from .settings import FOLDER, SETTINGS
from .stubs import StubFinder

ADAPTERS = {"torch": ".npu", "triton": ".driver"}
"""By package, our module whose `install` runs once that package is imported."""


class _Adapter(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self._searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ADAPTERS or self._searching:
            return None
        # The toolchain's Triton, even if this Python has one of its own.
        if name == "triton":
            spec = PathFinder.find_spec(name, [SETTINGS.toolchain_packages])
        else:
            spec = self._find_as_usual(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                importlib.import_module(ADAPTERS[name], __package__).install()

            vars(spec.loader)["exec_module"] = execute_and_adapt
        return spec

    def _find_as_usual(self, name: str) -> ModuleSpec | None:
        self._searching = True
        try:
            return importlib.util.find_spec(name)
        finally:
            self._searching = False


def start() -> None:
    sys.meta_path[:0] = [_Adapter(), StubFinder()]
    # Last, so that it supplies only what Triton needs and this Python lacks.
    sys.path.append(SETTINGS.toolchain_packages)

    others = [folder for folder in sys.path if folder != str(FOLDER)]
    shadowed = PathFinder.find_spec("sitecustomize", others)
    if shadowed is not None and shadowed.loader is not None:
        shadowed.loader.exec_module(importlib.util.module_from_spec(shadowed))
