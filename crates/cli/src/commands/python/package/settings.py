"""What the `ascend-aot` command has left beside this package."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    socket: str
    toolchain_packages: str
    soc: str
    cube_cores: int
    vector_cores: int
    memory_bytes: int
    l2_bytes: int
    filler: list[int]
    check: bool
    verify: bool
    record: bool
    stubs: list[str]


FOLDER = Path(__file__).parent.parent
SETTINGS = Settings(**json.loads((FOLDER / "settings.json").read_bytes()))
