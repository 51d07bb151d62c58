"""Ids that a tool may have changed are read as they were meant, or refused with the flag that settles it."""

import itertools
import string

import commands
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from commands import write
from reading import edges, read, refusal

import grape


def saved(*rows, header="source,target"):
    return write("g.csv", "".join(f"{row}\n" for row in (header, *rows)))


@pytest.mark.parametrize("marker", ["NULL", "null", "NA", "None", "nan", r"\N", "#N/A", "-"])
def test_a_word_for_no_vertex_is_refused_until_a_flag_says_what_it_is(marker):
    path = saved("ann,bob", f"bob,{marker}", "cid,dee", f"{marker},dee")
    message = refusal(path)
    assert "g.csv, line" in message and f"--missing-id '{marker}'" in message and "--literal-ids" in message
    assert set(edges(path, missing_id=marker)) == {("ann", "bob"), ("cid", "dee")}
    assert marker in read(path, literal_ids=True).ids


def test_a_word_for_no_vertex_is_refused_whichever_rank_meets_it():
    assert "line 302" in refusal(saved(*["ann,bob"] * 300, "bob,None"), ranks=2)


def test_several_words_may_stand_for_no_vertex():
    path = saved("ann,None", "bob,NA", "ann,bob", "cid,")
    assert "--missing-id 'None,NA'" in refusal(path, missing_id="None")
    assert read(path, 2, missing_id="None,NA")[:2] == (["ann", "bob", "cid"], {("ann", "bob"): 1})


def test_a_missing_end_among_numbers_leaves_the_ids_integers():
    path = saved("1,NULL", "2,1", "3,NULL")
    assert "--missing-id 'NULL'" in refusal(path)
    assert read(path, missing_id="NULL")[:2] == ([1, 2, 3], {(1, 2): 1})


def test_a_list_of_neighbours_can_lack_an_id_and_have_two_kinds():
    path = write("g.adjlist", "1 1 NULL\n2 NULL\n")
    assert "--missing-id 'NULL'" in refusal(path)
    assert read(path, missing_id="NULL", bipartite=True).ids == ["source:1", "source:2", "target:1"]


@pytest.mark.parametrize(
    "ids",
    [
        ["ZA", "NA", "BW"],
        ["word", "NA", "null", "None", "other"],
        ["007", "7", "1.1", "1.10"],
        ["x", "x'", "x''"],
        ["getName", "getname", "setName"],
        ["http://a.org/Red", "http://a.org/red"],
        [a + b + "7" for a, b in itertools.product(string.ascii_letters, repeat=2)],
    ],
)
def test_real_ids_need_no_flag(ids):
    assert read(saved(*(f"{a},{b}" for a, b in itertools.pairwise(ids))), 2).ids == sorted(ids)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ann", "ANN"),
        ("Red meat", "Red Meat"),
        ("0xab12ab12ab12ab12", "0xaB12aB12aB12aB12"),
        ("2", "2.0"),
        ("@al", "'@al"),
        ("Acme Inc", "Acme Inc."),
        ("Zo\u00eb", "Zoe\u0308"),
    ],
)
def test_ids_that_look_alike_are_refused_unless_they_are_literal(a, b):
    path = saved(f"{a},x", f"{b},x")
    assert "look alike" in refusal(path, ranks=2)
    assert read(path, literal_ids=True).ids == sorted([a, b, "x"])


def test_ids_that_have_a_type_or_are_declared_are_never_doubted():
    graph = nx.path_graph(["ann", "ANN", "NULL", "2", "2.0", "1.2E+15"])
    nx.write_graphml(graph, "g.graphml")
    for given in (graph, nx.to_pandas_edgelist(graph), "g.graphml"):
        assert read(given).ids == sorted(graph)


@pytest.mark.parametrize("spelled", ["100000.0", "100000.000000", '"100000,0"', "1e+05", f"{1e5:.18e}"])
def test_a_whole_number_that_was_saved_as_a_float_is_that_integer(spelled):
    path = saved(f"1,{spelled}", "100000,3")
    vertices = write("v.csv", f"id,age\n{spelled},5\n9.0,6\n")
    assert read(path, 2, vertices=vertices)[:2] == ([1, 3, 9, 100000], {(1, 100000): 1, (3, 100000): 1})
    assert spelled.strip('"') in read(path, literal_ids=True).ids


def test_ids_as_pandas_and_numpy_save_them():
    pd.DataFrame({"source": [1, 2, 3], "target": [2, None, -1]}).to_csv("g.csv", index=False)
    assert read("g.csv", missing_id="-1")[:2] == ([1, 2, 3], {(1, 2): 1})
    np.savetxt("g.txt", [[0, 123456789012, 0.5]])
    assert edges("g.txt") == {(0, 123456789012): 0.5}


@pytest.mark.parametrize("spelled", ["1.23457E+15", "1E+15", "1.23457e+06", "1.2345678901234568e+17", f"{2**53}.0"])
@pytest.mark.parametrize("other", ["5", "ann"])
def test_an_id_that_was_rounded_is_refused(spelled, other):
    path = saved(f"{other},{other}", f"{spelled},{other}")
    assert "line 3" in refusal(path) and "spreadsheet" in refusal(path)
    assert spelled in read(path, literal_ids=True).ids


def test_a_stream_reads_ids_as_a_graph_does():
    assert "--missing-id" in commands.refused("run", "degrees", saved("ann,NULL"), "--stream")
    assert grape.run("degrees", saved("1,2.0", "2,3.0"), stream=True).value == {1: 2, 2: 1}


def test_a_first_vertex_without_edges_may_be_a_header():
    graph, vertices = saved("Al,Bo"), write("v.csv", "Person,City\nAl,X\nBo,Y\n")
    assert "--vertex-column 'Person'" in refusal(graph, ranks=2, vertices=vertices)
    assert read(graph, vertices=vertices, vertex_column="Person").ids == ["Al", "Bo"]
    assert read(graph, vertices=vertices, vertex_column="1").ids == ["Al", "Bo", "Person"]


@pytest.mark.parametrize("table", [False, True])
def test_vertices_of_which_none_has_an_edge_may_be_in_another_column(table):
    graph, vertices = saved("Al,Bo", "Bo,"), write("v.csv", "id,name\n0,Al\n1,Bo\n")
    options = {"vertices": pd.read_csv(vertices) if table else vertices, "missing_id": ""}
    assert "--vertex-column" in refusal(graph, ranks=2, **options)
    assert read(graph, vertex_column="name", **options).ids == ["Al", "Bo"]


def test_vertices_without_edges_need_no_flag():
    loaded = read(saved("1,2", "3,"), missing_id="", vertices=write("v.txt", "8\n9\n"))
    assert loaded.ids == [1, 2, 3, 8, 9]


def test_a_listed_vertex_of_a_bipartite_graph_needs_its_kind():
    graph = saved("1,1", header="userId,movieId")
    assert read(graph, vertices=write("v.csv", "movieId,title\n1,Up\n2,It\n")).ids == ["movie:1", "movie:2", "user:1"]
    assert "line 2" in refusal(graph, vertices=write("v.csv", "id\n2\n"))


def test_a_result_reads_back_as_it_was_before_it_was_guarded():
    ids = sorted(["=a", "'=a", "''=a", "@b,c", "'-5", "-5", "'tis", "+", "\tt"])
    graph = nx.path_graph(ids)
    grape.run("wcc", graph, output="out.csv")
    assert not any(cell[0] in "=@+\t" for row in commands.rows("out.csv") for cell in row)

    class Components(grape.Algorithm):
        def peval(self, g):
            pass

        def inceval(self, g, changed):
            pass

        def table(self, g):
            return {"was": g.column("component")}

    assert grape.run(Components, graph, vertices="out.csv").to_dict() == dict.fromkeys(ids, ids[0])


def test_a_list_of_vertices_may_start_with_the_letters_that_parquet_does():
    graph, vertices = write("g.txt", "PAR1 F2\nF2 PAR1\n"), write("v.txt", "PAR1\nF2\nTP53\n")
    assert read(graph, vertices=vertices).ids == ["F2", "PAR1", "TP53"]
