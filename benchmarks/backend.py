"""NetworkX's functions through the backend and without it, on a weighted Barabási-Albert graph."""

from functools import partial
from typing import Any

import networkx as nx
import numpy as np

from benchmarks.harness import Table, median, parser_for, race, timed


def first_call(graph: nx.Graph, function: Any) -> None:
    graph.__networkx_cache__.clear()
    function(backend="grape")


if __name__ == "__main__":
    parser = parser_for(__doc__, repeats=3)
    parser.add_argument("--vertices", type=int, default=100_000, help="with ten edges each")
    arguments, table = parser.parse_args(), Table()
    nx.config.warnings_to_ignore.add("cache")
    graph = nx.barabasi_albert_graph(arguments.vertices, 10, seed=1)
    weights = np.random.default_rng(1).integers(1, 256, graph.size()).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    for name, *more in (("pagerank",), ("triangles",), ("single_source_dijkstra_path_length", 0)):
        function = partial(getattr(nx, name), graph, *more)
        contenders = {
            "NetworkX": timed(partial(function, backend="networkx")),
            "first call": timed(partial(first_call, graph, function)),
            "later calls": timed(partial(function, backend="grape")),
        }
        runs = race(contenders, arguments.repeats)
        table.add({label: median(theirs) for label, theirs in runs.items()} | {"function": name})
