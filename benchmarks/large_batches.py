"""A large batch of updates, and the small one after it, over loading the changed graph's table and running afresh.

The times are those of whole calls, on ranks that are running. A batch adds edges that were left out of the first graph.
"""

import statistics
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa

import grape
from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Row, timed
from grape.frontends.python.ranks import ranks_for

SMALL = 10  # edges


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    (sources, targets, weights), name = graph.edges, job.name
    ids = np.char.add("v", graph.ids.astype(str)) if arguments.text else graph.ids
    table = pa.table({"source": ids[sources], "target": ids[targets], "weight": weights})
    # The source's edges stay in the first graph, which must have that vertex.
    is_late = (sources != graph.source) & (targets != graph.source)
    table = table.take(np.argsort(is_late * (1 + np.random.default_rng(1).random(len(table)))))
    reading: dict[str, Any] = {"directed": graph.facts.directed, "repeats": "min"}
    parameters: dict[str, Any] = job.parameters | {"progress": False}
    if "source" in parameters:
        parameters["source"] = ids[graph.source].item()

    def afresh() -> None:
        with grape.load(table, **reading) as whole:
            grape.run(name, whole, **parameters)

    def ratios(comm: Any, held: Any, first: int) -> list[float]:
        warnings.simplefilter("ignore", grape.GrapeWarning)  # the advice to partition again
        with grape.load(table[:first], **reading) as loaded:
            loaded.watch(name, **parameters)
            large = timed(lambda: loaded.update(add=table[first:-SMALL]))().seconds
            small = timed(lambda: loaded.update(add=table[-SMALL:]))().seconds
        fresh = timed(afresh)().seconds
        return [large / fresh, small / fresh]

    with closing(ranks_for(arguments.ranks)) as ranks:
        for share in arguments.shares:
            rounds = [ranks.call(ratios, int(len(table) * (1 - share))) for _ in range(1 + arguments.repeats)][1:]
            large, small = map(statistics.median, zip(*rounds, strict=True))
            yield {"share": share, "large": large, "the next": small}


if __name__ == "__main__":
    parser = cases.parser_for(__doc__, ["sssp", "wcc"])
    shares = [0.005, 0.1, 0.33, 0.5, 0.9]
    parser.add_argument("--shares", nargs="+", type=float, default=shares, help="of the edges in a batch")
    parser.add_argument("--text", action="store_true", help="make the ids text")
    cases.report(measure, parser.parse_args())
