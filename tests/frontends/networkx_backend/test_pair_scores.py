import networkx as nx
import pytest

from grape.frontends.networkx_backend import similarity

pytestmark = [
    pytest.mark.filterwarnings("ignore:Note. conversions"),
    pytest.mark.parametrize("score", [nx.jaccard_coefficient, nx.adamic_adar_index]),
]


def test_pairs_come_in_their_order_however_many_runs_they_take(score, monkeypatch):
    monkeypatch.setattr(similarity, "PAIRS_AT_ONCE", 300)
    monkeypatch.setattr(similarity, "ROWS_OF_A_RUN", 200)
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda v: f"v{-v}")
    graph.add_nodes_from(["alone", "apart"])
    for pairs in (None, graph.edges, [], [("alone", "apart"), ("v0", "v-33"), ("v-33", "v0"), ("v0", "v-33")]):
        assert list(score(graph, pairs, backend="grape")) == [
            (u, v, pytest.approx(x)) for u, v, x in score(graph, pairs)
        ]


def test_what_cannot_be_followed_is_raised_or_declined_at_the_call(score):
    with pytest.raises(nx.NodeNotFound, match="Node 9 not in G"):
        score(nx.path_graph(3), [(0, 9)], backend="grape")
    for graph, pairs in ((nx.path_graph(3), [(1, 1)]), (nx.path_graph(3), iter([(0, 2)])), (nx.Graph([(1, 1)]), None)):
        with pytest.raises(NotImplementedError):
            score(graph, pairs, backend="grape")
