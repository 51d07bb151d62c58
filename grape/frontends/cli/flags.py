"""Flags from the declarations of the options and of a plugin's parameters, and requests from the parsed flags.

A flag that is not given is None, so defaults live only in the declarations.
"""

import argparse
import re
from typing import Any, NoReturn

from grape.errors import GrapeError
from grape.loading.options import ReadOptions
from grape.options import declared_options, flag_of, value_type
from grape.request import GRAPH_OPTIONS, GraphRequest, options_and_parameters

GRAPH_HELP = "a file, a folder of parts, a store, or a dataset such as kron:20"


class Parser(argparse.ArgumentParser):
    """Raises its complaints, so that one rank reports them and not all."""

    def __init__(self, **settings: Any) -> None:
        as_written = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, conflict_handler="resolve", formatter_class=as_written, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise GrapeError(f"{message}. See `{self.prog} --help`")


def add_options(section: Any, group: type, leave_out: tuple[str, ...] = (), only: tuple[str, ...] = ()) -> None:
    """Give a parser, or a section of its help, a flag for each option of a dataclass."""
    for name, option in declared_options(group).items():
        if option.python_only or name in leave_out or (only and name not in only):
            continue
        flag, text, kind = flag_of(name), option.help.replace("%", "%%"), value_type(group, name)
        if option.opposite:
            switch = section.add_mutually_exclusive_group()
            switch.add_argument(flag, dest=name, action="store_true", default=None)
            switch.add_argument(option.opposite, dest=name, action="store_false", default=None, help=text)
        elif kind is bool:
            section.add_argument(flag, action="store_true", default=None, help=text)
        elif option.choices:
            section.add_argument(flag, type=str.lower, choices=option.choices, metavar=option.metavar, help=text)
        else:
            section.add_argument(flag, type=kind, metavar=option.metavar, help=text)


def add_reading(parser: Parser) -> None:
    add_options(parser.add_argument_group("reading the graph"), ReadOptions)


def add_ranks(group: Any) -> None:
    group.add_argument("--ranks", type=int, metavar="N", help="start N ranks, in place of typing mpirun -n N")


def add_parameters(parser: Parser) -> None:
    text = "set a parameter of the plugin; the only way where its name is also a flag of the engine"
    parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE", help=text)


def graph_request(arguments: argparse.Namespace) -> GraphRequest:
    return GraphRequest.of(arguments.graph, **options_and_parameters(vars(arguments), GRAPH_OPTIONS)[0])


def plugin_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name[1:]: value for name, value in vars(arguments).items() if name.startswith(".")}
    for setting in arguments.param:
        name, equals, value = setting.partition("=")
        if not equals:
            raise GrapeError(f"--param takes NAME=VALUE, not {setting!r}")
        given[name.replace("-", "_")] = value
    return given


def add_plugin_flags(parser: Parser, wanted: str) -> None:
    """Give the parser a flag for each parameter of the plugin. Their destinations start with a dot."""
    from grape.plugin import registry
    from grape.plugin.parameters import parameters_of

    plugin = _plugin(parser, wanted)
    description, flagged = [registry.summary(plugin)], []
    for parameter in parameters_of(plugin).values():
        if parameter.flag in parser._option_string_actions:
            name = parameter.name
            description.append(f"{parameter.flag} is the engine's flag: set the plugin's by --param {name}=VALUE")
        else:
            flagged.append(parameter)
    # argparse takes a percent sign as the start of a placeholder.
    section = parser.add_argument_group(wanted, "\n".join(description).replace("%(prog)", "% (prog)"))
    for parameter in flagged:
        how: dict[str, Any] = {"metavar": "ID,ID|FILE" if parameter.is_vertex_list else parameter.name.upper()}
        if parameter.kind is bool:
            has_opposite = parameter.flag.replace("--", "--no-", 1) not in parser._option_string_actions
            how = {"action": argparse.BooleanOptionalAction if has_opposite else "store_true"}
        text = parameter.help_line.replace("%", "%%")
        section.add_argument(parameter.flag, dest=f".{parameter.name}", default=argparse.SUPPRESS, help=text, **how)


def _plugin(parser: Parser, wanted: str) -> type:
    """`check` also takes partitioners."""
    if parser.prog == "grape check":
        from grape.tools.checking.subject import find_checked

        return find_checked(wanted)
    from grape.plugin import registry
    from grape.plugin.traits import Plugin

    return registry.find("algorithm", wanted, Plugin)
