"""The flags that several commands share. A flag that is not given leaves no trace, so defaults live in one place."""

import argparse
import re
from typing import Any, NoReturn

from grape.errors import GrapeError
from grape.options import BALANCES, ENGINE_OPTIONS, SHUFFLES
from grape.reading.options import FORMATS, REPEATS

GRAPH_HELP = "a file, a folder of parts, a store, or a dataset such as kron:20"


class Parser(argparse.ArgumentParser):
    """Raises its complaints, so that one rank reports them and not all."""

    def __init__(self, **settings: Any) -> None:
        defaults: dict[str, Any] = {
            "argument_default": argparse.SUPPRESS,
            "formatter_class": argparse.RawDescriptionHelpFormatter,
        }
        super().__init__(allow_abbrev=False, **(defaults | settings))
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise GrapeError(f"{message}. See `{self.prog} --help`")


def add_reading(parser: Parser) -> None:
    group = parser.add_argument_group("reading the graph")
    for name, yes, no, text in (
        ("directed", "--directed", "--undirected", "default: as the file says, else undirected"),
        ("header", "--header", "--no-header", "whether the first row names the columns; default: told from the file"),
    ):
        either = group.add_mutually_exclusive_group()
        either.add_argument(yes, dest=name, action="store_true")
        either.add_argument(no, dest=name, action="store_false", help=text)
    group.add_argument("--format", type=str.lower, choices=FORMATS, help="default: told from the name and first lines")
    group.add_argument("--vertices", metavar="FILE", help="an id a line, then any data; default: NAME.v beside NAME.e")
    group.add_argument("--unweighted", action="store_true", help="take every weight as 1")
    group.add_argument("--repeats", type=str.lower, choices=REPEATS, help="a repeated edge's weight; default: min")
    for role in ("source", "target", "weight"):
        group.add_argument(f"--{role}-column", metavar="NAME", help=f"the {role}'s column, by name or number from 1")
    group.add_argument("--seed", type=int, metavar="N", help="for all that is random; default: 0")


def add_partitioning(parser: Parser, several: bool = False) -> None:
    group = parser.add_argument_group("partitioning")
    if several:
        group.add_argument("--partitioners", "--partitioner", metavar="A,B", help="default: all that `list` shows")
        group.add_argument("--fragments", nargs="+", metavar="K", help="one count or several, as in 2,4,8")
    else:
        text = "a name from `list`, a .py file or an assignment file; default: range"
        group.add_argument("--partitioner", metavar="NAME", help=text)
        group.add_argument("--fragments", type=int, metavar="K", help="default: one for each rank")
    group.add_argument("--balance", type=str.lower, choices=BALANCES, help="a vertex weighs 1 + degree (default), or 1")
    group.add_argument("--imbalance", type=float, metavar="F", help="how much heavier a fragment may be; default: 0.03")
    add_ranks(group)


def add_ranks(group: Any) -> None:
    group.add_argument("--ranks", type=int, metavar="N", help="start N ranks, in place of typing mpirun -n N")


def add_shuffling(parser: Parser) -> None:
    group = parser.add_argument_group("shuffling")
    group.add_argument("--shuffle", type=str.lower, choices=SHUFFLES, help="default: plain")
    group.add_argument("--replicas", type=int, metavar="R", help="ranks that evaluate each fragment; default: 2")
    group.add_argument("--budget", type=int, metavar="C", help="for a keyed reducer, the most map computations")


def add_parameters(parser: Parser) -> None:
    text = "set a parameter of the plugin; the only way where its name is also a flag of the engine"
    parser.add_argument("--param", action="append", metavar="NAME=VALUE", help=text)


def add_exact_ids(group: Any) -> None:
    group.add_argument("--exact-ids", action="store_true", help="in CSV, do not escape text that looks like a formula")


def engine_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in ENGINE_OPTIONS}


def plugin_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name[1:]: value for name, value in vars(arguments).items() if name.startswith(".")}
    for setting in getattr(arguments, "param", ()):
        name, equals, value = setting.partition("=")
        if not equals:
            raise GrapeError(f"--param takes NAME=VALUE, not {setting!r}")
        given[name.replace("-", "_")] = value
    return given


def add_plugin_flags(parser: Parser, wanted: str) -> None:
    """Give the parser a flag for each parameter of the plugin. Their destinations start with a dot."""
    from grape.plugin import registry
    from grape.plugin.algorithm import Plugin
    from grape.plugin.parameters import REQUIRED, Vertex, parameters_of

    plugin = registry.find("algorithm", wanted, Plugin)
    lines, flags = [registry.summary(plugin)], []
    for parameter in parameters_of(plugin).values():
        if parameter.flag in parser._option_string_actions:
            lines.append(f"{parameter.flag} is the engine's flag: set the plugin's by --param {parameter.name}=VALUE")
        else:
            flags.append(parameter)
    group = parser.add_argument_group(wanted, "\n".join(lines).replace("%(prog)", "% (prog)"))
    for parameter in flags:
        unset = "default: the smallest id" if parameter.kind is Vertex else "needed"
        default = unset if parameter.default is REQUIRED else f"default: {parameter.default}"
        text = "; ".join(filter(None, (parameter.help, default * (parameter.default is not None)))).replace("%", "%%")
        opposite = f"--no-{parameter.flag[2:]}" in parser._option_string_actions
        switch = "store_true" if opposite else argparse.BooleanOptionalAction
        how: Any = {"action": switch} if parameter.kind is bool else {"metavar": parameter.name.upper()}
        group.add_argument(parameter.flag, dest=f".{parameter.name}", help=text, **how)
