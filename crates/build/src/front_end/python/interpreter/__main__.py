"""Turns `job.json` into a verdict on each launch. The one argument is the manifest's folder."""

import codecs
import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from .. import adapt, diagnose, parameters, variables
from ..loader import Loader
from ..mistake import MistakeError
from . import compare, dump
from .dump import Launch
from .trial import CannotRunError


def refuse_changed_sources(launch: Launch, kernel: Any, loader: Loader) -> None:
    own = loader.relative(kernel.fn.__code__.co_filename)
    for path in loader.sources if launch.record["knows_imports"] else [own]:
        text = loader.sources.get(path, b"").removeprefix(codecs.BOM_UTF8)
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if hashlib.sha256(text).hexdigest() not in launch.record["sources"]:
            raise CannotRunError(
                f"{path} has changed since the launch's kernel was compiled, or is another "
                "kernel's source; compile and dump again"
            )


def verdict(launch: Launch, kernel: Any, loader: Loader) -> dict[str, Any]:
    record, names = launch.record, list(launch.arguments())
    values = parameters.python_values(kernel, names, record["constants"], record["types"])
    # A bundle has the value of an argument that only some variants fix as text.
    for name in values.keys() & names:
        if isinstance(text := values[name], str):
            values[name] = json.loads(text.replace("inf", "Infinity"))
    return compare.judge(
        launch,
        kernel,
        values,
        lambda file: loader.relative(file) if loader.is_users(file) else None,
    )


def main() -> None:
    outcome_file = Path("outcome.json").absolute()
    loader = Loader(Path(sys.argv.pop()))
    job = json.loads(Path("job.json").read_bytes())
    adapt.triton_to_this_machine(loader)
    variables_read = variables.record_reads(loader.is_users)
    kernels: dict[str, Any] = {}
    verdicts = []
    for path in job["launches"]:
        try:
            launch = dump.read(path)
            if (function := launch.record["function"]) not in kernels:
                kernels[function] = parameters.find_kernel(loader, job["source"], function)
            refuse_changed_sources(launch, kernels[function], loader)
            verdicts.append(verdict(launch, kernels[function], loader))
        except (CannotRunError, MistakeError) as error:
            verdicts.append({"unknown": str(error)})
        except (Exception, SystemExit) as error:
            verdicts.append({"unknown": str(diagnose.explain(error, loader, None))})
    if names := ", ".join(variables.reported(variables_read)):
        for each in verdicts:
            if "differs" in each:
                each["differs"] += (
                    f"; the sources read {names} from the environment: set it as when compiling"
                )
    outcome_file.write_text(json.dumps(verdicts))


main()
