import commands
import networkx as nx
import numpy as np
import pytest
from grape_algorithms.patterns import subgraph
from graphs import cuts, graphs
from hypothesis import assume, given
from hypothesis import strategies as st

import grape


@st.composite
def graph_and_pattern(draw):
    graph = draw(graphs(most=9))
    pattern = draw(graphs(graph.is_directed(), most=4))
    kept = max(nx.connected_components(pattern.to_undirected()), key=len)
    pattern = pattern.subgraph(kept).copy()
    if draw(st.integers(0, 3)):
        pattern.remove_edges_from(list(nx.selfloop_edges(pattern)))
    assume(len(pattern))
    return graph, pattern


@given(pair=graph_and_pattern(), cut=cuts)
def test_subgraph_lists_each_of_networkx_s_monomorphisms_once(pair, cut):
    graph, pattern = pair
    matcher = nx.isomorphism.DiGraphMatcher if graph.is_directed() else nx.isomorphism.GraphMatcher
    maps = matcher(graph, pattern, lambda a, b: a == b).subgraph_monomorphisms_iter()
    expected = sorted(tuple(v for v, _ in sorted(found.items(), key=lambda item: item[1])) for found in maps)
    result = grape.run("subgraph", graph, pattern=pattern, listing=True, **cut)
    assert result.value == len(expected)
    assert sorted(result.to_pandas().itertuples(index=False, name=None)) == expected


def least_of_each_occurrence(graph, pattern):
    """Symmetric matches of a pattern without labels are those that cover the same edges."""
    matcher = nx.isomorphism.DiGraphMatcher if graph.is_directed() else nx.isomorphism.GraphMatcher
    edge, least = tuple if graph.is_directed() else frozenset, {}
    for found in matcher(graph, pattern).subgraph_monomorphisms_iter():
        match = tuple(sorted(found, key=found.get))
        covered = frozenset(edge((match[p], match[q])) for p, q in pattern.edges)
        least[covered] = min(match, least.get(covered, match))
    return sorted(least.values())


@pytest.mark.parametrize(
    "pattern",
    [nx.cycle_graph(4), nx.path_graph(4), nx.star_graph(3), nx.diamond_graph(), nx.cycle_graph(4, nx.DiGraph)],
    ids=["cycle", "path", "star", "diamond", "directed cycle"],
)
def test_once_lists_the_least_of_symmetric_matches(pattern):
    graph = nx.gnm_random_graph(12, 34, seed=1, directed=pattern.is_directed())
    expected = least_of_each_occurrence(graph, pattern)
    result = grape.run("subgraph", graph, pattern=pattern, once=True, listing=True, fragments=3, partitioner="hash")
    assert result.value == len(expected) > 0
    assert sorted(result.to_pandas().itertuples(index=False, name=None)) == expected


def test_a_symmetry_must_keep_the_labels():
    graph, pattern = nx.complete_graph(6), nx.cycle_graph(4)
    nx.set_node_attributes(graph, {v: v % 2 for v in graph}, "label")
    nx.set_node_attributes(pattern, {p: p % 2 for p in pattern}, "label")
    assert [grape.run("subgraph", graph, pattern=pattern, once=once).value for once in (True, False)] == [9, 36]


@given(pair=graph_and_pattern(), cut=cuts)
def test_simulation_is_the_largest_by_definition(pair, cut):
    graph, pattern = pair
    pairs = {(p, v) for p in pattern for v in graph if pattern.nodes[p] == graph.nodes[v]}
    while fallen := {(p, v) for p, v in pairs for q in pattern[p] if not any((q, w) in pairs for w in graph[v])}:
        pairs -= fallen
    pairs = pairs if {p for p, _ in pairs} == set(pattern) else set()
    result = grape.run("simulation", graph, pattern=pattern, listing=True, **cut)
    assert (result.value, set(result.to_pandas().itertuples(index=False, name=None))) == (len(pairs), pairs)


def test_matches_are_written_in_batches(monkeypatch):
    monkeypatch.setattr("grape_algorithms.patterns.subgraph.BATCH_CELLS", 21)
    grape.run("subgraph", nx.complete_graph(6), pattern=nx.path_graph(3), fragments=2, output="m.csv")
    header, *rows = commands.rows("m.csv")
    assert header == ["p0", "p1", "p2"] and len(rows) == len(set(map(tuple, rows))) == 6 * 5 * 4


@pytest.mark.parametrize("pattern", [nx.cycle_graph(3), nx.cycle_graph(4), nx.star_graph(2), nx.bull_graph()])
def test_small_batches_of_lists_give_the_same_matches(pattern, monkeypatch):
    graph = nx.gnm_random_graph(24, 60, seed=1)
    maps = nx.isomorphism.GraphMatcher(graph, pattern).subgraph_monomorphisms_iter()
    expected = sorted(tuple(sorted(found, key=found.get)) for found in maps)
    monkeypatch.setattr("grape_algorithms.patterns.subgraph.BATCH_ITEMS", 1)
    result = grape.run("subgraph", graph, pattern=pattern, listing=True, fragments=2, partitioner="hash")
    assert result.value == len(expected)
    assert sorted(result.to_pandas().itertuples(index=False, name=None)) == expected


def test_a_fragment_holds_a_bounded_share_of_the_lists(monkeypatch):
    graph, held, search = nx.gnm_random_graph(200, 2000, seed=1), [], subgraph.Blocks.matches

    def measured(blocks, *arguments, **settings):
        held.append(len(blocks._held.items))
        return search(blocks, *arguments, **settings)

    monkeypatch.setattr(subgraph.Blocks, "matches", measured)
    monkeypatch.setattr(subgraph, "BATCH_ITEMS", 1)
    assert grape.run("subgraph", graph, pattern=nx.cycle_graph(3), fragments=8).value == 2 * sum(
        nx.triangles(graph).values()
    )
    all_items = 3 * 2 * 2000  # each of the pattern's edges lists each arc
    assert max(held) < all_items / 5


def test_real_ranks_list_the_same_matches():
    graph, pattern = nx.karate_club_graph(), nx.cycle_graph(4)
    alone = grape.run("subgraph", graph, pattern=pattern, output="alone.csv")
    spread = commands.run_on(2, "subgraph", graph, pattern=pattern, listing=True, fragments=3)
    listed = [[str(v) for v in match] for match in spread.to_pandas().itertuples(index=False)]
    assert spread.value == alone.value == len(listed) and sorted(listed) == sorted(commands.rows("alone.csv")[1:])


def test_labels_come_from_vertex_files_whatever_their_type():
    commands.write("g.v", "1 7\n2 cat\n3 7\n")
    commands.write("p.v", "1 7\n2 7\n")
    graph, pattern = commands.write("g.e", "1 2\n1 3\n"), commands.write("p.e", "1 2\n")
    assert grape.run("subgraph", graph, pattern=pattern).value == 2


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("", "no vertices"), ("1 2\n3 4\n", "disconnected"), ("t 2 1\nv 0 1 1\nv 1 1 1\ne 0 1\n", "no vertex column")],
)
def test_a_bad_pattern_is_refused(pattern, cause):
    assert cause in commands.refused("run", "simulation", "--pattern", commands.write("p.txt", pattern))


@pytest.mark.parametrize(
    ("header", "vertices"), [("", 2), ("userId,movieId,rating\n", 4), ("fan_id,band_id,rating\n", 4)]
)
def test_cf_takes_user_1_for_another_than_item_1(header, vertices):
    result = grape.run("cf", commands.write("g.csv", f"{header}1,2,5\n2,1,1\n"), epochs=1)
    assert (result.stats["vertices"], result.stats["edges"]) == (vertices, 2)


@pytest.mark.parametrize(("directed", "fragments"), [(True, 1), (True, 6), (False, 3)])
def test_cf_recovers_planted_tastes_and_its_factors_give_its_error(directed, fragments):
    random = np.random.default_rng(2)
    ratings = 40 * random.normal(size=(150, 2)) @ random.normal(size=(2, 100)) - 20
    users, items = np.nonzero(random.random(ratings.shape) < 0.5)
    first_item = 0 if directed else -1000  # with direction, users and items may share ids
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_weighted_edges_from(zip(users.tolist(), (items + first_item).tolist(), ratings[users, items]))
    result = grape.run("cf", graph, factors=4, epochs=100, fragments=fragments, partitioner="hash")
    assert result.value["test_rmse"] < 0.2 * ratings.std()
    table = result.to_dict()
    errors = [
        result.value["mean"]
        + table[u]["user_bias"]
        + table[i]["item_bias"]
        + np.dot(table[u]["user"], table[i]["item"])
        - r
        for u, i, r in zip(users, items + first_item, ratings[users, items])
    ]
    assert result.value["train_rmse"] <= np.sqrt(np.mean(np.square(errors))) <= result.value["test_rmse"]


@pytest.mark.parametrize(
    ("graph", "sides", "matches"), [(nx.windmill_graph(100, 3), 3, 600), (nx.star_graph(200), 4, 0)]
)
def test_subgraph_does_not_try_every_pair_of_a_hub_s_neighbors(graph, sides, matches, monkeypatch):
    tried = []

    def counting(*arguments, fits=subgraph.fits):
        tried.append(1)
        return fits(*arguments)

    monkeypatch.setattr(subgraph, "fits", counting)
    assert grape.run("subgraph", graph, pattern=nx.cycle_graph(sides), fragments=2, debug=True).value == matches
    assert len(tried) < 10 * len(graph)
