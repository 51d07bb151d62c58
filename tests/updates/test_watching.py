"""`watch` and `update` from Python, beyond the built-in repairs."""

import math
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from commands import on_ranks
from grape_algorithms.paths.dijkstra import Dijkstra

import grape
from grape.updates import graph as changing
from grape.updates import vertex_map

pytestmark = pytest.mark.filterwarnings("ignore:it is time to partition again")


def narrower(width, weight):
    return min(width, weight)


class Widest(grape.Algorithm):
    source: grape.Vertex
    width = grape.Variable(np.float64, 0.0, grape.MAX, along=narrower)

    def peval(self, g):
        self.width[g.find(self.source)] = np.inf
        self.inceval(g, g.find(self.source))

    def inceval(self, g, changed):
        stack = list(changed)
        while stack:
            u = stack.pop()
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                if min(self.width[u], weight) > self.width[v]:
                    self.width[v] = min(self.width[u], weight)
                    stack.append(v)

    def alone(self, g, vertices):
        return np.where(np.isin(vertices, g.find(self.source)), np.inf, 0)


def last_batch(query):
    return query.result.stats["batches"][-1]


def test_a_monotone_plugin_is_repaired_and_its_ties_do_not_hold_each_other_up():
    graph = nx.Graph([(0, 1, {"weight": 5}), (1, 2, {"weight": 9}), (2, 3, {"weight": 9}), (3, 1, {"weight": 9})])
    with grape.load(graph, fragments=3, partitioner="hash") as loaded:
        widest = loaded.watch(Widest, source=0)
        loaded.update(add=[(0, 3, 2)], remove=[(1, 0)])
    assert widest.result.to_dict() == {0: math.inf, 1: 2, 2: 2, 3: 2} and last_batch(widest)["incremental"]


def test_check_passes_a_right_repair_and_shrinks_a_wrong_one():
    class Forgetful(grape.Repair):
        def take_over(self, g, table, variables):
            self._degree = np.zeros(g.size, np.int64)
            self._degree[: g.inner] = table["degree"]

        def repair(self, g, edits):
            np.add.at(self._degree, edits.added[0], 1)

        def table(self, g):
            return {"degree": self._degree}

    class Degree(grape.Algorithm, weights="ignored"):
        def peval(self, g):
            pass

        def table(self, g):
            return {"degree": np.diff(g.offsets)}

        def repairer(self):
            return Forgetful

    assert "batches of updates" in grape.check(Widest, graphs=4)
    with pytest.raises(AssertionError, match=r"(?s)not that of a fresh run.*1 vertices.*2,remove,\d+,\d+,\\n'"):
        grape.check(Degree)


def test_a_rule_that_is_not_the_plugin_s_own_is_found_before_any_update():
    class Mistaken(Widest):
        width = grape.Variable(np.float64, 0.0, grape.MAX, along=lambda width, weight: min(width, weight) / 2)

    with grape.load(nx.path_graph(3)) as graph, pytest.raises(grape.PluginError, match="disagree on width"):
        graph.watch(Mistaken, source=0)


def test_an_offer_that_does_not_fit_the_variable_s_type_is_refused():
    class Narrow(Widest):
        width = grape.Variable(np.int8, 0, grape.MAX, along=lambda width, weight: width - weight)

        def peval(self, g):
            self.width[:] = self.alone(g, np.arange(g.size))

        def alone(self, g, vertices):
            return 99 + np.isin(vertices, g.find(self.source))

    with grape.load(nx.DiGraph([(0, 1, {"weight": 2})])) as graph:
        graph.watch(Narrow, source=0)
        with pytest.raises(grape.PluginError, match="does not fit"):
            graph.update(add=[(0, 1, 300)])


def test_a_subclass_inherits_no_repair_and_says_so():
    class Doubled(Dijkstra):
        def table(self, g):
            return {"distance": 2 * self.distance}

    with grape.load(nx.path_graph(3), fragments=2) as graph:
        doubled = graph.watch(Doubled, source=0)
        graph.update(add=[(0, 2), (-1, 2)])
    assert doubled.changes.to_dict() == {-1: 4, 2: 2} and not last_batch(doubled)["incremental"]
    assert "run afresh after each batch" in doubled.result.notes[-1]


def test_the_changes_of_a_fresh_run_follow_vertices_whose_indices_move():
    with grape.load(nx.DiGraph([(5, 6), (6, 5), (8, 9)]), fragments=2) as graph:
        strong, forest = graph.watch("scc"), graph.watch("msf")
        graph.update(add=[(1, 5), (9, 8)], remove=[(5, 6), (6, 5)])
        assert strong.changes.to_dict() == {1: 1, 6: 6, 9: 8}
        assert forest.changes.to_dict("removed") == {(1, 5): False, (5, 6): True}
        graph.update(add=[(1, 5, 0.5)])
        assert strong.changes.to_dict() == {} and forest.changes.to_dict("weight") == {(1, 5): 0.5}


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ({"add": [(0, 9)], "remove": [(0, 1), (1, 0)]}, r"remove\[1\]: the graph has no such edge"),
        ({"remove": [(0, 77)]}, "no such edge"),
        ({"add": [(0, 9), (0, 2, -1)]}, r"add\[1\]: the weight -1 is negative"),
        ({"add": [(0, 2, math.inf)]}, "not a finite number"),
        ({"add": [(0, "x")]}, "ids are 64-bit integers"),
        ({"add": [(0, 2**63)]}, "ids are 64-bit integers"),
        ({"add": [(0, None)]}, "missing"),
        ({"add": (0, 2)}, r"an edge is \(source, target\)"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, cause):
    with grape.load(nx.path_graph(3), fragments=2) as graph:
        distances = graph.watch("sssp", source=0)
        with pytest.raises(grape.GrapeError, match=cause):
            graph.update(**batch)
        assert distances.result.to_dict() == grape.run("sssp", graph, source=0).to_dict() == {0: 0, 1: 1, 2: 2}
        graph.update(add=[(0, 2)])
        assert distances.changes.to_dict() == {2: 1}


def test_a_query_that_fails_stops_standing_and_the_others_go_on():
    class Small(grape.Algorithm):
        def peval(self, g):
            if g.vertices > 3:
                raise grape.GrapeError("too large")

    with grape.load(nx.path_graph(3)) as graph:
        small, pieces = graph.watch(Small), graph.watch("wcc")
        with pytest.raises(grape.GrapeError, match=r"the batch was applied.*too large"):
            graph.update(add=[(7, 8)])
        graph.update(add=[(8, 0)])
    assert set(pieces.result.to_dict().values()) == {0}
    with pytest.raises(grape.GrapeError, match="out of date"):
        _ = small.result


def test_tables_are_read_by_their_names_and_an_edge_without_a_weight_keeps_its_own():
    with grape.load(nx.DiGraph([("a", "b", {"weight": 4})])) as graph:
        graph.update(add=pd.DataFrame({"weight": [2.5], "target": ["c"], "source": ["b"]}), remove=pd.DataFrame())
        graph.update(add=[("a", "b"), ("c", "d", 1)])
        assert grape.run("sssp", graph, source="a").to_dict() == {"a": 0, "b": 4, "c": 6.5, "d": 7.5}


def test_a_table_of_integers_is_taken_whole():
    with grape.load(nx.path_graph(3)) as graph:
        graph.update(add=pd.DataFrame({"source": [2, 0], "target": [3, 1], "weight": [2, 5]}))
        graph.update(remove=pd.DataFrame({"source": [2], "target": [1]}), add=np.array([[1, 3, 1]]))
        assert grape.run("sssp", graph, source=0).to_dict() == {0: 0, 1: 5, 2: 8, 3: 6}


def test_weights_are_not_taken_by_a_graph_that_was_loaded_without():
    with grape.load(nx.path_graph(2), unweighted=True) as graph:
        graph.update(add=[(1, 2, 9)])
        assert grape.run("sssp", graph, source=0).to_dict()[2] == 2


@pytest.mark.parametrize("ranks", [1, 2])
def test_nodes_of_any_kind_can_come(ranks):
    with grape.load(nx.grid_2d_graph(1, 2), ranks=ranks) as graph:
        hops = graph.watch("bfs", source=(0, 0))
        graph.update(add=[((0, 1), (5, 5))])
        back = graph.watch("bfs", source=(5, 5))
        graph.update(add=[((5, 5), "far")])
        assert hops.result.to_dict() == {(0, 0): 0, (0, 1): 1, (5, 5): 2, "far": 3}
        assert back.changes.to_dict() == {"far": 1} and grape.run("bfs", graph, source="far").to_dict()[0, 0] == 3


class Columns(grape.Algorithm, edge_columns=("day",)):
    def peval(self, g):
        pass

    def edge_table(self, g):
        sources = np.repeat(g.index, np.diff(g.offsets))
        return {"source": sources, "target": g.index[g.targets], "day": g.edge_column("day")}


@pytest.mark.parametrize("largest_edit", [0, 100])
def test_an_edge_keeps_its_columns_until_it_is_removed(largest_edit, monkeypatch):
    monkeypatch.setattr(changing, "ALWAYS_WORTH_MAKING", largest_edit)
    edges = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 1], "weight": [1, 2, 3], "day": [7, 8, 9]})
    with grape.load(edges, directed=True, fragments=2) as graph:
        graph.update(add=[(1, 2, 5), (2, 3, 5), (1, 0, 5)], remove=[(2, 3)])
        graph.save("store")
    days = grape.run(Columns, "store").to_dict()
    assert days == pytest.approx({(1, 0): math.nan, (1, 2): 7, (2, 3): math.nan, (3, 1): 9}, nan_ok=True)


def test_ids_that_use_up_a_gap_still_sort_rightly(monkeypatch):
    monkeypatch.setattr(vertex_map, "FIRST_LOADED", 64)
    graph, generator = nx.Graph([(0, 1000)]), random.Random(0)
    with grape.load(graph, fragments=2) as loaded:
        pieces = loaded.watch("wcc")
        for _ in range(30):
            edge = generator.randrange(1000), generator.choice([generator.randrange(1000), max(set(graph) - {1000})])
            graph.add_edge(*edge)
            loaded.update(add=[edge])
            assert pieces.result.to_dict() == {v: min(c) for c in nx.connected_components(graph) for v in c}
    assert 0 < sum(batch["incremental"] for batch in pieces.result.stats["batches"]) < 30


def test_a_small_edit_takes_few_supersteps_and_churn_takes_no_more_room():
    with grape.load(nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 40)), fragments=4) as graph:
        hops, generator = graph.watch("bfs", source=0), random.Random(0)
        graph.update(remove=[(1598, 1599)])
        assert (last_batch(hops)["supersteps"], last_batch(hops)["changed"]) == (1, 0)
        rows = graph._ranks._held[graph._held.key].changing.editable.stored.fragments[0].out_rows
        room = len(rows.targets)
        for _ in range(60):
            edges = {(u, u + 2) for u in generator.sample(range(300), 40)}
            graph.update(add=edges)
            graph.update(remove=edges)
        assert len(rows.targets) < 1.5 * room and all(b["incremental"] for b in hops.result.stats["batches"])


def test_a_repair_that_costs_more_than_a_fresh_run_gives_way_to_one(monkeypatch):
    monkeypatch.setattr("grape.plugin.repair.ALWAYS_WORTH_A_REPAIR", 0)
    monkeypatch.setattr("grape.plugin.repair.PASSES_WORTH_A_REPAIR", 0.5)
    with grape.load(nx.cycle_graph(60), fragments=2) as graph:
        hops = graph.watch("bfs", source=0)
        graph.update(remove=[(0, 1)])
        assert not last_batch(hops)["incremental"] and hops.changes.to_dict() == {v: 60 - v for v in range(1, 30)}
        graph.update(remove=[(1, 2)])
        assert last_batch(hops)["incremental"] and hops.changes.to_dict() == {1: math.inf}


@pytest.mark.filterwarnings("default:it is time to partition again")
def test_the_user_is_told_when_to_partition_again():
    with (
        grape.load(nx.path_graph(100), fragments=2) as graph,
        pytest.warns(grape.GrapeWarning, match="edges that are cut"),
    ):
        graph.update(add=[(v, v + 50) for v in range(20)])


def own_rows(comm):
    with grape.load(nx.path_graph(9)) as graph:
        pieces = graph.watch("wcc", gather=False)
        graph.update(add=[(-1, 8)], remove=[(3, 4)])
        return comm.allgather(pieces.result.to_dict())


def test_without_gathering_each_rank_keeps_its_own_rows_current():
    parts = on_ranks(own_rows, 3)
    assert sum(map(len, parts)) == 10 and all(parts)
    assert {v: label for part in parts for v, label in part.items()} == {v: -(not 0 <= v < 4) for v in range(-1, 9)}


def test_louvain_starts_from_its_last_answer_on_request():
    """Once vertex 10 is tied equally to both cliques, only the history says where it belongs."""
    cliques = nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(5))
    for first, other in ((0, 5), (5, 0)):
        with grape.load(nx.compose(cliques, nx.Graph([(10, first)])), fragments=3) as graph:
            steady = graph.watch("louvain", from_last=True)
            graph.update(add=[(10, other), (-1, -2)])
        assert steady.changes.to_dict() == {-2: -2, -1: -2} and steady.result.to_dict()[10] == first


def test_a_plugin_that_asks_gets_its_last_answer_as_columns():
    class Age(grape.Algorithm):
        def uses_last_answer(self):
            return True

        def peval(self, g):
            last = g.column("last_age") if "last_age" in g.facts.vertex_columns else np.zeros(g.size)
            self._age = np.nan_to_num(last).astype(np.int64) + 1

        def table(self, g):
            return {"age": self._age}

    with grape.load(nx.path_graph(2), fragments=4) as graph:
        ages = graph.watch(Age)
        graph.update(add=[(-1, 0)])
        graph.update(add=[(-2, 5)])
    assert ages.result.to_dict() == {-2: 1, -1: 2, 0: 3, 1: 3, 5: 1}


def test_a_result_column_and_a_subgraph_follow_the_updates():
    with grape.load(nx.path_graph(4), fragments=2) as graph:
        pieces = graph.watch("wcc")
        graph.update(remove=[(0, 1)], add=[(3, -1)])
        grape.run("wcc", graph, as_column="piece")
        graph.update(add=[(0, 9)])
        assert pieces.changes.to_dict() == {9: 0}
        assert list(grape.run("wcc", graph.subgraph(largest="piece")).to_dict()) == [-1, 1, 2, 3]


class Smallest(grape.Algorithm, edges="undirected", weights="ignored"):
    label = grape.Variable(grape.Vertex, merge=grape.MIN, along=lambda label, weight: label)

    def peval(self, g):
        self.label[:] = g.index
        self.inceval(g, np.arange(g.size))

    def inceval(self, g, changed):
        for _ in range(g.size):
            for u in range(g.inner):
                self.label[g.neighbors(u)] = np.minimum(self.label[g.neighbors(u)], self.label[u])

    def alone(self, g, vertices):
        return g.index[vertices]


class Reached(grape.Algorithm):
    source: grape.Vertex
    reached = grape.Variable(bool, False, grape.OR, along=min)

    def peval(self, g):
        self.reached[g.find(self.source)] = True
        self.inceval(g, None)

    def inceval(self, g, changed):
        for u in list(range(g.inner)) * g.inner:
            self.reached[g.neighbors(u)] |= self.reached[u] & (g.weights(u) > 0)

    def alone(self, g, vertices):
        return np.isin(vertices, g.find(self.source))

    def partial(self, g):
        return int(self.reached[: g.inner].sum())

    def assemble(self, partials):
        return sum(partials)


def test_labels_that_are_vertices_and_values_that_are_assembled_follow_a_rule_too():
    with grape.load(nx.DiGraph([(1, 2), (3, 2), (3, 3), (2, 4)]), fragments=2) as graph:
        labels, reach = graph.watch(Smallest), graph.watch(Reached, source=1)
        graph.update(add=[(4, 0), (4, 5)], remove=[(3, 2)])
    assert labels.result.to_dict() == {0: 0, 1: 0, 2: 0, 3: 3, 4: 0, 5: 0} and reach.result.value == 5
    assert last_batch(labels)["incremental"] and last_batch(reach)["incremental"]
