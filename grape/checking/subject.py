"""The plugin that is being checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grape.checking.cases import Case
from grape.errors import GrapeError, PluginError
from grape.fragments.graph import Graph
from grape.jobs.binding import bind_parameters
from grape.jobs.loading import read_graph
from grape.jobs.request import GraphRequest
from grape.plugin import registry
from grape.plugin.algorithm import Plugin
from grape.plugin.parameters import bound
from grape.plugin.partitioner import Partitioner
from grape.runtime.partitioning import name_and_parameters
from grape.runtime.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Subject:
    wanted: Any  # as the user named it: a name, a file, a class, or a partitioner's instance
    plugin: Any  # its class
    parameters: dict[str, Any]  # those that the user gave
    seed: int
    oracle: Callable[..., Any] | None  # the caller's, which takes the place of the plugin's own

    @property
    def name(self) -> str:
        return registry.title(self.wanted)

    @property
    def edge_columns(self) -> tuple[str, ...]:
        return self.plugin._traits.edge_columns if issubclass(self.plugin, Plugin) else ()

    @property
    def has_oracle(self) -> bool:
        return self.oracle is not None or callable(getattr(self.plugin, "oracle", None))


def loaded(subject: Subject, case: Case, timeline: Timeline) -> tuple[Graph, dict[str, Any]]:
    """The case's graph as an algorithm or a reducer reads it, and the parameters as it gets them."""
    values = bound(subject.plugin, subject.parameters | case.vertices)
    graph = read_graph(GraphRequest(case.graph).for_plugin(subject.plugin, values), timeline)
    return graph, bind_parameters(subject.plugin, values, graph, timeline.comm, [])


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
        either: Any = (Plugin, Partitioner)
        return registry.find("algorithm", name, either)
