import math
from itertools import islice

import commands
import networkx as nx
import pandas as pd
import pytest
from graphs import cuts, graphs
from hypothesis import given, settings
from hypothesis import strategies as st

import grape

FEW_EXAMPLES = settings(max_examples=settings().max_examples // 3)
TIED = graphs(weights=st.integers(0, 3))
SPREAD = {"fragments": 3, "partitioner": "hash"}


@pytest.mark.parametrize(("algorithm", "weight"), [("sssp", "weight"), ("bfs", None)])
@FEW_EXAMPLES
@given(graph=TIED, cut=cuts, cutoff=st.sampled_from([0, 1.5, 3, math.inf]))
def test_the_nearest_source_within_the_cutoff_is_the_smallest_in_a_tie(algorithm, weight, graph, cut, cutoff):
    sources, expected = list(graph)[::4], {}
    for source in sources:
        for v, length in nx.single_source_dijkstra_path_length(graph, source, cutoff, weight).items():
            expected[v] = min(expected.get(v, (math.inf,)), (length, source))
    result = grape.run(algorithm, graph, sources=sources, cutoff=cutoff, nearest=True, predecessors=True, **cut)
    lengths, nearest = result.to_dict("distance" if weight else "hops"), result.to_dict("nearest")
    assert {v: (lengths[v], nearest[v]) for v in graph} == dict.fromkeys(graph, (math.inf, None)) | expected
    parents = {v: u for v, u in result.to_dict("predecessor").items() if u is not None}
    assert set(parents) == set(expected) - set(sources) and all(nearest[u] == nearest[v] for v, u in parents.items())


@pytest.mark.parametrize("fragments", [1, 3])
def test_a_deep_breadth_first_search_ends_at_the_cutoff(fragments):
    hops = grape.run("bfs", nx.path_graph(90), source=0, cutoff=50, fragments=fragments).to_dict()
    assert hops == {v: v if v <= 50 else math.inf for v in range(90)}


def test_a_cutoff_holds_through_updates():
    with grape.load(nx.path_graph(4)) as graph:
        near = graph.watch("sssp", source=0, cutoff=1)
        graph.update(add=[(0, 2)])
        assert near.result.to_dict() == {0: 0, 1: 1, 2: 1, 3: math.inf}


@FEW_EXAMPLES
@given(graph=graphs(), cut=cuts, copies=st.booleans(), cutoff=st.sampled_from([None, 6]), step=st.integers(0, 9))
def test_distances_are_networkx_s(graph, cut, copies, cutoff, step):
    targets = list(graph)[::step] if step else None
    lengths = dict(nx.all_pairs_dijkstra_path_length(graph, cutoff))
    expected = {(u, v): lengths[u][v] for u in graph for v in targets or graph if v in lengths[u]}
    assert grape.run("distances", graph, targets=targets, cutoff=cutoff, copy_graph=copies, **cut).to_dict() == expected


@FEW_EXAMPLES
@given(graph=TIED | graphs(), cut=cuts)
def test_routes_are_the_shortest_simple_paths_and_the_same_on_any_partition(graph, cut):
    ends = {"source": 0, "target": list(graph)[-1]}
    found = grape.run("route", graph, k=6, **ends, **cut).value
    assert found == grape.run("route", graph, k=6, **ends).value
    paths = islice(nx.shortest_simple_paths(graph, **ends, weight="weight"), 6) if nx.has_path(graph, **ends) else []
    assert found["lengths"] == pytest.approx([nx.path_weight(graph, path, "weight") for path in paths])
    assert found["lengths"] == [nx.path_weight(graph, route, "weight") for route in found["routes"]]
    assert len(set(map(tuple, found["routes"]))) == len(found["routes"])
    assert all(nx.is_simple_path(graph, r) and [r[0], r[-1]] == list(ends.values()) for r in found["routes"])


@pytest.mark.parametrize(
    ("target", "steps"), [("c", ["0,0,a,0", "0,1,b,1", "0,2,c,3", "1,0,a,0", "1,1,c,5"]), ("z", [])]
)
def test_routes_are_listed_step_by_step_by_real_ranks(target, steps):
    path = commands.write("roads.csv", "source,target,weight\na,b,1\nb,c,2\na,c,5\ny,z,1\n")
    commands.run_on(2, "route", path, source="a", target=target, k=3, output="routes.csv", **SPREAD)
    rows = [",".join(row).removesuffix(".0") for row in commands.rows("routes.csv")]
    assert rows == ["route,step,vertex,distance", *steps]


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("route", {"source": 0, "target": 3}), ("distances", {"sources": [0], "targets": [2, 3], "copy_graph": False})],
)
def test_a_near_target_is_not_searched_past(algorithm, options):
    assert grape.run(algorithm, nx.path_graph(300), **options, **SPREAD).stats["supersteps"] < 40


@pytest.mark.parametrize("text", ["a\nc\n", "depot\r\na\r\nc\r\n", "size,id\n1,a\n2,c\n", "a,c\n"])
def test_a_list_of_vertices_can_come_from_a_file(text):
    sources = commands.write("depots.csv", text)
    assert grape.run("bfs", nx.path_graph("abc"), sources=sources).to_dict() == {"a": 0, "b": 1, "c": 0}


def test_a_list_of_vertices_can_come_from_a_table_or_a_column():
    table = pd.DataFrame({"depot": [0, 2]})
    for sources in (table, table["depot"]):
        assert grape.run("bfs", nx.path_graph(3), sources=sources).to_dict() == {0: 0, 1: 1, 2: 0}


def test_an_id_wins_over_a_file_of_that_name():
    name = commands.write("main.py", "other.py\n")
    assert grape.run("bfs", nx.Graph([(name, "other.py")]), sources=name).to_dict() == {name: 0, "other.py": 1}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["sssp", "--cutoff", -1], "--cutoff must be at least 0"),
        (["route", "--target", 3, "--k", 0], "--k must be at least 1"),
        (["distances", "--targets", "3,99"], "--targets 99 is not a vertex"),
        (["distances", "--targets", "empty.txt"], "--targets needs at least one vertex"),
    ],
)
def test_bad_parameters_get_one_line(words, cause):
    commands.write("empty.txt", "")
    assert cause in commands.refused("run", words[0], "karate", *words[1:])
