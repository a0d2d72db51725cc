"""Matches the manifest's signature and constants to the Python function's parameters."""

import difflib
import inspect
from collections.abc import Iterable
from typing import Any

import triton

from . import diagnose
from .constants import ANY, Constants, decode, encode, encode_all, encode_options
from .loader import Loader
from .mistake import MistakeError


def find_kernel(loader: Loader, source: str, function: str) -> Any:
    module = loader.import_file(source)
    if (error := loader.undefined.get((module.__name__, function))) is not None:
        raise diagnose.explain(error, loader, None)
    if (kernel := _unwrap(vars(module).get(function))) is not None:
        return kernel
    if function in vars(module):
        message = f"`{function}` in {source} is not a kernel: it has no @triton.jit"
    else:
        message = f"{source} defines no `{function}`"
    kernels = [name for name, value in vars(module).items() if _unwrap(value) is not None]
    raise MistakeError(message + _suggest(function, kernels, "kernels"), key="function")


def docstring(kernel: Any) -> str:
    return inspect.getdoc(kernel.fn) or ""


def argument_names(kernel: Any, signature: dict[str, str], defined_at: str) -> list[str]:
    """The run-time arguments, in the function's order."""
    _refuse_unknown(kernel, signature, "signature", defined_at)
    for parameter in kernel.params:
        if parameter.is_constexpr and parameter.name in signature:
            raise MistakeError(
                f"`{parameter.name}` is a tl.constexpr ({defined_at}); "
                "move it from `signature` to `constants`",
                key="signature",
            )
    return [name for name in kernel.arg_names if name in signature]


def complete(
    kernel: Any, arguments: list[str], choice: dict[str, Any], defined_at: str
) -> list[tuple[Constants, Constants, bool]]:
    """Adds what the manifest leaves out: gives constants, options, and whether `autotune` chose."""
    given: Constants = choice["constants"]
    _refuse_unknown(kernel, given, "constants", defined_at)
    open_parameters = [p for p in kernel.params if p.name not in given and p.name not in arguments]
    results = []
    for tuned, options in _autotune_choices(kernel, given, [p.name for p in open_parameters]):
        constants = {**given, **tuned}
        for parameter in open_parameters:
            if parameter.name in tuned:
                continue
            is_heuristic = parameter.name in getattr(kernel, "heuristic_names", ())
            if is_heuristic or not (parameter.is_constexpr and parameter.has_default):
                raise _missing(parameter, is_heuristic, defined_at)
            if (default := encode(parameter.default, kernel)) is not None:
                constants[parameter.name] = default
        results.append((constants, options, bool(tuned)))
    return results


def resolve_type(spelling: str, types: dict[str, str]) -> str:
    name = spelling.removeprefix("*")
    return spelling.removesuffix(name) + types.get(name, name)


def python_values(
    kernel: Any, arguments: list[str], constants: Constants, types: dict[str, str]
) -> dict[str, Any]:
    return {
        p.name: decode(constants[p.name], types, kernel) if p.name in constants else p.default
        for p in kernel.params
        if p.name not in arguments or constants.get(p.name, ANY) != ANY
    }


def hint(failure: str, given: Constants) -> str:
    """For a constant that was probably meant as something else."""
    for name, constant in given.items():
        if "text" in constant and constant != ANY and "'str' object is not callable" in failure:
            return f'; a function is written as in `{name} = {{ function = "{constant["text"]}" }}`'
        if "tuple" in constant:
            return (
                f"\n`{name}` is one tuple; for several values write "
                f"`constants = [{{ {name} = 64 }}, {{ {name} = 128 }}]`"
            )
    return ""


def contradictions(kernel: Any, signature: dict[str, str]) -> list[str]:
    """A message for each argument that Triton would pass as its annotation says instead."""
    messages = []
    for parameter in kernel.params:
        name, annotated = parameter.name, parameter.annotation_type
        annotated = "i1" if annotated == "u1" else annotated
        # Triton also finds "int" in an annotation such as `tl.pointer_type`.
        if annotated[1:].isdigit() and signature.get(name, annotated) != annotated:
            messages.append(
                f"`{name}` is annotated {parameter.annotation}, but the manifest makes it "
                f'{signature[name]}; write `{name} = "{annotated}"` to compute as Python does'
            )
    return messages


def _unwrap(value: Any) -> Any:
    """The kernel under decorators that keep it in `fn`."""
    seen = set()
    while not isinstance(value, triton.JITFunction):
        if id(value) in seen or not isinstance(value, triton.KernelInterface):
            return None
        seen.add(id(value))
        value = getattr(value, "fn", None)
    return value


def _autotune_choices(
    kernel: Any, given: Constants, wanted: list[str]
) -> list[tuple[Constants, Constants]]:
    """Constants with their options. Of configurations that differ only in options, the first."""
    configs = [
        (encode_all(config.kwargs, kernel), encode_options(config.all_kwargs(), kernel))
        for config in getattr(kernel, "autotune_configs", ())
    ]
    agreeing = [
        (c, o) for c, o in configs if all(given.get(name, c[name]) == c[name] for name in c)
    ]
    choices: list[tuple[Constants, Constants]] = []
    for config, options in agreeing or configs:
        choice = {name: config[name] for name in wanted if name in config}
        if all(choice != earlier for earlier, _ in choices):
            choices.append((choice, options if agreeing else {}))
    return choices or [({}, {})]


def _refuse_unknown(kernel: Any, names: Iterable[str], key: str, defined_at: str) -> None:
    for name in names:
        if name not in kernel.arg_names:
            message = f"`{kernel.__name__}` ({defined_at}) has no parameter `{name}`"
            raise MistakeError(message + _suggest(name, kernel.arg_names, "parameters"), key=key)


def _missing(parameter: Any, is_heuristic: bool, defined_at: str) -> MistakeError:
    name = parameter.name
    if is_heuristic:
        message = (
            f"@triton.heuristics computes `{name}` ({defined_at}) in Python at each launch; "
            "list the values that you need in `constants`, and select one when you launch"
        )
    elif parameter.is_constexpr:
        message = (
            f"the tl.constexpr `{name}` ({defined_at}) has no value; "
            f"give it one, as in `constants = [{{ {name} = 128 }}]`"
        )
    else:
        return MistakeError(
            f"the parameter `{name}` ({defined_at}) has no type; "
            f'add it to `signature`, as in `{name} = "i32"` or `{name} = "*fp16"`',
            key="signature",
        )
    return MistakeError(message, key="constants")


def _suggest(name: str, known: list[str], what: str) -> str:
    by_lower_case = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"; did you mean `{by_lower_case[close[0]]}`?"
    return f"; its {what} are {', '.join(known)}" if known else f"; it has no {what}"
