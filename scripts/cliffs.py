#!/usr/bin/env python3
"""Look for cliffs: shapes of graph on which ten times the vertices take a built-in more than 20 times as long.

    scripts/in-venv python scripts/cliffs.py [ALGORITHM ...] [--vertices 10000]

Every shape is tried with ordered and shuffled ids, in 2 fragments by range and by hash. Times are one process's
processor time. For each algorithm this prints its steepest growth and every cliff, and it fails if there is a cliff.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import scipy.sparse

import grape
from grape.plugin import registry

SHAPES = ("path", "star", "grid", "wide-grid", "triangles")  # a wide grid has weights of 10^U(-6, 6)
STEEPEST_ALLOWED = 20
WARMING_VERTICES = 100
# These keep the size of the answer, or the number of iterations, from growing faster than the graph.
PARAMETERS: dict[str, dict[str, Any]] = {
    **{name: {"samples": 2} for name in ("betweenness", "closeness", "harmonic")},
    **{name: {"iterations": 10} for name in ("eigenvector", "hits", "katz", "pagerank")},
    **{name: {"pattern": nx.cycle_graph(3)} for name in ("simulation", "subgraph")},
    "walks": {"walks": 1, "length": 20},
}


class Case(NamedTuple):
    shape: str
    ids: str
    partitioner: str

    def __str__(self) -> str:
        return f"{self.ids} {self.shape} by {self.partitioner}"


class Cost(NamedTuple):
    seconds: float
    supersteps: int


class Growth(NamedTuple):
    case: Case
    small: Cost
    large: Cost

    @property
    def ratio(self) -> float:
        return self.large.seconds / self.small.seconds

    def __str__(self) -> str:
        supersteps = f"{self.small.supersteps:,} to {self.large.supersteps:,} supersteps"
        return f"{self.ratio:5.1f} times on the {self.case}: {self.large.seconds:.3f} s, {supersteps}"


def matrix_of(case: Case, vertices: int) -> Any:
    random, side = np.random.default_rng(1), round(vertices**0.5)
    count = side * side
    ids = random.permutation(count) if case.ids == "shuffled" else np.arange(count)
    if case.shape == "path":
        ends = ids[:-1], ids[1:]
    elif case.shape == "star":
        ends = np.full(count - 1, ids[0]), ids[1:]
    elif case.shape == "triangles":
        triples = ids[: count - count % 3].reshape(-1, 3)
        ends = triples.ravel(), np.roll(triples, 1, axis=1).ravel()
    else:
        grid = ids.reshape(side, side)
        ends = np.r_[grid[:, :-1].ravel(), grid[:-1].ravel()], np.r_[grid[:, 1:].ravel(), grid[1:].ravel()]
    edges = len(ends[0])
    weights = 10 ** random.uniform(-6, 6, edges) if case.shape == "wide-grid" else random.integers(1, 256, edges)
    return scipy.sparse.coo_array((weights, ends), shape=(count, count))


def cost_of(algorithm: str, case: Case, vertices: int) -> Cost:
    """Loading is not counted, but for a reducer, which takes the graph as it is read."""
    matrix, parameters = matrix_of(case, vertices), PARAMETERS.get(algorithm, {})
    if issubclass(registry.registered("algorithm", algorithm), grape.Reducer):
        return _timed_run(algorithm, matrix, parameters | {"directed": False})
    with grape.load(matrix, directed=False, fragments=2, partitioner=case.partitioner) as graph:
        return _timed_run(algorithm, graph, parameters)


def _timed_run(algorithm: str, graph: Any, parameters: dict[str, Any]) -> Cost:
    began = time.process_time()
    result = grape.run(algorithm, graph, progress=False, **parameters)
    return Cost(time.process_time() - began, result.stats["supersteps"])


def growths(algorithm: str, cases: list[Case], vertices: int) -> Iterator[Growth]:
    """A run that seems to be a cliff is repeated, since it may have compiled a kernel that only large graphs reach."""
    for case in cases:
        try:
            cost_of(algorithm, case, WARMING_VERTICES)
            growth = Growth(case, cost_of(algorithm, case, vertices), cost_of(algorithm, case, 10 * vertices))
            if growth.ratio > STEEPEST_ALLOWED:
                growth = growth._replace(large=cost_of(algorithm, case, 10 * vertices))
            yield growth
        except grape.GrapeError as refusal:
            print(f"{algorithm:19} refuses the {case}: {refusal!s:.80}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("algorithms", nargs="*", default=sorted(registry.names("algorithm")))
    parser.add_argument("--vertices", type=int, default=10_000, help="of the smaller graph")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--verbose", action="store_true", help="print every case")
    arguments = parser.parse_args()
    cases = [Case(*case) for case in itertools.product(arguments.shapes, ("ordered", "shuffled"), ("range", "hash"))]
    cliffs = 0
    for algorithm in arguments.algorithms:
        steepest_first = sorted(growths(algorithm, cases, arguments.vertices), key=lambda growth: -growth.ratio)
        for place, growth in enumerate(steepest_first):
            cliffs += growth.ratio > STEEPEST_ALLOWED
            if place == 0 or growth.ratio > STEEPEST_ALLOWED or arguments.verbose:
                print(f"{algorithm:19} {growth}", flush=True)
    if cliffs:
        sys.exit(f"{cliffs} cliffs")


if __name__ == "__main__":
    main()
