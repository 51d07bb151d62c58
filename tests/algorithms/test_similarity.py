"""`similarity` and `fastrp`."""

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st

import grape
from grape.tools.checking.built_in_oracles import ORACLES
from grape.tools.checking.findings import OracleAnswer

MEASURES = ["jaccard", "overlap", "common", "adamic-adar"]


def judge(name, graph, result, **parameters):
    assert ORACLES[name](graph, OracleAnswer(None, result.to_dict()), **parameters) is None


def with_hubs():
    """Lists that are long enough to be passed over and searched, with many ties."""
    graph, generator = nx.powerlaw_cluster_graph(220, 2, 0.5, seed=1), np.random.default_rng(1)
    for hub, share in ((7, 0.9), (100, 0.5), (219, 0.3)):
        graph.add_edges_from((hub, v) for v in range(300) if generator.random() < share)
    return graph


@given(graph=graphs(), cut=cuts, measure=st.sampled_from(MEASURES), top=st.integers(1, 20), named=st.integers(0, 3))
def test_the_most_similar_are_those_of_the_definition_on_any_partition(graph, cut, measure, top, named):
    parameters = {"measure": measure, "top": top, "sources": [*graph][:named] * 2 or None}
    judge("similarity", graph, grape.run("similarity", graph, **parameters, **cut), **parameters)


@pytest.mark.parametrize("measure", MEASURES)
def test_hubs_passes_and_ranks_leave_the_most_similar_as_they_are(measure, monkeypatch):
    graph, parameters = with_hubs(), {"measure": measure, "top": 3, "sources": None}
    expected = grape.run("similarity", graph, **parameters)
    judge("similarity", graph, expected, **parameters)
    assert commands.run_on(2, "similarity", graph, partitioner="hash", **parameters).to_dict() == expected.to_dict()
    monkeypatch.setattr("grape_algorithms.learning.similarity.PASS_ITEMS", 1)
    in_passes = grape.run("similarity", graph, fragments=5, partitioner="hash", **parameters)
    assert in_passes.to_dict() == expected.to_dict() and in_passes.stats["supersteps"] > expected.stats["supersteps"]


def test_the_leaves_of_a_hub_get_the_smallest_others_and_all_their_pairs_are_refused():
    leaves = 200_000
    commands.write("star.txt", "".join(f"0 {leaf}\n" for leaf in range(1, leaves + 1)))
    with grape.load("star.txt", fragments=2) as star:
        targets = grape.run("similarity", star, top=1).to_numpy()["target"]
        assert targets.tolist() == [2] + [1] * (leaves - 1)
        with pytest.raises(grape.GrapeError, match=r"up to [\d,]+ similar pairs would take .* GB.*Lower --top"):
            grape.run("similarity", star, top=leaves)


@given(graph=graphs(), cut=cuts, weighted=st.booleans(), weights=st.sampled_from(["0,1,1", "2", "[1, -0.5]"]))
def test_embeddings_are_the_paper_s_products_and_have_the_same_bits_on_any_partition(graph, cut, weighted, weights):
    parameters = {"dimensions": 70, "weighted": weighted, "iteration_weights": weights, "normalization": -0.5}
    result = grape.run("fastrp", graph, **parameters, **cut)
    judge("fastrp", graph, result, seed=cut["seed"], **parameters)
    assert result.to_dict() == grape.run("fastrp", graph, seed=cut["seed"], **parameters).to_dict()


def test_embeddings_on_ranks_put_each_vertex_nearest_to_one_of_its_group():
    graph = nx.relabel_nodes(nx.planted_partition_graph(4, 40, 0.3, 0.01, seed=1), "v{:03}".format)
    vectors = commands.run_on(2, "fastrp", graph, iteration_weights=[0, 1, 1], partitioner="hash").to_dict()
    vectors = np.array([vectors[v] for v in sorted(graph)])
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert np.array_equal((vectors @ vectors.T - np.eye(160)).argmax(axis=1) // 40, np.arange(160) // 40)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("similarity --top 0", "at least 1"),
        ("similarity --measure cosine", "one of jaccard"),
        ("similarity --sources []", "at least one vertex"),
        ("fastrp --dimensions 0", "from 1 to"),
        ("fastrp --iteration-weights 0,0", "not all 0"),
        ("fastrp --iteration-weights a,b", "must be numbers"),
    ],
)
def test_a_bad_parameter_is_named(words, cause):
    name, *flags = words.split()
    assert cause in commands.refused("run", name, "karate", *flags)
