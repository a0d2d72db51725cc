"""Imports a kernel file as it is, although what its Python wrappers need may be absent."""

import ast
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType

from .mistake import Position
from .placeholder import PlaceholderModule
from .statements import bound_names

# Wrappers use these even where the import is guarded.
ALWAYS_REPLACED = ("torch", "torch_npu")


class Loader(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Loads the user's files, records them, and replaces the imports that they cannot get."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.sources: dict[str, bytes] = {}
        self.absent: set[str] = set()
        """The paths at which an import looked for a module, and would have taken one."""
        self.replaced: dict[str, Position] = {}
        """By package: the first import that got a placeholder for it, PyTorch's apart."""
        self.undefined: dict[tuple[str, str], BaseException] = {}
        """By module and name: why the statement that would have bound the name failed."""
        self._trees: dict[str, ast.Module] = {}
        self._library_folders = [Path(folder) for folder in sys.path]
        self._has_placeholders = False

    def relative(self, file: str) -> str:
        """The path of a user's file as the bundle holds it."""
        return os.path.relpath(file, self.root)

    def is_users(self, file: str) -> bool:
        return file in self._trees

    def import_file(self, source: str) -> ModuleType:
        path = Path(os.path.normpath(self.root / source))
        # Inside a package the file needs its dotted name, or its relative imports fail.
        top, package = path.parent, []
        while (top / "__init__.py").is_file() and top.name.isidentifier():
            package.append(top.name)
            top = top.parent
        sys.path[:0] = [str(path.parent), str(top), str(self.root)]
        sys.meta_path.append(_Replacer(self))
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), self)

        name = ".".join([*reversed(package), path.stem])
        found = importlib.util.find_spec(name) if path.stem.isidentifier() else None
        if found is not None and found.origin == str(path):
            return importlib.import_module(name)
        name = ".".join([*reversed(package), "__kernel_file__"])
        spec = ModuleSpec(name, self, origin=str(path))
        spec.has_location = True
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        self.exec_module(module)
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        origin = spec.origin if spec is not None else None
        frame = _importing_frame()
        if frame is not None and self.is_users(frame.f_code.co_filename):
            self._note_absent(name.rpartition(".")[2], sys.path if path is None else path, origin)
        if spec is not None and (origin or "").endswith(".py") and not self._is_library(origin):
            spec.loader = self
        return spec

    def _is_library(self, path: str | None) -> bool:
        return any(Path(str(path)).is_relative_to(folder) for folder in self._library_folders)

    def _note_absent(self, stem: str, folders: Sequence[str], origin: str | None) -> None:
        """Notes each place that Python tries before `origin`, the file that it found."""
        for folder in map(os.path.abspath, folders):
            base = os.path.join(folder, stem)
            # A bare folder is a package too, where no file answers to the name.
            places = [f"{base}/__init__.py", f"{base}.py", *([] if origin else [base])]
            for place in places:
                if origin is not None and place == os.path.abspath(origin):
                    return
                if not self._is_library(folder) and not os.path.exists(place):
                    self.absent.add(self.relative(place))

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__file__)
        text = self.sources[self.relative(file)] = Path(file).read_bytes()
        self._trees[file] = ast.Module([], [])
        tree = self._trees[file] = ast.parse(text, file)
        future_flags = compile(tree, file, "exec", dont_inherit=True).co_flags
        for statement in tree.body:
            code = compile(ast.Module([statement], []), file, "exec", future_flags, True)
            try:
                exec(code, module.__dict__)
            except (Exception, SystemExit) as error:
                # Code that tests or benchmarks a kernel at import cannot work on placeholders.
                # Its names are unbound, so a kernel that does need one fails and says why.
                if isinstance(error, SyntaxError) or not self._has_placeholders:
                    raise
                for name in bound_names(statement):
                    module.__dict__.pop(name, None)
                    self.undefined[module.__name__, name] = error

    def replaces(self, name: str) -> bool:
        """Whether the module `name`, which was not found, gets a placeholder."""
        top, _, rest = name.partition(".")
        parent = sys.modules.get(name.rpartition(".")[0])
        if top not in ALWAYS_REPLACED and not isinstance(parent, PlaceholderModule):
            frame = _importing_frame()
            if frame is None or not self.is_users(frame.f_code.co_filename):
                return False
            if rest and top != "triton":
                return False
            if _is_guarded(self._trees[frame.f_code.co_filename], frame.f_lineno):
                return False
            self.replaced.setdefault(
                name, (self.relative(frame.f_code.co_filename), frame.f_lineno)
            )
        self._has_placeholders = True
        return True


class _Replacer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """The finder of last resort."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if self._loader.replaces(name) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return PlaceholderModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A placeholder has no code."""


def _importing_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(
        (__file__, "<frozen importlib.", importlib.__file__)
    ):
        frame = frame.f_back
    return frame


def _is_guarded(tree: ast.Module, line: int) -> bool:
    """Whether the file has a fallback of its own for a failure on this line."""
    return any(
        node.body[0].lineno <= line < node.handlers[0].lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.Try) and node.handlers
    )
