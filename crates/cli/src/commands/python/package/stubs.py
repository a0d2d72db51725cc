"""Stand-ins for `torch_npu`, and for what cannot be imported of the packages in `--stub`."""

import ast
import importlib
import importlib.abc
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from ascend_aot_front_end.statements import bound_names

from .errors import CannOperatorError, StubError
from .settings import SETTINGS

Refusal = Callable[[str], Exception]
"""Makes the error for a use of this name."""


class Stub:
    """Lets a module load. It is false and empty, and any later use is an error that names it."""

    def __init__(self, name: str, refusal: Refusal) -> None:
        self.__name = name
        self.__refusal = refusal

    def __repr__(self) -> str:
        return f"<stub for {self.__name}>"

    def __getattr__(self, name: str) -> "Stub":
        if name.startswith(("__", "_Stub")):
            raise AttributeError(name)
        return Stub(f"{self.__name}.{name}", self.__refusal)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not (_is_importing() or "logger" in self.__name):
            self.__refuse__()
        is_decorator = len(args) == 1 and not kwargs and callable(args[0])
        return args[0] if is_decorator else self

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return ()

    def __bool__(self) -> bool:
        return False

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __getitem__(self, other: object) -> "Stub":
        return self

    def __refuse__(self, *args: object) -> NoReturn:
        raise self.__refusal(self.__name)

    __or__ = __ror__ = __getitem__
    __index__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = __refuse__
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __refuse__
    __floordiv__ = __rfloordiv__ = __truediv__ = __rtruediv__ = __enter__ = __exit__ = __refuse__


def _is_importing() -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_name == "_find_and_load" for frame, _ in frames)


def _register_operator(op_name: str, op_func: Any, *args: Any, **kwargs: Any) -> None:
    setattr(importlib.import_module("torch").ops.vllm, op_name, op_func)


ENGINE_NAMES: dict[str, Callable[[], Any]] = {
    "triton": lambda: importlib.import_module("triton"),
    "tl": lambda: importlib.import_module("triton.language"),
    "tldevice": lambda: importlib.import_module("triton.language.extra.ascend.libdevice"),
    "HAS_TRITON": lambda: True,
    "cdiv": lambda: importlib.import_module("triton").cdiv,
    "next_power_of_2": lambda: importlib.import_module("triton").next_power_of_2,
    "is_npu": lambda: lambda: True,
    "PAD_SLOT_ID": lambda: -1,
    "direct_register_custom_op": lambda: _register_operator,
}
"""What kernel files take from vLLM and SGLang, and cannot do without."""


class _StubModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if self.__name__.partition(".")[0] == "torch_npu":
            if name == "npu":
                return importlib.import_module("torch").npu
            return getattr(Stub(self.__name__, CannOperatorError), name)
        if name in ENGINE_NAMES:
            return ENGINE_NAMES[name]()
        return getattr(Stub(self.__name__, _refusal("it is not installed")), name)


def _refusal(cause: str) -> Refusal:
    return lambda name: StubError(f"the program needs `{name}`, which is a stub since {cause}")


class _TolerantLoader(SourceFileLoader):
    """Passes over a top-level statement that fails, and makes stubs of the names that it binds."""

    def exec_module(self, module: ModuleType) -> None:
        tree = ast.parse(self.get_data(self.path), self.path)
        flags = compile(tree, self.path, "exec", dont_inherit=True).co_flags
        for statement in tree.body:
            code = compile(ast.Module([statement], []), self.path, "exec", flags, True)
            try:
                exec(code, vars(module))
            except Exception as error:
                refusal = _refusal(f"{self.path}:{statement.lineno} failed with {error!r}")
                for name in bound_names(statement):
                    vars(module).setdefault(name, Stub(f"{module.__name__}.{name}", refusal))


class StubFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] == "torch_npu":
            # That provides `torch.npu`, which is `torch_npu.npu` too.
            importlib.import_module("torch")
            return ModuleSpec(name, self, is_package=True)
        if not any(f"{name}.".startswith(f"{stub}.") for stub in SETTINGS.stubs):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _TolerantLoader(name, spec.loader.path)
        return spec or ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StubModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A stub has no code."""
