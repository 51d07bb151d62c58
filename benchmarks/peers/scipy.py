"""Our evaluation over SciPy's. For `scc`, each edge of an undirected graph is given a random direction."""

import math
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Row, timed
from benchmarks.peers.best import versus


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    if job.name == "scc" and not graph.facts.directed:
        graph = graph.randomly_directed()
    matrix, source = graph.matrix, graph.source
    if job.name in ("wcc", "scc"):  # told that a symmetric matrix has no direction, it would transpose it on the clock
        kind = "weak" if job.name == "wcc" and graph.facts.directed else "strong"
        peer = timed(lambda: csgraph.connected_components(matrix, connection=kind), lambda found: found[1])
    elif job.name == "msf":  # it is fastest with each edge once
        once = matrix if graph.facts.directed else scipy.sparse.triu(matrix, format="csr")
        peer = timed(lambda: csgraph.minimum_spanning_tree(once), lambda forest: np.array([math.fsum(forest.data)]))
    else:
        peer = timed(lambda: csgraph.dijkstra(matrix, indices=source), lambda distances: distances)
    yield versus(job, graph, {"SciPy": peer}, arguments)


if __name__ == "__main__":
    cases.report(measure, cases.evaluations_parser_for(__doc__, ["sssp", "dijkstra", "wcc", "scc", "msf"]).parse_args())
