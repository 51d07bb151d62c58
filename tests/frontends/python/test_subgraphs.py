import gc

import commands
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import grape

random = np.random.default_rng(3)
LOG = pd.DataFrame(
    {
        "source": random.integers(0, 14, 150) * 3,
        "target": random.integers(0, 14, 150) * 3,
        "weight": random.integers(1, 9, 150),
        "day": np.datetime64("2025-03-01") + random.integers(0, 30, 150),
        "kind": random.choice(["call", "mail", "visit"], 150),
    }
)
PEOPLE = pd.DataFrame({"id": np.arange(16) * 3, "town": list("ababcabbabcbabca")})
MONDAY = np.datetime64("2025-03-10")
CUTS = [(1, {}), (1, {"fragments": 4, "partitioner": "hash"}), (3, {"fragments": 2}), (3, {"fragments": 5})]


class Arcs(grape.Algorithm, multigraph=True, edges="both", edge_columns=("day", "kind")):
    """Each fragment's out-edges by index, in the order in which it has them."""

    def peval(self, g):
        pass

    def partial(self, g):
        sources = np.repeat(g.index, np.diff(g.offsets))
        weights = [weight for u in range(g.inner) for weight in g.weights(u)]
        arcs = zip(sources, g.index[g.targets], weights, g.edge_column("day"), g.edge_column("kind"))
        return list(arcs), sum(len(g.in_neighbors(u)) for u in range(g.inner))

    def assemble(self, partials):
        arcs = sorted((arc for some, _ in partials for arc in some), key=lambda arc: arc[0])
        assert sum(count for _, count in partials) == len(arcs)
        return arcs


class Show(grape.Algorithm, multigraph=True):
    name: str

    def peval(self, g):
        pass

    def table(self, g):
        return {"value": g.column(self.name)}


def arcs_of(edges, ids, directed):
    index = {vertex: at for at, vertex in enumerate(sorted(ids))}
    arcs = [(index[u], index[v], *data) for u, v, *data in edges.itertuples(index=False)]
    return sorted(arcs if directed else arcs + [(v, u, *data) for u, v, *data in arcs if u != v])


def _filtered(comm, log, people, options):
    with grape.load(log, vertices=people, repeats="keep", **options) as graph:
        part = graph.subgraph(lambda v: v["town"] != "c", lambda e: (e["day"] >= MONDAY) & (e["kind"] != "mail"))
        return [(g.facts, grape.run(Arcs, g).value, grape.run(Show, g, name="town").to_dict()) for g in (graph, part)]


@pytest.mark.parametrize(("ranks", "cut"), CUTS)
@pytest.mark.parametrize(("directed", "ids"), [(True, int), (False, str)])
def test_a_log_keeps_its_parallel_edges_and_is_filtered_as_pandas_would(ranks, cut, directed, ids):
    log, people = LOG.astype({"source": ids, "target": ids}), PEOPLE.astype({"id": ids})
    kept = people[people.town != "c"]
    some = log[(log.day >= MONDAY) & (log.kind != "mail") & log.source.isin(kept.id) & log.target.isin(kept.id)]
    found = commands.on_ranks(_filtered, ranks, log, people, cut | {"directed": directed})
    for (facts, arcs, towns), edges, vertices in zip(found, (log, some), (people, kept)):
        simple = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph if directed else nx.Graph)
        assert arcs == arcs_of(edges, vertices.id, directed)
        assert towns == dict(zip(vertices.id, vertices.town))
        assert (facts.edges, facts.repeats) == (len(edges), len(edges) - simple.number_of_edges())
        assert facts.loops == (edges.source == edges.target).sum()


def _rereading(comm, cut, options):
    with grape.load(LOG, directed=True, repeats="keep", **cut) as graph:
        return grape.run(Arcs, graph, **options).value, grape.run(Arcs, graph.subgraph(**options)).value


@pytest.mark.parametrize(("ranks", "cut"), CUTS[1::2])
@pytest.mark.parametrize(
    "options",
    [{"repeats": "sum"}, {"repeats": "max", "directed": False}, {"directed": False}, {"fragments": 3}],
    ids=str,
)
def test_options_on_a_loaded_graph_give_what_reading_with_them_gives(ranks, cut, options):
    expected = grape.run(Arcs, LOG, **{"directed": True, "repeats": "keep"} | options).value
    assert commands.on_ranks(_rereading, ranks, cut, options) == (expected, expected)


def test_direction_and_weights_are_dropped_for_one_run():
    directed = nx.DiGraph([(1, 2, {"weight": 5}), (2, 1, {"weight": 3}), (3, 2, {"weight": 4})])
    with grape.load(directed, fragments=2) as graph:
        assert grape.run("sssp", graph, directed=False).to_dict() == {1: 0, 2: 3, 3: 7}
        assert grape.run("sssp", graph, directed=False, repeats="sum").to_dict() == {1: 0, 2: 8, 3: 12}
        assert grape.run("sssp", graph, directed=False, unweighted=True).to_dict() == {1: 0, 2: 1, 3: 2}
        assert grape.run("sssp", graph).to_dict() == {1: 0, 2: 5, 3: np.inf}
        with pytest.raises(grape.GrapeError, match="'directed' cannot change"):
            grape.run("sssp", graph.subgraph(directed=False, unweighted=True), directed=True)


def test_without_weights_a_sum_counts_the_edges_that_were_chosen():
    with grape.load(LOG, unweighted=True, directed=True, repeats="keep") as graph:
        counted = grape.run(Arcs, graph.subgraph(edges=lambda e: e["source"] > e["target"], repeats="sum")).value
    expected = LOG[LOG.source > LOG.target].groupby(["source", "target"]).size()
    assert {(3 * u, 3 * v): weight for u, v, weight, *_ in counted} == expected.to_dict()


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_the_built_ins_that_take_parallel_edges_agree_with_networkx(kind):
    multi = nx.from_pandas_edgelist(LOG[LOG.source < LOG.target + 7], edge_attr="weight", create_using=kind)
    graph = grape.load(multi, repeats="keep", fragments=3, partitioner="labelprop")

    def reached(name):
        return {v: length for v, length in grape.run(name, graph, source=0).to_dict().items() if length < np.inf}

    assert reached("sssp") == reached("dijkstra") == nx.single_source_dijkstra_path_length(multi, 0)
    assert reached("bfs") == nx.single_source_shortest_path_length(multi, 0)
    for name, find in (("wcc", nx.weakly_connected_components), ("scc", nx.strongly_connected_components)):
        assert grape.run(name, graph).to_dict() == {v: min(part) for part in find(multi.to_directed()) for v in part}
    for weight in (None, "weight"):
        expected = nx.pagerank(multi, weight=weight, tol=1e-13, max_iter=999)
        assert grape.run("pagerank", graph, weighted=bool(weight)).to_dict() == pytest.approx(expected)
    assert grape.run("degrees", graph).value == {d: n for d, n in enumerate(nx.degree_histogram(multi)) if n}


def test_a_plugin_sees_parallel_edges_in_networkx_and_more_weights_than_vertices():
    class Count(grape.Algorithm, multigraph=True, edges="undirected"):
        def peval(self, g):
            pass

        def partial(self, g):
            return g.to_networkx().number_of_edges(), g.weights(0).sum()

    pair = nx.MultiDiGraph([(1, 2)] * 4 + [(2, 1)])
    assert grape.run(Count, pair, repeats="keep").value == [(5, 5)]
    assert grape.run(Count, pair, repeats="keep", fragments=2).value == [(5, 5)] * 2


def test_a_store_keeps_parallel_edges_and_other_plugins_take_them_merged():
    LOG.to_csv("log.csv", index=False)
    assert "repeats kept" in commands.grape(
        "partition", "log.csv", "--repeats", "keep", "--fragments", 3, "--output", "s"
    )
    assert commands.run_on(3, Arcs, "s").value == arcs_of(LOG, set(LOG.source), False)
    assert grape.run("triangles", "s").value == grape.run("triangles", LOG).value


def test_a_graph_that_is_written_with_a_result_has_its_parallel_edges():
    commands.run_on(3, "sssp", LOG, repeats="keep", directed=True, partitioner="hash", output="o.graphml")
    written = nx.read_graphml("o.graphml", int).edges(data="weight")
    assert sorted(written) == sorted(zip(LOG.source, LOG.target, LOG.weight))


def _largest_component(comm, graph, cut):
    with grape.load(graph, **cut) as loaded:
        grape.run("wcc", loaded, as_column="component", gather=False)
        main = loaded.subgraph(largest="component")
    return grape.run(Show, main, name="component").to_dict(), grape.run("pagerank", main).to_dict()


@pytest.mark.parametrize(("ranks", "cut"), CUTS[1:])
@pytest.mark.parametrize("name", [lambda v: 7 * v - 50, lambda v: f"v{v}"], ids=["numbers", "text"])
def test_the_largest_component_is_chosen_from_a_result_on_the_ranks(ranks, cut, name):
    graph = nx.relabel_nodes(nx.gnm_random_graph(60, 40, seed=2), name)
    main = graph.subgraph(max(nx.connected_components(graph), key=len))
    labels, ranks = commands.on_ranks(_largest_component, ranks, graph, cut)
    assert labels == dict.fromkeys(main, min(main))
    assert ranks == pytest.approx(nx.pagerank(main, tol=1e-13, max_iter=999))


def test_a_result_s_columns_keep_their_missing_values_and_replace_older_ones():
    with grape.load(nx.DiGraph([(5, 7), (9, 7)]), fragments=2) as graph:
        grape.run("bfs", graph, source=5, predecessors=True, as_column="a")
        assert graph.facts.vertex_columns == ["a_hops", "a_predecessor"]
        assert grape.run(Show, graph, name="a_hops").to_dict() == {5: 0, 7: 1, 9: np.inf}
        assert list(grape.run("wcc", graph.subgraph(largest="a_predecessor")).to_dict()) == [7]
        grape.run("bfs", graph, source=9, directed=False, as_column="a_hops")
        assert grape.run(Show, graph, name="a_hops", directed=False).to_dict() == {5: 2, 7: 1, 9: 0}


def _held_count(comm, held):
    return len(held)


@pytest.mark.parametrize("ranks", [None, 2])
def test_subgraphs_keep_networkx_s_nodes_and_share_the_ranks_until_the_last_is_closed(ranks):
    commands.send_by_value(_held_count)
    grid = nx.grid_2d_graph(3, 3)
    whole = grape.load(grid, ranks=ranks)
    part = whole.subgraph([(2, 2), (0, 1), (2, 1), (2, 0)])
    grape.run("wcc", part, as_column="component")
    assert part.facts.vertex_columns == ["component"] and not whole.facts.vertex_columns
    with pytest.raises(grape.GrapeError, match=r"\(0, 0\) is not a vertex"):
        part.subgraph([(0, 0)])
    whole.subgraph()
    gc.collect()
    whole.close()
    row = part.subgraph(lambda vertex: vertex["component"] == "(2, 0)")
    assert grape.run("bfs", row, source=(2, 2)).to_dict() == {(2, 0): 2, (2, 1): 1, (2, 2): 0}
    held_by = row._ranks
    assert held_by.call(_held_count) == 2
    part.close()
    row.close()
    assert not held_by.are_running if ranks else held_by.call(_held_count) == 0


ALL_BUT_ONE = dict.fromkeys(range(39), True)  # so that a condition fails on one rank only
REFUSALS = {
    "unknown edge column 'dya'. Did you mean 'day'": lambda g: g.subgraph(edges=lambda e: e["dya"] > 0),
    "unknown vertex column 'size'": lambda g: g.subgraph(largest="size"),
    "must give a boolean for each row": lambda g: g.subgraph(edges=lambda e: e["weight"]),
    "vertices= raised ValueError": lambda g: g.subgraph(lambda v: v["vertex"] > 3 and v["vertex"] < 9),
    "raised KeyError: 39": lambda g: g.subgraph(lambda v: [ALL_BUT_ONE[u] for u in v["vertex"].tolist()]),
    "edges= takes a function": lambda g: g.subgraph(edges=[(0, 3)]),
    "takes a collection of ids": lambda g: g.subgraph("0"),
    "not a boolean for each vertex": lambda g: g.subgraph(np.ones(14, bool)),
    "'x' is not a vertex": lambda g: g.subgraph([0, 3, "x"]),
    "no vertex was chosen": lambda g: g.subgraph([]),
    "is repeated": lambda g: g.subgraph(repeats="refuse"),
    "'header' cannot change": lambda g: g.subgraph(header=True),
    "needs a result with a value for each vertex": lambda g: grape.run("degrees", g, as_column="d"),
    "Pass what grape.load gives": lambda g: grape.run("wcc", "karate", as_column="c"),
}


def _refused(comm):
    with grape.load(LOG, repeats="keep") as graph:
        for cause, attempt in REFUSALS.items():
            with pytest.raises(grape.GrapeError, match=cause):
                attempt(graph)
        return graph.subgraph(["0", 39]).facts.vertices


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_bad_request_is_refused_on_every_rank_and_the_graph_lives_on(ranks):
    assert commands.on_ranks(_refused, ranks) == 2
