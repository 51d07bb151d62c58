"""What loading decides from all ranks' batches: the types of ids and columns, and repeats."""

import commands
import numpy as np
import pytest

import grape
from grape.graph.cells import text_of
from grape.loading.building.cutting import cut
from grape.loading.building.graph import load_graph
from grape.loading.options import ReadOptions
from grape.loading.source import EdgeBatch, Source, VertexBatch
from grape.mpi.in_process import run_in_process


def cells(values):
    return text_of(values) if isinstance(values[0], str) else np.array(values)


def edges(sources, targets, weights=None, **columns):
    weights = None if weights is None else np.array(weights, float)
    return EdgeBatch(cells(sources), cells(targets), weights, {name: cells(given) for name, given in columns.items()})


def vertices(ids, **columns):
    return VertexBatch(cells(ids), {name: cells(given) for name, given in columns.items()})


def loaded(*batches, options=None, **source):
    """Three ranks take turns at the batches. Gives the facts, the ids, and the whole graph as one fragment."""
    weighted = any(getattr(batch, "weights", None) is not None for batch in batches)

    def task(comm):
        mine = Source("g", "test", iter(batches[comm.rank :: 3]), weighted, directed=True, **source)
        graph = load_graph(mine, options or ReadOptions(), comm)
        partition = cut(graph, np.zeros(len(graph.block_degrees), int), 1, "test", comm)
        return graph.facts, graph.vertex_map.ids_of(np.arange(graph.facts.vertices), comm), *partition.fragments

    return run_in_process(3, task)[0]


def test_ids_are_integers_only_if_all_are_on_all_ranks_and_the_input_does_not_type_them():
    numbers = (edges(["10"], ["9"]), edges([2**40], [-1]))
    assert loaded(*numbers)[1] == [-1, 9, 10, 2**40]
    assert loaded(*numbers, text_ids=True)[1] == ["-1", "10", str(2**40), "9"]
    facts, ids, _ = loaded(*numbers, edges(["9"], ["007"]))
    assert ids == ["-1", "007", "10", str(2**40), "9"] and "because of '007'" in facts.notes[-1]


def test_the_extreme_integers_are_ids():
    assert loaded(edges([2**63 - 1], [0]), edges([0], [-(2**63)]))[1] == [-(2**63), 0, 2**63 - 1]


@pytest.mark.parametrize("late", ["2031-05-06T07:08:09.000001", "9999-12-31T23:59:59.999999"])
def test_times_reach_a_fragment_exactly(late):
    typed = [np.datetime64("1969-07-20T20:17", "us")]
    _, _, fragment = loaded(
        edges([1], [2], when=typed),
        edges([2, 3], [3, 4], when=[late, ""]),
        vertices([2, 4], born=["2001-02-03", late]),
    )
    np.testing.assert_array_equal(fragment.edge_column("when"), np.array([*typed, late, "NaT"], "M8[us]"), strict=True)
    born = np.array(["NaT", "2001-02-03", "NaT", late], "M8[us]")
    np.testing.assert_array_equal(fragment.column("born"), born, strict=True)


def test_a_column_has_the_type_that_fits_all_ranks():
    *_, fragment = loaded(
        vertices([1], count=["4"], size=["4"], name=["4"]),
        vertices([2], count=["5"], size=["0.5"], name=["2001-02-03"]),
        vertices([2], age=[30]),
    )
    found = {name: repr(fragment.column(name).tolist()) for name in ("count", "size", "name", "age")}
    assert found == {"count": "[4, 5]", "size": "[4.0, 0.5]", "name": "['4', '2001-02-03']", "age": "[nan, 30.0]"}


def test_a_vertex_with_two_values_on_two_ranks_is_refused():
    with pytest.raises(grape.GrapeError, match="'c' is listed twice, with two values of 'size'"):
        loaded(vertices(["a", "c"], size=[1, 2]), vertices(["b", "c", "a"], size=[3, 4, 1]))


def test_a_format_s_own_rule_merges_the_repeats():
    batches = (edges([1, 2, 2], [2, 3, 3], [5, 1, 1]), edges([1], [2], [3]), edges([1], [2], [4]))
    facts, _, fragment = loaded(*batches, repeats="sum")
    assert (facts.repeats, len(facts.notes)) == (3, 1)
    np.testing.assert_array_equal(fragment.rows.data, np.array([[12], [2]], np.uint8), strict=True)


def test_ids_that_look_alike_are_noticed_on_different_ranks():
    others = [f"m{number}" for number in range(30)]
    batches = edges(["Zoe"], ["Ann"]), edges(others, others[::-1]), edges(["zoe."], ["m1"])
    assert loaded(*batches[:2], may_vary_spelling=True)[0].vertices == 32
    with pytest.raises(grape.GrapeError, match=r"'Zoe' and 'zoe\.'"):
        loaded(*batches, may_vary_spelling=True)


def test_a_vertex_list_that_meets_no_edge_is_noticed():
    path = edges(list(range(1, 30)), list(range(2, 31)))
    assert loaded(vertices([99, 30], size=[1, 2]), path, guessed_vertex_column="v")[0].vertices == 31
    with pytest.raises(grape.GrapeError, match="none of its vertices is in an edge"):
        loaded(vertices([99, 98], size=[1, 2]), path, guessed_vertex_column="v")


class Edges(grape.Algorithm, edges="undirected", edge_columns=("road",)):
    def peval(self, g):
        pass

    def partial(self, g):
        sources = np.repeat(g.index, np.diff(g.offsets))
        weights = [weight for u in range(g.inner) for weight in g.weights(u)]
        return list(zip(sources.tolist(), g.index[g.targets].tolist(), weights, g.edge_column("road")))

    def assemble(self, partials):
        return sorted(edge for partial in partials for edge in partial)


@pytest.mark.parametrize("fragments", [1, 3])
def test_without_direction_the_lighter_arc_stays_with_its_columns(fragments):
    commands.write("g.csv", "source,target,weight,road\n0,1,5,A\n1,0,2,B\n1,2,3,D\n2,1,3,C\n2,0,7,E\n2,2,1,F\n")
    kept = [(0, 1, 2, "B"), (1, 2, 3, "C"), (0, 2, 7, "E")]
    both_ways = sorted(kept + [(b, a, weight, road) for a, b, weight, road in kept])
    assert grape.run(Edges, "g.csv", directed=True, repeats="min", fragments=fragments).value == both_ways
