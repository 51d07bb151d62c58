#!/usr/bin/env python3
"""Time `louvain`, `leiden`, `scc` and `msf` and their peers in turn, compare the answers, and print the ratios.

    scripts/in-venv python scripts/peers_communities.py --graphs FOLDER [--ranks 2] [--repeats 1] [--igraph]

It needs networkit, and igraph for --igraph. The peers are NetworKit's PLM and ParallelLeiden, and SciPy, each with its
defaults. For `scc` each edge is given a random direction.
A ratio is our time over the peer's: below 1 is a win. Neither side's time includes loading the graph.
"""

import argparse
import functools
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from peers import Case
from scipy.sparse import csgraph

import grape

ALGORITHMS = ["scc", "msf", "louvain", "leiden"]
SCC_REPEATS = 5  # for each repeat of the others, since it is short and the first run loads kernels


class Timed(NamedTuple):
    seconds: float
    figure: float  # the modularity, the number of components or the forest's weight


def timed(work: Callable[[], Any], figure: Callable[[Any], float]) -> Timed:
    began = time.perf_counter()
    answer = work()
    return Timed(time.perf_counter() - began, figure(answer))


def ours(algorithm: str, graph: grape.LoadedGraph, **parameters: Any) -> Timed:
    result = grape.run(algorithm, graph, progress=False, gather=algorithm == "scc", **parameters)
    if algorithm == "scc":
        figure = len(np.unique(result.to_numpy()["component"]))
    else:
        figure = result.value["weight" if algorithm == "msf" else "modularity"]
    return Timed(result.stats["seconds"]["evaluate"], figure)


def peer(algorithm: str, case: Case, arcs: Any, threads: int) -> Timed:
    """`arcs` has each edge once, which suits SciPy's forest best too."""
    if algorithm == "scc":
        return timed(lambda: csgraph.connected_components(arcs, connection="strong"), lambda found: found[0])
    if algorithm == "msf":
        return timed(lambda: csgraph.minimum_spanning_tree(arcs), lambda forest: math.fsum(forest.data))
    import networkit as nk

    nk.setNumberOfThreads(threads)
    graph = case.networkit
    method = nk.community.PLM if algorithm == "louvain" else nk.community.ParallelLeiden
    return timed(
        lambda: method(graph).run(), lambda job: nk.community.Modularity().getQuality(job.getPartition(), graph)
    )


def igraph_modularity(algorithm: str, arcs: Any) -> float:
    import igraph

    edges = arcs.tocoo()
    graph = igraph.Graph(arcs.shape[0], np.column_stack((edges.row, edges.col)))
    if algorithm == "louvain":
        communities = graph.community_multilevel(edges.data)
    else:
        communities = graph.community_leiden("modularity", edges.data)
    return float(graph.modularity(communities.membership, edges.data))


def randomly_directed(matrix: Any) -> Any:
    edges = scipy.sparse.triu(matrix).tocoo()
    flipped = np.random.default_rng(1).random(edges.nnz) < 0.5
    ends = np.where(flipped, edges.col, edges.row), np.where(flipped, edges.row, edges.col)
    return scipy.sparse.csr_array((edges.data, ends), matrix.shape)


def race(algorithm: str, contenders: list[Callable[[], Timed]], repeats: int) -> list[Timed]:
    """The contenders take turns. Gives each one's medians."""
    rounds = [[run() for run in contenders] for _ in range(repeats * SCC_REPEATS if algorithm == "scc" else repeats)]
    medians = [Timed(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    if algorithm in ("scc", "msf") and medians[0].figure != medians[1].figure:
        sys.exit(f"SciPy and we disagree on {algorithm}: {medians[1].figure} and {medians[0].figure}")
    return medians


def report(name: str, graph: grape.LoadedGraph, case: Case, arcs: Any, arguments: argparse.Namespace) -> None:
    """Print a line for the algorithm. Leiden gets a second, for its quicker setting."""
    contenders: dict[str, Callable[[], Timed]] = {
        name: functools.partial(ours, name, graph),
        "peer": functools.partial(peer, name, case, arcs, arguments.ranks),
    }
    if name == "leiden":
        contenders["leiden --passes 1"] = functools.partial(ours, name, graph, passes=1)
    medians = dict(zip(contenders, race(name, list(contenders.values()), arguments.repeats), strict=True))
    they, quality = medians.pop("peer"), ""
    if arguments.igraph and name in ("louvain", "leiden"):
        quality = f"  igraph's {igraph_modularity(name, arcs):.6g}"
    for label, we in medians.items():
        times = f"{we.seconds:8.3f} {they.seconds:8.3f} {we.seconds / they.seconds:6.2f}"
        print(f"{case.path.stem:9} {label:17} {times} {we.figure:12.6g} {they.figure:14.6g}{quality}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", type=Path, required=True, help="a folder of NAME.e and NAME.v")
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--ranks", type=int, default=2, help="and NetworKit's threads")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument(
        "--igraph", action="store_true", help="add igraph's modularity, which takes many minutes on kron"
    )
    arguments = parser.parse_args()
    for algorithm in arguments.algorithms:  # compiles the kernels
        grape.run(algorithm, "road:300", ranks=arguments.ranks, progress=False)
    print(f"{'graph':9} {'algorithm':17}     ours     peer  ratio   our figure  peer's figure")
    for path in sorted(arguments.graphs.glob("*.e")):
        case = Case(path, 0)
        arcs = randomly_directed(case.matrix)
        for source, names in ((arcs, ["scc"]), (path, ["msf", "louvain", "leiden"])):
            names = [name for name in names if name in arguments.algorithms]
            if not names:
                continue
            with grape.load(source, ranks=arguments.ranks) as graph:
                for name in names:
                    report(name, graph, case, arcs, arguments)


if __name__ == "__main__":
    main()
