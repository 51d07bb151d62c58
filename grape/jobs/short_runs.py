"""Work that cannot be shared is not spread: short runs on a small loaded graph go to one rank, which has a copy.

A plugin's first run is on all ranks. If that was short, the next is on the copy, and later ones go the way that was
quicker. That is only for plugins whose answer is the same on any partition.
"""

import math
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

MAX_SIZE = 1 << 19  # vertices and edges
SHORT_RUN = 1.0  # seconds
DOUBT = 0.97  # the way that was not taken counts as this much quicker each time, so that it is tried again
NOTE = "the first rank ran it alone on a copy of the graph, since it is too short to share. copy_graph=False spreads it"


class ShortRuns:
    """Of one request, on the ranks that were started for a loaded graph."""

    def __init__(self, request: RunRequest, comm: Communicator) -> None:
        self._request, self._comm = request, comm
        self._is_eligible = isinstance(request.graph.source, ResidentGraph) and _may_run_alone(request, comm)
        self._seconds = {"spread": math.inf, "alone": 0.0}  # of the plugin's latest runs. The first rank's count
        if self._is_eligible:
            derived = request.graph.source.partition.derived
            self._seconds = derived.setdefault((ShortRuns, registry.title(request.algorithm)), self._seconds)

    def on_copy(self) -> RunRequest | None:
        """The request for the first rank to run alone, if it is to. Collective."""
        is_quicker = self._seconds["alone"] < self._seconds["spread"] < SHORT_RUN
        if not (self._is_eligible and self._comm.bcast(is_quicker)):
            return None
        graph = self._request.graph.source
        copy = ResidentGraph(copied(graph.partition, self._comm), Communicator(), graph.schema, graph.ignores_weights)
        return replace(self._request, graph=replace(self._request.graph, source=copy))

    def record(self, seconds: float, was_alone: bool) -> None:
        taken, other = ("alone", "spread") if was_alone else ("spread", "alone")
        self._seconds[taken] = seconds
        self._seconds[other] *= DOUBT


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
