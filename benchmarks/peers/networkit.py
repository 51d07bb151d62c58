"""Our evaluation over NetworKit's, on undirected graphs, and the modularity of the communities. It needs networkit.

`katz` and `eigenvector` make the same iterations on both sides, and `closeness` takes as many samples.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import networkit as nk
import numpy as np
from numpy.typing import NDArray

from benchmarks import cases
from benchmarks.engine import Job, from_file
from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Failed, Row, timed
from benchmarks.peers.best import versus

COMMUNITIES = {"louvain": nk.community.PLM, "leiden": nk.community.ParallelLeiden}
KATZ_BETA = 0.1


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    if graph.facts.directed:
        raise Failed("NetworKit is compared on undirected graphs")
    nk.setNumberOfThreads(arguments.ranks)
    sources, targets, weights = graph.edges
    theirs, ends = nk.Graph(len(graph.ids), job.name in COMMUNITIES), (sources.astype("u8"), targets.astype("u8"))
    theirs.addEdges((weights.astype(float), ends) if job.name in COMMUNITIES else ends)
    if job.name in COMMUNITIES:
        method = COMMUNITIES[job.name]
        yield versus(job, graph, {"NetworKit": timed(lambda: method(theirs).run())}, arguments) | {
            "modularity": f"{from_file(job, graph, arguments.ranks)().stats['result']['modularity']:.4f}",
            "NetworKit's": f"{nk.community.Modularity().getQuality(method(theirs).run().getPartition(), theirs):.4f}",
            "igraph's": f"{igraph_modularity(job, graph):.4f}" if arguments.igraph else "",
        }
        return
    if job.name == "closeness":  # its estimator needs a connected graph, and we get the whole one
        largest = nk.components.ConnectedComponents.extractLargestConnectedComponent(theirs, compactGraph=True)
        peer = timed(lambda: nk.centrality.ApproxCloseness(largest, job.parameters["samples"]).run())
    else:
        job, peer = with_equal_iterations(job, graph, theirs)
    yield versus(job, graph, {"NetworKit": peer}, arguments)


def with_equal_iterations(job: Job, graph: Graph, theirs: Any) -> tuple[Job, Contender]:
    """NetworKit cannot be given a count: it stops when its vector's length changes by at most a tolerance.

    So its iteration is worked out here, to find the latest count at which some tolerance ends it.
    """
    matrix = graph.matrix.copy()
    matrix.data[:] = 1
    alpha = 1 / (float(np.diff(matrix.indptr).max()) + 1)  # its default
    if job.name == "katz":
        vectors = iterates(lambda scores: alpha * (matrix @ (1 + scores)) + KATZ_BETA, job, graph)
        lengths = np.linalg.norm(vectors, axis=1)
        job, method, settings = job.given(alpha=alpha), nk.centrality.KatzCentrality, [alpha, KATZ_BETA]
    else:
        vectors = iterates(lambda scores: matrix @ scores, job, graph)
        unscaled = np.r_[1, np.linalg.norm(vectors, axis=1)]
        lengths, method, settings = unscaled[1:] / unscaled[:-1], nk.centrality.EigenvectorCentrality, []
    changes = np.abs(np.diff(lengths, prepend=0))
    last = int(changes.argmin())
    settings.append(float(changes[last] + changes[:last].min()) / 2)
    expected = vectors[last] / np.linalg.norm(vectors[last])
    if not np.allclose(method(theirs, *settings).run().scores(), expected, rtol=1e-7, atol=0):
        raise Failed("NetworKit does not stop at the expected iteration")
    return job.given(iterations=last + 1), timed(lambda: method(theirs, *settings).run())


def iterates(step: Callable[[NDArray[Any]], NDArray[Any]], job: Job, graph: Graph) -> list[NDArray[Any]]:
    vectors = [np.ones(len(graph.ids))]
    for _ in range(job.parameters["iterations"]):
        vectors.append(step(vectors[-1]))
    return vectors[1:]


def igraph_modularity(job: Job, graph: Graph) -> float:
    import igraph

    theirs, weights = igraph.Graph(len(graph.ids), np.column_stack(graph.edges[:2])), graph.edges.weights.astype(float)
    if job.name == "louvain":
        communities = theirs.community_multilevel(weights)
    else:
        communities = theirs.community_leiden("modularity", weights)
    return float(theirs.modularity(communities.membership, weights))


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(
        __doc__, ["katz", "eigenvector", "closeness", *COMMUNITIES, "leiden,passes=1"]
    )
    parser.add_argument("--igraph", action="store_true", help="add igraph's modularity, which can take many minutes")
    cases.report(measure, parser.parse_args())
