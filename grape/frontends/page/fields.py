"""The page's controls, from the declarations of the engine's options and of a plugin's parameters."""

from typing import Any, Literal

from grape.errors import GrapeError
from grape.loading.options import ReadOptions
from grape.options import PartitionOptions, ResultOptions, RunOptions, declared_options, flag_of, value_type
from grape.plugin.parameters import REQUIRED, Parameter, Pattern, Vertex
from grape.request import RUN_OPTIONS
from grape.tools.checking.request import CheckRequest

RANKS, MAX_RANKS = 4, 64
_DECLARED = {
    name: (group, option)
    for group in (ReadOptions, PartitionOptions, RunOptions, ResultOptions)
    for name, option in declared_options(group).items()
    if not option.python_only
}
FLAGS = [flag_of(name) for name in (*RUN_OPTIONS, *declared_options(CheckRequest), "param", "restarts")]


def _parameter(name: str) -> Parameter:
    """An option, which is then shown and parsed as a parameter is. One that names a file has the kind of a pattern."""
    group, option = _DECLARED[name]
    kind = Literal[option.choices] if option.choices else value_type(group, name)
    high = option.high if option.high < 2**53 else None
    return Parameter(None, option.help, option.low, high, None, name, Pattern if option.metavar == "FILE" else kind)


SECTIONS = {
    "running": [
        Parameter(RANKS, low=1, high=MAX_RANKS, name="ranks", kind=int),
        *map(_parameter, ("fragments", "shuffle", "replicas")),
    ],
    "more": [*map(_parameter, ("seed", "balance", "imbalance", "max_supersteps", "debug", "exact_ids"))],
    "reading": [_parameter(name) for name, (group, _) in _DECLARED.items() if group is ReadOptions],
}


def field(parameter: Parameter, is_option: bool = False) -> dict[str, Any]:
    """A control. `flags` has what to call each flag that it stands for, where a message names that."""
    default, label = parameter.default, parameter.name.replace("_", " ")
    if default is REQUIRED:
        default = "the smallest id" if parameter.kind is Vertex else "needed"
    flags = {parameter.flag: f"{label}: true" if parameter.kind is bool else label}
    if is_option and parameter.name in _DECLARED and (opposite := _DECLARED[parameter.name][1].opposite):
        flags[opposite] = f"{label}: false"
    return {
        "name": parameter.name,
        "label": label,
        "flags": flags,
        "help": "; ".join(filter(None, [parameter.help, _range(parameter.low, parameter.high)])),
        "choices": ["true", "false"] if parameter.kind is bool else list(parameter.choices),
        "is_file": parameter.kind is Pattern,
        "default": getattr(default, "name", default),  # an Enum's member goes by its name
    }


def _range(low: float | None, high: float | None) -> str:
    if low is None:
        return "" if high is None else f"at most {high:,}"
    return f"at least {low:,}" if high is None else f"{low:,} to {high:,}"


def typed_values(settings: dict[str, Any], section: str) -> dict[str, str]:
    typed = settings.get(section, {})
    if not isinstance(typed, dict) or not all(name.isidentifier() and isinstance(typed[name], str) for name in typed):
        raise GrapeError(f"the {section} settings must be text, by name")
    return typed


def options_in(settings: dict[str, Any], section: str) -> dict[str, Any]:
    """The options of a section that the user has set, each in its type."""
    offered, typed = {parameter.name: parameter for parameter in SECTIONS[section]}, typed_values(settings, section)
    if not typed.keys() <= offered.keys():
        raise GrapeError(f"the {section} settings are: {', '.join(offered)}")
    return {name: offered[name].parsed(text) for name, text in typed.items()}


def as_flags(options: dict[str, Any], parameters: dict[str, str]) -> list[str]:
    words = []
    for name, value in options.items():
        if value is True:
            words.append(flag_of(name))
        elif value is not False:
            words += [f"{flag_of(name)}={value}"] if str(value).startswith("-") else [flag_of(name), str(value)]
        elif opposite := _DECLARED[name][1].opposite:
            words.append(opposite)
    return words + [word for name, value in parameters.items() for word in ("--param", f"{name}={value}")]
