"""From what a user names as the graph to a loaded graph, or to its fragments."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.errors import GrapeError, unknown
from grape.fragments.cutting import Partition
from grape.fragments.graph import Graph, degrees_of, load_graph
from grape.fragments.store import is_store, open_store
from grape.fragments.views import uncut
from grape.options import DEFAULT_GRAPH, PartitionOptions, names_of, picked
from grape.plugin import registry
from grape.plugin.dataset import is_dataset, read_dataset
from grape.reading.formats import read, vertices_beside
from grape.reading.options import ReadOptions
from grape.reading.source import Source
from grape.runtime.partitioning import find_partitioner, partitioned
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator

_RECUTTING = names_of(PartitionOptions) - {"seed"}
_REREADING = names_of(ReadOptions) - {"seed", "negative_weights", "edge_columns", "directed"}


def source_of(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    if graph is None:
        source = read_dataset(DEFAULT_GRAPH, options, comm)
        source.name = "Les Misérables"
        source.notes.append("no graph was named, so this is NetworkX's graph of the novel's characters")
        return read(source, options, comm)
    if isinstance(graph, str) and not Path(graph).exists():
        if is_dataset(graph):
            return read(read_dataset(graph, options, comm), options, comm)
        if ":" in graph and not Path(graph).suffix and os.sep not in graph:
            raise unknown("dataset", graph.partition(":")[0], registry.names("dataset"))
    return read(graph, options, comm)


def inputs_of(graph: Any, given: dict[str, Any]) -> list[Any]:
    """All that loading may read, which no output may replace."""
    beside = vertices_beside(Path(graph)) if isinstance(graph, str | os.PathLike) else None
    return [graph, given.get("vertices") or beside, given.get("partitioner")]


def graph_of(graph: Any, given: dict[str, Any], timeline: Timeline, needs: dict[str, Any] | None = None) -> Graph:
    """`given` are the user's options, and `needs` the reading options that follow from the plugin."""
    comm = timeline.comm
    with timeline.stage("load"):
        ready = _ready(graph, given, comm)
        if ready is None:
            options = picked(ReadOptions, given | (needs or {}))
            return load_graph(source_of(graph, options, comm), options, comm)
        block, facts = uncut(ready, comm), ready.catalog.facts
        return Graph(ready.catalog, block, degrees_of(block, facts.vertices, facts.directed, facts.loops > 0, comm))


def partition_of(
    graph: Any, given: dict[str, Any], timeline: Timeline, needs: dict[str, Any] | None = None
) -> Partition:
    """Stored or loaded fragments are used as they are, unless the options ask for another partition."""
    options = picked(PartitionOptions, given)
    find_partitioner(options.partitioner)
    with timeline.stage("load"):
        ready = _ready(graph, given, timeline.comm)
    if ready is not None:
        as_is = {"fragments": ready.ownership.fragments, "partitioner": ready.partitioner}
        if all(as_is.get(name) == given[name] for name in _RECUTTING & given.keys()):
            return ready
        options = replace(options, fragments=options.fragments or ready.ownership.fragments)
    loaded = graph_of(ready or graph, given, timeline, needs)
    with timeline.stage("partition"):
        return partitioned(loaded, options, timeline.comm)


def is_ready(graph: Any) -> bool:
    """Whether it is fragments already, in memory or in a store."""
    return isinstance(graph, Partition) or (isinstance(graph, str | os.PathLike) and is_store(Path(graph)))


def _ready(graph: Any, given: dict[str, Any], comm: Communicator) -> Partition | None:
    if not is_ready(graph):
        return None
    ready: Partition = graph
    if not isinstance(graph, Partition):
        ready = open_store(Path(graph), comm)
        facts = ready.catalog.facts
        ready.catalog.facts = replace(facts, name=os.fspath(graph), format=f"store of {facts.name}")
    facts = ready.catalog.facts
    fixed = sorted(_REREADING & given.keys()) + ["directed"] * (given.get("directed", facts.directed) != facts.directed)
    if fixed:
        raise GrapeError(
            f"{facts.name} is loaded already, so {fixed[0]!r} cannot change. Give it when the graph is read"
        )
    return ready
