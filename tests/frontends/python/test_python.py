import gc
import os
import time

import commands
import networkx as nx
import pandas as pd
import pyarrow as pa
import pytest

import grape

GRAPH = nx.karate_club_graph()
DISTANCES = nx.single_source_dijkstra_path_length(GRAPH, 0)
EDGES = nx.to_pandas_edgelist(GRAPH)


class Processes(grape.Algorithm):
    def peval(self, g):
        pass

    def partial(self, g):
        return os.getpid()


@pytest.mark.parametrize(
    "graph", [GRAPH, nx.MultiGraph(GRAPH), nx.to_scipy_sparse_array(GRAPH), EDGES, pa.table(EDGES)]
)
@pytest.mark.parametrize("ranks", [1, 3])
def test_graphs_in_memory(graph, ranks):
    assert commands.run_on(ranks, "sssp", graph, source=0).to_dict() == DISTANCES


@pytest.mark.parametrize("ranks", [1, 3])
def test_ids_that_a_table_types_as_text_stay_text(ranks):
    found = commands.run_on(ranks, "sssp", EDGES.astype(str), source=0).to_dict()
    assert found == {str(vertex): distance for vertex, distance in DISTANCES.items()}


@pytest.mark.parametrize("ranks", [None, 2])
def test_any_hashable_nodes_come_back_themselves(ranks):
    nodes = [object(), ("a", 1), 1, "1", frozenset()]
    result = grape.run("bfs", nx.path_graph(nodes), source=nodes[0], target="1", ranks=ranks)
    assert result.to_dict() == dict(zip(nodes, range(5))) and result.value["path"] == nodes[:4]


def test_a_result_as_a_frame_and_in_a_notebook():
    result = grape.run("bfs", nx.DiGraph([("<b>", "a")]), source="a")
    pd.testing.assert_frame_equal(result.to_pandas(), pd.DataFrame({"vertex": ["<b>", "a"], "hops": [float("inf"), 0]}))
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" in repr(result)


def test_a_loaded_graph_keeps_its_ranks_through_errors_and_ends_them_when_collected():
    commands.send_by_value(Processes)
    loaded = grape.load(GRAPH, ranks=2)
    ranks = grape.run(Processes, loaded).value
    with pytest.raises(grape.GrapeError, match="99 is not a vertex"):
        grape.run("sssp", loaded, source=99)
    assert grape.run("sssp", loaded, source=0).to_dict() == DISTANCES
    assert grape.run(Processes, loaded).value == ranks and len({*ranks, os.getpid()}) == 3
    del loaded
    gc.collect()
    assert commands.all_end(ranks)


SCRIPT = """
import numpy as np, grape

@grape.kernel
def count(g, out):
    for u in range(g.inner):
        out[u] = len(g.neighbors(u))

class Degree(grape.Algorithm):
    degree = grape.Variable(np.int64, merge=grape.MAX)
    def peval(self, g): count(g, self.degree)
    def inceval(self, g, changed): pass

result = grape.run(Degree, ranks=RANKS)
print(f"<{result.to_dict()['Valjean']} on {result.stats['ranks']}>")
"""


def test_a_class_without_a_file_runs_on_started_ranks_and_the_same_script_under_mpirun():
    assert "<36 on 2>" in commands.python("-c", SCRIPT.replace("RANKS", "2"))[0]
    assert commands.python("-c", SCRIPT.replace("RANKS", "None"), ranks=2)[0].count("<36 on 2>") == 2


def test_a_rank_that_dies_is_an_ordinary_exception():
    class Mortal(grape.Algorithm):
        def peval(self, g):
            os.kill(os.getpid(), 9)

    with pytest.raises(grape.GrapeError, match="a rank died"):
        grape.run(Mortal, ranks=2)


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(grape.GrapeError, match="Did you mean 'source'"):
        grape.run("sssp", sorce=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"directed": "no"}, "True or False"),
        ({"fragments": 2.5}, "whole number"),
        ({"imbalance": "3%"}, "a number from 0 to 100"),
        ({"shuffle": "codec"}, "Did you mean 'coded'"),
        ({"output": ""}, "must end in"),
    ],
)
def test_an_option_is_checked_against_its_declaration(options, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run("wcc", "absent.csv", **options)


PAYMENTS = pa.table({"source": ["a", "a", "a"], "target": ["b", "b", "c"], "weight": [100, 1, 10]})


@pytest.mark.filterwarnings("error")
def test_a_column_is_the_weight_only_if_the_run_uses_it():
    class Optional(Processes):
        weighted: bool = False

        def uses_weights(self):
            return self.weighted

    assert not any("= weight" in note for note in grape.run(Optional, PAYMENTS).notes)
    assert any("= weight" in note for note in grape.run(Optional, PAYMENTS, weighted=True, repeats="sum").notes)
    assert "does not use" in grape.run("wcc", grape.load(PAYMENTS, repeats="sum")).notes[-1]


def test_started_ranks_get_tables_that_cannot_be_pickled_and_may_keep_their_rows():
    vertices = pa.table({"id": ["10", "20", "30"]}).to_reader()
    with grape.load(pa.table({"source": ["10"], "target": ["20"]}).to_reader(), vertices=vertices, ranks=2) as loaded:
        assert grape.run("wcc", loaded).to_dict() == {"10": "10", "20": "10", "30": "30"}
        result = grape.run("wcc", loaded, gather=False, output="o.csv")
    assert len(commands.rows("o.csv")) == 4
    with pytest.raises(grape.GrapeError, match="gather=False"):
        result.to_dict()


@pytest.mark.parametrize("progress", [None, False])
def test_a_long_run_says_what_it_is_doing_unless_told_not_to(progress, monkeypatch, capsys):
    class Slow(grape.Algorithm):
        def peval(self, g):
            time.sleep(0.2)

    for name in ("QUIET_SECONDS", "LOG_SECONDS"):
        monkeypatch.setattr(f"grape.engine.observers.progress.{name}", 0.001)
    grape.run(Slow, progress=progress)
    assert ("s, evaluate" in capsys.readouterr().err) == (progress is None)


def test_every_public_name_exists():
    assert sorted(grape.__all__) == sorted(" ".join(grape._HOMES.values()).split())
    assert all(getattr(grape, name) for name in grape.__all__)
