"""The plugin that is being checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from grape.engine.computation import Observer
from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError, PluginError
from grape.jobs.binding import bind_parameters
from grape.jobs.loading import read_graph
from grape.loading.building.graph import Graph
from grape.loading.building.partitioning import name_and_parameters
from grape.mpi.communicator import Communicator
from grape.plugin import registry
from grape.plugin.parameters import bound
from grape.plugin.partitioner import Partitioner
from grape.plugin.traits import Plugin
from grape.request import GraphRequest
from grape.tools.checking.cases import Case
from grape.tools.checking.request import CheckRequest


@dataclass(eq=False)
class Subject:
    request: CheckRequest
    plugin: Any  # its class
    observers: Sequence[Observer]  # of each run of an algorithm
    verified: int = 0  # how many of its answers an oracle has agreed with

    @property
    def name(self) -> str:
        return registry.title(self.request.algorithm)

    @property
    def is_acyclic(self) -> bool:
        return issubclass(self.plugin, Plugin) and self.plugin._traits.acyclic

    def reading(self, graph: GraphRequest, chosen: dict[str, Any]) -> GraphRequest:
        """The request for as much of the graph as the plugin uses."""
        if issubclass(self.plugin, Partitioner):
            return graph.without_edge_data()
        return graph.for_plugin(self.plugin, bound(self.plugin, self.request.parameters | chosen))

    def loaded(self, case: Case) -> tuple[Graph, dict[str, Any]]:
        """The case's graph as an algorithm or a reducer reads it, and the parameters as it gets them."""
        values, alone = bound(self.plugin, self.request.parameters | case.chosen), Communicator()
        request = GraphRequest.of(case.graph, repeats="keep" if case.graph.is_multigraph() else None)
        graph = read_graph(self.reading(request, case.chosen), Timeline(alone))
        return graph, bind_parameters(self.plugin, values, graph, alone, [])


def find_checked(wanted: Any) -> type[Plugin] | type[Partitioner]:
    """The class of an algorithm, a reducer or, failing those, a partitioner."""
    if isinstance(wanted, Partitioner):
        return type(wanted)
    name = name_and_parameters(wanted)[0] if isinstance(wanted, str) else wanted
    if name in registry.names("partitioner").keys() - registry.names("algorithm").keys():
        return registry.find("partitioner", name, Partitioner)
    try:
        return registry.find("algorithm", wanted, Plugin)
    except PluginError:
        raise
    except GrapeError:
        bases: Any = (Plugin, Partitioner)
        return registry.find("algorithm", name, bases)
