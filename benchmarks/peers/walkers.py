"""Our node2vec walks over the faster of fastnode2vec's and graph-walker's, whose tables are built beforehand."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from _walker import node2vec_random_walks
from fastnode2vec.graph import _csr_row_cumsum, _random_walk_weighted
from numpy.typing import NDArray

from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Row, timed
from benchmarks.peers.best import versus

LENGTH, P, Q = 10, 2.0, 0.5
GRAPH_WALKER_DEGREE = 100  # it reads whole lists at each step, and so is 200 times slower on a graph with hubs


@numba.njit(nogil=True)
def fastnode2vec_walks(offsets: Any, targets: Any, cumulative: Any, starts: Any) -> NDArray[Any]:
    """Its compiled walker in a compiled loop, which spares it the Python call that it makes for each walk."""
    paths = np.zeros((len(starts), LENGTH + 1), np.int32)
    for row, start in enumerate(starts):
        path = _random_walk_weighted(offsets, targets, cumulative, LENGTH + 1, P, Q, start)
        paths[row, : len(path)] = path
    return paths


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    matrix, degrees = graph.matrix, np.diff(graph.matrix.indptr)
    chances, starts = matrix.data / matrix.sum(axis=1).repeat(degrees), np.flatnonzero(degrees)
    tables = matrix.indptr, matrix.indices, _csr_row_cumsum(matrix.indptr, chances)
    fastnode2vec_walks(*tables, starts[:1])

    def fastnode2vec() -> Any:
        with ThreadPoolExecutor(arguments.ranks) as pool:
            parts = np.array_split(starts, 8 * arguments.ranks)
            return list(pool.map(lambda part: fastnode2vec_walks(*tables, part), parts))

    setups = {"fastnode2vec": timed(fastnode2vec)}
    if degrees.max() <= GRAPH_WALKER_DEGREE:
        rows = matrix.indptr.astype("u4"), matrix.indices.astype("u4"), chances.astype("f4"), starts.astype("u4")
        setups["graph-walker"] = timed(lambda: node2vec_random_walks(*rows, 1, LENGTH + 1, P, Q))
    yield versus(job.given(length=LENGTH, walks=1, p=P, q=Q), graph, setups, arguments)


if __name__ == "__main__":
    cases.report(measure, cases.evaluations_parser_for(__doc__, ["walks"]).parse_args())
