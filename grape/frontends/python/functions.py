"""`grape.run`, `load`, `compare` and `check`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from grape.errors import GrapeError
from grape.frontends.python import tasks
from grape.frontends.python.loaded import LoadedGraph, SharedRanks
from grape.frontends.python.ranks import Ranks, StartedRanks, ranks_for
from grape.frontends.python.shipping import numbered_vertices, shipped
from grape.jobs.loading import parameter_values
from grape.loading.options import ReadOptions
from grape.plugin import registry
from grape.plugin.traits import Plugin
from grape.request import (
    GRAPH_OPTIONS,
    RUN_OPTIONS,
    CompareRequest,
    GraphRequest,
    RunRequest,
    options_and_parameters,
)
from grape.results.result import Result

if TYPE_CHECKING:
    from grape.tools.comparing.comparison import Comparison


def run(
    algorithm: Any,
    graph: Any = None,
    *,
    ranks: int | None = None,
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Run an algorithm on a graph.

    Args:
        algorithm: A name from `grape list`, a plugin's class, or a .py file.
        graph: A path, a dataset's name, a NetworkX graph, a SciPy sparse matrix, a table of edges, or what `load`
            gave. The default is Les Misérables.
        ranks: How many ranks to start on this machine. Without it the work is done in this process. Under mpirun,
            every rank must make the same call.
        params: Parameters of the plugin that have the name of an option.
        **options: The plugin's parameters, and the flags of `grape run` with underscores, such as `directed=True`
            or `output="out.csv"`. Four have no flag: `listing=True` keeps the plugin's listing, `gather=False`
            leaves each rank with its own rows, `as_column="name"` keeps the result as a vertex column of a loaded
            graph, and `progress=False` keeps a long run quiet.

    Raises:
        GrapeError: If the input or the request is bad. A fault of the plugin raises its subclass `PluginError`.

    >>> grape.run("sssp", source="Valjean").to_dict()["Javert"]
    2.0
    >>> grape.run("wcc", nx.Graph([(1, 2), (3, 4)]), fragments=2).to_dict()
    {1: 1, 2: 1, 3: 3, 4: 3}
    """
    plugin = registry.find("algorithm", algorithm, Plugin)
    given, parameters = options_and_parameters(options, RUN_OPTIONS)
    request = RunRequest.of(algorithm, graph, parameters | dict(params or {}), **given)
    if request.results.as_column is not None and not isinstance(graph, LoadedGraph):
        raise GrapeError("as_column keeps the result on a loaded graph. Pass what grape.load gives")
    reading = request.graph.for_plugin(plugin, parameter_values(plugin, request)).reading
    with _ranks_of(graph, ranks) as where:
        sent, nodes = _as_sent(request.graph, reading, where)
        request = replace(request, parameters=numbered_vertices(plugin, request.parameters, nodes), graph=sent)
        result = where.call(tasks.run, request, isinstance(where, StartedRanks))
    assert result is not None
    if request.results.as_column is not None:
        graph.facts = where.call(tasks.facts, graph._held)
    if nodes is not None:
        result._ids = replace(result._ids, nodes=nodes)
    return result


def load(graph: Any = None, *, ranks: int | None = None, **options: Any) -> LoadedGraph:
    """Read and partition a graph once, to pass to `run` many times.

    Args:
        graph: As for `run`.
        ranks: How many ranks to start. They hold the fragments until the graph is closed.
        **options: The flags for reading and partitioning, with underscores. `edge_columns` names the further
            columns to keep, which by default are all that have a name.

    >>> with grape.load("karate", fragments=2) as club:
    ...     grape.run("triangles", club).value, grape.run("bfs", club, source=0).to_dict()[33]
    (45, 2)
    """
    if isinstance(graph, LoadedGraph):
        raise GrapeError("this graph is loaded already")
    request = GraphRequest.of(graph, **options)
    shared = SharedRanks(ranks_for(ranks))
    try:
        (sent, nodes), held = _as_sent(request, request.reading, shared.ranks), shared.new_graph()
        facts, fragments = shared.ranks.call(tasks.load, sent, held.key)
    except BaseException:
        shared.ranks.close()
        raise
    return LoadedGraph(shared, held, facts, fragments, nodes)


def compare(
    graph: Any = None,
    *,
    fragments: int | Iterable[int] | None = None,
    partitioners: Iterable[Any] | None = None,
    algorithm: Any = None,
    shuffles: bool = False,
    ranks: int | None = None,
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> "Comparison":
    """Compare partitioners or shuffles on a graph, as `grape compare` does.

    Args:
        graph: As for `run`.
        fragments: One count of fragments, or several. The default is one fragment for each rank.
        partitioners: Names, files or classes. The default is all that `grape list` shows.
        algorithm: Also run this on each partition, and check that the answers agree.
        shuffles: Compare the shuffles on one partition, and not the partitioners.
        ranks: As for `run`.
        params: As for `run`.
        **options: The algorithm's parameters, the flags for reading and partitioning, and `replicas`.

    Returns:
        The table, with the advice.

    >>> table = grape.compare(nx.path_graph(10), fragments=2, partitioners=["range"])
    >>> table.rows[0]["edge_cut"]
    1
    """
    plugin = None if algorithm is None else registry.find("algorithm", algorithm, Plugin)
    given, parameters = options_and_parameters(options, GRAPH_OPTIONS | {"replicas"})
    parameters |= params or {}
    replicas = given.pop("replicas", None)
    wanted = GraphRequest.of(graph, **given)
    counts: tuple[int, ...] = ()
    if fragments is not None:
        counts = tuple(fragments) if isinstance(fragments, Iterable) else (fragments,)
    names = tuple(partitioners.split(",") if isinstance(partitioners, str) else partitioners or ())
    with _ranks_of(graph, ranks) as where:
        sent, nodes = _as_sent(wanted, wanted.reading, where)
        if plugin is not None:
            parameters = numbered_vertices(plugin, parameters, nodes)
        return where.call(tasks.compare, CompareRequest(sent, algorithm, parameters, counts, names, shuffles, replicas))


def check(
    algorithm: Any,
    *own_graphs: Any,
    oracle: Callable[..., Any] | None = None,
    graphs: int | None = None,
    timeout: float = 10.0,
    seed: int = 0,
    directed: bool | None = None,
    params: Mapping[str, Any] | None = None,
    **parameters: Any,
) -> str:
    """Test a plugin on small graphs, as `grape check` does. The work is done in a process of its own.

    Args:
        algorithm: An algorithm, a reducer or a partitioner: its name, its class or a .py file.
        *own_graphs: Graphs to try, each as for `run`.
        oracle: `oracle(graph, **parameters)` takes a NetworkX graph, and gives the right `to_dict()` or `value`.
            The default is the plugin's own method `oracle(self, graph)`, if it has one.
        graphs: How many random graphs to try. The default is 40, or none beside your own.
        timeout: The processor seconds that one superstep, or the oracle, may take.
        seed: For the graphs and their partitions.
        directed: Take all graphs as directed, or as undirected. By default the random ones are of both kinds.
        params: Parameters of the plugin that have the name of one of these arguments.
        **parameters: The plugin's other parameters.

    Returns:
        The verdict: what was tried, and whether the answers were compared with an oracle.

    Raises:
        AssertionError: With a tiny graph on which the plugin fails.

    >>> "no fault found" in grape.check("degrees", graphs=2)
    True
    """
    from grape.tools.checking.request import CheckRequest
    from grape.tools.checking.supervision import supervised_check

    own = tuple(GraphRequest.of(graph, directed=directed) for graph in own_graphs)
    parameters |= params or {}
    return supervised_check(CheckRequest(algorithm, parameters, own, directed, oracle, graphs, timeout, seed)).text


def _ranks_of(graph: Any, count: int | None) -> AbstractContextManager[Ranks]:
    """A loaded graph's own, or else ranks for one call."""
    if not isinstance(graph, LoadedGraph):
        return closing(ranks_for(count))
    if count is not None:
        raise GrapeError("a loaded graph has its ranks already. Give ranks= to grape.load")
    return nullcontext(graph._ranks)


def _as_sent(request: GraphRequest, reading: ReadOptions, ranks: Ranks) -> tuple[GraphRequest, list[Any] | None]:
    """The request as these ranks can get it, and a NetworkX graph's nodes if they stay behind in this process."""
    if isinstance(request.source, LoadedGraph):
        return replace(request, source=request.source._held), request.source._nodes
    if not isinstance(ranks, StartedRanks):
        return request, None
    source, vertices, nodes = shipped(request.source, reading)
    return replace(request, source=source, reading=replace(request.reading, vertices=vertices)), nodes
