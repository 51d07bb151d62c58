from unittest import mock

import commands
import networkx as nx
import numpy as np
import pytest

import grape
from grape.engine.observers.timeline import Timeline
from grape.jobs.loading import read_graph
from grape.loading.building.partitioning import assign
from grape.mpi.in_process import run_in_process
from grape.options import PartitionOptions
from grape.request import GraphRequest
from grape.tools.warming import LATTICE


def shuffled(graph):
    return nx.relabel_nodes(graph, dict(zip(graph, np.random.default_rng(1).permutation(len(graph)).tolist())))


def turned_at_random(graph):
    random = np.random.default_rng(2)
    return nx.DiGraph(random.permutation(edge).tolist() for edge in graph.edges)


MESH = nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 40))
TRIANGLES = nx.disjoint_union_all([nx.cycle_graph(3)] * 700 + [nx.path_graph(9)] * 50 + [nx.empty_graph(90)])
STARS = nx.disjoint_union_all([nx.star_graph(49)] * 40)


def _assigned(comm, graph, options):
    assignment = assign(read_graph(GraphRequest(graph), Timeline(comm)), PartitionOptions(**options), comm)
    order = None if assignment.order is None else comm.allgatherv(assignment.order).tolist()
    return assignment.partitioner, comm.allgatherv(assignment.owner).tolist(), order


def assigned(graph, ranks=1, **options):
    return run_in_process(ranks, lambda comm: _assigned(comm, graph, options))[0]


def cut_of(graph, owner):
    return sum(owner[u] != owner[v] for u, v in graph.edges)


@pytest.mark.parametrize(
    ("graph", "fragments", "chosen", "states_order"),
    [
        (MESH, 2, "range", False),
        (MESH, 16, "regions", True),
        (LATTICE, 8, "regions", True),
        (shuffled(MESH), 2, "regions", True),
        (shuffled(MESH), 1, "range", False),
        (shuffled(nx.grid_2d_graph(20, 20)), 2, "range", False),
        (nx.gnm_random_graph(2000, 10_000, seed=1), 2, "range", False),
        (STARS, 2, "range", True),
        (shuffled(STARS), 2, "range", False),
        (nx.empty_graph(1500), 2, "range", False),
    ],
    ids=[
        "banded",
        "thin-slices",
        "warming",
        "shuffled",
        "fits-the-cache",
        "small",
        "random",
        "crawl",
        "shuffled-hubs",
        "no-edges",
    ],
)
def test_regions_are_grown_only_where_they_gain(graph, fragments, chosen, states_order):
    name, owner, order = assigned(graph, fragments=fragments)
    assert (name, order is not None) == (f"auto ({chosen})", states_order)
    assert chosen == "regions" or owner == assigned(graph, fragments=fragments, partitioner="range")[1]


@pytest.mark.parametrize(
    ("graph", "fragments", "most_cut"),
    [
        (shuffled(MESH), 4, 110),  # two straight lines cut 80 edges
        (turned_at_random(shuffled(MESH)), 7, 200),
        (shuffled(nx.path_graph(3000)), 5, 8),
        (shuffled(TRIANGLES), 6, 0),
    ],
    ids=["mesh", "directed mesh", "path", "small components"],
)
def test_regions_cut_little_within_the_capacity_and_alike_on_any_ranks(graph, fragments, most_cut):
    alone = name, owner, _ = assigned(graph, fragments=fragments)
    assert name == "auto (regions)" and cut_of(graph, owner) <= most_cut
    loads = np.bincount(owner, [1 + graph.degree[v] for v in sorted(graph)])
    assert loads.max() <= 1.03 * loads.sum() / fragments
    assert commands.on_ranks(_assigned, 3, graph, {"fragments": fragments}) == alone


@pytest.mark.parametrize("fragments", [3, 400, 2000])
def test_no_imbalance_is_met_even_where_whole_regions_cannot(fragments):
    _, owner, _ = assigned(shuffled(MESH), 2, fragments=fragments, imbalance=0, balance="vertices")
    assert np.bincount(owner).max() == -(-len(MESH) // fragments)


def test_fragments_past_the_last_bisection_are_still_compact():
    with mock.patch("grape_partitioners.bisection.DEEPEST", 1):
        assert cut_of(shuffled(MESH), assigned(shuffled(MESH), fragments=8)[1]) < MESH.size() / 6


def test_regions_can_be_asked_for_where_there_are_hubs():
    graph = shuffled(STARS)
    regions, auto = (
        cut_of(graph, assigned(graph, 2, fragments=4, partitioner=name)[1]) for name in ("regions", "auto")
    )
    assert regions < auto / 10


def test_entangled_regions_are_given_up_before_any_rank_gets_their_graph():
    graph = nx.gnm_random_graph(1000, 12_000, seed=1)
    with mock.patch("grape_partitioners.auto.MOST_LEAVING", 1), mock.patch("grape_partitioners.growing.MOST_PAIRS", 0):
        assert assigned(graph, 2, fragments=2) == (
            "auto (range)",
            *assigned(graph, partitioner="range", fragments=2)[1:],
        )


class Layout(grape.Algorithm):
    """Gives the inner vertices' indices, and how far apart the local numbers of neighbours are."""

    def peval(self, g):
        assert all(np.all(np.diff(g.index[g.neighbors(u)]) > 0) for u in range(g.inner))

    def partial(self, g):
        gaps = np.abs(np.repeat(np.arange(g.size), np.diff(g.offsets)) - g.targets)
        return g.index[: g.inner].tolist(), float(np.median(gaps))

    def assemble(self, partials):
        return partials


def test_a_single_fragment_keeps_neighbours_close_and_its_rows_in_the_order_of_the_ids():
    with mock.patch("grape_partitioners.auto.FEWEST_TO_ORDER", 1000):
        ((_, gap),) = grape.run(Layout, shuffled(MESH)).value
    assert gap < 20 and grape.run(Layout, shuffled(MESH), partitioner="range").value[0][1] > 400


def test_a_crawl_keeps_the_order_of_its_ids_where_range_puts_hubs_first():
    assert grape.run(Layout, STARS).value[0][0] == list(range(2000))
    assert grape.run(Layout, STARS, partitioner="range").value[0][0][:40] == list(range(0, 2000, 50))


def test_stores_subgraphs_and_updates_keep_the_order():
    def orders(graph):
        return [inner for inner, _ in grape.run(Layout, graph).value]

    with grape.load(shuffled(MESH), fragments=3) as graph:
        first = orders(graph)
        graph.save("store")
        graph.update(add=[(0, 1)])
        assert orders(graph) == orders("store") == first != [sorted(inner) for inner in first]
    with grape.load("store") as graph:
        assert orders(graph.subgraph(range(900))) == [[v for v in inner if v < 900] for inner in first]


class Backwards(grape.Partitioner):
    def assign(self, g):
        return np.arange(g.first, g.last) % g.fragments

    def local_order(self, g):
        return (g.vertices - 1 - np.arange(g.first, g.last)) // 4


class BackwardsOnAllRanks(Backwards):
    distributed = True


@pytest.mark.parametrize("partitioner", [Backwards, BackwardsOnAllRanks])
@pytest.mark.parametrize(
    ("fragments", "expected"), [(1, [[4, 5, 6, 7, 0, 1, 2, 3]]), (2, [[4, 6, 0, 2], [5, 7, 1, 3]])]
)
def test_a_partitioner_states_the_local_order(partitioner, fragments, expected):
    job = grape.run(Layout, nx.path_graph(8), partitioner=partitioner, fragments=fragments, ranks=fragments)
    assert [inner for inner, _ in job.value] == expected


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (lambda g: np.zeros(g.last - g.first), "local_order .* must give an integer"),
        (lambda g: -np.arange(g.first, g.last), "keys from 0"),
        (lambda g: None if g.first else np.zeros(g.last, int), "on all ranks or on none"),
    ],
)
def test_a_wrong_local_order_is_refused(keys, cause):
    class Wrong(BackwardsOnAllRanks):
        def local_order(self, g):
            return keys(g)

    with pytest.raises(grape.PluginError, match=cause):
        assigned(nx.path_graph(8), 2, partitioner=Wrong, fragments=2)
