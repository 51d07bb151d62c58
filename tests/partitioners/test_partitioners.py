import ctypes
import inspect
import sys
from itertools import combinations_with_replacement, pairwise
from unittest import mock

import commands
import networkx as nx
import numpy as np
import pytest
from graphs import graphs
from hypothesis import given, settings
from hypothesis import strategies as st

import grape
from grape.engine.observers.timeline import Timeline
from grape.jobs.loading import read_graph
from grape.loading.building.partitioning import assign, find_partitioner
from grape.mpi.in_process import run_in_process
from grape.options import PartitionOptions
from grape.request import GraphRequest

NAMES = ["hash", "range", "regions", "ldg", "fennel", "labelprop", "metis", "kahip"]
MESH = nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 40))
SHUFFLED = nx.relabel_nodes(MESH, dict(enumerate(np.random.default_rng(1).permutation(1600).tolist())))


def _read(graph, comm):
    return read_graph(GraphRequest(graph), Timeline(comm))


def _owners(comm, graph, options):
    return comm.allgatherv(assign(_read(graph, comm), PartitionOptions(**options), comm).owner)


def owners(graph, ranks=1, **options):
    return commands.on_ranks(_owners, ranks, graph, options)


def cut_of(graph, owner):
    return sum(owner[u] != owner[v] for u, v in graph.edges)


def _weighted(comm, partitioner, weights, count, capacity, seed):
    first, last = (len(weights) * rank**2 // comm.size**2 for rank in (comm.rank, comm.rank + 1))
    own = np.array(weights[first:last], np.int64)
    totals = sum(weights), max(weights), capacity
    g = grape.Unpartitioned(len(weights), count, own - 1, own, *totals, 0, seed, first, None, None, comm)
    return comm.allgatherv(find_partitioner(partitioner).assign(g))


def by_weights(partitioner, weights, count, ranks=1, capacity=0, seed=0):
    """The assignment of vertices with these weights, of which the ranks hold uneven shares."""
    return run_in_process(ranks, lambda comm: _weighted(comm, partitioner, weights, count, capacity, seed))[0]


def heaviest_by_range(weights, count):
    owner = by_weights("range", weights, count)
    assert owner.tolist() == sorted(owner) and owner.max() < count
    return np.bincount(owner, weights).max()


def filled_greedily(weights, cap):
    owner, fragment, load = [], 0, 0
    for weight in weights:
        fragment, load = (fragment + 1, weight) if load + weight > cap else (fragment, load + weight)
        owner.append(fragment)
    return owner


def hashed_and_shed(weights, count, capacity, seed):
    owner = (grape.uniform(seed, np.arange(len(weights))) * count).astype(int).tolist()
    loads = np.bincount(owner, weights, count)
    for v in sorted(range(len(weights)), key=lambda v: -weights[v]):
        lightest = loads.argmin()
        if loads[owner[v]] > capacity >= loads[lightest] + weights[v]:
            loads[owner[v]] -= weights[v]
            loads[lightest] += weights[v]
            owner[v] = lightest
    return owner


WEIGHTS = st.lists(st.integers(1, 9) | st.integers(1, 300_000), min_size=1, max_size=60)


@given(weights=WEIGHTS, count=st.integers(1, 12))
def test_range_on_several_ranks_fills_greedily_under_the_smallest_cap(weights, count):
    owner = by_weights("range", weights, count, ranks=3).tolist()
    cap = np.bincount(owner, weights).max()
    assert owner == filled_greedily(weights, cap) and owner[-1] < count
    assert cap == max(weights) or filled_greedily(weights, cap - 1)[-1] >= count


@given(weights=WEIGHTS, count=st.integers(2, 12), seed=st.integers(0, 9))
def test_hash_on_several_ranks_sheds_as_one_pass_would(weights, count, seed):
    capacity = -(-sum(weights) // count)
    assert by_weights("hash", weights, count, 3, capacity, seed).tolist() == hashed_and_shed(
        weights, count, capacity, seed
    )


def test_hash_sheds_alike_when_it_takes_many_rounds(monkeypatch):
    monkeypatch.setattr("grape_partitioners.balancing.OFFERS", 0)
    weights = np.random.default_rng(2).integers(1, 5, 6000).tolist()
    capacity = -(-sum(weights) // 200)
    assert by_weights("hash", weights, 200, 3, capacity).tolist() == hashed_and_shed(weights, 200, capacity, 0)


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
    ("name", "share"), [("ldg", 0.2), ("fennel", 0.2), ("labelprop", 0.04), ("metis", 0.04), ("kahip", 0.04)]
)
def test_a_mesh_with_shuffled_ids_is_cut_far_less_than_by_chance(name, share):
    owner = owners(SHUFFLED, partitioner=name, fragments=4)
    assert cut_of(SHUFFLED, owner) < share * SHUFFLED.size()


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


AWKWARD = {
    "star": nx.star_graph(900),
    "path": nx.path_graph(900),
    "pairs": nx.Graph((v, v + 1) for v in range(0, 900, 2)),
    "mostly isolated": nx.compose(nx.empty_graph(900), nx.path_graph(3)),
    "clique": nx.complete_graph(120),
    "directed": nx.gnm_random_graph(900, 2000, seed=1, directed=True),
}


@pytest.mark.parametrize("shape", AWKWARD)
def test_labelprop_balances_awkward_shapes_alike_on_any_ranks(shape):
    graph, options = AWKWARD[shape], {"partitioner": "labelprop:coarsest=8", "fragments": 4, "balance": "vertices"}
    owner = owners(graph, **options)
    assert np.bincount(owner).max() <= 1.03 * len(graph) / 4
    assert run_in_process(5, lambda comm: _owners(comm, graph, options))[0].tolist() == owner.tolist()
    assert shape not in ("path", "pairs") or cut_of(graph, owner) <= 6


@pytest.mark.parametrize("name", ["metis", "labelprop"])
def test_a_hub_that_outweighs_a_fragment_makes_metis_print_nothing(name, capfd):
    owners(nx.star_graph(600), partitioner=name, fragments=100)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""


def test_labelprop_cuts_a_mesh_nearly_as_well_as_metis_from_a_small_coarsest_graph():
    cuts = [cut_of(SHUFFLED, owners(SHUFFLED, partitioner=p, fragments=8)) for p in ("labelprop:coarsest=20", "metis")]
    assert cuts[0] <= 1.3 * cuts[1]


def test_without_pymetis_the_partitioners_that_need_it_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    assert "pip install pymetis" in commands.refused("run", "wcc", "--partitioner", "labelprop", "--fragments", 2)
    table = grape.compare(SHUFFLED, fragments=5, partitioners="metis,auto,labelprop,fennel")
    assert ["METIS is not installed" in (row.get("skipped") or "") for row in table.rows] == [True, False, True, False]


@pytest.mark.parametrize("name", ["range", "hash", "labelprop:coarsest=20"])
def test_no_rank_receives_as_much_as_the_whole_graph(name):
    def largest_received(comm):
        graph, received = _read(MESH, comm), [0]
        for method in ("allgatherv", "gatherv", "allreduce", "alltoallv"):

            def recording(*arguments, collective=getattr(comm, method)):  # noqa: B008
                result = collective(*arguments)
                received.append(len(result[0] if isinstance(result, tuple) else result))
                return result

            setattr(comm, method, recording)
        assign(graph, PartitionOptions(name, fragments=2), comm)
        return max(received)

    assert max(run_in_process(8, largest_received)) < len(MESH) / 2


def _thinned(comm, graph):
    from grape_partitioners import labelprop

    with (
        mock.patch("grape_partitioners.coarsening.DENSE_ARCS", 1000),
        mock.patch.object(labelprop, "cut_by_metis", wraps=labelprop.cut_by_metis) as metis,
    ):
        owner = _owners(comm, graph, {"partitioner": "labelprop:coarsest=25", "fragments": 4})
    return owner, [(len(call.args[1]) - 1, len(call.args[2])) for call in metis.call_args_list]


def test_labelprop_gathers_only_a_small_thinned_graph_and_still_finds_planted_groups():
    graph = nx.planted_partition_graph(4, 300, 0.1, 0.005, seed=1)
    owner, ((vertices, arcs),) = commands.on_ranks(_thinned, 3, graph)
    assert vertices <= 100 and arcs <= 2 * graph.size() / 4
    assert cut_of(graph, owner) == cut_of(graph, np.arange(1200) // 300)
    assert commands.on_ranks(_thinned, 1, graph)[0].tolist() == owner.tolist()


class Stripes(grape.Partitioner):
    distributed = True
    width: int = grape.parameter(1, low=1)
    scratch: list

    def assign(self, g):
        return np.arange(g.first, g.last) // self.width % g.fragments


def test_parameters_come_from_an_instance_or_follow_the_name():
    path = nx.path_graph(6)
    assert owners(path, 3, partitioner=Stripes, fragments=2).tolist() == [0, 1, 0, 1, 0, 1]
    assert owners(path, 3, partitioner=Stripes(width=2), fragments=2).tolist() == [0, 0, 1, 1, 0, 0]
    commands.write("mine.py", f"import grape, numpy as np\n{inspect.getsource(Stripes)}")
    assert owners(path, partitioner="mine.py:Stripes:width=3", fragments=2).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("labelprop:round=1", "Did you mean 'rounds'"), ("labelprop:rounds=0.5", "rounds must be a whole number")],
)
def test_a_wrong_parameter_is_refused(text, cause):
    assert cause in commands.refused("run", "wcc", "--partitioner", text)


def test_parameters_reach_a_store_s_title_and_a_checkpoint_s_identity():
    commands.grape("partition", "karate", "--fragments", 2, "--partitioner", "metis:tries=2", "--output", "store")
    assert "metis:tries=2" in commands.grape("run", "wcc", "store")
    job = {"fragments": 2, "checkpoint": "saved", "checkpoint_every": 1}
    with pytest.raises(grape.GrapeError):
        grape.run("dijkstra", nx.path_graph(30), partitioner=Stripes(width=2), max_supersteps=3, **job)
    with pytest.raises(grape.GrapeError, match=r"width=2.*width=3"):
        grape.run("dijkstra", nx.path_graph(30), partitioner=Stripes(width=3), resume=True, **job)


def test_a_distributed_partitioner_may_read_its_rows_on_only_one_rank_and_has_only_its_own_weights():
    class Lopsided(grape.Partitioner):
        distributed = True

        def assign(self, g):
            return np.diff(g.offsets) - 1 if g.first == 0 else np.zeros(g.last - g.first, int)

    class Whole(Lopsided):
        def assign(self, g):
            return g.weights

    assert owners(nx.path_graph(9), 3, partitioner=Lopsided, fragments=2).tolist()[:2] == [0, 1]
    with pytest.raises(grape.GrapeError, match="own_weights"):
        owners(nx.path_graph(9), 3, partitioner=Whole, fragments=2)
