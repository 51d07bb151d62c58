"""Filling the kernel cache ahead, by running plugins on small graphs of each kind that has its own machine code."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError, PluginError
from grape.jobs.run import run_job
from grape.mpi.communicator import Communicator
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.fragment import Fragment
from grape.plugin.merges import KINDS
from grape.plugin.needs import Needs
from grape.plugin.parameters import REQUIRED, Pattern, Vertex, parameters_of
from grape.plugin.repair import declares_repair
from grape.plugin.state import Variable
from grape.plugin.traits import Plugin
from grape.request import RunRequest

# A vertex has 3 edges if they are read with direction and 6 if not, so a plugin that picks its kernel by the degree
# meets a sparse graph and a denser one.
_RING = [(u + 1, (u + step) % 48 + 1) for u in range(48) for step in (1, 2, 7)]
LATTICE = "road:40"  # large enough for a partitioner to coarsen it

# A kernel is compiled for each type in which weights are kept, and ids take another path if they are sparse or text.
_WEIGHTS_AND_IDS = [("", "{}"), (" 2", "{}00000000007"), (" 0.5", "v{}"), (" 0.1", "{}")]
_UPDATES = "batch,action,source,target,weight\n1,remove,1,2,\n1,add,0,3,\n1,add,1,4,\n2,add,1,2,2\n3,add,2,9,3\n"
_NUMBER_TYPES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")


class _Idle(Algorithm):
    """The engine loads the kernels for a plugin's variables before it calls the plugin."""

    def peval(self, g: Fragment) -> None:
        pass


def warm_algorithm(name: str, comm: Communicator, repair: bool = True) -> str | None:
    """Also its `repair`, if it has one. Gives the reason if the plugin took none of the samples."""
    plugin, requests = registry.find("algorithm", name, Plugin), list[RunRequest]()
    parameters, settings = parameters_of(plugin), list(_settings(plugin))
    columns = Needs.of(plugin, {key: parameter.default for key, parameter in parameters.items()}).columns
    ends = [key for key, parameter in parameters.items() if parameter.kind is Vertex and parameter.default is REQUIRED]
    shapes = [_RING, _RING[: len(_RING) // 2]] if plugin._traits.acyclic else [_RING]  # half does not lead round
    with tempfile.TemporaryDirectory(prefix="grape-") as folder:  # each rank writes the same files on its own host
        for edges, (weight, id_form) in itertools.product(shapes, _WEIGHTS_AND_IDS):
            sample = _written(Path(folder, f"sample-{len(requests)}.txt"), edges, weight, id_form, columns)
            # By default a source and a target would be one vertex, and nothing would be searched.
            vertices = {key: id_form.format(number) for number, key in enumerate(ends, 1)}
            for directed, setting in itertools.product((False, True), settings):
                # Fragments that are ranges of ids, and those that are not, find a vertex's owner in different ways.
                cut = {"partitioner": "hash" if directed else "range", "fragments": max(2, comm.size)}
                options = cut if issubclass(plugin, Algorithm) else {}
                requests.append(RunRequest.of(name, sample, setting | vertices, directed=directed, **options))
        refusal = _refusal_of_all(requests, comm)
        if repair and not refusal and issubclass(plugin, Algorithm) and declares_repair(plugin):
            sample, updates = requests[0].graph.source, Path(folder, "updates.csv")
            updates.write_text(_UPDATES)
            changing = {"updates": updates, "partitioner": "hash", "fragments": max(2, comm.size)}
            requests = [RunRequest.of(name, sample, settings[0], directed=d, **changing) for d in (False, True)]
            _refusal_of_all(requests, comm)
    return refusal


def warm_variables() -> None:
    """The exchange's kernels, for every built-in merge rule on every type of number that it takes."""
    variables: dict[str, Variable] = {}
    for merge, kinds in KINDS.items():
        for dtype in map(np.dtype, _NUMBER_TYPES):
            if dtype.kind in kinds:
                variables[f"_variable_{len(variables)}"] = Variable(dtype, merge=merge)
    plugin = type("EveryVariable", (_Idle,), variables)
    run_job(RunRequest.of(plugin, "karate", {}), Timeline(Communicator()))


def warm_partitioner(name: str, comm: Communicator) -> str | None:
    with tempfile.TemporaryDirectory(prefix="grape-") as folder:
        requests = [
            RunRequest.of("wcc", graph, directed=directed, partitioner=name, fragments=8)
            for graph, directed in itertools.product((_written(Path(folder, "sample.txt")), LATTICE), (False, True))
        ]
        return _refusal_of_all(requests, comm)


def _settings(plugin: type[Plugin]) -> Iterator[dict[str, Any]]:
    """The defaults, then each switch turned on by itself, and then all together."""
    import networkx as nx

    parameters = parameters_of(plugin).values()
    patterns = {parameter.name: nx.cycle_graph(3) for parameter in parameters if parameter.kind is Pattern}
    yield patterns
    switches = {parameter.name: parameter.default is not True for parameter in parameters if parameter.kind is bool}
    yield from (patterns | {name: value} for name, value in switches.items())
    if len(switches) > 1:
        yield patterns | switches


def _written(
    path: Path, edges: list[tuple[int, int]] = _RING, weight: str = "", id_form: str = "{}", columns: Sequence[str] = ()
) -> Path:
    """An edge list, with numbers in the edge columns that a plugin reads by default."""
    lines = [" ".join(["source target", *["weight"] * bool(weight), *columns])] if columns else []
    for number, (u, v) in enumerate(edges):
        lines.append(f"{id_form.format(u)} {id_form.format(v)}{weight}{f' {number}' * len(columns)}")
    path.write_text("\n".join(lines) + "\n")
    return path


def _refusal_of_all(requests: list[RunRequest], comm: Communicator) -> str | None:
    refusals = []
    for request in requests:
        try:
            with comm.together():
                answer = run_job(request, Timeline(comm))
                if answer.listing:  # it may have kernels of its own
                    list(answer.listing())
        except PluginError:
            raise
        except GrapeError as refusal:  # such as of a directed graph
            refusals.append(str(refusal))
    return refusals[0] if len(refusals) == len(requests) else None
