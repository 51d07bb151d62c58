"""A large batch of updates, and the small one after it, over loading the changed graph's table and running afresh.

All is in one process, by the whole calls' times. A batch adds edges that were left out when the graph was loaded.
"""

import statistics
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

import grape
from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Row, timed

SMALL = 10  # edges


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    sources, targets, weights = graph.edges
    table = pa.table({"source": graph.ids[sources], "target": graph.ids[targets], "weight": weights})
    # The source's edges stay in the first graph, which must have that vertex.
    is_late = (sources != graph.source) & (targets != graph.source)
    table = table.take(np.argsort(is_late * (1 + np.random.default_rng(1).random(len(table)))))
    reading: dict[str, Any] = {"directed": graph.facts.directed, "repeats": "min"}
    parameters: dict[str, Any] = job.parameters | {"progress": False}

    def afresh() -> None:
        with grape.load(table, **reading) as whole:
            grape.run(job.name, whole, **parameters)

    def ratios(first: int) -> list[float]:
        with grape.load(table[:first], **reading) as loaded:
            loaded.watch(job.name, **parameters)
            large = timed(lambda: loaded.update(add=table[first:-SMALL]))().seconds
            small = timed(lambda: loaded.update(add=table[-SMALL:]))().seconds
        fresh = timed(afresh)().seconds
        return [large / fresh, small / fresh]

    for share in arguments.shares:
        rounds = [ratios(int(len(table) * (1 - share))) for _ in range(1 + arguments.repeats)][1:]
        large, small = map(statistics.median, zip(*rounds, strict=True))
        yield {"share": share, "large": large, "the next": small}


if __name__ == "__main__":
    parser = cases.parser_for(__doc__, ["sssp", "wcc"])
    parser.add_argument("--shares", nargs="+", type=float, default=[0.01, 0.1, 0.33], help="of the edges in a batch")
    cases.report(measure, parser.parse_args())
