"""Our evaluation over that of the fastest of NetworKit, igraph and rustworkx, which it needs.

For `toposort` each edge points from its smaller id to its larger, and a peer need only give an order. Only igraph
bounds the length of `cycles`, and it lists what we count. Where `--patience` stops it, the ratio is an upper bound.
"""

import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import igraph
import networkit as nk
import numpy as np
import rustworkx as rx
from numpy.typing import NDArray

from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Row, Run, timed
from benchmarks.peers.best import versus


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    nk.setNumberOfThreads(arguments.ranks)
    vertices, pairs = len(graph.ids), np.column_stack(graph.edges[:2])
    if job.name == "toposort":
        peers = sorters(vertices, pairs)
    elif job.name == "cycles":
        theirs, length = igraph.Graph(vertices, pairs, graph.facts.directed), job.parameters.get("length", 4)
        peers = {"igraph": at_most(arguments.patience, counted(lambda: theirs.simple_cycles(max=length)))}
    else:
        peers = cutters(job.name, vertices, np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0))
    yield versus(job, graph, peers, arguments)


def cutters(name: str, vertices: int, pairs: NDArray[Any]) -> dict[str, Contender]:
    """NetworKit has neither function, but the blocks from which both follow."""
    in_igraph, in_rustworkx, in_networkit = in_each_library(vertices, pairs, directed=False)
    function = "bridges" if name == "bridges" else "articulation_points"
    return {
        "igraph": counted(getattr(in_igraph, function)),
        "rustworkx": counted(lambda: getattr(rx, function)(in_rustworkx)),
        "NetworKit": timed(lambda: nk.components.BiconnectedComponents(in_networkit).run()),
    }


def sorters(vertices: int, pairs: NDArray[Any]) -> dict[str, Contender]:
    def levels(generations: list[list[int]]) -> NDArray[Any]:
        return np.repeat(np.arange(len(generations)), list(map(len, generations)))[
            np.concatenate(generations).argsort()
        ]

    in_igraph, in_rustworkx, in_networkit = in_each_library(vertices, pairs, directed=True)
    return {
        "igraph": timed(in_igraph.topological_sorting),
        "rustworkx": timed(lambda: rx.topological_sort(in_rustworkx)),
        "rustworkx, levels": timed(lambda: rx.topological_generations(in_rustworkx), levels),
        "NetworKit": timed(lambda: nk.graphtools.topologicalSort(in_networkit)),
    }


def in_each_library(vertices: int, pairs: NDArray[Any], directed: bool) -> tuple[Any, Any, Any]:
    in_rustworkx: Any = rx.PyDiGraph() if directed else rx.PyGraph()
    in_rustworkx.add_nodes_from(range(vertices))
    in_rustworkx.add_edges_from_no_data(zip(*pairs.T.tolist(), strict=True))
    in_networkit = nk.Graph(vertices, directed=directed)
    in_networkit.addEdges(tuple(np.ascontiguousarray(pairs.T, np.uint64)))
    return igraph.Graph(vertices, pairs, directed), in_rustworkx, in_networkit


def counted(work: Callable[[], Any]) -> Contender:
    return timed(work, lambda found: np.array([len(found)]))


def at_most(seconds: int, contender: Contender) -> Contender:
    """igraph looks for signals as it works."""

    def run() -> Run:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(seconds)
        try:
            return contender()
        except KeyboardInterrupt:
            if signal.alarm(0):  # it has not rung, so this is the user's
                raise
            return Run(float(seconds))
        finally:
            signal.alarm(0)

    return run


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(__doc__, ["bridges", "articulation", "toposort", "cycles"])
    parser.add_argument("--patience", type=int, default=30, help="seconds for igraph's cycles; default: %(default)s")
    cases.report(measure, parser.parse_args())
