"""An oracle for each built-in algorithm: NetworkX's function, the definition, or what must hold of any right answer.

They stand apart from the built-ins, which the engine may not import, so that they share no code. To add one, write a
function under `@oracle_of`, as for `grape.check(oracle=...)`. It names the parameters that it needs, and gives
NotImplemented for values that it cannot judge.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np

from grape.tools.checking.findings import OracleAnswer

Oracle = Callable[..., Any]
ORACLES: dict[str, Oracle] = {}


def oracle_of(*names: str) -> Callable[[Oracle], Oracle]:
    def register(oracle: Oracle) -> Oracle:
        ORACLES.update(dict.fromkeys(names, oracle))
        return oracle

    return register


def _simple(graph: Any) -> Any:
    """Without direction, loops, repeats or data."""
    simple = nx.empty_graph(graph)
    simple.add_edges_from((u, v) for u, v in graph.edges() if u != v)
    return simple


def _summed(graph: Any) -> Any:
    """Without direction. An edge weighs what its arcs weigh together."""
    summed = nx.empty_graph(graph)
    for u, v, weight in graph.edges(data="weight", default=1):
        summed.add_edge(u, v, weight=weight + summed.get_edge_data(u, v, {"weight": 0})["weight"])
    return summed


def _weight(weighted: bool) -> str | None:
    return "weight" if weighted else None


def _named_by_smallest(groups: Any) -> dict[Any, Any]:
    return {v: smallest for group in groups for smallest in [min(group)] for v in group}


def _is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6)


# Paths


@oracle_of("dijkstra")
def dijkstra(graph: Any, source: Any) -> Any:
    return dict.fromkeys(graph, math.inf) | nx.single_source_dijkstra_path_length(graph, source)


@oracle_of("sssp")
def sssp(graph: Any, answer: OracleAnswer, source: Any, sources: Any, target: Any, predecessors: bool, **_: Any) -> Any:
    starts = sources or [source]
    length = dict.fromkeys(graph, math.inf) | nx.multi_source_dijkstra_path_length(graph, starts)
    tight = nx.empty_graph(graph, nx.DiGraph)
    for u, v, weight in graph.to_directed().edges(data="weight", default=1):
        if length[u] + weight == length[v] < math.inf:
            tight.add_edge(u, v)
    hops = nx.multi_source_dijkstra_path_length(tight, starts)
    before = {v: min((u for u in tight.pred[v] if hops[u] + 1 == hops[v]), default=None) for v in graph}
    if target is not None:
        path = [target] if target in hops else []
        while path and before[path[0]] is not None:
            path.insert(0, before[path[0]])
        assert _is_close(answer.value["length"], length[target]) and list(answer.value["path"]) == path
    if not predecessors:
        return length
    return {v: dict(zip(answer.table[v], (length[v], before[v]), strict=True)) for v in graph}


@oracle_of("bfs")
def bfs(graph: Any, answer: OracleAnswer, **parameters: Any) -> Any:
    nx.set_edge_attributes(graph, 1, "weight")
    return sssp(graph, answer, **parameters)


# Components, forests and communities


@oracle_of("wcc")
def wcc(graph: Any) -> Any:
    return _named_by_smallest(nx.connected_components(_simple(graph)))


@oracle_of("scc")
def scc(graph: Any) -> Any:
    return _named_by_smallest(nx.strongly_connected_components(graph.to_directed()))


@oracle_of("msf")
def msf(graph: Any, answer: OracleAnswer) -> Any:
    edges = sorted((weight, min(u, v), max(u, v)) for u, v, weight in graph.edges(data="weight", default=1))
    trees, forest = nx.utils.UnionFind(), {}
    for weight, u, v in edges:
        if trees[u] != trees[v]:
            trees.union(u, v)
            forest[u, v] = weight
    assert answer.value == {"weight": math.fsum(forest.values()), "edges": len(forest)}
    return forest


@oracle_of("cdlp")
def cdlp(graph: Any, iterations: int) -> Any:
    label = {v: v for v in graph}
    for _ in range(iterations):
        votes = {v: Counter(label[u] for u in nx.all_neighbors(graph, v)) for v in graph}
        label = {v: min(votes[v], key=lambda x: (-votes[v][x], x), default=label[v]) for v in graph}
    return label


@oracle_of("louvain")
def louvain(graph: Any, answer: OracleAnswer, resolution: float) -> None:
    """No answer is the right one. Its figures must be true, and it must come near NetworkX's."""
    graph, groups = _summed(graph), list(nx.utils.groups(answer.table).values())
    assert answer.table == _named_by_smallest(groups) and answer.table.keys() == set(graph)
    assert answer.value["communities"] == len(groups)
    if graph.size("weight"):
        peers = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
        found, reached = (nx.community.modularity(graph, some, resolution=resolution) for some in (groups, peers))
        assert _is_close(answer.value["modularity"], found) and found > reached - 0.1


@oracle_of("leiden")
def leiden(graph: Any, answer: OracleAnswer, resolution: float) -> None:
    louvain(graph, answer, resolution)
    simple = _simple(graph)
    assert all(nx.is_connected(simple.subgraph(group)) for group in nx.utils.groups(answer.table).values())


# Cohesion


@oracle_of("triangles")
def triangles(graph: Any, answer: OracleAnswer) -> Any:
    return kclique(graph, answer, 3)


@oracle_of("triangles-wedges")
def triangle_count(graph: Any) -> Any:
    return sum(nx.triangles(_simple(graph)).values()) // 3


@oracle_of("triangles-spectral")
def triangle_estimate(graph: Any, answer: OracleAnswer, method: str, eigenvalues: int) -> Any:
    if method == "sketch":
        assert abs(answer.value["estimate"] - triangle_count(graph)) <= 5 * answer.value["standard_error"] + 1e-6
        return None
    if len(graph) > 2 * eigenvalues + 40:  # Lanczos's method has then not seen the whole space
        return NotImplemented
    spectrum = sorted(np.linalg.eigvalsh(nx.to_numpy_array(_simple(graph))), key=lambda x: (-abs(round(x, 8)), -x))
    assert math.isclose(answer.value, sum(x**3 for x in spectrum[:eigenvalues]) / 6, rel_tol=1e-4, abs_tol=1e-4)
    return None


@oracle_of("kclique")
def kclique(graph: Any, answer: OracleAnswer, k: int) -> Any:
    up_to_k = itertools.takewhile(lambda clique: len(clique) <= k, nx.enumerate_all_cliques(_simple(graph)))
    cliques = [clique for clique in up_to_k if len(clique) == k]
    assert answer.value == len(cliques)
    return dict.fromkeys(graph, 0) | Counter(itertools.chain(*cliques))


@oracle_of("lcc")
def lcc(graph: Any) -> Any:
    simple = _simple(graph)
    joined = {v: [graph.has_edge(*pair) for pair in itertools.permutations(simple[v], 2)] for v in graph}
    return {v: sum(joined[v]) / max(len(joined[v]), 1) for v in graph}


@oracle_of("core")
def core(graph: Any) -> Any:
    return nx.core_number(_simple(graph))


@oracle_of("truss")
def truss(graph: Any, answer: OracleAnswer) -> Any:
    left, numbers, k = _simple(graph), dict[Any, int](), 2
    while left.edges:
        numbers |= {(min(ends), max(ends)): k for ends in left.edges}
        k += 1
        left = nx.k_truss(left, k)
    assert answer.value == max(numbers.values(), default=0)
    return numbers


@oracle_of("coloring")
def coloring(graph: Any, answer: OracleAnswer) -> Any:
    simple = _simple(graph)
    colors = nx.greedy_color(simple, lambda *_: sorted(simple, key=lambda v: (-simple.degree[v], v)))
    assert answer.value == len(set(colors.values()))
    return colors


# Centrality


@oracle_of("pagerank")
def pagerank(graph: Any, damping: float, weighted: bool, personalize: Any, personalize_by: Any, iterations: Any) -> Any:
    if iterations is not None:
        return NotImplemented
    jumps = dict(graph.nodes(personalize_by, 0)) if personalize_by else dict.fromkeys(personalize or graph, 1)
    return nx.pagerank(graph, damping, jumps, max_iter=100_000, tol=1e-14, weight=_weight(weighted))


@oracle_of("katz")
def katz(graph: Any, alpha: float, weighted: bool, iterations: int | None) -> Any:
    if iterations is not None:
        return NotImplemented
    matrix = nx.to_numpy_array(graph, weight=_weight(weighted))
    scores = np.linalg.solve(np.eye(len(graph)) - alpha * matrix.T, np.ones(len(graph)))
    return dict(zip(graph, scores / np.linalg.norm(scores), strict=True))


@oracle_of("eigenvector")
def eigenvector(graph: Any, answer: OracleAnswer, weighted: bool, iterations: int | None) -> Any:
    """The largest eigenvalue may be repeated, so the answer need only be an eigenvector of it."""
    if iterations is not None:
        return NotImplemented
    matrix = nx.to_numpy_array(graph, weight=_weight(weighted))
    scores, largest = np.array([answer.table[v] for v in graph]), np.abs(np.linalg.eigvals(matrix)).max()
    assert scores.min() >= 0 and _is_close(scores @ scores, 1)
    assert np.allclose(scores @ matrix, largest * scores, atol=1e-4 * max(largest, 1))
    return None


@oracle_of("hits")
def hits(graph: Any, answer: OracleAnswer, weighted: bool, iterations: int | None) -> Any:
    if iterations is not None:
        return NotImplemented
    matrix = nx.to_numpy_array(graph, weight=_weight(weighted))
    matrix = matrix if matrix.any() else np.eye(len(graph))
    values, vectors = np.linalg.eigh(matrix @ matrix.T)
    dominant = vectors[:, np.isclose(values, values[-1], rtol=1e-10)]
    scores = dominant @ dominant.sum(axis=0)  # the part of equal scores that lasts
    hub, authority = scores / scores.sum(), scores @ matrix / (scores @ matrix).sum()
    assert np.allclose([answer.table[v]["hub"] for v in graph], hub, atol=1e-5)
    assert np.allclose([answer.table[v]["authority"] for v in graph], authority, atol=1e-5)
    return None


@oracle_of("closeness")
def closeness(graph: Any, weighted: bool, samples: int | None, sources: Any) -> Any:
    return NotImplemented if samples or sources else nx.closeness_centrality(graph, distance=_weight(weighted))


@oracle_of("harmonic")
def harmonic(graph: Any, weighted: bool, samples: int | None, sources: Any) -> Any:
    return NotImplemented if samples or sources else nx.harmonic_centrality(graph, distance=_weight(weighted))


@oracle_of("betweenness")
def betweenness(graph: Any, weighted: bool, samples: int | None, sources: Any, edges: bool) -> Any:
    centrality = nx.edge_betweenness_centrality if edges else nx.betweenness_centrality
    return NotImplemented if samples or sources else centrality(graph, weight=_weight(weighted))


# Patterns and walks


def _fits(graph: Any, v: Any, pattern: Any, p: Any, label: str) -> bool:
    return label not in pattern.nodes[p] or str(pattern.nodes[p][label]) == str(graph.nodes[v].get(label))


@oracle_of("subgraph")
def subgraph(graph: Any, answer: OracleAnswer, pattern: Any, label: str, once: bool) -> Any:
    matcher = nx.isomorphism.DiGraphMatcher if graph.is_directed() else nx.isomorphism.GraphMatcher
    maps = matcher(graph, pattern).subgraph_monomorphisms_iter()
    matches = [tuple(sorted(m, key=m.get)) for m in maps if all(_fits(graph, v, pattern, m[v], label) for v in m)]
    if once:
        symmetries = list(matcher(pattern, pattern, lambda a, b: a.get(label) == b.get(label)).isomorphisms_iter())
        place = {p: at for at, p in enumerate(sorted(pattern))}
        matches = list({min(tuple(m[place[s[p]]] for p in place) for s in symmetries) for m in matches})
    assert Counter(answer.listing) == Counter(matches)
    return len(matches)


@oracle_of("simulation")
def simulation(graph: Any, answer: OracleAnswer, pattern: Any, label: str) -> Any:
    pairs = {(p, v) for p in pattern for v in graph if _fits(graph, v, pattern, p, label)}
    while fallen := {(p, v) for p, v in pairs for q in pattern[p] if not any((q, w) in pairs for w in graph[v])}:
        pairs -= fallen
    pairs = pairs if {p for p, _ in pairs} == set(pattern) else set()
    assert Counter(answer.listing) == Counter(pairs)
    return len(pairs)


@oracle_of("walks")
def random_walks(graph: Any, answer: OracleAnswer, length: int, walks: int) -> Any:
    """Any walk is right that follows edges of positive weight as far as it may. Their odds are not judged."""
    paths: dict[int, list[Any]] = {}
    for walk, step, vertex in sorted(answer.listing):
        assert step == len(paths.setdefault(walk, []))
        paths[walk].append(vertex)
    arcs = {(u, v) for u, v, weight in graph.to_directed().edges(data="weight", default=1) if weight > 0}
    sinks = set(graph) - {u for u, _ in arcs}
    assert [path[0] for path in paths.values()] == sorted([*graph] * walks)
    for path in paths.values():
        assert arcs.issuperset(itertools.pairwise(path))
        assert len(path) == length + 1 or (len(path) <= length and path[-1] in sinks)
    return {"walks": len(paths), "steps": len(answer.listing) - len(paths)}


# Ratings and summaries


@oracle_of("cf")
def cf(graph: Any, answer: OracleAnswer) -> None:
    """The error of the factors on all ratings must lie between those that it reports for its two parts of them."""
    squares = []
    for u, v, rating in graph.to_directed().edges(data="weight"):
        user, item = answer.table[u], answer.table[v]
        predicted = answer.value["mean"] + user["user_bias"] + item["item_bias"] + np.dot(user["user"], item["item"])
        squares.append((predicted - rating) ** 2)
    reported = [error for error in (answer.value["train_rmse"], answer.value["test_rmse"]) if error is not None]
    assert not squares or min(reported) - 1e-6 <= math.sqrt(np.mean(squares)) <= max(reported) + 1e-6


@oracle_of("span")
def span(graph: Any) -> Any:
    weights = [weight for _, _, weight in graph.edges(data="weight", default=1)]
    return max(weights) - min(weights) if weights else None


@oracle_of("degrees")
def degrees(graph: Any) -> Any:
    return Counter(degree for _, degree in graph.degree)


@oracle_of("sample")
def sample(graph: Any, answer: OracleAnswer, size: int, over: str) -> None:
    """Any distinct items are right. Their odds are not judged."""
    same = tuple if graph.is_directed() else frozenset
    items = set(graph) if over == "vertices" else set(map(same, graph.edges()))
    drawn = [item if over == "vertices" else same(item) for item in answer.value or []]
    assert len(drawn) == len(set(drawn)) == min(size, len(items)) and items.issuperset(drawn)
