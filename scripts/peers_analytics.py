#!/usr/bin/env python3
"""Time `katz`, `eigenvector`, sampled `closeness` and `walks` beside their peers, and print ratios of the medians.

    scripts/in-venv python scripts/peers_analytics.py --graphs FOLDER

It needs networkit, fastnode2vec and graph-walker 1.0, which docs/analytics.md installs. Only evaluation is timed: each
side has its graph loaded, and a peer has its tables built. A ratio is our time over the peer's: below 1 is a win.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import networkit as nk
import numba
import numpy as np
import scipy.sparse
from _walker import node2vec_random_walks
from fastnode2vec.graph import _csr_row_cumsum, _random_walk_weighted
from numpy.typing import NDArray
from peers import Case

import grape

ALGORITHMS = ["katz", "eigenvector", "closeness", "walks"]
ITERATIONS, SAMPLES = 10, 16
LENGTH, P, Q = 10, 2.0, 0.5
# graph-walker reads whole lists at each step, so on a graph with hubs it is 200 times slower than the rest.
GRAPH_WALKER_DEGREE = 100


class Race(NamedTuple):
    """One algorithm's parameters, and its peers. Each peer is a call that does the timed work."""

    parameters: dict[str, Any]
    peers: dict[str, Callable[[], Any]]
    expected: NDArray[Any] | None = None  # our answer, in the order of the ids


def unweighted(case: Case) -> tuple[Any, Any]:
    """The graph without its weights, for SciPy and for NetworKit."""
    matrix = case.matrix.copy()
    matrix.data[:] = 1
    half = scipy.sparse.triu(matrix).tocoo()
    graph = nk.Graph(len(case.ids))
    graph.addEdges((half.row.astype(np.uint64), half.col.astype(np.uint64)))
    return matrix, graph


def iterates(step: Callable[[NDArray[Any]], NDArray[Any]], size: int) -> Iterator[NDArray[Any]]:
    scores = np.ones(size)
    for _ in range(ITERATIONS):
        scores = step(scores)
        yield scores


def tolerance_for(lengths: list[float]) -> tuple[int, float]:
    """NetworKit stops when its vector's length changes by at most a tolerance, and cannot be given a count.

    From the lengths of its iterates, gives the latest count that some tolerance ends it at, and that tolerance.
    """
    changes = np.abs(np.diff(lengths, prepend=0))
    last = int(changes.argmin())
    return last + 1, float(changes[last] + changes[:last].min()) / 2


def check_close(name: str, found: Any, expected: NDArray[Any]) -> None:
    if not np.allclose(found, expected / np.linalg.norm(expected), rtol=1e-7, atol=0):
        sys.exit(f"{name} does not give the scores of the expected iteration")


def katz_race(matrix: Any, graph: Any) -> Race:
    alpha = 1 / (np.diff(matrix.indptr).max() + 1)  # NetworKit's default
    theirs = list(iterates(lambda scores: alpha * (matrix @ (1 + scores)) + 0.1, matrix.shape[0]))
    count, tolerance = tolerance_for([float(np.linalg.norm(scores)) for scores in theirs])
    ours = list(iterates(lambda scores: alpha * (matrix @ scores) + 1, matrix.shape[0]))[count - 1]

    def peer() -> Any:
        return nk.centrality.KatzCentrality(graph, alpha, 0.1, tolerance).run()

    check_close("NetworKit's Katz", peer().scores(), theirs[count - 1])
    return Race({"alpha": alpha, "iterations": count}, {"NetworKit": peer}, ours)


def eigenvector_race(matrix: Any, graph: Any) -> Race:
    theirs = list(iterates(lambda scores: matrix @ scores, matrix.shape[0]))
    lengths = np.array([1, *map(np.linalg.norm, theirs)])
    count, tolerance = tolerance_for((lengths[1:] / lengths[:-1]).tolist())

    def peer() -> Any:
        return nk.centrality.EigenvectorCentrality(graph, tolerance).run()

    check_close("NetworKit's eigenvector", peer().scores(), theirs[count - 1])
    return Race({"iterations": count}, {"NetworKit": peer})


def closeness_race(graph: Any) -> Race:
    """NetworKit's estimator needs a connected graph, so it gets the largest component, and we get the whole graph."""
    largest = nk.components.ConnectedComponents.extractLargestConnectedComponent(graph, compactGraph=True)
    return Race({"samples": SAMPLES}, {"NetworKit": lambda: nk.centrality.ApproxCloseness(largest, SAMPLES).run()})


@numba.njit(nogil=True)
def fastnode2vec_walks(offsets: Any, targets: Any, cumulative: Any, starts: Any) -> NDArray[Any]:
    """Its compiled walker in a compiled loop, which spares it the Python call that it makes for each walk."""
    paths = np.zeros((len(starts), LENGTH + 1), np.int32)
    for row, start in enumerate(starts):
        path = _random_walk_weighted(offsets, targets, cumulative, LENGTH + 1, P, Q, start)
        paths[row, : len(path)] = path
    return paths


def walks_race(matrix: Any, threads: int) -> Race:
    degrees = np.diff(matrix.indptr)
    chances = matrix.data / matrix.sum(axis=1).repeat(degrees)
    cumulative, starts = _csr_row_cumsum(matrix.indptr, chances), np.flatnonzero(degrees)
    fastnode2vec_walks(matrix.indptr, matrix.indices, cumulative, starts[:1])

    def fastnode2vec() -> Any:
        with ThreadPoolExecutor(threads) as pool:
            arrays = matrix.indptr, matrix.indices, cumulative
            return list(pool.map(lambda part: fastnode2vec_walks(*arrays, part), np.array_split(starts, 8 * threads)))

    peers = {"fastnode2vec": fastnode2vec}
    if degrees.max() <= GRAPH_WALKER_DEGREE:
        rows = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), chances.astype(np.float32)
        peers["graph-walker"] = lambda: node2vec_random_walks(*rows, starts.astype(np.uint32), 1, LENGTH + 1, P, Q)
    return Race({"length": LENGTH, "walks": 1, "p": P, "q": Q}, peers)


def run_race(algorithm: str, race: Race, loaded: grape.LoadedGraph, repeats: int) -> dict[str, float]:
    """The median seconds of each contender. They take turns, after a run of ours that warms the caches."""
    first = grape.run(algorithm, loaded, progress=False, **race.parameters)
    if race.expected is not None:
        check_close(f"our {algorithm}", list(first.to_dict().values()), race.expected)
    seconds: dict[str, list[float]] = {name: [] for name in ["ours", *race.peers]}
    for _ in range(repeats):
        result = grape.run(algorithm, loaded, progress=False, gather=False, **race.parameters)
        seconds["ours"].append(result.stats["seconds"]["evaluate"])
        for name, peer in race.peers.items():
            began = time.perf_counter()
            peer()
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times) for name, times in seconds.items()}


def races_of(case: Case, algorithms: list[str], threads: int) -> Iterator[tuple[str, Race]]:
    matrix, graph = unweighted(case)
    makers: dict[str, Callable[[], Race]] = {
        "katz": lambda: katz_race(matrix, graph),
        "eigenvector": lambda: eigenvector_race(matrix, graph),
        "closeness": lambda: closeness_race(graph),
        "walks": lambda: walks_race(case.matrix, threads),
    }
    for algorithm in algorithms:
        yield algorithm, makers[algorithm]()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", type=Path, required=True, help="a folder of NAME.e and NAME.v")
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--ranks", type=int, default=2, help="and the peers' threads")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    nk.setNumberOfThreads(arguments.ranks)
    print(f"{'graph':9} {'algorithm':12} {'peer':13}     ours     peer  ratio  parameters")
    for path in sorted(arguments.graphs.glob("*.e")):
        with grape.load(path, ranks=arguments.ranks) as loaded:
            for algorithm, race in races_of(Case(path, source=0), arguments.algorithms, arguments.ranks):
                seconds = run_race(algorithm, race, loaded, arguments.repeats)
                settings = " ".join(f"{name}={value:g}" for name, value in race.parameters.items())
                for peer in race.peers:
                    figures = f"{seconds['ours']:8.3f} {seconds[peer]:8.3f} {seconds['ours'] / seconds[peer]:6.2f}"
                    print(f"{path.stem:9} {algorithm:12} {peer:13} {figures}  {settings}", flush=True)


if __name__ == "__main__":
    main()
