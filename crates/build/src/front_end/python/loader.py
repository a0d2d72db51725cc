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

from .placeholder import PlaceholderModule

# Wrappers use these even where the import is guarded.
ALWAYS_REPLACED = ("torch", "torch_npu")


class Loader(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Loads the user's files, records them, and replaces the imports that they cannot get."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.sources: dict[str, bytes] = {}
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
        if spec is None or spec.origin is None or not spec.origin.endswith(".py"):
            return spec
        if not any(Path(spec.origin).is_relative_to(folder) for folder in self._library_folders):
            spec.loader = self
        return spec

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
                for name in _bound_names(statement):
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
        (__file__, "<frozen importlib._")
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


def _bound_names(node: ast.AST) -> list[str]:
    """The module-level names that a statement binds."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return []
    return [name for child in ast.iter_child_nodes(node) for name in _bound_names(child)]
