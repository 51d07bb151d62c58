"""Two-hop queries from random vertices, over NetworkX in one process, and under `hash` in batches of several sizes."""

from argparse import Namespace
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks import cases
from benchmarks.engine import command, flags
from benchmarks.graphs import Graph
from benchmarks.harness import Row, compared, race, timed


def measure(graph: Graph, arguments: Namespace) -> Iterator[Row]:
    sources = np.random.default_rng(1).integers(len(graph.ids), size=arguments.queries).tolist()
    csv.write_csv(pa.table({"source": graph.ids[sources], "hops": [2] * len(sources)}), graph.folder / "queries.csv")
    theirs = nx.from_scipy_sparse_array(graph.matrix, create_using=nx.DiGraph)
    peer = timed(lambda: [len(nx.single_source_shortest_path_length(theirs, source, 2)) for source in sources])
    for options in ({}, *({"partitioner": "hash", "batch": batch} for batch in (256, 4096, 65536))):
        words = ["query", graph.path, "queries.csv", *flags(graph.options | options)]
        runs = race({"ours": command(words, arguments.ranks, graph.folder), "NetworkX": peer}, arguments.repeats)
        yield compared(runs) | {"flags": " ".join(flags(options))}


if __name__ == "__main__":
    parser = cases.parser_for(__doc__)
    parser.add_argument("--queries", type=int, default=100_000)
    cases.report_graphs(measure, parser.parse_args())
