"""`grape.run`, `load`, `compare` and `check`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from grape.api.loaded import LoadedGraph
from grape.api.ranks import Held, Here, Started, ranks_for
from grape.api.result import Result
from grape.api.shipping import numbered_vertices, shipped, unpacked
from grape.errors import GrapeError, unknown
from grape.fragments.graph import Facts
from grape.jobs.binding import reading_needs
from grape.jobs.loading import partition_of
from grape.jobs.run import run_job
from grape.options import ENGINE_OPTIONS, LOAD_OPTIONS, Request
from grape.plugin import registry
from grape.plugin.algorithm import Plugin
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
    given, parameters = _split(options, ENGINE_OPTIONS, params)
    needs = reading_needs(registry.find("algorithm", algorithm, Plugin))
    with _placed(graph, ranks, given | needs) as (where, graph, nodes):
        request = Request(algorithm, graph, given, numbered_vertices(algorithm, parameters, nodes))
        result = where.call(_run, request)
    if nodes is not None:
        result._answer.ids = replace(result._answer.ids, nodes=nodes)
    return result


def load(graph: Any = None, *, ranks: int | None = None, **options: Any) -> LoadedGraph:
    """Read and partition a graph once, to pass to `run` many times. Keywords are the command line's flags."""
    given, others = _split(options, LOAD_OPTIONS)
    if others:
        raise unknown("option", next(iter(others)), LOAD_OPTIONS)
    if isinstance(graph, LoadedGraph):
        raise GrapeError("this graph is loaded already")
    where = ranks_for(ranks)
    try:
        graph, nodes = shipped(graph, given) if isinstance(where, Started) else (graph, None)
        return LoadedGraph(where, *where.call(_load, graph, given), nodes)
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
    given, parameters = _split(options, LOAD_OPTIONS | {"replicas"}, params)
    counts = [] if fragments is None else list(fragments) if isinstance(fragments, Iterable) else [fragments]
    names = partitioners.split(",") if isinstance(partitioners, str) else list(partitioners or ())
    with _placed(graph, ranks, given) as (where, graph, nodes):
        request = Request(algorithm, graph, given, numbered_vertices(algorithm, parameters, nodes))
        return where.call(_compare, request, counts, names, shuffles)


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


def _split(
    options: dict[str, Any], known: set[str], params: Mapping[str, Any] | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    given = {name: value for name, value in options.items() if name in known and value is not None}
    return given, {name: value for name, value in options.items() if name not in known} | dict(params or {})


@contextmanager
def _placed(graph: Any, ranks: int | None, options: dict[str, Any]) -> Iterator[tuple[Here, Any, list[Any] | None]]:
    """The ranks for one call, the graph as they are to get it, and the nodes that stay behind."""
    if isinstance(graph, LoadedGraph):
        if ranks is not None:
            raise GrapeError("a loaded graph has its ranks already. Give ranks= to grape.load")
        yield graph._ranks, LoadedGraph, graph._nodes
    else:
        with closing(ranks_for(ranks)) as where:
            yield (where, *shipped(graph, options)) if isinstance(where, Started) else (where, graph, None)


def _arrived(request: Request, comm: Communicator, held: Held) -> Request:
    return replace(request, graph=held["partition"] if request.graph is LoadedGraph else unpacked(request.graph, comm))


def _run(comm: Communicator, held: Held, request: Request) -> Result:
    report = run_job(_arrived(request, comm, held), Timeline(comm))
    return Result(report, comm, bool(request.options.get("listing")))


def _load(comm: Communicator, held: Held, graph: Any, given: dict[str, Any]) -> tuple[Facts, int]:
    partition = held["partition"] = partition_of(unpacked(graph, comm), given, Timeline(comm))
    return partition.catalog.facts, partition.ownership.fragments


def _compare(comm: Communicator, held: Held, request: Request, *choices: Any) -> "Comparison":
    from grape.comparing.measure import compare_job

    return compare_job(_arrived(request, comm, held), Timeline(comm), *choices)
