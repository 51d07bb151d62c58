"""What repeated edges, direction and named weights mean to each kind of plugin."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from commands import grape as command
from commands import on_ranks, rows, write

import grape

PAID = [("a", "b", 100), ("a", "b", 1), ("a", "c", 2), ("a", "c", 2), ("b", "a", 7), ("c", "b", 3), ("c", "c", 4)]


def frame(edges, names=("source", "target", "weight")):
    return pd.DataFrame(edges, columns=list(names))


@grape.kernel
def add_weights(g, total):
    for u in range(g.inner):
        total[u] = g.weights(u).sum()


class Unsaid(grape.Algorithm):
    total = grape.Variable(np.float64)

    def peval(self, g):
        add_weights(g, self.total)

    def inceval(self, g, changed):
        pass


class InPython(Unsaid):
    def peval(self, g):
        self.total[: g.inner] = [g.weights(u).sum() for u in range(g.inner)]


def declaring(base=Unsaid, **traits):
    return type("Declared", (base,), {}, **traits)


def totals_of_each_kind(comm, directed):
    found = []
    with grape.load(frame(PAID), directed=directed, fragments=3, partitioner="hash") as loaded:
        for traits in ({"repeats": "min"}, {"repeats": "sum"}, {"repeats": "max"}, {"multigraph": True}):
            plugin = declaring(edges="undirected", loops=True, **traits)
            once = grape.run(plugin, frame(PAID), directed=directed).to_dict()
            assert grape.run(plugin, loaded).to_dict() == once
            found.append(list(once.values()))
    return found


@pytest.mark.parametrize("directed", [True, False])
def test_a_file_and_a_loaded_graph_serve_each_kind_and_opposite_arcs_are_repeats(directed):
    assert on_ranks(totals_of_each_kind, 2, directed) == [[3, 4, 9], [112, 111, 11], [102, 103, 9], [112, 111, 11]]


def test_one_store_serves_lengths_and_strengths_and_the_flag_overrules():
    write("g.csv", "source,target,weight\n" + "".join(f"{u},{v},{w}\n" for u, v, w in PAID))
    command("partition", "g.csv", "--directed", "--fragments", 2, "--output", "store")
    command("run", "sssp", "store", "--source", "a", "--output", "o.csv")
    assert rows("o.csv")[1:] == [["a", "0"], ["b", "1"], ["c", "2"]]
    log = nx.MultiDiGraph([(u, v, {"weight": w}) for u, v, w in PAID])
    assert grape.run("pagerank", "store", weighted=True).to_dict() == pytest.approx(
        nx.pagerank(log, tol=1e-12, max_iter=999)
    )
    assert grape.run("pagerank", "store").to_dict() == pytest.approx(
        nx.pagerank(nx.DiGraph(log), weight=None, tol=1e-12, max_iter=999)
    )
    assert grape.run("sssp", "store", source="a", repeats="sum").to_dict() == {"a": 0, "b": 7, "c": 4}


def test_an_undirected_file_that_lists_each_edge_from_both_ends_has_each_once():
    edges = [("a", "b", 5), ("b", "c", 2), ("c", "c", 1)]
    both = edges + [(v, u, w) for u, v, w in edges if u != v]
    strength = declaring(repeats="sum")
    assert grape.run(strength, frame(both)).to_dict() == {"a": 5, "b": 7, "c": 3}
    assert grape.run(strength, grape.load(frame(both), directed=True), directed=False).to_dict()["a"] == 5
    assert grape.run(strength, frame(both), repeats="sum").to_dict()["a"] == 10
    assert grape.run(strength, frame([*both, ("a", "c", 1)])).to_dict()["a"] == 11


def strengths_of_two_listings(comm, directed):
    edges = [("a", "b", 5, "x"), ("b", "a", 5, "y"), ("b", "c", 2, "x"), ("c", "b", 2, "z")]
    both, strength = frame(edges, ("source", "target", "weight", "label")), declaring(repeats="sum")
    with grape.load(both, directed=directed) as loaded:
        for plugin in (strength, declaring(multigraph=True)):
            with pytest.raises(grape.GrapeError, match=r"from both ends.*--repeats min"):
                grape.run(plugin, loaded, directed=False)
        runs = [
            grape.run(strength, both),
            grape.run(strength, loaded, directed=False, repeats="min"),
            grape.run(declaring(repeats="min"), loaded, directed=False),
            grape.run(strength, loaded, directed=False, repeats="sum"),
            grape.run(declaring(multigraph=True, edge_columns=("label",)), loaded, directed=False),
        ]
        return [list(result.to_dict().values()) for result in runs]


@pytest.mark.parametrize("directed", [True, False])
def test_listings_from_both_ends_that_differ_in_an_unread_column_are_not_added_up_unasked(directed):
    assert on_ranks(strengths_of_two_listings, 2, directed) == [[5, 7, 2]] * 3 + [[10, 14, 4]] * 2


@pytest.mark.parametrize("plugin", [Unsaid, InPython])
@pytest.mark.parametrize("load", [lambda table: table, grape.load])
def test_a_plugin_that_has_not_said_is_refused_only_where_it_reads_weights_that_differ(plugin, load):
    with pytest.raises(grape.GrapeError, match="--repeats min, max or sum"):
        grape.run(plugin, load(frame(PAID)))
    assert grape.run(plugin, load(frame(PAID[2:4]))).to_dict() == {"a": 2, "c": 2}
    assert grape.run(plugin, load(frame(PAID)), repeats="max").to_dict()["a"] == 102

    class Degree(plugin):
        def peval(self, g):
            self.total = np.diff(g.offsets)

    assert grape.run(Degree, load(frame(PAID))).to_dict() == {"a": 2, "b": 2, "c": 3}


def test_opposite_arcs_that_differ_need_a_rule_too():
    with pytest.raises(grape.GrapeError, match="different weights"):
        grape.run(declaring(edges="undirected"), frame(PAID[1:2] + PAID[4:5]), directed=True)


def test_a_plugin_that_reads_columns_gets_all_parallel_edges_or_is_refused():
    class Hours(grape.Algorithm, weights="ignored", edge_columns=("hour",)):
        def peval(self, g):
            pass

        def partial(self, g):
            return g.edge_column("hour").tolist()

    calls = frame([("a", "b", 5), ("a", "b", 1)], ("source", "target", "hour"))
    assert grape.run(declaring(Hours, multigraph=True), calls, directed=True).value == [[1, 5]]
    with pytest.raises(grape.GrapeError, match="differ in 'hour'"):
        grape.run(Hours, calls, directed=True)


def test_an_algorithm_that_needs_a_direction_never_runs_on_a_default():
    arcs = frame([(1, 2), (2, 1), (2, 3)], ("from", "to"))
    assert grape.run("scc", arcs).to_dict() == {1: 1, 2: 1, 3: 3}
    with pytest.raises(grape.GrapeError, match="--directed"):
        grape.run("hits", grape.load(arcs))
    with pytest.raises(grape.GrapeError, match="--directed"):
        grape.load(arcs).watch("scc")
    assert set(grape.run("scc", grape.load(arcs), directed=False).to_dict().values()) == {1}


def test_a_named_weight_column_is_used_and_an_unused_one_is_shown():
    paid = frame(PAID, ("source", "target", "amount"))
    weighted = grape.run("pagerank", paid, weighted=True).to_dict()
    assert grape.run("pagerank", paid, weight_column="amount").to_dict() == weighted
    assert grape.run("pagerank", grape.load(paid, weight_column="amount")).to_dict() == pytest.approx(weighted)
    plain = grape.run("pagerank", paid, weight_column="amount", weighted=False)
    assert plain.to_dict() != weighted
    assert "which this run does not use" in repr(plain) and "undirected, since --directed" in plain._repr_html_()
