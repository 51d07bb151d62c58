from collections import Counter

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs, simple
from hypothesis import given

import grape


class Neighbors(grape.Reducer, keyed=True):
    def map(self, edge):
        yield edge.source, [edge.target]
        yield edge.target, [edge.source]

    def merge(self, a, b):
        return a + b

    def finish(self, message):
        return sorted(message)


@grape.kernel
def heavier(a, b):
    return max(a, b)


class Heaviest(grape.Reducer, keyed=True, batched=True):
    merge = heavier

    def map(self, edges):
        yield edges.source, edges.weight
        yield edges.target, edges.weight


@given(graph=graphs())
def test_the_built_in_reducers_agree_with_networkx(graph):
    weights = [weight for *_, weight in graph.edges(data="weight")]
    assert grape.run("span", graph).value == (max(weights) - min(weights) if weights else None)
    assert grape.run("degrees", graph).value == Counter(degree for _, degree in graph.degree)
    assert grape.run("triangles-wedges", graph).value == sum(nx.triangles(simple(graph)).values()) // 3


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"stream": True},
        {"shuffle": "replicated"},
        {"shuffle": "coded"},
        {"shuffle": "coded", "replicas": 3, "budget": 270},
    ],
)
@pytest.mark.parametrize("graph", [nx.les_miserables_graph(), nx.karate_club_graph()])
def test_keyed_jobs_give_one_answer_over_every_shuffle(graph, how):
    nx.write_weighted_edgelist(graph, "g.txt")
    result = commands.run_on(5, Neighbors, "g.txt", **how)
    assert result.value == {v: sorted(graph[v]) for v in graph}
    assert result.stats.get("computations", 0) <= how.get("budget", 1000)
    assert commands.run_on(5, Heaviest, "g.txt", **how).value == {
        v: max(d["weight"] for d in graph[v].values()) for v in graph
    }
    assert commands.run_on(5, "degrees", "g.txt", **how).value == Counter(degree for _, degree in graph.degree)


def test_a_larger_budget_buys_fewer_bytes():
    runs = [
        commands.run_on(5, "triangles-wedges", "kron:11", shuffle="coded", replicas=3, budget=b)
        for b in (200, 280, 360)
    ]
    assert {run.value for run in runs} == {grape.run("triangles", "kron:11").value}
    assert [run.stats["computations"] for run in runs] == [200, 280, 360]
    assert runs[0].stats["bytes_sent"] > runs[1].stats["bytes_sent"] > runs[2].stats["bytes_sent"]


def test_wedges_in_many_passes_count_the_same(monkeypatch):
    monkeypatch.setattr("grape_algorithms.cohesion.triangles_wedges.PASS_MESSAGES", 50)
    result = grape.run("triangles-wedges")
    assert result.value == 467 and result.stats["supersteps"] > 10


def test_a_stream_sees_repeated_lines_as_they_are():
    commands.write("g.txt", "1 2 5\n2 1 9\n2 x 7\n")
    assert (grape.run("span", "g.txt", repeats="min").value, grape.run("span", "g.txt", stream=True).value) == (2, 4)
    assert commands.run_on(3, "degrees", "g.txt", stream=True).value == {1: 1, 2: 1, 3: 1}


class Touching(grape.Reducer):
    vertex: grape.Vertex
    merge = grape.SUM

    def map(self, edge):
        return int(self.vertex in (edge.source, edge.target))


def test_a_stream_takes_a_vertex_as_typed_and_refuses_one_that_it_never_met():
    commands.write("g.txt", "1 2\n2 3\n3 x\n")
    assert [commands.run_on(3, Touching, "g.txt", vertex=v, stream=True).value for v in ("2", 3, "x")] == [2, 2, 1]
    for flags, cause in (({"vertex": "02"}, "02 is not a vertex"), ({}, "--vertex is needed")):
        with pytest.raises(grape.GrapeError, match=cause):
            commands.run_on(3, Touching, "g.txt", stream=True, **flags)


@pytest.mark.parametrize("over", ["edges", "vertices"])
def test_a_sample_is_of_distinct_items_uniform_and_the_same_anywhere(over):
    commands.write("g.txt", "1 2\n2 1\n" * 200 + "2 3\n3 4\n4 1\n")
    samples = [grape.run("sample", "g.txt", size=2, over=over, seed=seed, stream=True).value for seed in range(200)]
    assert all(len(set(sample)) == 2 for sample in samples)
    counts = Counter(item for sample in samples for item in sample)
    assert len(counts) == 4 and 75 < min(counts.values()) <= max(counts.values()) < 125
    assert commands.run_on(3, "sample", "g.txt", size=2, over=over, seed=7).value == samples[7]


def test_a_reducer_that_raises_shows_its_line():
    class Faulty(Neighbors):
        def merge(self, a, b):
            return a + 1

    with pytest.raises(grape.PluginError, match=r"return a \+ 1"):
        grape.run(Faulty)


@given(graph=graphs(), cut=cuts)
def test_all_eigenvalues_give_the_exact_count(graph, cut):
    exact = sum(nx.triangles(simple(graph)).values()) / 3
    assert grape.run("triangles-spectral", graph, eigenvalues=99, **cut).value == pytest.approx(exact, abs=1e-5)


def test_lanczos_finds_the_top_eigenvalues_and_the_sketch_s_error_is_honest():
    graph = nx.powerlaw_cluster_graph(500, 8, 0.6, seed=1)
    values = np.linalg.eigvalsh(nx.to_numpy_array(graph))
    top = values[np.argsort(-abs(values))[:5]]
    result = grape.run("triangles-spectral", graph, eigenvalues=5, fragments=3)
    assert result.value == pytest.approx(sum(top**3) / 6, rel=1e-4) and "estimate" in result.notes[-1]
    sketches = [
        grape.run("triangles-spectral", graph, method="sketch", seed=seed, fragments=2).value for seed in range(20)
    ]
    scores = [(sketch["estimate"] - sum(values**3) / 6) / sketch["standard_error"] for sketch in sketches]
    assert abs(np.mean(scores)) < 0.8 and 0.5 < np.std(scores) < 1.7
