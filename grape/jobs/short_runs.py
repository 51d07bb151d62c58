"""Work that cannot be shared is not spread: short runs on a small loaded graph go to one rank, which has a copy.

A plugin's first run is on all ranks. If its supersteps were too short to pay for their exchanges, its later ones are
on the copy, for as long as they stay short. That is only for plugins whose answer is the same on any partition.
"""

from dataclasses import replace
from typing import Any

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
SHORT_SUPERSTEP, SHORT_RUN = 0.001, 0.01  # seconds. On two ranks, a run has some milliseconds of costs of its own
NOTE = "the first rank ran it alone on a copy of the graph, since it is too short to share. copy_graph=False spreads it"


class ShortRuns:
    """Of one request, on the ranks that were started for a loaded graph."""

    def __init__(self, request: RunRequest, comm: Communicator) -> None:
        self._request, self._comm, self._name = request, comm, registry.title(request.algorithm)
        self._is_eligible = isinstance(request.graph.source, ResidentGraph) and _may_run_alone(request, comm)
        # By the plugin's name, the seconds up to which a run is short. The first rank's counts.
        self._limits: dict[str, float] = {}
        if self._is_eligible:
            self._limits = request.graph.source.partition.derived.setdefault(ShortRuns, {})

    def on_copy(self) -> RunRequest | None:
        """The request for the first rank to run alone, if it is to. Collective."""
        if not (self._is_eligible and self._comm.bcast(self._name in self._limits)):
            return None
        graph = self._request.graph.source
        copy = ResidentGraph(copied(graph.partition, self._comm), Communicator(), graph.schema, graph.ignores_weights)
        return replace(self._request, graph=replace(self._request.graph, source=copy))

    def record(self, stats: dict[str, Any]) -> None:
        if not self._is_eligible:
            return
        seconds = stats["seconds"]["evaluate"]
        if stats["ranks"] > 1 and seconds < SHORT_RUN + SHORT_SUPERSTEP * stats["supersteps"]:
            self._limits[self._name] = 2 * seconds + SHORT_RUN
        elif seconds > self._limits.get(self._name, 0):
            self._limits.pop(self._name, None)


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
