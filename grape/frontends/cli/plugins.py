"""`grape list`, `new` and `check`."""

import argparse
import shlex
from importlib import resources
from typing import Any

from grape.display import aligned
from grape.errors import GrapeError
from grape.frontends.cli import flags
from grape.loading.inputs import usage
from grape.options import from_keywords
from grape.places import local_path
from grape.plugin import registry
from grape.tools.checking.request import CheckRequest

_NEXT_STEPS = {
    "algorithm": "grape run {0}\n  grape check {0}",
    "reducer": "grape run {0}\n  grape check {0}",
    "partitioner": "grape check {0}\n  grape compare lesmis --fragments 4 --partitioners {0},hash,metis",
}


def list_command(arguments: argparse.Namespace) -> None:
    for kind, group in registry.GROUPS.items():
        rows = []
        for name in sorted(registry.names(kind)):
            try:
                plugin = registry.registered(kind, name)
            except GrapeError as error:
                rows.append((name, f"cannot be loaded: {str(error).splitlines()[-1]}"))
                continue
            rows.append(_listed(kind, name, plugin))
        print(f"{group}:", *aligned(rows), sep="\n  ")


def _listed(kind: str, name: str, plugin: Any) -> tuple[str, str]:
    summary = registry.summary(plugin)
    if kind == "dataset":
        return usage(name, plugin), summary
    if kind != "partitioner":
        return name, summary
    from grape.plugin.partitioner import partitioner_parameters

    parameters = ", ".join(partitioner_parameters(plugin))
    where = "distributed" if plugin.distributed else "serial"
    return name, f"[{where}] {summary} Parameters: {parameters}" if parameters else f"[{where}] {summary}"


def new_command(arguments: argparse.Namespace) -> None:
    path = local_path(arguments.file, "a plugin")
    if path.suffix != ".py":
        raise GrapeError(f"{path}: a plugin's name must end in .py")
    scaffold = resources.files("grape.tools.scaffolds").joinpath(f"{arguments.kind}.py").read_text("utf-8")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(scaffold)
    except FileExistsError:
        raise GrapeError(f"{path}: it exists already, and was left as it is. Choose another name") from None
    except OSError as error:
        raise GrapeError(f"{path}: cannot be written: {error.strerror}") from None
    print(f"Wrote {path}. Try it, then edit it:\n  {_NEXT_STEPS[arguments.kind].format(shlex.quote(str(path)))}")


def check_command(arguments: argparse.Namespace) -> None:
    from grape.tools.checking.supervision import supervised_check

    parsed_again = arguments.parsed_again
    print(supervised_check(_check_request(arguments), completed=lambda: _check_request(parsed_again())).text)


def _check_request(arguments: argparse.Namespace) -> CheckRequest:
    own = [flags.graph_request(argparse.Namespace(**vars(arguments), graph=graph)) for graph in arguments.own_graphs]
    return from_keywords(
        CheckRequest,
        vars(arguments),
        algorithm=arguments.algorithm,
        parameters=flags.plugin_parameters(arguments),
        own_graphs=tuple(own),
        directed=arguments.directed,
    )
