"""Small random kernels. Every statement keeps every variable's type, so any can be left out."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

BLOCK = 4096
"""The elements of each tensor that belong to one block."""

PARAMETERS = "A, B, I, U, Y, Z, S, m, n, lo, flag, rounds"


@dataclass
class Statement:
    text: str
    body: list["Statement"] = field(default_factory=list)

    def lines(self, indent: str) -> list[str]:
        inner = [line for each in self.body for line in each.lines(indent + "    ")]
        return [indent + self.text, *inner]


@dataclass
class Kernel:
    name: str
    types: dict[str, str]
    scalars: dict[str, int]
    grid: int
    start: list[str]
    body: list[Statement]

    def source(self) -> str:
        lines = [f"    {line}" for line in self.start]
        lines += [line for each in self.body for line in each.lines("    ")]
        return "\n".join(["@triton.jit", f"def {self.name}({PARAMETERS}):", *lines, ""])


class Generator:
    """`a` and `b` are f32 tiles, `i` and `j` are i32 tiles, and `s` is an f32 scalar."""

    def __init__(self, seed: int) -> None:
        self.seed, self.random = seed, random.Random(seed)
        self.has_dot = self.random.random() < 0.3
        shapes = [(16, 16), (32, 16), (16, 32)]
        if not self.has_dot:
            shapes += [(0, 8), (0, 16), (0, 64), (0, 100), (0, 256), (4, 16), (8, 8), (3, 24)]
        self.rows, self.columns = self.random.choice(shapes)
        self.shape = (self.rows, self.columns) if self.rows else (self.columns,)
        self.counters: list[str] = []

    def pick(self, *choices: str | Callable[[], str]) -> str:
        choice = self.random.choice(choices)
        return choice if isinstance(choice, str) else choice()

    def kernel(self) -> Kernel:
        rows, columns, between = self.rows, self.columns, self.random.randint
        start = [
            f"base = tl.program_id(0) * {BLOCK}",
            f"c = tl.arange(0, {columns})" + ("[None, :]" if rows else ""),
            f"r = tl.arange(0, {rows})[:, None]" if rows else "r = 0",
            f"at = base + r * {columns} + c",
            "a = tl.load(A + at).to(tl.float32)",
            "b = tl.load(B + at).to(tl.float32)",
            "i = tl.load(I + at).to(tl.int32)",
            "j = at - base",
            "s = 1.5",
        ]
        body = [each for _ in range(between(2, 5)) for each in self.statements(0)]
        body += [
            Statement(f"tl.store(Y + at, {self.pick('a', 'a', 'a + b')}{self.store_mask()})"),
            Statement(f"tl.store(Z + at, {self.pick('i', 'i', 'i + j')}{self.store_mask()})"),
            Statement("tl.store(S + base, s)"),
        ]
        real = self.pick("fp32", "fp16", "bf16")
        types = {
            "A": real,
            "B": real,
            "I": self.pick("i32", "i32", "i16", "i8", "i64"),
            "U": self.pick("u8", "u16", "u32"),
            "Y": self.pick("fp32", real),
            "Z": "i32",
            "S": "fp32",
        }
        scalars = {
            "m": between(1, max(rows, 1)),
            "n": between(1, columns),
            "lo": between(0, columns // 2),
            "flag": between(0, 1),
            "rounds": between(0, 4),
        }
        return Kernel(f"k{self.seed}", types, scalars, between(1, 2), start, body)

    def statements(self, depth: int) -> list[Statement]:
        chance = self.random.random()
        if depth > 1 or chance > 0.35:
            return [Statement(self.simple())]
        if chance < 0.18:
            counter = f"k{depth}"
            self.counters.append(counter)
            span = self.pick("range(rounds)", "range(3)", "range(1, rounds, 2)", "range(3, 0, -1)")
            loop = Statement(f"for {counter} in {span}:", self.block(depth))
            self.counters.pop()
            return [loop]
        test = self.pick(
            "flag", "flag == 0", "n > lo", "s > 1", *(f"{k} > 1" for k in self.counters)
        )
        branches = [Statement(f"if {test}:", self.block(depth))]
        if self.random.random() < 0.4:
            branches.append(Statement("else:", self.block(depth)))
        return branches

    def block(self, depth: int) -> list[Statement]:
        count = self.random.randint(1, 3)
        return [each for _ in range(count) for each in self.statements(depth + 1)]

    def simple(self) -> str:
        if self.has_dot and self.random.random() < 0.3:
            return f"{self.pick('a =', 'a +=', 'b =')} {self.dot()}"
        counter = self.counters[-1] if self.counters else "0"
        return self.pick(
            lambda: f"a = {self.real(2)}",
            lambda: f"a {self.pick('+=', '-=', '*=')} {self.real(2)}",
            lambda: f"a += {self.load('A')}.to(tl.float32)",
            lambda: f"b = {self.real(2)}",
            lambda: f"i = {self.whole(2)}",
            lambda: f"{self.pick('i', 'j')} += {self.whole(2)}",
            lambda: f"s {self.pick('=', '+=')} {self.fold()}({self.real(1)})",
            lambda: self.pick("a, b = b, a", "i, j = j, i", "b = a"),
            lambda: f"tl.store(S + base + 1 + {counter}, {self.fold()}({self.real(0)}))",
            lambda: f"tl.store(Y + at + 1024, {self.real(1)}{self.store_mask()})",
        )

    def fold(self) -> str:
        return self.pick("tl.sum", "tl.max", "tl.min")

    def axis(self) -> int:
        return self.random.randrange(len(self.shape))

    def mask(self) -> str:
        masks = ["c < n", "c < n", "c >= lo", "(c >= lo) & (c < n)", "c + lo <= n", "c > lo"]
        if self.rows:
            masks += ["r < m", "(r < m) & (c < n)", "(r >= 1) & (c < n)", "c <= r"]
        return self.pick(*masks, "(c < n) & (flag > 0)", "(c < lo) | (c >= n)", self.condition)

    def store_mask(self) -> str:
        return f", mask={self.mask()}" if self.random.random() < 0.3 else ""

    def load(self, tensor: str) -> str:
        shift = self.pick("0", "0", "lo", "3", *(f"{k} * 16" for k in self.counters))
        places = ["at", "at", "at + c", f"base + r * {self.columns + 8} + c"]
        if self.rows:
            places += [f"base + c * {self.rows} + r", "base + r * n + c"]
        place = self.pick(*places, "base + (j & 63)", "at - c + c % 5", "at - c + c // 2")
        mask = f", mask={self.mask()}, other={self.pick('0', '0', '1', '-2')}"
        return f"tl.load({tensor} + {shift} + ({place}){self.pick('', mask, mask)})"

    def condition(self) -> str:
        return self.pick("a > b", "a <= 0", "i < j", "i != 3", "c < n", "b >= s", "(i & 1) == 0")

    def real(self, depth: int) -> str:
        if depth == 0:
            return self.pick("a", "b")

        def x() -> str:
            return self.real(self.random.randrange(depth))

        return self.pick(
            lambda: f"({x()} {self.pick('+', '-', '*')} {self.pick(x, x, 's', '0.75')})",
            lambda: f"({x()} / (tl.abs({x()}) + 1))",
            lambda: f"tl.{self.pick('maximum', 'minimum')}({x()}, {self.pick(x, '0.5', 's')})",
            lambda: f"tl.where({self.condition()}, {x()}, {self.pick(x, '0.0', 's')})",
            lambda: f"tl.{self.pick('abs', 'sigmoid', 'floor', 'ceil')}({x()})",
            lambda: self.pick(f"tl.exp(-tl.abs({x()}))", f"tl.sqrt(tl.abs({x()}))"),
            lambda: f"{x()}.to(tl.{self.pick('float16', 'bfloat16')}).to(tl.float32)",
            lambda: f"{self.whole(depth - 1)}.to(tl.float32)",
            lambda: f"({x()} - {self.fold()}({x()}, {self.axis()}, keep_dims=True))",
            lambda: f"tl.cumsum({x()}, {self.axis()})",
            lambda: f"{self.load(self.pick('A', 'B'))}.to(tl.float32)",
        )

    def whole(self, depth: int) -> str:
        if depth == 0:
            return self.pick("i", "j")

        def x() -> str:
            return self.whole(self.random.randrange(depth))

        unsigned = self.pick("", " >> 3", " + 7", " & 0x7F0", " // 3")
        return self.pick(
            lambda: f"({x()} {self.pick('+', '-', '*', '&', '|', '^')} {self.pick(x, 'n', '5')})",
            lambda: f"(({x()} & 4095) {self.pick('//', '%')} {self.pick('n', '7', '-3')})",
            lambda: f"({x()} {self.pick('>>', '<<')} {self.pick('1', '3', 'flag')})",
            lambda: f"tl.{self.pick('maximum', 'minimum')}({x()}, {self.pick(x, 'lo')})",
            lambda: f"tl.where({self.condition()}, {x()}, {self.pick(x, '-1')})",
            lambda: f"{x()}.to(tl.{self.pick('int8', 'int16', 'int64', 'uint8')}).to(tl.int32)",
            lambda: f"tl.clamp({self.real(depth - 1)} * 4, -999.0, 999.0).to(tl.int32)",
            lambda: f"({x()} + ({self.condition()}).to(tl.int32))",
            lambda: f"({x()} + {self.fold()}({x()}, {self.axis()}, keep_dims=True))",
            lambda: f"({x()} + tl.argmax({self.real(0)}, {self.axis()}, keep_dims=True))",
            lambda: f"{self.load('I')}.to(tl.int32)",
            f"(tl.load(U + at){unsigned}).to(tl.int32)",
        )

    def dot(self) -> str:
        depth = self.random.choice([16, 32, self.columns])
        down, across = f"tl.arange(0, {depth})[:, None]", f"tl.arange(0, {depth})[None, :]"

        def load(tensor: str, place: str, *masks: str) -> str:
            other = self.pick("0", "0", "0", "1")
            mask = (
                f", mask={self.pick(*masks)}, other={other}" if self.random.random() < 0.5 else ""
            )
            shift = self.pick("0", *(f"{k} * 64" for k in self.counters))
            return f"tl.load({tensor} + base + {shift} + {place}{mask})"

        left = load("A", f"r * {depth} + {across}", "r < m", f"{across} < n", f"{across} >= lo")
        if depth == self.columns and self.random.random() < 0.5:
            left = f"{self.real(1)}.to(A.dtype.element_ty)"
        right = load("B", f"{down} * {self.columns} + c", "c < n", f"{down} < n", "c >= lo")
        if self.random.random() < 0.3:
            rows = f"tl.arange(0, {self.columns})[:, None]"
            right = f"tl.trans({load('B', f'{rows} * {depth} + {across}', f'{across} < n')})"
        return f"tl.dot({left}, {right}{self.pick('', '', ', a')})"
