"""Look for cliffs: shapes of graph on which ten times the vertices take a built-in more than 20 times as long.

Every shape is tried with ordered and shuffled ids, in 2 fragments by range and by hash. Times are one process's
processor time. For each algorithm this prints its steepest growth and every cliff, and it fails if there is a cliff.
"""

import itertools
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

import grape
from benchmarks.cases import BUILT_INS, PARAMETERS
from benchmarks.harness import Row, Run, Table, compared, parser_for, race
from grape.plugin import registry

SHAPES = ("path", "star", "grid", "wide-grid", "triangles")  # a wide grid has weights of 10^U(-6, 6)
STEEPEST_ALLOWED = 20
SAMPLES = 2


def matrix_of(shape: str, ids: str, vertices: int) -> Any:
    random, side = np.random.default_rng(1), round(vertices**0.5)
    count = side * side
    names = random.permutation(count) if ids == "shuffled" else np.arange(count)
    if shape == "path":
        ends = names[:-1], names[1:]
    elif shape == "star":
        ends = np.full(count - 1, names[0]), names[1:]
    elif shape == "triangles":
        triples = names[: count - count % 3].reshape(-1, 3)
        ends = triples.ravel(), np.roll(triples, 1, axis=1).ravel()
    else:
        grid = names.reshape(side, side)
        ends = np.r_[grid[:, :-1].ravel(), grid[:-1].ravel()], np.r_[grid[:, 1:].ravel(), grid[1:].ravel()]
    edges = len(ends[0])
    weights = 10 ** random.uniform(-6, 6, edges) if shape == "wide-grid" else random.integers(1, 256, edges)
    return scipy.sparse.coo_array((weights, ends), shape=(count, count))


def run(algorithm: str, matrix: Any, partitioner: str) -> Run:
    """Loading is not counted, but for a reducer, which takes the graph as it is read."""
    parameters: dict[str, Any] = {
        name: SAMPLES if name == "samples" else value for name, value in PARAMETERS.get(algorithm, {}).items()
    }
    plugin = registry.registered("algorithm", algorithm)
    if issubclass(plugin, grape.Reducer):
        graph, parameters = matrix, parameters | {"directed": False}
    else:
        graph = grape.load(matrix, directed=plugin._traits.acyclic, fragments=2, partitioner=partitioner)
    began = time.process_time()
    result = grape.run(algorithm, graph, progress=False, **parameters)
    return Run(time.process_time() - began, stats=result.stats)


def growths(algorithm: str, arguments: Namespace) -> Iterator[Row]:
    """A case that seems to be a cliff is repeated, since it may have compiled a kernel that only large graphs reach."""
    for shape, ids, partitioner in itertools.product(arguments.shapes, ("ordered", "shuffled"), ("range", "hash")):
        case, sizes = f"{ids} {shape} by {partitioner}", {"large": 10 * arguments.vertices, "small": arguments.vertices}
        sized = {
            name: partial(run, algorithm, matrix_of(shape, ids, size), partitioner) for name, size in sizes.items()
        }
        try:
            run(algorithm, matrix_of(shape, ids, 100), partitioner)
            runs = race(sized, arguments.repeats, warm_up=False)
            if compared(runs)["ratio"] > STEEPEST_ALLOWED:
                runs = race(sized, arguments.repeats, warm_up=False)
        except grape.GrapeError as refusal:
            print(f"{algorithm} refuses the {case}: {refusal!s:.80}", file=sys.stderr)
            continue
        supersteps = " and ".join(f"{theirs[0].stats['supersteps']:,}" for theirs in runs.values())
        yield {"job": algorithm, "case": case} | compared(runs) | {"supersteps": supersteps}


if __name__ == "__main__":
    parser = parser_for(__doc__, repeats=1)
    parser.add_argument("--jobs", nargs="+", default=BUILT_INS, metavar="NAME")
    parser.add_argument("--vertices", type=int, default=10_000, help="of the smaller graph")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    arguments, table, cliffs = parser.parse_args(), Table(), 0
    for algorithm in arguments.jobs:
        steepest_first = sorted(growths(algorithm, arguments), key=lambda row: -row["ratio"])
        too_steep = [row for row in steepest_first if row["ratio"] > STEEPEST_ALLOWED]
        cliffs += len(too_steep)
        for row in too_steep or steepest_first[:1]:
            table.add(row)
    sys.exit(f"{cliffs} cliffs" if cliffs else 0)
