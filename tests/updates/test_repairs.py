"""After every batch of a seeded sequence, each watched answer is NetworkX's on the changed graph."""

import math
import random
import warnings

import networkx as nx
import pytest
from commands import on_ranks

import grape
from grape.graph import editable_rows
from grape.updates import editing

PATTERN = [(0, 1), (1, 2), (2, 0)]


def simple(graph):
    graph = nx.Graph(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def lengths(graph, source, weight):
    return dict.fromkeys(graph, math.inf) | nx.single_source_dijkstra_path_length(graph, source, weight=weight)


def simulation(graph, pattern):
    pairs = {(p, v) for p in pattern for v in graph if pattern.nodes[p]["label"] == graph.nodes[v].get("label")}
    while lost := {(p, v) for p, v in pairs for q in pattern[p] if not any((q, w) in pairs for w in graph[v])}:
        pairs -= lost
    return pairs if {p for p, _ in pairs} == set(pattern) else set()


def questions(graph, source):
    """For each, the algorithm, its parameters and the oracle."""
    ranked = {"tol": 1e-14, "max_iter": 9999}
    return [
        ("sssp", {"source": source}, lambda: lengths(graph, source, "weight")),
        ("dijkstra", {"source": source}, lambda: lengths(graph, source, "weight")),
        ("bfs", {"source": source}, lambda: lengths(graph, source, lambda *edge: 1)),
        ("wcc", {}, lambda: {v: min(piece) for piece in nx.connected_components(simple(graph)) for v in piece}),
        ("core", {}, lambda: nx.core_number(simple(graph))),
        ("triangles", {}, lambda: nx.triangles(simple(graph))),
        ("pagerank", {}, lambda: nx.pagerank(graph, weight=None, **ranked)),
        (
            "pagerank",
            {"weighted": True, "personalize": [source]},
            lambda: nx.pagerank(graph, personalization={source: 1}, **ranked),
        ),
    ]


def churn(graph, generator, name, size):
    """Change the graph by removals, new edges and weights, loops, and new ids anywhere in the order."""
    remove = generator.sample(sorted(graph.edges), min(generator.randint(0, size), graph.size()))
    graph.remove_edges_from(remove)
    vertices = sorted(graph) + [name(generator.randrange(-200, 1200)) for _ in range(generator.randrange(3))]
    pairs = [generator.choices(vertices, k=2) for _ in range(generator.randint(0, size))]
    pairs += generator.sample(sorted(graph.edges) + remove, min(2, graph.size()))
    add = [(u, v, generator.choice([0, 0, 0.1, 1, 2, 300.5])) for u, v in pairs]
    graph.add_weighted_edges_from(add)
    return add, remove


def random_graph(generator, name, directed):
    size = generator.randint(8, 30)
    shape = nx.gnm_random_graph(size, generator.choice([1, 2, 4]) * size, generator.randrange(99), directed)
    graph = nx.relabel_nodes(shape, dict(enumerate(map(name, generator.sample(range(1000), size)))))
    nx.set_edge_attributes(graph, {edge: generator.choice([0, 1, 2]) for edge in graph.edges}, "weight")
    nx.set_node_attributes(graph, {v: generator.randrange(2) for v in graph}, "label")
    return graph


def follow(comm, seed, fragments, partitioner, batches=8):
    """Gives the share of the batches that were repaired."""
    generator, directed, name = random.Random(seed), seed % 2 == 1, (int, "v{}".format)[seed // 2 % 2]
    graph = random_graph(generator, name, directed)
    pattern = type(graph)(PATTERN)
    nx.set_node_attributes(pattern, {0: 0, 1: 1, 2: 0}, "label")
    with grape.load(graph, fragments=fragments, partitioner=partitioner) as loaded, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "it is time to partition again")
        asked = questions(graph, max(graph, key=graph.degree))
        watched = [loaded.watch(algorithm, **parameters) for algorithm, parameters, _ in asked]
        matches = loaded.watch("simulation", pattern=pattern, listing=True)
        for _ in range(batches):
            before, pairs = [query.result.to_dict() for query in watched], simulation(graph, pattern)
            loaded.update(*churn(graph, generator, name, generator.choice([1, 4, 12])))
            assert (loaded.facts.vertices, loaded.facts.edges) == (len(graph), graph.size())
            for (algorithm, _, oracle), query, former in zip(asked, watched, before):
                found = query.result.to_dict()
                assert found == (pytest.approx(oracle(), abs=1e-9) if algorithm == "pagerank" else oracle()), algorithm
                assert list(found) == sorted(graph)
                assert query.changes.to_dict() == {v: x for v, x in found.items() if former.get(v) != x}, algorithm
            assert watched[5].result.value == sum(nx.triangles(simple(graph)).values()) // 3
            now, listed, changes = simulation(graph, pattern), matches.result.to_numpy(), matches.changes.to_numpy()
            assert set(zip(*listed.values())) == now and matches.result.value == len(now)
            assert set(zip(*changes.values())) == {(*pair, pair in pairs) for pair in now ^ pairs}
        assert grape.run("sssp", loaded, **asked[0][1]).to_dict() == watched[0].result.to_dict()
        steps = [step for query in (*watched, matches) for step in query.result.stats["batches"]]
        return sum(step["incremental"] for step in steps) / len(steps)


@pytest.mark.parametrize(("fragments", "partitioner"), [(1, "range"), (3, "range"), (5, "hash")])
@pytest.mark.parametrize("seed", range(4))
def test_every_batch_is_repaired_to_the_answer_of_a_fresh_run(seed, fragments, partitioner):
    assert follow(None, seed + 4 * fragments, fragments, partitioner) == 1


@pytest.mark.parametrize(("seed", "fragments"), [(0, 2), (3, 5)])
def test_the_same_holds_on_real_ranks(seed, fragments):
    assert on_ranks(follow, 3, seed, fragments, "hash", 3) == 1


def follow_with_little_room(comm, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(editing, "LEAST_VERTEX_ROOM", 1)
        patch.setattr(editing, "VERTEX_ROOM", 1000)
        patch.setattr(editable_rows, "LEAST_POOL_ROOM", 0)
        return follow(comm, seed, 3, "range", 8)


@pytest.mark.parametrize("seed", [0, 1, 2, 7])
def test_fragments_that_run_out_of_room_are_built_anew(seed):
    assert 0 < follow_with_little_room(None, seed) < 1


def test_they_are_built_anew_on_real_ranks_too():
    assert 0 < on_ranks(follow_with_little_room, 3, 2) < 1


@pytest.mark.filterwarnings("ignore:it is time to partition again")
@pytest.mark.parametrize("fragments", [1, 4])
def test_core_numbers_rise_and_fall_by_many_shells_at_once(fragments):
    generator, graph = random.Random(fragments), nx.powerlaw_cluster_graph(150, 4, 0.6, seed=1)
    with grape.load(graph, fragments=fragments, partitioner="hash") as loaded:
        cores = loaded.watch("core")
        for _ in range(25):
            group = generator.sample(sorted(graph), generator.randint(2, 14))
            remove = generator.sample(sorted(graph.edges), 30)
            add = [(u, v) for u in group for v in group if u < v and generator.random() < 0.9]
            graph.remove_edges_from(remove)
            graph.add_edges_from(add)
            loaded.update(add, remove)
            assert cores.result.to_dict() == nx.core_number(graph)
    assert all(batch["incremental"] for batch in cores.result.stats["batches"])


@pytest.mark.filterwarnings("ignore:it is time to partition again")
@pytest.mark.parametrize("favoured", [None, [1, 2]])
def test_pagerank_keeps_its_tolerance_where_residuals_spread_everywhere(favoured):
    generator, graph = random.Random(1), nx.gnm_random_graph(100, 1500, seed=1, directed=True)
    with grape.load(graph, fragments=3) as loaded:
        ranks = loaded.watch("pagerank", personalize=favoured)
        for sink in range(3, 9):
            remove, add = list(graph.edges(sink)), [tuple(generator.sample(range(110), 2)) for _ in range(20)]
            graph.remove_edges_from(remove)
            graph.add_edges_from(add)
            loaded.update(add, remove)
            expected = nx.pagerank(graph, personalization=dict.fromkeys(favoured or graph, 1), tol=1e-15, max_iter=999)
            assert sum(abs(rank - expected[v]) for v, rank in ranks.result.to_dict().items()) < 1e-9
