"""A checkpoint up to version 2 comes from a release with other defaults, and names classes where they were then."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.loading.columnar import TableInMemory, as_arrow, describe_edges, is_table
from grape.loading.describing.names import stated_kind
from grape.mpi.communicator import Communicator
from grape.request import GraphRequest, RunRequest

_FAMILIES = {
    "paths": "bfs dijkstra routes sssp",
    "components": "msf scc union_find wcc",
    "communities": "cdlp grouping leiden louvain",
    "centrality": "betweenness closeness eigenvector harmonic hits katz multi_source pagerank power_iteration",
    "cohesion": "coloring core kclique lcc neighbor_pairs orientation triangles triangles_spectral truss",
    "patterns": "candidates simulation subgraph",
    "learning": "cf walks",
}
# Where the names that its pickles hold have gone: one name of a module, a module, or a package.
_MOVED = {
    "grape.recovery.state:view": "grape.storage.pickling",
    "grape.plugin.algorithm:Column": "grape.plugin.column",
    **{f"grape.plugin.state:{name}": "grape.plugin.merges" for name in ("Merge", "MIN", "MAX", "SUM", "OR", "OWNER")},
    "grape.chance": "grape.random",
    "grape_algorithms.communities": "grape_algorithms.communities.modularity",
    **{
        f"grape_algorithms.{name}": f"grape_algorithms.{family}.{name}"
        for family, names in _FAMILIES.items()
        for name in names.split()
    },
    "grape.compiling": "grape.kernels",
    "grape.containers": "grape.kernels",
    "grape.fragments": "grape.graph",
    "grape.recovery": "grape.storage",
    "grape.runtime": "grape.engine",
}


def module_of(module: str, name: str) -> str:
    package, _, file = module.rpartition(".")
    if package.startswith("grape.") and package in _MOVED:
        return _MOVED.get(f"{module}:{name}", f"{_MOVED[package]}.{file}")
    return _MOVED.get(f"{module}:{name}", _MOVED.get(module, module))


def as_asked_then(request: RunRequest, job: dict[str, Any]) -> RunRequest:
    """The request, with that release's defaults for what it leaves open."""
    graph, parameters = request.graph, dict(request.parameters)
    if job.get("--weighted of the plugin") is False:  # --weight-column did not switch it on
        parameters.setdefault("weighted", False)
    reading = replace(graph.reading, repeats=graph.reading.repeats or "min")
    if "partitioner" not in graph.given:
        graph = _cut_by("range", graph)
    return replace(request, parameters=parameters, graph=replace(graph, reading=reading))


def table_as_read_then(needed: GraphRequest, comm: Communicator) -> GraphRequest:
    """A table's header gave no direction by naming roles, and two kinds of vertex only by stating them."""
    if not is_table(needed.source):
        return needed
    table, reading = as_arrow(needed.source), needed.reading
    described = describe_edges(TableInMemory(table, "the table"), reading, comm)
    if reading.directed is None and described.roles.direction is None:
        reading = replace(reading, directed=False)
    if reading.bipartite is None and not stated_kind(described.names[described.roles.source]):
        reading = replace(reading, bipartite=False)
    return replace(needed, source=table, reading=reading)


def graphs_in_memory(needed: GraphRequest, loaded: Facts | None, job: dict[str, Any]) -> Iterator[GraphRequest]:
    """Ways to get the fragments that the job had. One that is `loaded` already may have been cut otherwise then."""
    needed = replace(needed, reading=replace(needed.reading, needs_direction=False))
    if loaded is not None and "repeats" not in needed.given:
        yield replace(needed, reading=replace(needed.reading, repeats=None))
        needed = replace(needed, reading=replace(needed.reading, repeats=loaded.repeats_rule or "min"))
    else:
        yield needed
    anew, asked = replace(needed, given=needed.given | {"balance"}), needed.partitioning.partitioner
    if loaded is not None:
        yield anew
    if asked == "auto" or (loaded is not None and "partitioner" not in needed.given):  # auto took one of these
        yield from (_cut_by(partitioner, anew) for partitioner in ("range", "labelprop") if partitioner != asked)


def _cut_by(partitioner: str, graph: GraphRequest) -> GraphRequest:
    return replace(graph, partitioning=replace(graph.partitioning, partitioner=partitioner))


def with_former_rules(partition: Partition, job: dict[str, Any]) -> Partition:
    """Repeats were merged to the least unless the user said otherwise, and opposite arcs always were."""
    rule = "keep" if partition.facts.multigraph else job["--repeats"] if job.get("--updates") == "given" else "min"
    rule = "min" if rule == "refuse" else rule
    return replace(partition, facts=replace(partition.facts, repeats_rule=rule, differing=[], direction_is_known=True))
