"""What each format can say, beyond the plain graphs that test_formats.py saves in all of them."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from commands import write
from reading import edges, read, refusal

MIXED = {("a", "b"): 2, ("b", "a"): 2, ("c", "b"): 1}


def graphml(keys, body, default="undirected"):
    return f'<graphml>{keys}<graph edgedefault="{default}">{body}</graph></graphml>'


LENGTH = '<key id="d" for="edge" attr.name="length" attr.type="string"/>'
LONG = '<data key="d">2</data></edge>'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.xml", graphml(LENGTH, f'<edge source="a" target="b">{LONG}<edge source="c" target="b" directed="1"/>')),
        (
            "g.graphml",
            graphml(
                LENGTH, f'<edge source="a" target="b" directed="false">{LONG}<edge source="c" target="b"/>', "directed"
            ),
        ),
        (
            "g.gexf",
            '<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed"><edges><edge source="c" target="b"/>'
            '<edge source="a" target="b" type="undirected" weight="2"/></edges></graph></gexf>',
        ),
        ("g.net", '% note\n*Vertices 3\n1 "a"\n2 b 0.1 0.2\n3 "c"\n*Arcs\n3 2 c Blue\n*Edges\n1 2 2\n'),
        (
            "g.paj",
            "*Network n\n*Vertices 3\n1 a\n2 b\n3 c\n*Arcslist\n3 2\n*Edges\na b 2\n*Partition p\n*Vertices 3\n1\n",
        ),
        ("g.txt", '// note\ndigraph G { subgraph x { c:n -> {"b"} } edge [weight=2]; a -> b [dir=none, penwidth=3] }'),
        (
            "g.json",
            '{"directed": true, "edges": [{"from": "c", "to": "b"},'
            '{"from": "a", "to": "b", "cost": 2, "directed": false}]}',
        ),
    ],
)
def test_a_graph_with_both_kinds_of_edge(name, text):
    loaded = read(write(name, text), 2)
    assert (loaded.edges, loaded.facts.directed) == (MIXED, True)
    assert edges(name, directed=False, repeats="sum") == {("a", "b"): 2, ("b", "c"): 1}


def test_parallel_edges_with_one_id_are_all_read():
    body = "".join(f'<edge id="0" source="1" target="2"><data key="d">{w}</data></edge>' for w in (2.5, 9))
    path = write("g.graphml", graphml(LENGTH, body))
    assert edges(path, repeats="sum") == {(1, 2): 11.5}


@pytest.mark.parametrize("save", [nx.write_graphml, nx.write_gml, nx.write_gexf])
def test_documents_find_the_weight_as_tables_do(save):
    save(nx.Graph([("a", "b", {"year": 1999, "dist": 4.0, "capacity": 9})]), "g.txt")
    assert edges("g.txt") == {("a", "b"): 4}
    assert edges("g.txt", weight_column="capacity") == {("a", "b"): 9}
    save(nx.Graph([("a", "b", {"km": 4.0, "minutes": 9})]), "g.txt")
    assert "--weight-column" in refusal("g.txt") and edges("g.txt", unweighted=True)


def test_a_networkx_graph_keeps_networkx_s_weight_and_points_to_another():
    loaded = read(nx.Graph([(1, 2, {"length": 4})]))
    assert loaded.edges == {(1, 2): 1} and "'length'" in loaded.facts.notes[-1]


def test_numeric_labels_are_weights_or_not_as_a_flag_says():
    path = write("g.dot", 'graph { a -- b [label="7"] }')
    assert "--weight-column label" in refusal(path) and edges(path, unweighted=True) == {("a", "b"): 1}
    assert edges(path, weight_column="label") == {("a", "b"): 7}


def test_gexf_s_styles_and_empty_values_are_passed_over():
    text = (
        '<gexf xmlns:viz="http://www.gexf.net/1.2draft/viz"><graph><attributes class="node">'
        '<attribute id="0" title="age" type="integer"/></attributes><nodes><node id="a"><viz:color hex="#fff"/>'
        '<attvalues><attvalue for="0" value=""/></attvalues></node></nodes></graph></gexf>'
    )
    assert read(write("g.gexf", text)).ids == ["a"]


def test_a_gexf_graph_that_changes_has_all_its_edges_but_no_weight_that_changes():
    def saved(*weights):
        values = "".join(f'<attvalue for="weight" value="{weight}" start="{weight}"/>' for weight in weights)
        body = (
            f'<edge source="a" target="b" end="2"/><edge source="b" target="c"><attvalues>{values}</attvalues></edge>'
        )
        return write("g.gexf", f'<gexf><graph mode="dynamic"><edges>{body}</edges></graph></gexf>')

    assert edges(saved(4)) == {("a", "b"): 1, ("b", "c"): 4}
    assert "'4.0 then 9.0'" in refusal(saved(4, 9)) and len(edges(saved(4, 9), unweighted=True)) == 2


def test_a_gexf_attribute_may_have_any_title():
    nx.write_gexf(nx.Graph([("a", "b", {"first": 3, "second": "x"})]), "g.gexf")
    text = Path("g.gexf").read_text().replace('"first"', '"key"').replace('"second"', '"u_for_edge"')
    loaded = read(write("g.gexf", text))
    assert (loaded.edges, loaded.facts.edge_columns) == ({("a", "b"): 1}, ["id", "key", "u_for_edge"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "g.gexf",
            '<gexf><graph><nodes><node id="a"><nodes><node id="b"/><node id="e"/></nodes><edges>'
            '<edge source="b" target="c" type="directed"/></edges></node></nodes>'
            '<edges><edge source="a" target="d"/></edges></graph></gexf>',
        ),
        (
            "g.graphml",
            graphml(
                "",
                '<node id="a"><graph edgedefault="directed"><node id="e"/><edge source="b" target="c"/></graph></node>'
                '<edge source="a" target="d"/>',
            ),
        ),
    ],
)
def test_a_node_may_hold_a_graph(name, text):
    assert read(write(name, text))[:2] == (list("abcde"), {("b", "c"): 1, ("a", "d"): 1, ("d", "a"): 1})


def test_yed_s_labels_are_a_column():
    drawn = '<data key="d"><y:ShapeNode xmlns:y="y"><y:NodeLabel>Ann</y:NodeLabel></y:ShapeNode></data>'
    text = graphml('<key id="d" for="node" yfiles.type="nodegraphics"/>', f'<node id="n0">{drawn}</node>')
    assert read(write("g.graphml", text)).facts.vertex_columns == ["label"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("digraph { -1 -> -.5 -> 2. [weight=-3] }", {("-1", "-.5"): -3, ("-.5", "2."): -3}),
        ("DiGraph{1->-2[weight=1e-05]}", {(1, -2): 1e-05}),
        ('digraph { "a\\"" + "b" -> "c\\\nd" -> "node" }', {('a"b', "cd"): 1, ("cd", "node"): 1}),
        ("digraph { é -> b [label=<<b>x -- y]</b>>; weight=2][color=red] }", {("é", "b"): 2}),
        ("# 1\ndigraph { /* a -> z */ rankdir=LR; a:p:n, b -> c // d\n }", {("a", "c"): 1, ("b", "c"): 1}),
        ("digraph { { edge [weight=5] a -> b } b -> c }", {("a", "b"): 5, ("b", "c"): 1}),
        ("digraph { subgraph s { { a } } c -> subgraph s { b } }", {("c", "a"): 1, ("c", "b"): 1}),
        ("digraph { a -> b [dir=back] }", {("b", "a"): 1}),
        ("graph { a -- b [weight=2]; b -- a [weight=3] }", {("a", "b"): 5}),
        ("strict graph { a -- b [weight=2]; b -- a [weight=3]; a -- b }", {("a", "b"): 3}),
    ],
)
def test_dot_by_its_grammar(text, expected):
    assert edges(write("g.dot", text), repeats="sum") == expected


AB = {"source": "a", "target": "b"}


@pytest.mark.parametrize(
    ("content", "arcs", "directed"),
    [
        ({"graph": {"nodes": {"a": {}, "b": {}}, "edges": [AB]}}, ["ab"], True),
        ({"graphs": [{"directed": False, "nodes": [{"id": "a"}], "edges": [AB]}]}, ["ab"], False),
        ({"graph": {"edges": 1}, "nodes": [], "links": [AB]}, ["ab"], False),
        ({"options": {"type": "directed"}, "edges": [AB]}, ["ab"], True),
        ({"options": {"type": "undirected"}, "edges": [AB]}, ["ab"], False),
        (
            {
                "options": {"type": "mixed"},
                "nodes": [{"key": "a", "attributes": {"id": 7}}],
                "edges": [AB | {"undirected": True}, {"source": "b", "target": "c"}],
            },
            ["ab", "ba", "bc"],
            True,
        ),
    ],
)
def test_the_direction_in_json_graph_format_and_graphology(content, arcs, directed):
    loaded = read(write("g.json", json.dumps(content)))
    assert (loaded.ids, set(loaded.edges)) == (sorted(set("".join(arcs))), set(map(tuple, arcs)))
    assert loaded.facts.directed == directed


@pytest.mark.parametrize(
    "text",
    [
        '*Vertices 3\n*Arcs :1 "likes"\n*Arcs\n1: 1 2\n2: 2 3 5\n',
        "*Vertices 3\n1 [1-*]\n*Arcs\n1 2 [1-3, 7]\n2 3 5 [2-*]\n",
        "*Partition p\n*Vertices 3\n1\n1\n2\n*Network n\n*Vertices 3\n*Arcs\n1 2\n2 3 5\n",
        "*Vector v\n*Vertices 3\n0.5\n1\n2\n*Vertices 3\n*Arcs\n1 2\n*Cluster c\n1\n*Arcs\n2 3 5\n",
    ],
)
def test_pajek_s_relations_times_and_partitions(text):
    assert read(write("g.txt", text))[:2] == ([1, 2, 3], {(1, 2): 1, (2, 3): 5})


@pytest.mark.parametrize("header", ["", "source interaction target\n"])
def test_sif_has_a_header_only_if_all_three_fields_are_named(header):
    assert set(edges(write("g.sif", f"{header}node1 pp node2\n"))) == {("node1", "node2")}


@pytest.mark.parametrize("name", ["old:IGNORE", ":IGNORE", "weight:IGNORE", "zip:string"])
def test_neo4j_s_ignored_and_text_columns_are_no_weights(name):
    assert edges(write("g.csv", f":START_ID,:END_ID,{name}\n1,2,77\n")) == {(1, 2): 1}


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-8"])
def test_gml_in_its_own_encoding_or_in_utf_8(encoding):
    text = 'graph [ node [ id 0 label "Zürich" ] node [ id 1 label "Gen&#232;ve" ] edge [ source 0 target 1 ] ]'
    assert read(write("g.gml", text.encode(encoding))).ids == ["Genève", "Zürich"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0, "value": 3}]}, ("a", "b")),
        ({"nodes": [{"id": "10"}, {"id": "9"}], "links": [{"source": "9", "target": "10", "value": 3}]}, ("10", "9")),
        ({"elements": [{"data": {"id": "9"}}, {"data": {"source": "9", "target": "10", "weight": 3}}]}, (9, 10)),
        ([{"src": 1, "dst": 2, "w": 3}], (1, 2)),
    ],
)
def test_the_forms_of_json(content, expected):
    assert edges(write("g.json", json.dumps(content))) == {expected: 3}


def test_pajek_without_labels_and_as_a_matrix_of_two_modes():
    assert read(write("g.net", "*Vertices 3\n*Arcs\n*Edges\n2 1\n"))[:2] == ([1, 2, 3], {(1, 2): 1})
    assert edges(write("g.net", "*Vertices 3 1\n*Matrix\n0 2.5\n")) == {(1, 3): 2.5}


def test_pajek_as_networkx_writes_it():
    graph = nx.DiGraph([("New York", "b", {"weight": 2.5})])
    nx.write_pajek(graph, "g.net")
    assert edges("g.net") == {("New York", "b"): 2.5}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("g.adjlist", "{0} {1} {2}\n"),
        ("g.adjlist", "{0}: {1}, {2}\r\n"),
        ("g.adjlist", "{0};{1};{2};;\n"),
        ("g.sif", "{0} pp {1} {2}\n"),
        ("g.sif", "{0}\tbinds to\t{1}\n{0}\tpp\t{2}\n"),
        ("g.nt", '<{0}> <u:p> <{1}> .\n# a remark\n<{0}> <u:q> <{2}>.\r\n<{0}> <u:name> "a \\" <b> ."@en .\n'),
    ],
)
def test_lines_of_neighbours_and_triples_on_any_number_of_ranks(name, form):
    lone = {"g.nt": '<99> <u:age> "5"^^<u:int> .\n'}.get(name, "99:\n" if ":" in form else "99\n")
    write(name, "".join(form.format(v, v + 1, v + 2) for v in range(40)) + lone)
    expected = [*range(42), 99], {(v, v + step): 1 for v in range(40) for step in (1, 2)}
    assert read(name, directed=True)[:2] == read(name, 3, block=97, directed=True)[:2] == expected


def test_a_saved_sparse_matrix_has_ids_from_0():
    scipy.sparse.save_npz("g.npz", scipy.sparse.coo_array(([2.5, 1], ([0, 0], [1, 1])), shape=(3, 3)))
    assert read("g.npz", 2)[:2] == ([0, 1, 2], {(0, 1): 3.5})
    scipy.sparse.save_npz("g.npz", scipy.sparse.csr_array([[0, 2]]))
    assert read("g.npz", 2)[:2] == (["column0", "column1", "row0"], {("row0", "column1"): 2})
    np.savez("g.npz", edges=[[1, 2]])
    assert "save_npz" in refusal("g.npz")


@pytest.mark.parametrize("header", ["~\tInit node\tTerm node\tCapacity\tLength (ft)\tFree Flow Time\t;\n", ""])
def test_tntp(header):
    metadata = "<NUMBER OF ZONES> 2\n<NUMBER OF NODES> 4\n<FIRST THRU NODE> 1\n<NUMBER OF LINKS> 2\n<END OF METADATA>\n"
    path = write("g_net.tntp", f"{metadata}\n{header}\t1\t2\t900\t6\t0.5\t;\n3 2 900 4 0.25;\n")
    assert read(path, 2)[:2] == ([1, 2, 3, 4], {(1, 2): 6, (3, 2): 4})
    assert edges(path, weight_column="free_flow_time") == {(1, 2): 0.5, (3, 2): 0.25}
    write(path, Path(path).read_text().replace("THRU NODE> 1", "THRU NODE> 3"))
    assert "--through-zones" in refusal(path) and len(edges(path, through_zones=True)) == 2


@pytest.mark.parametrize("count", [2, 4])
def test_dimacs_for_colouring_may_count_edges_or_arcs(count):
    loaded = read(write("g.col", f"c x\np edge 4 {count}\nn 1 7\ne 2 1\ne 2 3\n"), 2)
    assert loaded[:2] == ([1, 2, 3, 4], {(1, 2): 1, (2, 3): 1}) and loaded.facts.vertex_columns == ["weight"]


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_repeated_matrix_entries_add_up_as_in_scipy(symmetry):
    path = write("g.mtx", f"%%MatrixMarket matrix coordinate real {symmetry}\n2 2 3\n2 1 1.5\n2 1 2\n2 2 1\n")
    matrix = scipy.io.mmread(path).toarray()
    assert edges(path, directed=True) == {(u + 1, v + 1): matrix[u, v] for u, v in np.argwhere(matrix).tolist()}


def test_a_general_matrix_read_without_direction_does_not_double_its_weights():
    path = write("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1.5D+01\n2 1 15\n")
    assert edges(path, directed=False) == {(1, 2): 15}


@pytest.mark.parametrize(("kind", "left"), [("asym", {(1, 2), (2, 3), (4, 1)}), ("sym", {(1, 2), (1, 4)})])
def test_konect_s_removals_take_edges_away(kind, left):
    changes = "1 2 +1 10\n2 3 +1 11\n3 2 -1 12\n4 1 1 13\n4 1 -1 14\n4 1 1 15\n1 5 1 16\n1 5 -1 17\n"
    assert read(write("out.g", f"% {kind} dynamic\n{changes}"), 3)[:2] == ([1, 2, 3, 4, 5], dict.fromkeys(left, 1))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.dot", "digraph {\n a -> b\n c -> \n}", "line 4"),
        ("g.dot", "digraph { a -- b }", "expected '->'"),
        ("g.dot", "graph { a -- b [label=<x] }", "expected an id"),
        ("g.json", '{"graph": {"hyperedges": [{"nodes": ["a"]}]}}', "hyperedges"),
        ("g.dot", "graph { a -- b } graph { c }", "several graphs"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3"),
        ("g.net", "*Vertices 99999999999\n", "limit"),
        ("g.json", '{"message": "Not Found"}', "not a graph"),
        ("g.json", '{"nodes": [], "links": [{"source": 1, "target": 2}, {"source": 1}]}', "lacks"),
        ("g.json", '{"nodes": [', "not valid JSON"),
        ("g.gexf", "<gexf><graph><edges><edge source='1'/></edges></graph></gexf>", "its target"),
        ("g.xml", "<?xml version='1.0'?><osm/>", "neither GraphML nor GEXF"),
        ("g.adjlist", "1 2 0.5\n2 3 1\n", "--format edges"),
        ("g.adjlist", "1 2\n2 {}\n3 {}\n", "--format edges"),
        ("g.adjlist", "1 80,982 163,8164\n", "one kind of separator"),
        ("g.sif", "a pp b\nc d\n", "line 2"),
        ("g.nt", "<u:a> <u:p> <u:b> .\n<u:a> <u:p>\n", "line 2"),
        ("g.ttl", "@prefix u: <u:> .\nu:a u:p u:b .\n", "N-Triples"),
        ("g.tntp", "<NUMBER OF ZONES> 2\n<END OF METADATA>\nOrigin 1\n2 : 5;\n", "only the network"),
        ("g.tntp", "<NUMBER OF NODES> 2\n<NUMBER OF LINKS> 2\n1 2 1 1 ;\n", "cut short"),
        ("g.col", "p edge 3 3\ne 1 2\ne 2 3\n", "cut short"),
        ("g.graph", "2 1 1\n2 -3\n1 -3\n", "line 2 ('2 -3'): the weight is negative"),
    ],
)
def test_a_damaged_file_is_refused_with_its_name_and_cause(name, content, cause):
    message = refusal(write(name, content), negative_weights=False)
    assert name in message and cause in message
