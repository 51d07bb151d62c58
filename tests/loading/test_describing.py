"""What the columns of a table are taken to mean."""

import json

import commands
import pytest
from commands import write
from reading import edges, read, refusal

from grape.loading.inputs import describe
from grape.loading.options import ReadOptions
from grape.mpi.communicator import Communicator

TRIPLES = [("a", "likes", "b"), ("b", "knows", "c"), ("d", "likes", "e"), ("c", "likes", "a")]
ARCS = {(source, target): 1 for source, relation, target in TRIPLES}


def lines(form, rows):
    return "".join(form.format(*row) + "\n" for row in rows)


@pytest.mark.parametrize("text", ["1 2 3\n", "source,target,km,minutes\n1,2,3,4\n", "a b red\nb c red\n"])
def test_the_description_does_not_depend_on_the_algorithm(text):
    path = write("g.txt", text)
    needs = ReadOptions(unweighted=True, edge_columns=(), negative_weights=False)
    assert describe(path, needs, Communicator()) == describe(path, ReadOptions(), Communicator())


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{0} {1} {2}"),
        ("", "{0}\t{2}\t{1}"),
        ("subject,predicate,object\n", "{0},{1},{2}"),
        ("head\trelation\ttail\n", "{0}\t{1}\t{2}"),
    ],
)
def test_a_relation_is_no_end_wherever_it_stands(header, form):
    assert edges(write("g.txt", header + lines(form, TRIPLES)), directed=True, unweighted=True) == ARCS


def test_a_weight_may_follow_a_triple():
    assert edges(write("g.txt", "a likes b 0.5\nb knows c 2\n")) == {("a", "b"): 0.5, ("b", "c"): 2}


@pytest.mark.parametrize(
    "text",
    [
        "101 part_of 102\n102 part_of 103\n201 kind_of 202\n",
        lines("{} is_a {}", [(1000 + v, 5000 + v) for v in range(30)]),
        lines("e{} born_in p{}", [(v, v) for v in range(30)]),
        "X0,7,AAA,65,BBB,66,,0\nX1,8,BBB,66,CCC,67,,0\n",
        "e1 ann bob\ne2 bob cid\n",
        "1700000000 1 2\n1700000020 2 3\n",
        lines("{} {} {} 0.5", [(row, row // 2, row // 2 + 1) for row in range(40)]),
        "b 4.5\nc 2\n",
        "target,weight\nb,4.5\n",
        "source,weight\n1,4\n",
        "target,weight,colour\nb,4.5,red\n",
        "station,lat,lon\nA,52.1,13.4\n",
        "id,label\n1,ann\n2,bob\n",
    ],
)
def test_ends_that_may_be_elsewhere_are_refused_with_or_without_weights(text):
    path = write("g.csv" if "," in text else "g.txt", text)
    assert "--source-column and --target-column" in refusal(path) == refusal(path, unweighted=True)
    assert edges(path, source_column="1", target_column="2", unweighted=True, header=False)


@pytest.mark.parametrize(
    ("text", "first_edge"),
    [
        ("1 book 4.5\n2 book 3\n3 pen 1\n", ("1", "book")),
        ("1001 maths 87\n1002 maths 55\n1003 art 71\n", ("1001", "maths")),
        ("ann 101 5 1700000000\nbob 102 3 1700000500\n", ("ann", "101")),
        ("10.0.0.1 80 3\n10.0.0.2 80 1\n", ("10.0.0.1", "80")),
        (
            lines("drug{} gene{} {}", [(v // 2, v, "binds" if v % 3 else "blocks") for v in range(30)]),
            ("drug0", "gene0"),
        ),
        (lines("{} {} {} 7 x", [(v, v + 1, v % 9) for v in range(30)]), (0, 1)),
        ("1 5001 1\n1 5002 2\n2 5003 1\n", (1, 5001)),
    ],
)
def test_the_first_two_columns_stay_the_ends_where_nothing_speaks_against_them(text, first_edge):
    assert first_edge in edges(write("g.txt", text), directed=True, unweighted=True)


@pytest.mark.parametrize(
    "text",
    [
        ",x,y,z,w\np,1,0,0,1\nq,0,1,0,0\n",
        "woman,e1,e2,e3\nann,1,,1\nbea,,1,\n",
        ",x,y,z\np,0.5,2,3\nq,4,1.5,6\n",
        "p,1,0,0\nq,0,1,1\n",
        "1,0,0,1,0\n0,1,0,0,1\n",
        "city,a,b,c\na,1,5,6\nb,5,1,7\nc,6,7,1\n",
    ],
)
def test_a_matrix_is_no_list_of_edges(text):
    assert "matrix" in refusal(write("g.csv", text), unweighted=True)


@pytest.mark.parametrize(
    ("header", "options", "ids"),
    [
        (":START_ID(Shop),:END_ID(Town)", {}, ["Shop:1", "Shop:2", "Town:1", "Town:2"]),
        ("shop:START_ID(Shop),town:END_ID(Town)", {}, ["Shop:1", "Shop:2", "Town:1", "Town:2"]),
        ("Person.id,Tag.id", {}, ["Person:1", "Person:2", "Tag:1", "Tag:2"]),
        ("Person.id,Tag.id", {"bipartite": False}, [1, 2]),
        ("Person.id,Person.id", {}, [1, 2]),
        ("Parent.id,Child.id", {}, [1, 2]),
        ("user_id,friend_id", {}, [1, 2]),
        ("userId,movieId", {"bipartite": False}, [1, 2]),
        ("userId,movieId", {}, ["movie:1", "movie:2", "user:1", "user:2"]),
        ("from,to", {"bipartite": True}, ["source:1", "source:2", "target:1", "target:2"]),
    ],
)
def test_two_kinds_of_id_stay_apart_if_the_header_or_a_flag_says_so(header, options, ids):
    loaded = read(write("g.csv", f"{header}\n1,2\n2,1\n"), 2, **options)
    assert loaded.ids == ids


def test_a_hint_of_two_kinds_is_refused_where_their_ids_may_meet():
    assert "--bipartite" in refusal(write("g.csv", "author_id,paper_id\n1,2\n"))
    assert read("g.csv", bipartite=True).ids == ["author:1", "paper:2"]
    assert read(write("g.csv", "userId,movieId\nu1,m1\n")).ids == ["m1", "u1"]


@pytest.mark.parametrize(
    ("header", "arc"),
    [
        ("payer,payee", "ab"),
        ("Followee,Follower", "ba"),
        ("cited_paper_id,citing_paper_id", "ba"),
        ("sender_account,receiver_account", "ab"),
        ("lender_id,borrower_id", "ab"),
        ("child,parent", "ab"),
    ],
)
def test_a_header_that_names_roles_states_a_direction(header, arc):
    loaded = read(write("g.csv", f"{header}\na,b\n"))
    assert (loaded.edges, loaded.facts.directed) == ({tuple(arc): 1}, True)
    assert not read("g.csv", directed=False).facts.directed
    assert read(write("g.json", json.dumps([dict(zip(header.split(","), "ab"))]))).facts.directed


@pytest.mark.parametrize("header", ["source,target", "from,to", "src,dst", "a,b,follower_count,following_count"])
def test_a_header_that_only_names_ends_states_no_direction(header):
    loaded = read(write("g.csv", f"{header}\n2,1{',7' * (header.count(',') - 1)}\n"), unweighted=True)
    assert (loaded.edges, loaded.facts.directed) == ({(1, 2): 1}, False)


def test_a_vertex_file_can_state_its_kind():
    graph = write("g.csv", ":START_ID(Shop),:END_ID(Town)\n1,1\n")
    assert read(graph, vertices=write("v.csv", "name,shop:ID(Shop)\nx,1\ny,2\n")).ids == ["Shop:1", "Shop:2", "Town:1"]


@pytest.mark.parametrize("name", ["sent_at", "createdAt", "time", "start_time", "timestamp"])
def test_a_named_time_is_no_weight(name):
    assert edges(write("g.csv", f"payer,payee,{name}\n1,2,1700000000\n")) == {(1, 2): 1}


@pytest.mark.parametrize("time", ["1082040961", "1082040961123", "1082040961.5", "20200131", "2020-01-31"])
@pytest.mark.parametrize("header", ["", "source target x\n"])
def test_an_unnamed_time_is_no_weight_unless_a_flag_says_so(header, time):
    path = write("g.txt", f"{header}1 2 {time}\n")
    assert edges(path, unweighted=True) == {(1, 2): 1}
    if "-" not in time:
        assert "--unweighted" in refusal(path)
        assert edges(path, weight_column="3") == {(1, 2): float(time)}


@pytest.mark.parametrize("form", ["${}", "{} €", "{}km", "{}%"])
def test_numbers_with_a_unit_are_not_passed_over_as_text(form):
    path = write("g.csv", f"from,to,amount\n1,2,{form.format(5)}\n2,3,{form.format(7.5)}\n")
    assert "line 2" in refusal(path) and len(edges(path, unweighted=True)) == 2


def test_gephi_s_start_and_end_are_neither_ends_nor_weights():
    assert edges(write("g.csv", "Source,Target,Start,End\n1,2,1999,2005\n")) == {(1, 2): 1}


def test_a_column_before_flagged_ends_is_not_taken_for_the_weight_while_another_could_be():
    assert "column 1 or column 4" in refusal(write("g.txt", "7 1 2 0.5\n"), source_column="2", target_column="3")


def test_large_weights_and_a_measure_beside_a_time_are_weights():
    assert edges(write("g.txt", "1 2 2000000000\n2 3 1000000007\n")) == {(1, 2): 2e9, (2, 3): 1000000007}
    assert edges(write("g.txt", f"1 2 {2**40 + 1}\n")) == {(1, 2): 2**40 + 1}
    assert edges(write("g.csv", "from,to,when,amount\n1,2,1700000000,7\n")) == {(1, 2): 7}


def test_weights_that_only_rise_may_be_times():
    path = write("g.txt", lines("{} {} {}", [(v, v + 1, 37 * v) for v in range(60)]))
    assert "--unweighted" in refusal(path)
    assert (edges(path, unweighted=True)[2, 3], edges(path, weight_column="3")[2, 3]) == (1, 74)


def test_gephi_s_type_column_gives_each_edge_its_direction():
    path = write("g.csv", "Source,Target,Type,Weight\n1,2,Directed,5\n3,2,Undirected,6\n3,3,Undirected,7\n")
    assert edges(path, 2, repeats="sum") == {(1, 2): 5, (3, 2): 6, (2, 3): 6, (3, 3): 7}
    assert edges(path, directed=False, repeats="sum") == {(1, 2): 5, (2, 3): 6, (3, 3): 7}


def test_a_directed_edge_below_the_first_rows_is_not_passed_over():
    path = write("g.csv", "Source,Target,Type\n" + "1,2,Undirected\n" * 300 + "2,3,Directed\n")
    assert "line 302" in refusal(path)
    assert set(edges(path, directed=True)) == {(1, 2), (2, 1), (2, 3)}


def test_a_relation_that_is_called_directed_is_no_direction():
    assert not read(write("g.csv", "source,target,type\n1,2,directed\n3,2,acted\n")).facts.directed


@pytest.mark.parametrize(("first", "form"), [("5 4", "{} {}"), ("5 5 4", "{} {} 1")])
def test_a_first_row_that_may_count_the_vertices_and_edges_is_refused(first, form):
    path = write("g.txt", f"{first}\n" + lines(form, [(1, 2), (1, 3), (1, 4), (1, 5)]))
    assert "--header or --no-header" in refusal(path)
    assert (len(edges(path, header=True)), len(edges(path, header=False))) == (4, 5)


@pytest.mark.parametrize("directed", [True, False])
def test_ldbc_s_properties_give_the_direction(directed):
    write("g.properties", f"# a graph\ngraph.g.edge-file = g.e\ngraph.g.directed = {str(directed).lower()}\n")
    assert read(write("g.e", "1 2\n")).facts.directed == directed


@pytest.mark.parametrize("text", ["source,target,weight\n1,2,2\n2,3,\n", "1\t2\t2\n2\t3\t\n3\t1\t1\n"])
def test_a_run_without_weights_neither_reads_nor_names_them(text):
    path = write("g.txt", text)
    loaded = read(path, unweighted=True, edge_columns=())
    assert (2, 3) in loaded.edges and "= weight" not in " ".join(loaded.facts.notes)
    assert "the weight is missing" in refusal(path)


def test_the_attributes_in_networkx_s_dictionaries_follow_the_rule_for_weights():
    assert edges(write("g.txt", "1 2 {'year': 1999, 'length': 4}\n2 3 {}\n")) == {(1, 2): 4, (2, 3): 1}


@pytest.mark.parametrize("name", ["g.txt", "g.csv", "g.graphml", "g.txt.gz", "g.parquet", "g.mtx"])
@pytest.mark.parametrize(
    ("content", "what"),
    [
        ("<!DOCTYPE html>\n<html><body>404</body></html>\n", "a web page"),
        ("404: Not Found", "error message"),
        ('<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "error message"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", "Git LFS"),
    ],
)
def test_a_file_that_is_no_graph_is_called_that_whatever_its_name(name, content, what):
    message = refusal(write(name, content))
    assert what in message and "not a graph" in message


def test_lines_of_many_widths_point_to_adjacency_lists():
    assert "--format adjlist" in commands.refused("info", write("g.txt", "1 2 3 4\n2 3\n3 4 5\n4 1 2 3 5\n"))
