"""What a kernel file gets in place of a package that only its Python wrappers use."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import triton
import triton.language

REAL_NAMES: dict[str, object] = {"triton": triton, "tl": triton.language, "HAS_TRITON": True}
"""Engines import Triton through a module of their own, such as `vllm.triton_utils`."""


class Placeholder:
    """Absorbs whatever module-level code does with it. It is false, and empty."""

    def __init__(self, module: str) -> None:
        self.__missing_module__ = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return REAL_NAMES.get(name, Placeholder(self.__missing_module__))

    def __repr__(self) -> str:
        # Triton looks for words such as "const" in the text of a parameter's annotation.
        return "Placeholder"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Used as a decorator, it must leave the kernel underneath as it is.
        if len(args) == 1 and not kwargs and callable(args[0]):
            return args[0]
        return self

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return ()

    def __bool__(self) -> bool:
        return False

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def _absorb(self, *args: Any) -> "Placeholder":
        return self

    # Enough for annotations such as `torch.Tensor | None`, and for `with torch.no_grad():`.
    __getitem__ = __or__ = __ror__ = __enter__ = __exit__ = _absorb


class PlaceholderModule(ModuleType):
    """A package in which every name is a placeholder."""

    def __getattr__(self, name: str) -> Any:
        return getattr(Placeholder(self.__name__), name)


def missing_module(value: object) -> str | None:
    """The module that `value` stands in for, if it is a placeholder."""
    if isinstance(value, PlaceholderModule):
        return value.__name__
    return value.__missing_module__ if isinstance(value, Placeholder) else None
