"""Graphs with repeated edges and further columns under updates. The oracle is NetworkX or pandas on the whole log."""

import math
import random
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from commands import on_ranks

import grape
from grape.updates import graph as changing

pytestmark = pytest.mark.filterwarnings("ignore:it is time to partition again")
COLUMNS = ["source", "target", "weight", "hour", "kind"]


class Rows(grape.Algorithm, multigraph=True, edge_columns=("hour", "kind")):
    """Each vertex's out-edges as text. Its repair reads them as the run does."""

    def peval(self, g):
        pass

    def table(self, g):
        columns = g.weights, g.edge_column("hour"), g.edge_column("kind")
        rows = [zip(columns[0](u), *(c[g.offsets[u] : g.offsets[u + 1]] for c in columns[1:])) for u in range(g.inner)]
        return {"edges": np.array([str(sorted((float(w), int(h), k) for w, h, k in row)) for row in rows], str)}

    def repairer(self):
        return RowsRepair


class RowsRepair(grape.Repair):
    table = Rows.table

    def take_over(self, g, table, variables):
        pass

    def repair(self, g, edits):
        assert degrees_by_offsets(g) == len(g.targets) == len(g.to_scipy().data)


@grape.kernel
def degrees_by_offsets(g):
    return g.offsets[g.size] - g.offsets[0]


def events(generator, count, vertices):
    ends = range(generator.randrange(-2, 1), vertices)
    words = ["card", "cash", f"new {generator.randrange(99)}"]
    return [
        (*generator.choices(ends, k=2), generator.randrange(1, 9), generator.randrange(24), generator.choice(words))
        for _ in range(count)
    ]


def follow_a_log(comm, directed, repeats, seed):
    generator = random.Random(seed)
    log = events(generator, 60, 9)
    options = {"directed": directed, "repeats": repeats, "fragments": 3, "partitioner": "hash"}
    with grape.load(pd.DataFrame(log, columns=COLUMNS), **options) as graph:
        first, nodes = log[0][0], {end for row in log for end in row[:2]}
        lengths, ranks = graph.watch("sssp", source=first), graph.watch("pagerank", weighted=True, tolerance=1e-12)
        rows, triangles, forest = graph.watch(Rows), graph.watch("triangles"), graph.watch("msf")
        for day in range(6):
            gone = generator.sample(log, 3)
            added = events(generator, 8, 9 + day)
            graph.update(add=pd.DataFrame(added, columns=COLUMNS), remove=pd.DataFrame(gone, columns=COLUMNS))
            for row in gone:
                log.remove(row)
            log += added
            nodes |= {end for row in added for end in row[:2]}
            whole = nx.MultiDiGraph() if directed else nx.MultiGraph()
            whole.add_nodes_from(nodes)
            whole.add_edges_from((u, v, {"weight": w, "row": (float(w), hour, kind)}) for u, v, w, hour, kind in log)
            found = nx.single_source_dijkstra_path_length(whole, first)
            assert lengths.result.to_dict() == {v: found.get(v, math.inf) for v in whole}
            assert ranks.result.to_dict() == pytest.approx(nx.pagerank(whole, tol=1e-14, max_iter=999), rel=1e-7)
            assert rows.result.to_dict() == {v: str(sorted(e[2] for e in whole.edges(v, data="row"))) for v in whole}
            assert triangles.result.to_dict() == nx.triangles(nx.Graph(whole))
            tree = nx.minimum_spanning_tree(nx.MultiGraph([(*row[:2], {"weight": row[2]}) for row in log]))
            assert forest.result.value["weight"] == tree.size("weight")
            assert graph.facts.edges == len(log)
        assert grape.run(Rows, graph).to_dict() == rows.result.to_dict()
        return [batch["incremental"] for query in (lengths, rows) for batch in query.result.stats["batches"]]


@pytest.mark.parametrize(("directed", "repeats", "ranks"), [(True, None, 1), (False, None, 2), (True, "keep", 3)])
def test_a_log_stays_current_for_lengths_strengths_and_events_alike(directed, repeats, ranks):
    assert all(on_ranks(follow_a_log, ranks, directed, repeats, ranks))


@pytest.mark.parametrize("directed", [True, False])
def test_a_large_batch_builds_a_log_s_fragments_anew(directed):
    def follow(comm):
        with mock.patch.object(changing, "ALWAYS_WORTH_MAKING", 0):
            return follow_a_log(comm, directed, None, 7)

    assert not any(on_ranks(follow, 2))


PAID = pd.DataFrame([("a", "b", 100), ("a", "b", 50), ("a", "c", 1), ("b", "a", 1)], columns=COLUMNS[:3])


class Strength(grape.Algorithm, repeats="sum"):
    def peval(self, g):
        pass

    def table(self, g):
        return {"strength": np.array([g.weights(u).sum() for u in range(g.inner)])}


@pytest.mark.parametrize("repeats", ["sum", "keep", None])
def test_an_added_edge_adds_to_a_total_and_set_replaces_it(repeats):
    with grape.load(PAID, directed=True, repeats=repeats) as graph:
        paid = graph.watch(Strength)
        graph.update(add=[("a", "b", 5)])
        assert paid.changes.to_pandas().values.tolist() == [["a", 156, 151]]
        graph.update(set=[("a", "b", 7)])
        assert paid.changes.to_dict() == {"a": 8} and paid.changes.to_dict("old_strength") == {"a": 156}


def test_lines_are_counted_where_the_file_had_no_weights():
    with grape.load(PAID[COLUMNS[:2]], directed=True, repeats="sum") as graph:
        graph.update(add=[("a", "b"), ("c", "a")])
        assert grape.run(Strength, graph).to_dict() == {"a": 4, "b": 1, "c": 1}


def test_a_new_length_replaces_the_repeats_and_their_total_is_then_refused():
    with grape.load(PAID, directed=True) as graph:
        graph.update(add=[("a", "b", 70)])
        assert grape.run("sssp", graph, source="a").to_dict()["b"] == 70
        with pytest.raises(grape.GrapeError, match="--repeats sum"):
            grape.run(Strength, graph)


def test_an_edge_without_a_weight_serves_only_runs_that_use_none():
    with grape.load(PAID, directed=True) as graph:
        graph.update(add=[("c", "d")])
        assert grape.run("bfs", graph, source="a").to_dict()["d"] == 2
        with pytest.raises(grape.GrapeError, match="without a weight"):
            grape.run("sssp", graph, source="a")
        graph.update(set=[("c", "d", 4)])
        assert graph.watch("sssp", source="a").result.to_dict()["d"] == 5
        with pytest.raises(grape.GrapeError, match=r"add\[1\]: the weight is missing"):
            graph.update(add=[("a", "d", 1), ("d", "a")])


def test_a_value_that_does_not_fit_its_column_is_refused_with_its_row():
    log = pd.DataFrame([(1, 2, 1, 7, "card")], columns=COLUMNS)
    with grape.load(log) as graph, pytest.raises(grape.GrapeError, match=r"add\[1\].*'hour' has numbers, and 'noon'"):
        graph.update(add=pd.DataFrame([(1, 2, 1, "8", "card"), (2, 3, 1, "noon", "cash")], columns=COLUMNS))


class Neighborhood(grape.Algorithm, edges="undirected", weights="ignored"):
    """The towns of each vertex's neighbours. Its repair has no class line of its own."""

    def peval(self, g):
        pass

    def table(self, g):
        towns = g.column("town")
        return {"towns": np.array([" ".join(towns[g.neighbors(u)]) for u in range(g.inner)], str)}

    def repairer(self):
        return NeighborhoodRepair


class NeighborhoodRepair(grape.Repair):
    table = Neighborhood.table

    def take_over(self, g, table, variables):
        pass

    def repair(self, g, edits):
        pass


def test_a_repair_has_its_algorithm_s_class_line_and_the_columns_of_new_copies():
    def follow(comm):
        people = pd.DataFrame({"id": range(4), "town": list("wxyz")})
        with grape.load(nx.DiGraph([(0, 1), (2, 3)]), vertices=people, partitioner="range") as graph:
            near = graph.watch(Neighborhood)
            graph.update(add=[(3, 0), (0, 9)])
        return near.result.to_dict(), near.result.stats["batches"][0]["incremental"]

    assert on_ranks(follow, 2) == ({0: "x z ", 1: "w", 2: "z", 3: "w y", 9: "w"}, True)


class Times(grape.Algorithm):
    def peval(self, g):
        pass

    def table(self, g):
        return {"seen": np.full(g.inner, "NaT", "datetime64[s]")}


def test_a_missing_time_that_stays_missing_is_no_change():
    with grape.load(nx.path_graph(3)) as graph:
        times = graph.watch(Times)
        graph.update(add=[(2, 3)])
    assert list(times.changes.to_dict()) == [3]
