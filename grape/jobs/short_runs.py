"""Work that cannot be shared is not spread: short runs on a small loaded graph go to one rank, which has a copy.

A plugin's first run is on all ranks. If that was short, the next is on the copy, and later ones go the way that was
quicker. That is only for plugins whose answer is the same on any partition.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from grape.jobs.resident import ResidentGraph
from grape.loading.building.copying import copied
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, defines
from grape.plugin.search import Search
from grape.plugin.traits import Plugin
from grape.request import RunRequest
from grape.results.result import Result

MAX_SIZE = 1 << 19  # vertices and edges
SHORT_RUN = 1.0  # seconds
DOUBT = 0.97  # the way that was not taken counts as this much quicker each time, so that it is tried again
NOTE = "the first rank ran it alone on a copy of the graph, since it is too short to share. copy_graph=False spreads it"


def run_where_quicker(
    run: Callable[[RunRequest, Communicator], Result], request: RunRequest, comm: Communicator
) -> Result | None:
    """On the ranks that were started for a loaded graph. A rank that has taken no part gets None."""
    graph = request.graph.source
    if not (isinstance(graph, ResidentGraph) and _may_run_alone(request, comm)):
        return run(request, comm)
    # Of the plugin's latest runs. The first rank's count.
    key = run_where_quicker, registry.title(request.algorithm)
    seconds = graph.partition.derived.setdefault(key, {"spread": math.inf, "alone": 0.0})
    is_alone = comm.bcast(seconds["alone"] < seconds["spread"] < SHORT_RUN)
    if is_alone:
        copy = ResidentGraph(copied(graph.partition, comm), Communicator(), graph.schema, graph.ignores_weights)
        if comm.rank > 0:
            return None
        request, comm = replace(request, graph=replace(request.graph, source=copy)), Communicator()
    began = time.perf_counter()
    result = run(request, comm)
    result.notes += [NOTE] if is_alone else []
    taken, other = ("alone", "spread") if is_alone else ("spread", "alone")
    seconds[taken] = time.perf_counter() - began
    seconds[other] *= DOUBT
    return result


def _may_run_alone(request: RunRequest, comm: Communicator) -> bool:
    """Not if the user has chosen the fragments, or has asked for anything that concerns them."""
    partition, results = request.graph.source.partition, request.results
    if partition.facts.vertices + partition.facts.edges > MAX_SIZE or request.graph.given - {"seed"}:
        return False
    if partition.count != comm.size or not partition.partitioner.startswith("auto"):
        return False
    if request.running != RunOptions(seed=request.running.seed) or request.updating.updates is not None:
        return False
    if not results.gather or results.parts or results.as_column is not None:
        return False
    plugin = registry.find("algorithm", request.algorithm, Plugin)
    if not issubclass(plugin, Algorithm) or issubclass(plugin, Search):
        return False
    shows_partials = defines(plugin, "partial") and not defines(plugin, "assemble")
    return not (plugin._traits.partition_dependent or plugin._traits.tolerance or shows_partials)
