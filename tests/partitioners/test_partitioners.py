from itertools import combinations_with_replacement, pairwise

import commands
import networkx as nx
import numpy as np
import pytest
from grape_partitioners.range import Range
from graphs import graphs
from hypothesis import given, settings
from hypothesis import strategies as st

import grape
from grape.jobs.loading import graph_of
from grape.options import PartitionOptions
from grape.runtime.partitioning import assign
from grape.runtime.timeline import Timeline

NAMES = ["hash", "range", "ldg", "fennel", "labelprop", "metis", "kahip"]
MESH = nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 40))
SHUFFLED = nx.relabel_nodes(MESH, dict(enumerate(np.random.default_rng(1).permutation(1600).tolist())))


def _owners(comm, graph, options):
    return assign(graph_of(graph, {}, Timeline(comm)), PartitionOptions(**options), comm)[0]


def owners(graph, ranks=1, **options):
    return commands.on_ranks(_owners, ranks, graph, options)


def heaviest_by_range(weights, count):
    g = grape.Unpartitioned(len(weights), count, np.array(weights), 0, 0, 0, None, None)
    owner = Range().assign(g)
    assert owner.tolist() == sorted(owner) and owner.max() < count
    return np.bincount(owner, weights).max()


def test_range_solves_the_paper_s_example():
    assert heaviest_by_range([1, 2, 3, 4], 3) == 4


@settings(max_examples=300)
@given(weights=st.lists(st.integers(1, 40), min_size=1, max_size=9), count=st.integers(1, 5))
def test_range_is_as_good_as_brute_force(weights, count):
    every = combinations_with_replacement(range(len(weights) + 1), count - 1)
    best = min(max(sum(weights[a:b]) for a, b in pairwise((0, *cuts, len(weights)))) for cuts in every)
    assert heaviest_by_range(weights, count) == best


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=15)
@given(graph=graphs(), count=st.integers(1, 20))
def test_any_small_graph_gets_a_valid_assignment(name, graph, count):
    owner = owners(graph, partitioner=name, fragments=count)
    assert len(owner) == len(graph) and 0 <= owner.min() <= owner.max() < count


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("balance", "imbalance"), [("vertices", 0.0), ("edges", 0.05)])
def test_the_balance_is_kept_and_ranks_make_no_difference(name, balance, imbalance):
    graph = nx.barabasi_albert_graph(1200, 3, seed=1)
    options = {"partitioner": name, "fragments": 6, "balance": balance, "imbalance": imbalance, "seed": 4}
    owner, weights = owners(graph, **options), [1 + graph.degree[v] * (balance == "edges") for v in graph]
    assert np.bincount(owner, weights).max() <= (1 + imbalance) * sum(weights) / 6
    assert owners(graph, 3, **options).tolist() == owner.tolist()
    assert name == "range" or not imbalance or owners(graph, **options | {"seed": 5}).tolist() != owner.tolist()


@pytest.mark.parametrize(
    ("name", "share"), [("ldg", 0.2), ("fennel", 0.2), ("labelprop", 0.35), ("metis", 0.04), ("kahip", 0.04)]
)
def test_a_mesh_with_shuffled_ids_is_cut_far_less_than_by_chance(name, share):
    owner = owners(SHUFFLED, partitioner=name, fragments=4)
    assert sum(owner[u] != owner[v] for u, v in SHUFFLED.edges) < share * SHUFFLED.size()


@pytest.mark.parametrize("text", ["2\n0\n2\n", "Fragment;Vertex\n2;c\n0;b\n\n2;a\n"])
def test_an_assignment_file_is_followed(text):
    assert owners(nx.path_graph("abc"), 2, partitioner=commands.write("g.part.3", text)).tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\n1\n", "no fragment for 1"),
        ("0\n1\n0\n1\n", "line 4"),
        ("0\n-1\n0\n", "line 2"),
        ("a 0\nb 1\nx 1\n", "line 3"),
    ],
)
def test_a_wrong_assignment_file_is_refused(text, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        owners(nx.path_graph("abc"), partitioner=commands.write("g.part", text))


@pytest.mark.parametrize(
    ("given_back", "cause"), [([0, 1], "each of the 3"), ([0.0, 1, 0], "float"), ([0, 2, 1], "vertex 'b'")]
)
def test_what_a_user_s_partitioner_gives_is_validated(given_back, cause):
    class Wrong(grape.Partitioner):
        def assign(self, g):
            return given_back

    with pytest.raises(grape.GrapeError, match=cause):
        owners(nx.path_graph("abc"), partitioner=Wrong, fragments=2)
