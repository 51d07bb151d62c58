"""A fresh evaluation's time over that of the median batch of updates.

A batch removes random edges of the graph, and adds as many that were taken out before, with their weights. So the
graph keeps its size and its shape.
"""

import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

import grape
from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Row
from grape.engine.observers.timeline import peak_megabytes

QUIET_SUPERSTEPS = 2000
QUIETLY: dict[str, Any] = {"gather": False, "progress": False}


class Quiet(grape.Algorithm, weights="ignored", bounded=True):
    """Supersteps in which no value changes."""

    value = grape.Variable(np.float64, 0, grape.MIN)

    def peval(self, g: grape.Fragment) -> None:
        self.inceval(g, np.empty(0, np.int32))

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(changed)
        if g.superstep < QUIET_SUPERSTEPS:
            g.again()


class Churn:
    """Edges that are in the graph, and as many that are held out."""

    def __init__(self, graph: Graph, count: int, weighted: bool) -> None:
        picks = np.random.default_rng(1).permutation(len(graph.edges.sources))[: 2 * count]
        sources, targets, weights = (column[picks] for column in graph.edges)
        columns = [graph.ids[sources], graph.ids[targets], *([weights] if weighted else [])]
        edges = list(zip(*(column.tolist() for column in columns), strict=True))
        self._present, self.absent = edges[::2], edges[1::2]

    def batches(self, size: int, count: int) -> Iterator[dict[str, Any]]:
        for number in range(count):
            removals = (size + number % 2) // 2
            remove, add = self._present[:removals], self.absent[: size - removals]
            self._present, self.absent = self._present[removals:] + add, self.absent[size - removals :] + remove
            yield {"add": add, "remove": remove}


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    weighted = job.name == "sssp" and graph.facts.weighted
    parameters = {name: value for name, value in job.parameters.items() if name != "iterations"} | QUIETLY
    churn = Churn(graph, max(arguments.sizes) * min(arguments.batches, 8) + graph.facts.edges // 1000, weighted)
    with grape.load(graph.path, ranks=arguments.ranks, unweighted=not weighted, **graph.options) as loaded:
        loaded.update(remove=churn.absent)
        fresh_runs = [grape.run(job.name, loaded, **parameters) for _ in range(arguments.repeats)]
        fresh = statistics.median(run.stats["seconds"]["evaluate"] for run in fresh_runs)
        quiet, began = grape.run(Quiet, loaded, **QUIETLY).stats, time.perf_counter()
        watched = loaded.watch(job.name, **parameters)
        watching = time.perf_counter() - began
        for size in arguments.sizes:
            for batch in churn.batches(size, arguments.batches):
                loaded.update(**batch)
            seconds = [step["seconds"] for step in watched.changes.stats["batches"][-arguments.batches :]]
            median, tenth = statistics.median(seconds), max(len(seconds) // 10, 1)
            yield {
                "edges": size,
                "fresh ms": 1e3 * fresh,
                "batch ms": 1e3 * median,
                "ratio": fresh / median,
                "worst ms": 1e3 * max(seconds),
                "in quiet supersteps": median / quiet["seconds"]["evaluate"] * QUIET_SUPERSTEPS,
                "last tenth over first": statistics.median(seconds[-tenth:]) / statistics.median(seconds[:tenth]),
                "watch s": watching,
                "peak MB": loaded._ranks.call(lambda comm, held: max(comm.allgather(peak_megabytes()))),
            }


if __name__ == "__main__":
    parser = cases.parser_for(__doc__, ["sssp", "bfs", "wcc", "triangles", "pagerank", "core"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 100, 1000], help="edges in a batch")
    parser.add_argument("--batches", type=int, default=21, help="of each size")
    cases.report(measure, parser.parse_args())
