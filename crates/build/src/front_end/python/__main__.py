"""Turns `job.json` into `outcome.json`. The one argument is the manifest's folder."""

import json
import sys
from pathlib import Path
from typing import Any

from . import adapt, diagnose, lower, parameters
from .loader import Loader
from .mistake import MistakeError


def run(job: dict[str, Any], loader: Loader) -> dict[str, Any]:
    adapt.triton_to_this_machine(loader)
    kernel = parameters.find_kernel(loader, job["source"], job["function"])
    file, line = adapt.position(kernel, loader)
    arguments = parameters.argument_names(kernel, job["signature"], f"{file}:{line}")
    variants = []
    for choice in job["choices"]:
        for constants, tuned in parameters.complete(kernel, arguments, choice, f"{file}:{line}"):
            signature = {
                name: parameters.resolve_type(job["signature"][name], choice["types"])
                for name in arguments
            }
            values = parameters.python_values(kernel, arguments, constants, choice["types"])
            variant = {"types": choice["types"], "constants": constants}
            try:
                lowered = lower.to_linalg(kernel, job["function"], signature, values, job["soc"])
            except Exception as error:
                mistake = diagnose.explain(error, loader, (file, line))
                mistake.variant = variant
                raise mistake from error
            variants.append({"choice": variant, "tuned": tuned, **lowered})
    return {
        "source": loader.relative(str(loader.root / job["source"])),
        "defined_at": (file, line),
        "doc": parameters.docstring(kernel),
        "arguments": arguments,
        "variants": variants,
        # Latin-1 carries any bytes through JSON unchanged.
        "texts": {path: text.decode("latin-1") for path, text in loader.sources.items()},
    }


def main() -> None:
    # The kernel's file may change the working folder, and may parse the command line.
    outcome_file = Path("outcome.json").absolute()
    loader = Loader(Path(sys.argv.pop()))
    job = json.loads(Path("job.json").read_bytes())
    outcome: dict[str, Any]
    try:
        outcome = {"Ok": run(job, loader)}
    except MistakeError as mistake:
        outcome = {"Err": mistake.as_json()}
    except (Exception, SystemExit) as error:
        outcome = {"Err": diagnose.explain(error, loader, None).as_json()}
    outcome_file.write_text(json.dumps(outcome))


main()
