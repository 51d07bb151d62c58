"""`grape.run`, `load`, `compare` and `check`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from grape.api.loaded import LoadedGraph
from grape.api.ranks import Held, Ranks, Started, ranks_for
from grape.api.result import Result
from grape.api.shipping import numbered_vertices, shipped, unpacked
from grape.errors import GrapeError
from grape.fragments.graph import Facts
from grape.jobs.bridge import given_of
from grape.jobs.loading import load_fragments
from grape.jobs.request import GRAPH_OPTIONS, RUN_OPTIONS, CompareRequest, GraphRequest, RunRequest
from grape.jobs.run import run_job
from grape.options import RESERVED_NAMES, Request
from grape.plugin import registry
from grape.plugin.algorithm import Plugin
from grape.plugin.parameters import parameters_of
from grape.reading.options import ReadOptions
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator

if TYPE_CHECKING:
    from grape.comparing.comparison import Comparison


def run(
    algorithm: Any,
    graph: Any = None,
    *,
    ranks: int | None = None,
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Run an algorithm on a graph.

    `algorithm` is a name, a plugin's class or a .py file. `graph` is a path, a dataset's name, a NetworkX graph,
    a SciPy sparse matrix, a pandas or Arrow table of edges, or what `load` gave. Keywords are the command
    line's flags and the plugin's parameters; `params` takes a parameter that has the name of a flag.
    `ranks` starts that many. Under mpirun, every rank must make the same call, and each gets the result.

    >>> run("sssp", source="Valjean").to_dict()["Javert"]
    2.0
    """
    plugin = registry.find("algorithm", algorithm, Plugin)
    given, parameters = _options_and_parameters(options, RUN_OPTIONS, plugin)
    request = RunRequest.of(algorithm, graph, parameters | dict(params or {}), **given)
    with _placed(graph, ranks, request.graph.for_plugin(plugin).reading) as (where, source, nodes):
        numbered = numbered_vertices(algorithm, dict(request.parameters), nodes)
        result = where.call(_run, replace(request, parameters=numbered, graph=replace(request.graph, source=source)))
    if nodes is not None:
        result._answer.ids = replace(result._answer.ids, nodes=nodes)
    return result


def load(graph: Any = None, *, ranks: int | None = None, **options: Any) -> LoadedGraph:
    """Read and partition a graph once, to pass to `run` many times. Keywords are the command line's flags."""
    request = GraphRequest.of(graph, **{name: value for name, value in options.items() if value is not None})
    if isinstance(graph, LoadedGraph):
        raise GrapeError("this graph is loaded already")
    where = ranks_for(ranks)
    try:
        source, nodes = shipped(graph, request.reading) if isinstance(where, Started) else (graph, None)
        return LoadedGraph(where, *where.call(_load, replace(request, source=source)), nodes)
    except BaseException:
        where.close()
        raise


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
    """Compare partitioners, or with `shuffles` the shuffles, as `grape compare` does.

    The result has `rows`, `recommendation` and `to_pandas()`.
    """
    plugin = None if algorithm is None else registry.find("algorithm", algorithm, Plugin)
    given, parameters = _options_and_parameters(options, GRAPH_OPTIONS | {"replicas"}, plugin)
    replicas = given.pop("replicas", None)
    wanted = GraphRequest.of(graph, **given)
    counts = [] if fragments is None else list(fragments) if isinstance(fragments, Iterable) else [fragments]
    names = partitioners.split(",") if isinstance(partitioners, str) else list(partitioners or ())
    with _placed(graph, ranks, wanted.reading) as (where, source, nodes):
        numbered = numbered_vertices(algorithm, parameters | dict(params or {}), nodes)
        wanted = replace(wanted, source=source)
        request = CompareRequest(wanted, algorithm, numbered, tuple(counts), tuple(names), shuffles, replicas)
        return where.call(_compare, request)


def check(
    algorithm: Any,
    *,
    oracle: Callable[..., Any] | None = None,
    graphs: int = 40,
    seed: int = 0,
    directed: bool | None = None,
    params: Mapping[str, Any] | None = None,
    **parameters: Any,
) -> None:
    """Test a plugin on seeded small graphs, as `grape check` does, and raise AssertionError with a tiny failing one.

    `oracle(graph, **parameters)` takes a NetworkX graph, and gives the right `to_dict()` or `value`.
    """
    from grape.checking.check import check_plugin

    check_plugin(algorithm, parameters | dict(params or {}), graphs, seed, directed, oracle)


def _options_and_parameters(
    keywords: dict[str, Any], known: frozenset[str], plugin: type[Plugin] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort a call's keywords into the engine's and the plugin's. An option that is None counts as not given."""
    if plugin is not None:
        known -= parameters_of(plugin).keys() - RESERVED_NAMES
    options = {name: value for name, value in keywords.items() if name in known and value is not None}
    return options, {name: value for name, value in keywords.items() if name not in known}


@contextmanager
def _placed(graph: Any, ranks: int | None, options: ReadOptions) -> Iterator[tuple[Ranks, Any, list[Any] | None]]:
    """The ranks for one call, the graph as they are to get it, and the nodes that stay behind."""
    if isinstance(graph, LoadedGraph):
        if ranks is not None:
            raise GrapeError("a loaded graph has its ranks already. Give ranks= to grape.load")
        yield graph._ranks, LoadedGraph, graph._nodes
    else:
        with closing(ranks_for(ranks)) as where:
            yield (where, *shipped(graph, options)) if isinstance(where, Started) else (where, graph, None)


def _arrived(request: GraphRequest, comm: Communicator, held: Held) -> GraphRequest:
    return replace(request, source=held["graph"] if request.source is LoadedGraph else unpacked(request.source, comm))


def _run(comm: Communicator, held: Held, request: RunRequest) -> Result:
    report = run_job(replace(request, graph=_arrived(request.graph, comm, held)), Timeline(comm))
    return Result(report, comm, request.results.listing)


def _load(comm: Communicator, held: Held, request: GraphRequest) -> tuple[Facts, int]:
    graph = held["graph"] = load_fragments(_arrived(request, comm, held), Timeline(comm))
    return graph.facts, graph.fragments


def _compare(comm: Communicator, held: Held, request: CompareRequest) -> "Comparison":
    from grape.comparing.measure import compare_job

    request = replace(request, graph=_arrived(request.graph, comm, held))
    if "CompareRequest" not in str(compare_job.__annotations__):  # BRIDGE
        given = given_of(request.graph) | {"replicas": request.replicas}
        old = Request(request.algorithm, request.graph.source, given, dict(request.parameters))
        return compare_job(old, Timeline(comm), list(request.fragments), list(request.partitioners), request.shuffles)
    return compare_job(request, Timeline(comm))
