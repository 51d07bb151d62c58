"""Our `similarity` over that of the faster of NetworKit and igraph, which it needs. rustworkx has no such function.

A peer only scores: it is handed each pair that shares a neighbour, once, and need not pick the best. Where there are
too many for that, it scores those of a random sample of the sources, and its time is scaled up to all of them. We
always answer for all. igraph scores pairs only by Jaccard's measure, and NetworKit not by overlap.
"""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import igraph
import networkit as nk
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

import grape
from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Failed, Row, Run, timed
from benchmarks.peers.best import versus

PREDICTORS = {
    "jaccard": nk.linkprediction.JaccardIndex,
    "common": nk.linkprediction.CommonNeighborsIndex,
    "adamic-adar": nk.linkprediction.AdamicAdarIndex,
}


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    name, vertices = job.parameters.get("measure", "jaccard"), len(graph.ids)
    if name not in PREDICTORS:
        raise Failed(f"no peer has the measure {name}")
    nk.setNumberOfThreads(arguments.ranks)
    edges = np.column_stack(graph.edges[:2])
    edges = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)
    matrix = scipy.sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (vertices, vertices))
    sources, ends = sampled_pairs(matrix + matrix.T, arguments.paths)
    pairs = list(zip(*ends.T.tolist(), strict=True))
    in_networkit, in_igraph = nk.Graph(vertices), igraph.Graph(vertices, edges)
    in_networkit.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))
    predictor = PREDICTORS[name](in_networkit)
    check_scores(graph, name, predictor, int(ends[0, 0]))
    peers = {"NetworKit": timed(lambda: predictor.runOn(pairs))}
    if name == "jaccard":
        peers["igraph"] = timed(lambda: in_igraph.similarity_jaccard(pairs=pairs, loops=False))
    peers = {peer: scaled(contender, vertices / sources) for peer, contender in peers.items()}
    yield versus(job, graph, peers, arguments) | {"its sources": f"{sources:,} of {vertices:,}"}


def sampled_pairs(matrix: Any, most_paths: int) -> tuple[int, NDArray[Any]]:
    """How many random sources have about so many paths of two edges, and their pairs with larger vertices."""
    paths = matrix @ np.diff(matrix.indptr)
    count = int(np.clip(len(paths) * most_paths / paths.sum(), 1, len(paths)))
    sources = np.sort(np.random.default_rng(1).permutation(len(paths))[:count])
    rows, targets = (matrix[sources] @ matrix).nonzero()
    return count, np.column_stack([sources[rows], targets])[sources[rows] < targets]


def scaled(contender: Contender, factor: float) -> Contender:
    def run() -> Run:
        found = contender()
        return replace(found, seconds=factor * found.seconds)

    return run


def check_scores(graph: Graph, name: str, predictor: Any, source: int) -> None:
    """Ours for one source must be NetworKit's."""
    options: dict[str, Any] = graph.options | {"measure": name, "sources": graph.ids[[source]].tolist()}
    rows = grape.run("similarity", graph.path, progress=False, **options).to_numpy()
    theirs = [predictor.run(source, target) for target in graph.ids.searchsorted(rows["target"]).tolist()]
    if not theirs or not np.allclose(rows["similarity"], theirs):
        raise Failed("NetworKit gives other scores")


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(__doc__, ["similarity", "similarity,measure=adamic-adar"])
    parser.add_argument("--paths", type=int, default=4_000_000, help="of two edges in a sample; default: %(default)s")
    cases.report(measure, parser.parse_args())
