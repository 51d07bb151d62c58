from collections import Counter, defaultdict

import commands
import networkx as nx
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import grape

BIASES = st.sampled_from([0.25, 1, 4])


def paths_in(result):
    """Each walk's vertices. Its rows must be together, and in the order of the steps."""
    paths, latest = defaultdict(list), None
    for walk, step, vertex in result.to_pandas().itertuples(index=False):
        assert step == len(paths[walk]) and (step == 0 or walk == latest)
        paths[walk].append(vertex)
        latest = walk
    return paths


def walks(graph, **options):
    return paths_in(grape.run("walks", graph, listing=True, **options))


def odds(graph, t, v, p, q):
    """node2vec's odds for the vertex after v, when t came before it."""
    found = {}
    for x, data in graph[v].items():
        bias = 1 if t is None else 1 / p if x == t else 1 if graph.has_edge(t, x) else 1 / q
        if data.get("weight", 1) > 0:
            found[x] = data.get("weight", 1) * bias
    return found


@given(graph=graphs(weights=st.integers(0, 3)), cut=cuts, p=BIASES, q=BIASES)
def test_walks_follow_edges_to_their_length_or_a_sink_on_any_partition(graph, cut, p, q):
    options = {"length": 5, "walks": 2, "p": p, "q": q}
    result = grape.run("walks", graph, listing=True, **options, **cut)
    paths = paths_in(result)
    assert [paths[walk][0] for walk in range(len(paths))] == sorted([*graph, *graph])
    for path in paths.values():
        assert all(graph[u][v]["weight"] > 0 for u, v in nx.utils.pairwise(path))
        assert len(path) == 6 or (len(path) < 6 and not odds(graph, None, path[-1], p, q))
    assert result.value == {"walks": len(paths), "steps": sum(len(path) - 1 for path in paths.values())}
    assert paths == walks(graph, seed=cut["seed"], **options)


@pytest.mark.parametrize(
    ("directed", "weighted", "p", "q"),
    [(False, True, 2, 0.5), (False, False, 0.25, 4), (True, True, 0.5, 3), (True, False, 8, 0.2), (False, True, 1, 1)],
)
def test_steps_have_node2vec_s_odds(directed, weighted, p, q):
    graph = nx.gnm_random_graph(7, 24 if directed else 13, seed=3, directed=directed)
    graph.add_edge(2, 2)
    if weighted:
        nx.set_edge_attributes(graph, {(u, v): (u + 2 * v) % 4 for u, v in graph.edges}, "weight")
    seen = defaultdict(Counter)
    for path in walks(graph, length=8, walks=600, p=p, q=q, fragments=4, partitioner="hash").values():
        for t, v, x in zip([None, *path], path, path[1:]):
            seen[t, v][x] += 1
    observed, expected = [], []
    for (t, v), counts in seen.items():
        chances = odds(graph, t, v, p, q)
        observed += [counts[x] for x in chances]
        expected += [counts.total() * chance / sum(chances.values()) for chance in chances.values()]
    assert chisquare(observed, expected, ddof=len(seen) - 1).pvalue > 0.001


def test_a_walk_turns_back_at_a_leaf_however_large_p_is():
    assert walks(nx.path_graph(3), length=4, walks=1, p=1e12, fragments=3)[0] == [0, 1, 2, 1, 0]


def test_the_seed_decides_the_walks_and_batches_and_ranks_do_not(monkeypatch):
    graph, options = nx.karate_club_graph(), {"length": 9, "walks": 3, "p": 2, "q": 0.5}
    expected = walks(graph, seed=1, **options)
    assert expected != walks(graph, seed=2, **options)
    assert expected == paths_in(commands.run_on(2, "walks", graph, listing=True, seed=1, partitioner="hash", **options))
    monkeypatch.setattr("grape_algorithms.learning.walks.BATCH_STEPS", 70)
    assert expected == walks(graph, seed=1, fragments=3, **options)
