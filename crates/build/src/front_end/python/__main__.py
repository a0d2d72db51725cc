"""Turns `job.json` into `outcome.json`. The one argument is the manifest's folder."""

import json
import sys
from pathlib import Path
from typing import Any

from . import adapt, diagnose, lower, parameters, variables
from .loader import Loader
from .mistake import MistakeError


def run(job: dict[str, Any], loader: Loader) -> dict[str, Any]:
    adapt.triton_to_this_machine(loader)
    variables_read = variables.record_reads(loader.is_users)
    kernel = parameters.find_kernel(loader, job["source"], job["function"])
    file, line = adapt.position(kernel, loader)
    arguments = parameters.argument_names(kernel, job["signature"], f"{file}:{line}")
    variants = []
    for choice in job["choices"]:
        completed = parameters.complete(kernel, arguments, choice, f"{file}:{line}")
        for constants, tuned_options, tuned in completed:
            options = tuned_options if job["options"] is None else job["options"]
            signature = {
                name: parameters.resolve_type(job["signature"][name], choice["types"])
                for name in arguments
            }
            values = parameters.python_values(kernel, arguments, constants, choice["types"])
            variant = {"types": choice["types"], "constants": constants}
            try:
                lowered = lower.to_linalg(
                    kernel, job["function"], signature, values, options, job["soc"]
                )
            except Exception as error:
                mistake = diagnose.explain(error, loader, (file, line))
                mistake.args = (f"{mistake}{parameters.hint(str(mistake), choice['constants'])}",)
                mistake.variant = variant
                raise mistake from error
            for each in filter(
                None, (lowered, lowered.get("unmended"), lowered.get("with_copies"))
            ):
                each["remarks"] += [
                    {"file": file, "line": line, "message": message}
                    for message in parameters.contradictions(kernel, signature)
                ]
            variants.append({"choice": variant, "tuned": tuned, "options": options, **lowered})
    return {
        "source": loader.relative(str(loader.root / job["source"])),
        "defined_at": (file, line),
        "doc": parameters.docstring(kernel),
        "arguments": arguments,
        "variants": variants,
        "absent": sorted(loader.absent),
        "replaced": loader.replaced,
        "variables": dict.fromkeys(variables.reported(variables_read)),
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
