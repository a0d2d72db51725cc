"""Triton's IR, read from its text, which has one operation a line."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

VALUE = re.compile(r"%[\w.$-]+(?:#\d+)?")
OPERATION = re.compile(r'\s*(?:(%[^=]*?) = )?"?([a-z_]+\.[\w.]+)"?(.*)')
POSITION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):\d+')


@dataclass(eq=False)
class Value:
    name: str
    op: "Op"
    index: int
    is_argument: bool = False
    """Whether it belongs to a region of `op`, rather than being a result."""
    users: list["Op"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return "argument" if self.is_argument else self.op.name


@dataclass(eq=False)
class Op:
    name: str
    text: str
    """What follows the name, without the location."""
    location: str
    number: int
    """Its line in the module, from 0."""
    parent: "Op | None"
    region: int
    """Which of the parent's regions it is in."""
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    arguments: list[Value] = field(default_factory=list)
    body: list["Op"] = field(default_factory=list)

    @property
    def types(self) -> list[str]:
        return re.findall(r"(?:tensor<[^ ]*>|!tt\.ptr<[^ ]*>|\b(?:i|b?f)\d+\b)", self.signature)

    @property
    def signature(self) -> str:
        return self.text.rpartition(" : ")[2]

    def integers(self, attribute: str) -> list[int]:
        """The value of an attribute that is an integer or an array of them."""
        found = re.search(rf"\b{attribute} = (?:array<i\d+:?([^>]*)>|(-?\d+))", self.text)
        return (
            [int(each) for each in re.findall(r"-?\d+", found[1] or found[2] or "")]
            if found
            else []
        )

    def ancestors(self) -> Iterator["Op"]:
        """Itself, and each operation around it."""
        op: Op | None = self
        while op is not None:
            yield op
            op = op.parent


def shape(type_: str) -> list[int]:
    """Empty for a scalar. A block pointer has the shape of its block."""
    found = re.search(r"tensor<((?:\d+x)+)", type_)
    return [int(side) for side in found[1].split("x")[:-1]] if found else []


def element(type_: str) -> str:
    return str(re.findall(r"(?:i|b?f)\d+", type_)[-1])


class Locations:
    """The `loc(...)` that ends each line of a module."""

    def __init__(self, text: str) -> None:
        self._aliases = dict(re.findall(r"^(#loc\d*) = loc\((.*)\)$", text, re.MULTILINE))

    @staticmethod
    def split(line: str) -> tuple[str, str]:
        found = re.search(r" loc\((#loc\d*|unknown)\)$", line)
        return (line[: found.start()], found[0]) if found else (line, "")

    def expand(self, location: str) -> str:
        return re.sub(
            r"#loc\d*", lambda alias: self.expand(self._aliases.get(alias[0], "")), location
        )


def places_of(module: str, pattern: str) -> set[str]:
    """The locations of the lines that match, in the text of a module of any dialect."""
    locations = Locations(module)
    lines = filter(re.compile(pattern).search, module.splitlines())
    return {locations.expand(Locations.split(line)[1]) for line in lines}


def position(location: str) -> tuple[str, int] | None:
    """The innermost place in the user's own files."""
    for file, line in POSITION.findall(location):
        if not file.startswith("triton/language/"):
            # MLIR writes a byte outside ASCII as a backslash and two hex digits.
            escaped = re.sub(r"\\([0-9A-F]{2})", r"\\x\1", file)
            name = escaped.encode().decode("unicode_escape").encode("latin-1")
            return os.fsdecode(name), int(line)
    return None


class Module:
    def __init__(self, text: str) -> None:
        self.lines = text.splitlines()
        self.locations = Locations(text)
        self.ops: list[Op] = []
        self._open: list[Op] = []
        self._regions: dict[Op, int] = {}
        # A name is used again only after its value has gone out of scope.
        self._values: dict[str, Value] = {}
        for number, line in enumerate(self.lines):
            self._read(number, *Locations.split(line))

    def named(self, *names: str) -> list[Op]:
        return [op for op in self.ops if op.name in names]

    def _read(self, number: int, line: str, location: str) -> None:
        start = line.lstrip()
        if start.startswith("}") and self._open:
            op = self._open[-1]
            if start.endswith("{"):
                self._regions[op] += 1
                return
            self._open.pop()
            op.location = location
            op.text += start if " : " in start else ""
            self._values.update((each.name, each) for each in op.results)
        elif start.startswith("^") and self._open:
            self._define(self._open[-1], re.findall(r"(%[\w.$-]+):", start))
        elif found := OPERATION.fullmatch(line):
            self._add(number, found[1] or "", found[2], found[3], location)

    def _add(self, number: int, results: str, name: str, text: str, location: str) -> None:
        parent = self._open[-1] if self._open else None
        op = Op(name, text, location, number, parent, self._regions[parent] if parent else 0)
        self.ops.append(op)
        if parent is not None:
            parent.body.append(op)
        code = re.sub(r'"(?:[^"\\]|\\.)*"', "", text)
        declared = re.findall(r"(%[\w.$-]+)(?: =|:)", code) if code.endswith("{") else []
        used = [each for each in VALUE.findall(code) if each not in declared]
        op.operands = [self._values[each] for each in used if each in self._values]
        for operand in op.operands:
            operand.users.append(op)
        self._define(op, declared)
        for result in filter(None, results.split(", ")):
            stem, _, count = result.partition(":")
            names = [f"{stem}#{each}" for each in range(int(count))] if count else [stem]
            op.results += [Value(each, op, len(op.results) + at) for at, each in enumerate(names)]
        if code.endswith("{"):
            self._open.append(op)
            self._regions[op] = 0
        else:
            self._values.update((each.name, each) for each in op.results)

    def _define(self, op: Op, names: list[str]) -> None:
        for name in names:
            op.arguments.append(Value(name, op, len(op.arguments), is_argument=True))
            self._values[name] = op.arguments[-1]
