"""A pytest plugin that runs a repeatable sample of a suite under `ascend-aot python`, and counts.

Load it with `-p sample_suite`. docs/coverage.md has the commands.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Generator
from typing import Any

import pytest
import torch
import triton

LEFT_OUT = {"CannOperatorError": "needs CANN", "StubError": "needs a stubbed package"}

launched: set[str] = set()
outcomes: dict[str, tuple[str, str]] = {}


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--cases-per-file", type=int, default=1)


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    """A hash of its name chooses each case."""
    files = defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):
        files[item.path].append(item)
    count = config.getoption("cases_per_file")
    items[:] = [item for path in sorted(files) for item in files[path][:count]]


@pytest.fixture(autouse=True)
def note_launches(request: Any, monkeypatch: Any) -> Generator[None]:
    run = triton.JITFunction.run

    def noting_run(*args: Any, **kwargs: Any) -> Any:
        launched.add(request.node.nodeid)
        return run(*args, **kwargs)

    monkeypatch.setattr(triton.JITFunction, "run", noting_run)
    torch.manual_seed(0)
    yield
    # Some files leave it set, and their own suite runs each file in a process of its own.
    torch.set_default_device(None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if call.excinfo is not None:
        kinds = [kind.__name__ for kind in call.excinfo.type.__mro__]
        cause = next((LEFT_OUT[kind] for kind in kinds if kind in LEFT_OUT), None)
        outcome = cause or (report.outcome if item.nodeid in launched else "no launch")
        outcomes[item.nodeid] = (outcome, " ".join(call.excinfo.exconly().split())[:400])
    elif call.when == "call":
        outcomes[item.nodeid] = ("passed" if item.nodeid in launched else "no launch", "")
    return report


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for name, (outcome, reason) in outcomes.items():
        if outcome != "passed":
            terminalreporter.line(f"{outcome}: {name}: {reason}")
    terminalreporter.line(str(dict(Counter(outcome for outcome, _ in outcomes.values()))))
