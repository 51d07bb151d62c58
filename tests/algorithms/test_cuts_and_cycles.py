"""Bridges, articulation points, topological levels and cycles."""

import random
import re
import shutil
from pathlib import Path

import commands
import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from graphs import cuts, graphs, simple
from hypothesis import given, settings
from hypothesis import strategies as st

import grape
from grape.engine.computation import Observer
from grape.engine.observers.timeline import Timeline
from grape.frontends.page import runner
from grape.jobs.run import run_job
from grape.mpi.communicator import Communicator
from grape.request import RunRequest
from grape.results.agreement import difference
from grape.tools.checking.built_in_oracles import ORACLES
from grape.tools.checking.findings import OracleAnswer

SPREAD = {"fragments": 5, "partitioner": "hash"}
FEW_ARCS = "grape_algorithms.levels.FEW_ARCS"
FEWER = settings(max_examples=settings().max_examples // 2)


def shuffled_path(vertices, kind=nx.Graph):
    return nx.path_graph(random.Random(1).sample(range(vertices), vertices), kind)


def acyclic(graph):
    """Its arcs follow an order that is not that of the ids."""
    place = {v: random.Random(v).random() for v in graph}
    dag = nx.empty_graph(graph, nx.DiGraph)
    dag.add_edges_from((*sorted((u, v), key=place.get), data) for u, v, data in graph.edges(data=True) if u != v)
    return dag


def rows_of(result):
    return sorted(zip(*(column.tolist() for column in result.to_numpy().values())))


def assert_cuts_are_networkx_s(graph, plain, **options):
    bridges, points = (grape.run(name, graph, **options) for name in ("bridges", "articulation"))
    assert list(bridges.to_dict()) == sorted((min(edge), max(edge)) for edge in nx.bridges(plain))
    assert list(points.to_dict()) == sorted(nx.articulation_points(plain))
    assert (bridges.value, points.value) == (len(bridges.to_dict()), len(points.to_dict()))
    return bridges.stats["supersteps"]


@pytest.mark.parametrize("few_arcs", [0, 1000], ids=["spread at every level", "finished on one fragment"])
@FEWER
@given(graph=graphs(most=30), share=st.sampled_from([1, 2, 3]), cut=cuts)
def test_bridges_and_articulation_points_are_networkx_s(few_arcs, graph, share, cut):
    graph.remove_edges_from([edge for at, edge in enumerate(graph.edges) if at % share])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FEW_ARCS, few_arcs)
        assert_cuts_are_networkx_s(graph, simple(graph), **cut)


@pytest.mark.parametrize("fragments", [1, 2, 4])
def test_parallel_edges_that_are_kept_are_no_bridge(fragments):
    graph = nx.MultiGraph([(0, 1), (1, 2), (1, 2), (2, 3), (3, 3)])
    assert_cuts_are_networkx_s(graph, graph, fragments=fragments, partitioner="range")


def test_a_long_path_and_a_long_cycle_take_logarithmically_many_supersteps(monkeypatch):
    monkeypatch.setattr(FEW_ARCS, 16)
    graph = nx.disjoint_union(shuffled_path(2000), nx.cycle_graph(2000))
    assert assert_cuts_are_networkx_s(graph, graph, **SPREAD) <= 120


@pytest.mark.parametrize("patience", [2, 32], ids=["cut again", "as it is cut"])
@FEWER
@given(graph=graphs(weights=st.integers(-3, 9) | st.just(0.1)).map(acyclic), weighted=st.booleans(), cut=cuts)
def test_levels_are_the_longest_paths(patience, graph, weighted, cut):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("grape_algorithms.paths.toposort.LEAST_SUPERSTEPS", patience)
        result = grape.run("toposort", graph, weighted=weighted, **cut)
    assert result.to_dict() == ORACLES["toposort"](graph, OracleAnswer(result.value), weighted)


def test_a_long_path_that_is_cut_badly_is_sorted_in_few_supersteps(monkeypatch):
    monkeypatch.setattr(FEW_ARCS, 16)
    graph = shuffled_path(5000, nx.DiGraph)
    result = grape.run("toposort", graph, **SPREAD)
    assert result.to_dict() == {v: level for level, v in enumerate(graph)} and result.stats["supersteps"] <= 100


@FEWER
@given(graph=graphs(directed=True).filter(lambda graph: not nx.is_directed_acyclic_graph(graph)), cut=cuts)
def test_the_same_cycle_is_named_on_any_partition(graph, cut):
    messages = set()
    for options in (cut, {}):
        with pytest.raises(grape.GrapeError, match="has the cycle") as refusal:
            grape.run("toposort", graph, **options)
        messages.add(str(refusal.value))
    (message,) = messages
    cycle = list(map(int, re.findall(r"-?\d+", message)))
    assert nx.is_path(graph, cycle) and cycle[0] == cycle[-1] and len(set(cycle)) == len(cycle) - 1


def test_a_long_cycle_is_named_in_part_and_an_undirected_graph_is_refused():
    with pytest.raises(grape.GrapeError, match=r"a long cycle through 980 -> 981 .* 999 -> 0, so"):
        grape.run("toposort", nx.cycle_graph(1000, nx.DiGraph), **SPREAD)
    with pytest.raises(grape.GrapeError, match="needs a directed graph"):
        grape.run("toposort", nx.path_graph(3))


@st.composite
def payments(draw):
    graph = nx.empty_graph(draw(st.integers(1, 9)), draw(st.sampled_from([nx.MultiGraph, nx.MultiDiGraph])))
    ends = st.sampled_from(list(graph))
    graph.add_weighted_edges_from(
        draw(st.lists(st.tuples(ends, ends, st.integers(0, 6)), min_size=8, max_size=24)), "day"
    )
    through = draw(st.none() | st.lists(ends, min_size=1, max_size=3))
    return graph, {
        "length": draw(st.integers(1, 7)),
        "through": through,
        "time_column": draw(st.sampled_from([None, "day"])),
    }


@pytest.mark.parametrize(
    "constants",
    [{}, {"balls.BATCH_ARCS": 0, "balls.LOW_DEGREE": 2, "cycles.BATCH_ROWS": 7}],
    ids=["as it is", "in small batches and several tiers"],
)
@FEWER
@given(case=payments(), cut=cuts)
def test_cycles_are_networkx_s_and_numbered_alike_on_any_partition(constants, case, cut):
    graph, parameters = case
    with pytest.MonkeyPatch.context() as patch:
        for name, value in constants.items():
            patch.setattr(f"grape_algorithms.patterns.{name}", value)
        spread, whole = (grape.run("cycles", graph, listing=True, **parameters, **options) for options in (cut, {}))
    assert spread.value == ORACLES["cycles"](graph, OracleAnswer(spread.value, listing=rows_of(spread)), **parameters)
    assert rows_of(spread) == rows_of(whole)


def test_any_payment_of_a_log_may_serve_for_a_step_and_one_without_a_date_for_none():
    rows = ["a,b,2024-01-05", "b,c,2024-01-03", "b,c,2024-01-09", "c,a,2024-01-04", "b,a,2024-01-05", "c,b,"]
    log = commands.write("log.csv", "\n".join(["source,target,paid", *rows]))
    commands.grape("run", "cycles", log, "--time-column", "paid", "--output", "out.csv")
    assert commands.rows("out.csv")[1:] == [["0", "0", "b"], ["0", "1", "c"], ["0", "2", "a"]]
    assert "no column 'day'" in commands.refused("run", "cycles", log, "--time-column", "day")
    assert "--length must be at least 1" in commands.refused("run", "cycles", log, "--length", 0)
    assert "sum drops" in commands.refused("run", "cycles", log, "--time-column", "paid", "--repeats", "sum")
    for paid, cause in (("soon", "has text"), ("9999-12-31", "after 2255")):
        commands.write(log, f"source,target,paid\na,b,2024-01-05\nb,a,{paid}\n")
        assert cause in commands.refused("run", "cycles", log, "--time-column", "paid")


def test_cycles_that_are_too_many_to_hold_are_counted_and_their_listing_is_refused():
    graph = grape.load(scipy.sparse.csr_array(1 - np.eye(700)), directed=True)
    assert grape.run("cycles", graph).value == 700 * 699 // 2 + 700 * 699 * 698 // 3 + 700 * 699 * 698 * 697 // 4
    with pytest.raises(grape.GrapeError, match=r"listing of 5,7\d\d\.\d GB"):
        grape.run("cycles", graph, listing=True)


class Crash(Exception):
    pass


SPARSE = nx.gnm_random_graph(120, 170, seed=1, directed=True)
JOBS = {
    "bridges": (SPARSE, {}),
    "articulation": (SPARSE, {}),
    "toposort": (shuffled_path(120, nx.DiGraph), {}),
    "cycles": (nx.gnm_random_graph(40, 120, seed=1, directed=True), {"length": 6}),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_run_resumes_on_real_ranks_with_any_shuffle(name):
    class Crasher(Observer):
        def after_superstep(self, computation, due):
            if computation.query.superstep > after:
                raise Crash

    graph, parameters = JOBS[name]
    expected = grape.run(name, graph, listing=True, **parameters, **SPREAD)
    last, job = expected.stats["supersteps"] - 1, SPREAD | {"checkpoint": "saved"}
    for after, shuffle in ((1, "plain"), (last // 2, "coded"), (last, "replicated")):
        shutil.rmtree("saved", ignore_errors=True)
        request = RunRequest.of(name, graph, parameters, checkpoint_every=after, **job)
        with pytest.raises(Crash):
            run_job(request, Timeline(Communicator()), [Crasher()])
        result = commands.run_on(3, name, graph, listing=True, resume=True, shuffle=shuffle, **parameters, **job)
        assert result.stats["resumed_from"] == after and difference(expected, result, 0) is None


def test_the_page_pictures_each_answer():
    def drawing(name, graph):
        return runner.run(Communicator(), {}, Path(), RunRequest.of(name, graph))["drawing"]

    lollipop = nx.lollipop_graph(3, 2)
    assert drawing("bridges", lollipop)["views"][0]["edges"] == [[2, 3], [3, 4]]
    assert drawing("articulation", lollipop)["views"][0]["values"] == [None, None, *["in the result"] * 2, None]
    assert drawing("toposort", nx.path_graph(3, nx.DiGraph))["views"][0]["values"] == [0, 1, 2]
    cycles = drawing("cycles", nx.cycle_graph(3, nx.DiGraph))
    assert cycles["items"] == [{"name": "cycle 0", "path": [0, 1, 2, 0]}]
    assert cycles["views"][0]["edges"] == [[0, 1], [1, 2], [2, 0]]
