"""Seeded random graphs, and ways to cut them, for property tests."""

import networkx as nx
from hypothesis import strategies as st

# The built-in algorithms, with parameters under which it ends soon on a small graph.
ALGORITHMS = {
    **{name: {} for name in ("dijkstra", "bfs", "wcc", "pagerank", "cdlp", "lcc", "triangles", "kclique", "core")},
    **{name: {} for name in ("scc", "msf", "louvain", "leiden", "truss", "coloring", "harmonic")},
    **{name: {} for name in ("closeness", "similarity", "bridges", "articulation", "degree")},
    "eigenvector": {"iterations": 10},
    "fastrp": {"dimensions": 8},
    "distances": {"samples": 5},
    "route": {"target": 5, "k": 2},
    "cycles": {},
    "katz": {"alpha": 0.01},
    "hits": {"iterations": 10},
    "walks": {"length": 4, "walks": 2, "p": 2},
    "sssp": {"target": 5, "predecessors": True},
    "betweenness": {"samples": 20},
    "cf": {"epochs": 3},
    "simulation": {"pattern": nx.cycle_graph(4)},
    "subgraph": {"pattern": nx.cycle_graph(4)},
    "triangles-spectral": {"eigenvalues": 3},
}
NEED_OTHER_GRAPHS = {"arrival", "toposort"}  # one with times, and one without cycles. Each has such tests of its own
WEIGHTS = st.integers(0, 9) | st.sampled_from([0.25, 1e6, 0.1])


@st.composite
def graphs(draw, directed=None, most=16, weights=WEIGHTS, labels=2):
    count = draw(st.integers(1, most))
    graph = nx.DiGraph() if (draw(st.booleans()) if directed is None else directed) else nx.Graph()
    spread = draw(st.sampled_from([1, 7, -(10**15)]))
    graph.add_nodes_from((v * spread, {"label": draw(st.integers(0, labels - 1))}) for v in range(count))
    ends = st.sampled_from(list(graph))
    size = draw(st.integers(0, 4 * count))
    graph.add_weighted_edges_from(draw(st.lists(st.tuples(ends, ends, weights), min_size=size, max_size=size)))
    return graph


cuts = st.fixed_dictionaries(
    {
        "fragments": st.integers(1, 6),
        "partitioner": st.sampled_from(["hash", "range", "metis", "fennel"]),
        "seed": st.integers(0, 9),
    }
)


def simple(graph):
    graph = nx.Graph(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph
