import bz2
import gzip
import json
from pathlib import Path

import commands
import networkx as nx
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
from commands import write
from graphs import graphs
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import edges, read, refusal


def lines(graph, form):
    return "".join(form.format(u, v, w) for u, v, w in graph.edges(data="weight"))


def frame(graph):
    return pd.DataFrame(list(graph.edges(data="weight")), columns=["source", "target", "weight"])


def save_metis(graph, path):
    rows = ("\t".join(f"{v} {data['weight']}" for v, data in graph[u].items()) + "\n" for u in sorted(graph))
    write(path, f"% a comment\n{len(graph)} {graph.size()} 001\n{''.join(rows)}")


def save_parts(graph, path):
    for part in range(4):
        write(f"{path}/part-{part}.csv.gz", gzip.compress(frame(graph)[part::4].to_csv(index=False).encode()))
    write(f"{path}/_SUCCESS", "")


def save_matrix(graph, path):
    matrix = nx.to_scipy_sparse_array(graph, sorted(graph), float)
    scipy.io.mmwrite(path, matrix, symmetry="general" if graph.is_directed() else "symmetric")


def save_pajek(graph, path):
    vertices = "".join(f'{v} "{v}"\n' for v in sorted(graph))
    section = "*Arcs" if graph.is_directed() else "*Edges"
    write(path, f"*Vertices {len(graph)}\n{vertices}{section}\n" + lines(graph, "{} {} {}\n"))


SAVERS = {
    "g.txt": lambda graph, path: write(path, lines(graph, "{} {} {}\n")),
    "g.edgelist": nx.write_edgelist,
    "g.tsv.bz2": lambda graph, path: write(path, bz2.compress(lines(graph, "{}\t{}\t{}\r\n").encode())),
    "g.txt.zst": lambda graph, path: write(path, pa.compress(lines(graph, "{} {} {}\n").encode(), "zstd", True)),
    "g.csv": lambda graph, path: frame(graph).to_csv(path, sep=";", decimal=","),
    "g.parquet": lambda graph, path: (
        frame(graph).astype({"source": int, "target": int}).to_parquet(path, row_group_size=3)
    ),
    "parts": save_parts,
    "g.gr": lambda graph, path: write(path, f"c x\np sp {len(graph)} {graph.size()}\n" + lines(graph, "a {} {} {}\n")),
    "g.graph": save_metis,
    "g.mtx": save_matrix,
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.net": save_pajek,
    "g.json": lambda graph, path: write(path, json.dumps(nx.node_link_data(graph, edges="links"))),
    "g.cyjs": lambda graph, path: write(path, json.dumps(nx.cytoscape_data(graph))),
}


@pytest.mark.parametrize("name", SAVERS)
@settings(max_examples=10)
@given(data=st.data())
def test_random_graphs_survive_each_format_on_any_number_of_ranks(name, data):
    graph = nx.convert_node_labels_to_integers(data.draw(graphs(False if name == "g.graph" else None)), 1)
    nx.set_node_attributes(graph, {v: str(v) for v in graph}, "label")
    SAVERS[name](graph, name)
    write("vertices.txt", "".join(f"{v}\n" for v in graph))
    listed = {"vertices": "vertices.txt"} if name in list(SAVERS)[:7] else {}
    expected = {(u, v) if graph.is_directed() else (min(u, v), max(u, v)): w for u, v, w in graph.edges(data="weight")}
    for ranks in (2,) if name in ("g.gexf", "g.net", "g.json", "g.cyjs") else (1, 2, 3):
        assert read(name, ranks, directed=graph.is_directed(), **listed)[:2] == (sorted(graph), expected)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "text",
    [
        "1 2 1.5\r2 3 2\r",
        "\ufeff  1\t 2   15e-1 1700000000 # first\n\n% remark\n2 3 +2 1700000001",
        "1 2 1,5\n2 3 2\n",
        "1, 2, 1.5\n2, 3, 2\n",
        "1|2|1.5\n2|3|2\n",
        "# source,target,weight\n1,2,1.5\n2,3,2\n",
        "sep=;\nWeight (km);TO;From\n1,5;2;1\n2;3;2\n",
        "Roads, as of May\n,,\nsource,target,weight\n1,2,1.5\n,,\n2,3,2,,\n",
        "Road network\n1 2 1.5\n2 3 2\n",
        "source,target,road_id,paid\n1,2,7,1.5\n2,3,8,2\n",
        "a b minutes\n1 2 1.5\n2 3 2\n",
        ",0,1,2\n0,1,2,1.5\n1,2,3,2\n",
        "id,source,target,timestamp,cost\n7,1,2,1700000000,1.5\n8,2,3,1700000001,2\n",
        'source,target,note,weight\n1,2,"two\nlines, ""quoted""",1.5\n2,3,5" disk,2\n',
        'source,target,weight\n1,2,"1,5"\n#9,9,9\nsource,target,weight\n2\u00a0,3,2\n',
        "#,name,source,target,km\n7,x,1,2,1.5\n8,y,2,3,2\n",
        "# of calls,caller,callee\n1.5,1,2\n2,2,3\n",
        '"# of calls",source,target\n1.5,1,2\n2,2,3\n',
        "# source -> target\n1 2 1.5\n2 3 2\n",
        "# roads,2020,May\n#9,9,9\n1,2,1.5\n2,3,2\n",
        "1 -> 2 1.5\n2 -> 3 2\n",
        "trip_id,to_stop_id,from_stop_id,km\n7,2,1,1.5\n8,3,2,2\n",
        "hash,Source airport,Destination airport,start_time,end_time,value\nx,1,2,5,6,1.5\ny,2,3,5,6,2\n",
        "timestamp,who,whom,amount\n99,1,2,1.5\n99,2,3,2\n",
        "id,person1,person2,calls\n7,1,2,1.5\n8,2,3,2\n",
        "Nr;Gewicht;Von;Nach\n7;1,5;1;2\n8;2;2;3\n",
        "source,target,osmid,created_at,km\n1,2,7,99,1.5\n2,3,8,99,2\n",
        ":START_ID,:END_ID,weight:float,since:int\n1,2,1.5,1999\n2,3,2,2001\n",
        '"who" "whom" "n"\n"1" 1 2 1.5\n"2" 2 3 2\n',
        "| from | to | cost |\n|---|---|---:|\n| 1 | 2 | 1.5 |\n| 2 | 3 | 2 |\n",
        "\ufeffsource,target,weight\n1,2,1.5\n\ufeffSource,Target,Weight\n\ufeff2,3,2\n",
        "1,2,1.5,\n2,3,2,a note\n",
        "1,2,{'colour': 'a', 'Weight': 1.5}\n2,3,{'Weight': 2}\n",
        "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 weight 15e-1 ]\n"
        "edge [ source 2 target 3 weight 2 ] ]",
        "%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1.5\n2 3 2\n",
        "1 2 {'colour': 'a b', 'weight': np.float64(1.5)}\n2 3 {'weight': 2}\n",
    ],
)
def test_one_graph_as_people_save_it(text, ranks):
    assert edges(write("g.txt", text), ranks) == {(1, 2): 1.5, (2, 3): 2}


@pytest.mark.parametrize(
    ("separator", "cells", "weights"),
    [
        (",", ['"1,200.5"', '"1,234"', "7"], [1200.5, 1234, 7]),
        (",", ["950.5", '"1,234"', '"12,34,567"'], [950.5, 1234, 1234567]),
        (",", ['"1,234,567"', '"1,234"'], [1234567, 1234]),
        (";", ["1.200,5", "1.234", "1,234"], [1200.5, 1234, 1.234]),
        (";", ["1,234", "7"], [1.234, 7]),
        (";", ["1 200,5", "\N{MINUS SIGN}3", "1e3"], [1200.5, -3, 1000]),
        ("\t", ["1'200.5", "0.12345678901234567"], [1200.5, 0.12345678901234567]),
        (" ", ["1.234", "7"], [1.234, 7]),
        (" ", ["7"] * 300 + ["1.200,5", "2,5"], [7] * 300 + [1200.5, 2.5]),
        (";", ["7"] * 300 + ["2.5"], [7] * 300 + [2.5]),
    ],
)
def test_thousands_that_can_be_read_only_one_way(separator, cells, weights):
    rows = [("source", "target", "amount"), *(("0", str(v + 1), cell) for v, cell in enumerate(cells))]
    found = edges(write("g.txt", "".join(separator.join(row) + "\n" for row in rows)), 2)
    assert found == {(0, v + 1): weight for v, weight in enumerate(weights)}


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("1 2 1,234\n", 1234, 1.234),
        ("1;2;1.234\n", 1.234, 1234),
        ("3 4 5\n" * 300 + "1 2 1.234\n3 5 1,234\n", 1.234, 1234),
    ],
)
def test_a_flag_settles_a_number_that_can_be_read_both_ways(text, point, comma):
    path = write("g.txt", text)
    assert "--decimal" in refusal(path)
    assert (edges(path, decimal="point")[1, 2], edges(path, decimal="comma")[1, 2]) == (point, comma)


def test_two_decimal_marks_are_refused_whichever_ranks_meet_them():
    path = write("g.txt", "3 4 5\n" * 300 + "1 2 1.234\n" + "3 4 5\n" * 900 + "1 3 1,5\n")
    assert "line 1202" in refusal(path, ranks=2)


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("source,target\nR&amp;D,ops\nops,P&amp;L\n", ("R&amp;D", "ops")),
        ("target source\nb|1 a|2\nc|3 a|2\n", ("a|2", "b|1")),
        ("Links\ntarget,source\nb,\ta\nc,\ta\n", ("a", "b")),
        ("who,whom,n\nR&amp;D,ops,1\nops,P&amp;L,1\n", ("R&amp;D", "ops")),
        ("a,b,x;y\nb,c,x;y\nc,a,x\n", ("a", "b")),
        ("Lee, A;Wu, B\nWu, B;Lee, A\n", ("Lee, A", "Wu, B")),
        ('a;b;"x,y"\nb;a;"x,y"\n', ("a", "b")),
        ("Roads, as of May\n1;2;1,5\n2;3;2,5\n", (1, 2)),
    ],
)
def test_a_header_or_the_most_even_cut_settles_the_separator(text, ends):
    assert ends in edges(write("g.txt", text), directed=True, unweighted=True)


def test_a_flag_settles_the_separator():
    path = write("g.txt", "a;b,c\nc,a;b\n")
    assert "--separator" in refusal(path)
    assert read(path, separator=",").ids == ["a;b", "c"]
    assert edges(write("g.txt", "1\x012\n"), separator="\x01") == {(1, 2): 1}
    assert read(write("g.txt", "a,b c\n"), separator="space").ids == ["a,b", "c"]
    assert "one mark" in refusal(path, separator="::")


@pytest.mark.parametrize("text", ["a b", "u v\n", "x,y\n"])
def test_a_file_of_one_line_is_an_edge(text):
    assert len(edges(write("g.txt", text))) == 1


@pytest.mark.parametrize("name", ["g.csv", "g.csv.gz"])
def test_quoted_line_breaks_may_fall_on_any_boundary_between_blocks_and_ranks(name):
    text = "source,target\n" + "".join(f'"a\n{v},\n",{v}\n' for v in range(200))
    write(name, gzip.compress(text.encode()) if name.endswith("gz") else text)
    assert set(read(name, 3, block=97, directed=True)[1]) == {(f"a\n{v},\n", str(v)) for v in range(200)}


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("007 7\n7 -0\n", ["-0", "007", "7"]),
        ("-9223372036854775808 9223372036854775807\n", [-(2**63), 2**63 - 1]),
        ("1 9223372036854775808\n", ["1", "9223372036854775808"]),
        ("New York\tLos Angeles\nLos Angeles\tZürich\n", ["Los Angeles", "New York", "Zürich"]),
        ("Route 1,Route 2\nRoute 2,NB\n", ["NB", "Route 1", "Route 2"]),
        ("Survey 2024\nsource target\n1 2\n2 3\n", [1, 2, 3]),
        ("s u\nu v\nv t\n", ["s", "t", "u", "v"]),
        ("u v 3\nfrom to 1\n", ["from", "to", "u", "v"]),
        ("#go,al,3\n#c,bo,2\nsql,bo,1\n", ["#c", "#go", "al", "bo", "sql"]),
        ("#a,#b\n#b,#c\n", ["#a", "#b", "#c"]),
        ("Report,2020\n\nsource,target\nx,y\ny,z\n", ["x", "y", "z"]),
        ("My graph\nfrom to\na b\nb c\n", ["a", "b", "c"]),
        ("come from\nfrom to\nto come\n", ["come", "from", "to"]),
        ("Al\t\tBo\nBernadette\tAl\n", ["Al", "Bernadette", "Bo"]),
        ("Total,Shell\nShell,BP\nTotal,BP\n", ["BP", "Shell", "Total"]),
        ("source,target\n#python,#java\n", ["#java", "#python"]),
        ("% bip unweighted\n% 1 2 1\n1 1\n", ["left1", "left2", "right1"]),
        ("%%MatrixMarket matrix coordinate pattern general\n1 2 1\n1 1\n", ["column1", "column2", "row1"]),
    ],
)
def test_ids_are_kept_as_typed(text, ids):
    assert read(write("g.txt", text), 2)[0] == ids


@pytest.mark.parametrize(("rule", "weight"), [("min", 0.1), ("max", 200), ("sum", 0.1 + 100 + 200)])
def test_repeats_merge_by_the_rule_and_are_counted(rule, weight):
    _, found, facts = read(write("g.txt", "1 2 100\n2 1 200\n1 2 0.1\n3 3 1\n"), 2, repeats=rule)
    assert (found, facts.edges, facts.repeats, facts.loops) == ({(1, 2): weight, (3, 3): 1}, 2, 2, 1)


def test_flags_name_the_columns_and_settle_the_header():
    path = write("g.csv", "km,end,minutes,begin\n5,b,7,a\n")
    assert edges(path, source_column="Begin", target_column="end", weight_column="3", directed=True) == {("a", "b"): 7}
    path = write("g.txt", "who whom\na b\n")
    assert (len(edges(path, header=True)), len(edges(path, header=False))) == (1, 2)


def test_a_first_edge_that_is_named_like_a_header_is_kept():
    text = "".join(f"v{v} v{v + 1}\n" for v in range(1, 600, 2)) + "v600 v1\n"
    assert len(edges(write("g.txt", text), 2)) == 301


@pytest.mark.parametrize(("comment", "directed"), [("Directed graph", True), ("directed: false", False)])
def test_a_comment_says_the_direction(comment, directed):
    assert read(write("g.txt", f"# {comment}\n1 2\n"))[2].directed == directed


def test_a_flag_names_the_weight_in_networkx_s_dictionaries():
    assert edges(write("g.txt", "1 2 {'weight': 9, 'length': 4}\n"), weight_column="length") == {(1, 2): 4}


def test_a_column_in_the_names_of_folders_of_text_may_be_an_end_or_the_weight():
    for key in ("day", "buyer", "weight"):
        Path(key).mkdir()
        write(f"{key}/{key}=5/part-0", "1,2\n")
    assert edges("day") == edges("buyer", source_column="1", target_column="2") == {(1, 2): 1}
    assert "--source-column" in refusal("buyer")
    assert "--unweighted" in refusal("weight", source_column="1", target_column="2")


def test_parts_may_be_empty_or_numbered_but_must_hold_one_table():
    write("a/edges.0.gz", gzip.compress(b""))
    write("a/edges.1.gz", gzip.compress(b"1 2\n"))
    assert edges("a", 2) == {(1, 2): 1}
    write("b/edges.csv", "source,target\n1,2\n")
    write("b/nodes.csv", "id,age\n1,30\n")
    assert "nodes.csv, line 1" in commands.refused("info", "b")
    write("c/part-0", "fan,idol\n")
    write("c/part-1", "fan,idol\n1,2\n")
    assert "--header" in commands.refused("info", "c")


def test_metis_vertex_weights_become_columns():
    _, found, facts = read(write("g.graph", "3 1 111 2\n1 5 6 2 9\n1 7 8 1 9\n1 0 0\n"))
    assert (found, facts.vertex_columns) == ({(1, 2): 9}, ["size", "weight1", "weight2"])


def test_graphml_defaults_hold_for_edges_without_a_value():
    graph = nx.Graph([(1, 2, {"weight": 3.0}), (2, 3)], edge_default={"weight": 5.0})
    nx.write_graphml(graph, "g.graphml")
    assert edges("g.graphml") == {(1, 2): 3, (2, 3): 5}
    write("all.graphml", Path("g.graphml").read_text().replace('for="edge"', 'for="all"'))
    assert edges("all.graphml") == {(1, 2): 3, (2, 3): 5}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.txt", "", "no vertices"),
        ("g.txt", "1 2 3\r\n\r\n2 3 far\r\n", "line 3 ('2 3 far'): the weight must be a finite number"),
        ("g.txt", "1 2 3\n2 3 inf\n", "line 2"),
        ("g.txt", "1 2 3\n2 3 -1\n", "line 2 ('2 3 -1'): the weight is negative"),
        ("g.txt", "1 2 3\n2 3\n3 4 5\n", "line 2 ('2 3'): it has 2 field(s)"),
        ("g.txt", "3 2\n1 2 3\n2 3 4\n", "line 1"),
        ("g.txt", "1 2 5km\n", "--unweighted"),
        ("g.txt", "1 2 1,234\n2 3 5\n", "group thousands"),
        ("g.csv", "1;2;1,5\n2;3;2.5\n", "decimal point"),
        ("g.txt", "who whom\na b\nb c\n", "--header or --no-header"),
        ("g.txt", "u v\nv w\n", "--header or --no-header"),
        ("g.csv", 'source,target\n"1"x,2\n3,4\n', "line 2"),
        ("g.csv", "\x1b[1msource,target\n1,2\n", "control character"),
        ("g.txt", "# Format source target\n1 2 3\n", "a header or a remark"),
        ("g.csv", "hash,buyer,seller\nx1,al,bo\nx2,bo,cy\n", "Pass --header if"),
        ("g.csv", "hash,buyer,seller,amount\nx1,al,bo,3\n", "--source-column"),
        ("g.csv", "id,friend,calls\n1,2,3\n", "--source-column"),
        ("g.csv", "sale_id,shop_id,part_id\n1,2,3\n", "--source-column"),
        ("g.csv", "from_id,from_name,to_id,to_name\n1,a,2,b\n", "--source-column"),
        ("g.csv", "1,2,5\n2,3,3,4,6\n4,5,7\n", "line 2"),
        ("g.csv", "1,2,5\n2,3\n3,4\n", "line 1"),
        ("g.csv", "1,2,5\n2,3,\n3,4,\n", "line 2 ('2,3,'): the weight is missing"),
        ("g.csv", "source,target\n1,2\n2,NA\n3,NA\n", "line 3 ('2,NA'): the target is missing"),
        ("g.txt", "1 2\n2 3\n(2 rows)\n", "line 3"),
        ("g.csv", "from,to,cost\na,b,5\nGrand Total,-,5\n", "line 3 ('Grand Total,-,5'): this looks like a total"),
        ("g.txt", "0 1 0 1\n1 0 1 0\n0 1 0 1\n1 0 1 0\n", "adjacency matrix"),
        ("g.csv", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "adjacency matrix"),
        ("g.txt", "(1,2)\n(2,3)\n", "brackets"),
        ("g.xlsx", "PK", "Save it as CSV"),
        ("g.gml", "graph [ node 1 ]", "not valid"),
        ("g.graphml", "<graphml><graph/><graph/></graphml>", "several graphs"),
        ("g.graphml", "<graphml><graph><edge source='a'/></graph></graphml>", "its target"),
        ("g.csv", "source,target,time\n1,2,3\n", "--weight-column"),
        ("g.txt", "a #b\n#b c\nc a\n", "starts like a comment"),
        ("g.csv", "source,target,km,minutes\n1,2,3,4\n", "--weight-column"),
        ("g.csv", "source,target,weight\n1,2,3\nTotal,,3\n", "line 3 ('Total,,3'): this looks like a total"),
        ("g.csv", "source,target\n1,2\ntarget,source\n3,4\n", "another order"),
        ("g.csv", 'source,target\n1,2\n"3,4\n5,6\n', "line 3"),
        ("g.txt", "1 2\n2 caf\xe9\n".encode("latin-1"), "line 2"),
        ("g.txt", "1 2\n".encode("utf-16"), "UTF-8"),
        ("g.txt", bytes(range(256)), "binary"),
        ("g.txt.gz", gzip.compress(b"1 2\n" * 9999, mtime=0)[:-20], "cannot be read"),
        ("g.txt", "# Nodes: 3 Edges: 2\n1 2\n", "cut short"),
        ("g.parquet", "PAR1 and no more", "Parquet"),
        ("g.gr", "p sp 2 1\na 1 3 4\n", "line 2 ('a 1 3 4'): the target must be a whole number from 1 to 2"),
        ("g.gr", "p sp 99999999999 1\na 1 2 4\n", "limit"),
        ("g.gr", "p sp 2 99999999999\na 1 2 4\n", "can hold"),
        ("g.graph", "3 1\n2\n3\n\n", "one end only"),
        ("g.graph", "2 1\n2\n1\n1\n", "line 4"),
        ("g.mtx", "%%MatrixMarket matrix coordinate complex general\n1 1 0\n", "complex"),
        ("g.graphml", "<graphml><graph>", "not valid"),
    ],
)
def test_a_damaged_or_ambiguous_file_is_refused_with_its_name_and_cause(name, content, cause):
    message = commands.refused("run", "sssp", write(name, content), "--output", "out.csv")
    assert name in message and cause in message and message.count("\n") == 1
    assert not Path("out.csv").exists()


def test_the_earliest_bad_line_is_reported_once_whichever_rank_meets_it():
    write("g.txt", "1 2 3\n" * 5000 + "2 3 x\n" + "1 2 3\n" * 5000 + "2 3 y\n")
    assert "line 5001 ('2 3 x')" in commands.refused("run", "sssp", "g.txt", ranks=3)
