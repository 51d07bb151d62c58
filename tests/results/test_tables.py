import commands
import networkx as nx
import numpy as np
import pytest

import grape

GRAPH = nx.gnm_random_graph(30, 70, seed=1, directed=True)
NAMED = {"consecutive": lambda v: v + 5, "sparse": lambda v: 2**60 + 7 * v, "text": lambda v: f"v{v}"}


class Plain(grape.Algorithm):
    def peval(self, g):
        pass

    def inceval(self, g, changed):
        pass


class Arcs(Plain):
    """Each arc backwards, so that the fragment which gives it does not own its source."""

    copies: int = 1

    def edge_table(self, g):
        arcs = [(g.index[v], g.index[u]) for u in range(g.inner) for v in g.neighbors(u)] * self.copies
        sources, targets = np.array(arcs, np.int64).reshape(-1, 2).T
        return {"far": np.abs(sources - targets), "target": targets, "source": sources}

    def assemble(self, partials):
        return {
            "first": grape.Column(0, ids=True),
            "others": {grape.Column(1, ids=True): grape.Column([29, -1, 2**31 - 1], ids=True)},
        }


class NextVertex(Plain):
    def table(self, g):
        return {"next": grape.Column(g.index + 1, ids=True)}  # the last vertex has none


@pytest.mark.parametrize(("ids", "ranks", "fragments"), [("text", 3, 2), ("sparse", 3, 7), ("consecutive", 1, 4)])
def test_edge_rows_are_ordered_by_their_ends_and_show_ids(ids, ranks, fragments):
    graph = nx.relabel_nodes(GRAPH, NAMED[ids])
    order = sorted(graph)
    expected = sorted((v, u, abs(order.index(u) - order.index(v))) for u, v in graph.edges)
    result = commands.run_on(ranks, Arcs, graph, fragments=fragments, partitioner="hash", output="o.json")
    assert list(result.to_dict().items()) == [((u, v), far) for u, v, far in expected]
    assert [tuple(row.values()) for row in commands.loaded("o.json")] == expected
    assert list(result.to_pandas().columns) == ["source", "target", "far"]
    assert result.value == {"first": order[0], "others": {order[1]: [order[29], None, None]}}


def test_no_edges_are_a_header_and_no_rows():
    assert grape.run(Arcs, nx.empty_graph(3), output="o.csv").to_dict() == {}
    assert commands.rows("o.csv") == [["source", "target", "far"]]


def test_an_edge_that_is_given_twice_is_refused():
    with pytest.raises(grape.GrapeError, match="the edge 'b' 'a' twice"):
        commands.run_on(3, Arcs, nx.DiGraph(["ab"]), copies=2)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"source": [0]}, "'source' and 'target'"),
        ({"source": [0], "target": [30]}, "indices from 0 to 29"),
        ({"source": [0], "target": [0.5]}, "indices from 0 to 29"),
        ({"source": [0], "target": [1], "weight": [1, 2]}, "one length"),
    ],
)
def test_a_malformed_edge_table_is_refused(columns, cause):
    with pytest.raises(grape.PluginError, match=cause):
        grape.run(type("Malformed", (Plain,), {"edge_table": lambda self, g: columns}), GRAPH)


class Targets(Plain):
    """The vertices that the smallest points at, which its fragment may not own."""

    def selection(self, g):
        return {"vertex": np.concatenate([g.index[g.neighbors(u)] for u in g.find("a")] + [g.index[:0]])}

    def partial(self, g):
        return g.ids(np.arange(g.inner))


def test_a_selection_has_rows_for_some_vertices_in_the_order_of_their_ids():
    graph = nx.DiGraph(["ae", "ab", "bc", "ad"])
    result = commands.run_on(3, Targets, graph, partitioner="hash", output="o.csv")
    assert list(result.to_dict()) == ["b", "d", "e"] and commands.rows("o.csv") == [["vertex"], ["b"], ["d"], ["e"]]
    assert sorted(name for ids in result.value for name in ids) == list("abcde")
    with pytest.raises(grape.GrapeError, match="no row for each vertex or edge"):
        grape.run(Targets, graph, output="o.graphml")
    with pytest.raises(grape.GrapeError, match="a value for each vertex"):
        grape.run(Targets, grape.load(graph), as_column="chosen")


def test_updates_report_the_vertices_that_enter_or_leave_a_selection():
    commands.write("changes.csv", "batch,action,source,target\n1,add,a,c\n1,remove,a,b\n")
    result = grape.run(Targets, nx.DiGraph(["ab", "bc", "ad"]), updates="changes.csv", changes="c.csv", fragments=2)
    assert list(result.to_dict()) == ["c", "d"]
    assert {"b", "c"} == {cell for row in commands.rows("c.csv") for cell in row} & set("abcd")


class Vast(Plain):
    def listing(self, g):
        yield {"vertex": g.index[: g.inner]}

    def listing_bytes(self, g):
        return 10**15


@pytest.mark.parametrize("gather", [True, False])
def test_a_listing_too_large_to_hold_is_refused_with_its_size_and_can_be_written(gather):
    with pytest.raises(grape.GrapeError, match=r"listing of 2,000,000\.0 GB .* Give output="):
        grape.run(Vast, GRAPH, fragments=2, listing=True, gather=gather)
    grape.run(Vast, GRAPH, fragments=2, output="o.csv", gather=gather)
    assert len(commands.rows("o.csv")) == 1 + len(GRAPH)


def test_a_listing_of_unknown_size_is_refused_once_it_has_outgrown_the_memory(monkeypatch):
    class Endless(Plain):
        def listing(self, g):
            while True:
                yield {"zero": np.broadcast_to(0, 10**6)}

    monkeypatch.setattr("grape.plugin.room.memory_limit", lambda: 0)
    with pytest.raises(grape.GrapeError, match=r"listing of at least .* Give output="):
        grape.run(Endless, GRAPH, listing=True)


@pytest.mark.parametrize("length", [1, 100, 101])
def test_a_column_that_is_not_of_the_local_vertices_is_refused(length):
    plugin = type("Global", (Plain,), {"table": lambda self, g: {"x": np.arange(length)}})
    with pytest.raises(grape.PluginError, match=r"g\.inner .* or g\.size"):
        grape.run(plugin, nx.path_graph(100), fragments=4)


@pytest.mark.parametrize("ids", NAMED)
def test_ids_keep_their_types_and_all_their_digits(ids):
    graph = nx.relabel_nodes(GRAPH, NAMED[ids])
    order = sorted(graph)
    result = commands.run_on(3, NextVertex, graph, partitioner="hash")
    assert result.to_dict() == dict(zip(order, [*order[1:], None]))
    frame = result.to_pandas()
    assert frame["vertex"].tolist() == order and frame["next"].dropna().tolist() == order[1:]
    assert result.to_numpy()["vertex"].dtype == (object if ids == "text" else np.int64)


def _own_rows(comm):
    result = grape.run(NextVertex, nx.relabel_nodes(GRAPH, NAMED["text"]), partitioner="hash", gather=False)
    return comm.allgather((result.to_dict(), len(result._ids)))


def test_without_gathering_each_rank_has_its_own_rows_and_only_their_ids():
    order, parts = sorted(map(NAMED["text"], GRAPH)), commands.on_ranks(_own_rows, 3)
    assert sorted(row for rows, _ in parts for row in rows.items()) == list(zip(order, [*order[1:], None]))
    assert all(0 < len(rows) < len(order) and known <= 2 * len(rows) for rows, known in parts)


def _asked_on_one_rank(comm):
    result = grape.run(NextVertex, nx.path_graph("abc"))
    return comm.allgather(result.to_dict() if comm.rank == 2 else None)[2]


def test_one_rank_alone_may_ask_for_the_whole_result():
    assert commands.on_ranks(_asked_on_one_rank, 3) == {"a": "b", "b": "c", "c": None}


def test_a_column_of_vectors_is_one_array_in_numpy_and_several_columns_in_pandas():
    result = grape.run("fastrp", "karate", dimensions=3)
    assert result.to_numpy()["embedding"].shape == (34, 3)
    assert result.to_pandas()[["embedding_0", "embedding_1", "embedding_2"]].to_numpy().tolist() == (
        result.to_numpy()["embedding"].tolist()
    )
