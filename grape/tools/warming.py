"""Filling the kernel cache ahead, by running plugins on small graphs of each kind that has its own machine code."""

import itertools
from collections.abc import Iterator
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

VERTICES = 48
LATTICE = "road:40"  # large enough for a partitioner to coarsen it

# A kernel is compiled for each type in which weights are kept, and ids take another path if they are sparse or text.
_WEIGHTS_AND_IDS = [("", "{}"), (" 2", "{}00000000007"), (" 0.5", "v{}"), (" 0.1", "{}")]
_UPDATES = "batch,action,source,target,weight\n1,remove,1,2,\n1,add,0,3,\n1,add,1,4,\n2,add,1,2,2\n3,add,2,9,3\n"
_NUMBER_TYPES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")


class _Idle(Algorithm):
    """The engine loads the kernels for a plugin's variables before it calls the plugin."""

    def peval(self, g: Fragment) -> None:
        pass


def write_samples(folder: Path) -> list[Path]:
    """Edge lists without weights, and with weights of each width.

    A vertex has 3 edges if they are read with direction and 6 if not, so a plugin that picks its kernel by the degree
    meets a sparse graph and a denser one.
    """
    pairs = [(u, (u + step) % VERTICES) for u in range(VERTICES) for step in (1, 2, 7)]
    paths = []
    for number, (weight, id_form) in enumerate(_WEIGHTS_AND_IDS):
        paths.append(folder / f"sample-{number}.txt")
        paths[-1].write_text("".join(f"{id_form.format(u + 1)} {id_form.format(v + 1)}{weight}\n" for u, v in pairs))
    return paths


def warm_algorithm(name: str, samples: list[Path], comm: Communicator) -> str | None:
    """Gives the reason if the plugin took none of the samples."""
    plugin = registry.find("algorithm", name, Plugin)
    if plugin._traits.acyclic:
        samples = [*samples, *map(_without_cycles, samples)]
    requests = []
    for sample, directed, setting in itertools.product(samples, (False, True), _settings(plugin)):
        parameters = setting | _distinct_vertices(plugin, sample)
        graph = _with_columns(plugin, sample)
        # Fragments that are ranges of ids, and those that are not, find a vertex's owner in different ways.
        cut = {"partitioner": "hash" if directed else "range", "fragments": max(2, comm.size)}
        options = cut if issubclass(plugin, Algorithm) else {}
        requests.append(RunRequest.of(name, graph, parameters, directed=directed, **options))
    return _refusal_of_all(requests, comm)


def warm_repair(name: str, samples: list[Path], comm: Communicator) -> None:
    """What keeps the algorithm's answer current under updates, if anything does."""
    plugin = registry.find("algorithm", name, Plugin)
    if not (issubclass(plugin, Algorithm) and declares_repair(plugin)):
        return
    updates = samples[0].with_name("updates.csv")
    updates.write_text(_UPDATES)
    options = {"updates": updates, "partitioner": "hash", "fragments": max(2, comm.size)}
    parameters = next(_settings(plugin))
    graph = _with_columns(plugin, samples[0])
    _refusal_of_all([RunRequest.of(name, graph, parameters, directed=d, **options) for d in (False, True)], comm)


def warm_variables() -> None:
    """The exchange's kernels, for every built-in merge rule on every type of number that it takes."""
    variables: dict[str, Variable] = {}
    for merge, kinds in KINDS.items():
        for dtype in map(np.dtype, _NUMBER_TYPES):
            if dtype.kind in kinds:
                variables[f"_variable_{len(variables)}"] = Variable(dtype, merge=merge)
    plugin = type("EveryVariable", (_Idle,), variables)
    run_job(RunRequest.of(plugin, "karate", {}), Timeline(Communicator()))


def warm_partitioner(name: str, samples: list[Path], comm: Communicator) -> str | None:
    requests = [
        RunRequest.of("wcc", graph, directed=directed, partitioner=name, fragments=8)
        for graph, directed in itertools.product((samples[0], LATTICE), (False, True))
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


def _distinct_vertices(plugin: type[Plugin], sample: Path) -> dict[str, str]:
    """By default a source and a target would be one vertex, and nothing would be searched."""
    needed = [name for name, p in parameters_of(plugin).items() if p.kind is Vertex and p.default is REQUIRED]
    return dict(zip(needed, sample.read_text().split()[:2], strict=False))


def _with_columns(plugin: type[Plugin], sample: Path) -> Path:
    """The sample, or a copy with numbers in the edge columns that the plugin reads by default."""
    defaults = {name: parameter.default for name, parameter in parameters_of(plugin).items()}
    columns = Needs.of(plugin, defaults).columns
    if not columns:
        return sample
    rows = [line.split() for line in sample.read_text().splitlines()]
    header = ["source", "target", "weight"][: len(rows[0])] + list(columns)
    rows = [row + [str(number)] * len(columns) for number, row in enumerate(rows)]
    sample.with_suffix(".csv").write_text("".join(",".join(row) + "\n" for row in (header, *rows)))
    return sample.with_suffix(".csv")


def _without_cycles(sample: Path) -> Path:
    """The first half of a sample's edges do not lead round to its start."""
    lines, half = sample.read_text().splitlines(keepends=True), sample.with_stem(f"{sample.stem}-acyclic")
    half.write_text("".join(lines[: len(lines) // 2]))
    return half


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
