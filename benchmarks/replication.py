"""What each strategy of replication saves against the better of `never` and `always`, on generated queries.

A stream has 8 windows of 2,000 queries, served 50 at a time under `hash`. A skewed one draws sources by Zipf's law.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks import cases
from benchmarks.engine import command, flags
from benchmarks.graphs import Graph
from benchmarks.harness import Row, execute

WINDOWS, QUERIES = 8, 2000
ZIPF = 1.2  # the n-th most popular source is asked for in proportion to 1 / n^ZIPF, in every window


def measure(graph: Graph, arguments: Namespace) -> Iterator[Row]:
    random, windows = np.random.default_rng(1), np.arange(WINDOWS).repeat(QUERIES)
    ids = random.permutation(graph.ids)
    for workload, exponent in (("skewed", ZIPF), ("uniform", 0.0)):
        chances = np.arange(1, len(ids) + 1) ** -exponent
        sources = random.choice(ids, len(windows), p=chances / chances.sum())
        queries = {"source": sources, "hops": [arguments.hops] * len(sources), "window": windows}
        csv.write_csv(pa.table(queries), graph.folder / "queries.csv")
        for block in arguments.blocks:
            options = graph.options | {"partitioner": "hash", "batch": 50, "block": block, "trace": "trace.csv"}
            command(["query", graph.path, "queries.csv", *flags(options)], arguments.ranks, graph.folder)()
            execute([sys.executable, "-m", "grape", "replicate", "trace.csv", "--json", "costs.json"], graph.folder)
            costs = json.loads((graph.folder / "costs.json").read_text())
            savings = {name: f"{1 - cost / min(costs['never'], costs['always']):.0%}" for name, cost in costs.items()}
            yield {"workload": workload, "block": block, "ski rental's bytes": costs["ski-rental"]} | savings


if __name__ == "__main__":
    parser = cases.parser_for(__doc__)
    parser.add_argument("--hops", type=int, default=2)
    parser.add_argument("--blocks", type=int, nargs="+", default=[4])
    parser.set_defaults(ranks=4)
    cases.report_graphs(measure, parser.parse_args())
