"""No input takes time that grows faster than its size.

Nothing is timed. A pattern that backtracks would take hours on these inputs, and Python's own steps are counted.
"""

import contextlib
import random
import re
import sys
from pathlib import Path

import pytest
from commands import write
from reading import edges, read, refusal

from grape import GrapeError
from grape.loading.formats import READERS
from grape.loading.non_graphs import refuse_if_no_graph

SAMPLES = {
    "g.txt": "# Nodes: 3 Edges: 2\n# source target\n1 2 {'weight': 1.5}\n2 3 {}\n",
    "g.csv": 'Title\n#x,y,z\nfrom_id,:END_ID(Town),km (m)\n"a",b,"1,200.5"\nb,NA,2e3\n',
    "plain.csv": "a;b;x;y;0.51\nb;c;y;x;1\n",
    "out.g": "% asym dynamic\n% 2 3 3\n1 2 +1 10\n2 3 -1 11\n",
    "g.gr": "c x\np sp 2 1\na 1 2 3\n",
    "g.graph": "% x\n2 1 1\n2 5\n1 5\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n% x\n2 2 1\n1 2 1.5D+01\n",
    "g.tntp": "<NUMBER OF LINKS> 1\n~\tinit\tterm\tlength\t;\n1 2 3 ;\n",
    "g.adjlist": "1: 2, 3\n2: 3\n",
    "g.sif": "a pp b c\nd\n",
    "g.nt": '# x\n<u:a> <u:p> <u:b> .\n_:c <u:p> "x\\"y"@en .\n',
    "g.net": '% x\n*Vertices 2\n1 "a" [1-*]\n*Arcs :1 "r"\n1: 1 2 3\n*Edgeslist\n1 2\n',
    "g.dot": '/* x */ strict digraph g { edge [w=1]; subgraph s { a:n, "b" + "c" } -> { d } [label=<<b>x</b>>] // y\n}',
    "g.gml": '# x\ngraph [\n multigraph 0 node [ id 1 label "a" ] edge [ source 1 target 1 weight 1e-05 ] ]\n',
    "g.json": '{"nodes": [{"id": "a", "data": {"x": [1]}}], "links": [{"source": "a", "target": "b", "w": 1}]}',
    "g.graphml": '<?xml version="1.0"?><!-- x --><graphml><key id="d"><default>1</default></key><graph><node id="a">'
    '<graph></graph></node><edge source="a" target="b"><data key="d">2</data></edge></graph></graphml>',
    "g.gexf": '<gexf><graph><nodes><node id="a"><nodes></nodes></node></nodes><edges><edge source="a" target="b">'
    '<attvalues><attvalue for="weight" value="2"/></attvalues></edge></edges></graph></gexf>',
}
LONG = 500_000


def stretched(text, chance, times):
    """The text with a few of its words and marks, one after the other, repeated so many times."""
    pieces = re.findall(r"<[^<>]*>|\w+|.", text, re.DOTALL)
    begin = chance.randrange(len(pieces))
    end = begin + chance.choice([1, 1, 2, 3, 5, 8])
    return "".join(pieces[:begin] + pieces[begin:end] * times + pieces[end:])


def attempt(name, text, **options):
    with contextlib.suppress(GrapeError):
        read(write(name, text), **options)


def steps(name, text):
    count = 0

    def step(frame, event, argument):
        nonlocal count
        count += 1
        return step

    sys.settrace(step)
    try:
        attempt(name, text)
    finally:
        sys.settrace(None)
    return count


@pytest.mark.parametrize("name", SAMPLES)
def test_steps_grow_with_the_input_whatever_part_of_it_is_repeated(name):
    for seed in range(4):
        small, large = (stretched(SAMPLES[name], random.Random(seed), times) for times in (100, 400))
        attempt(name, small)  # imports what it needs
        assert steps(name, large) < 5 * steps(name, small), small[:200]


@pytest.mark.parametrize("unit", ["<!-- x -->\n", "#\n", " ", "\n", "/**/", "%\n", "<?x?>"])
@pytest.mark.parametrize("start", ["", "prefix", "graph", "<u:a> <u:", "["])
def test_no_signature_backtracks(start, unit):
    content = (start + unit * (LONG // len(unit)) + "!").encode()
    refuse_if_no_graph(Path("g"), content)
    assert not any(re.match(known.signature, content, re.IGNORECASE) for known in READERS.values() if known.signature)


@pytest.mark.parametrize(
    ("name", "before", "unit", "after"),
    [
        ("g.txt", "a 0.", "1", ".1\n"),
        ("g.txt", "# Nodes: ", "1", " Edges: 1\n1 2\n"),
        ("g.csv", "a,", ":ID(", ",c\n1,2,3\n"),
        ("g.csv", "a,", "(", "\n1,2\n"),
        ("g.csv", "a,", "to_", "\n1,2\n"),
        ("g.tntp", "<NUMBER OF LINKS> 1\n~ a", " ", "b\n1 2\n"),
        ("g.gml", "graph [ node [ id 1 ]", "\n", "]"),
        ("g.net", "*Vertices 1\n1 ", "[ ", "\n"),
        ("g.dot", "graph { a ", "/* ", "}"),
        ("g.dot", "graph { a [label=", "<", "] }"),
    ],
)
def test_a_long_run_of_one_thing_is_read_or_refused(name, before, unit, after):
    with contextlib.suppress(GrapeError):
        assert read(write(name, before + unit * (LONG // len(unit)) + after)).ids


@pytest.mark.parametrize("header", ["", "from,to,", "x,y,"])
def test_steps_grow_with_the_width_of_a_table(header):
    small, large = (f"{header * width}\n{'a,b,' * width}\n{'b,c,' * width}\n" for width in (150, 600))
    attempt("g.csv", small)
    assert steps("g.csv", large) < 5 * steps("g.csv", small)


def test_properties_with_many_empty_lines():
    write("g.properties", "\n" * LONG + "x\ngraph.g.directed = true\n")
    assert read(write("g.e", "1 2\n")).facts.directed


def test_nested_subgraphs_up_to_the_limit():
    assert edges(write("g.dot", "graph {" + " subgraph {" * 100 + "a -- b" + "}" * 101)) == {("a", "b"): 1}
    assert "nested" in refusal(write("g.dot", "graph {" + "{" * 9999))


@pytest.mark.parametrize(
    ("name", "form"), [("g.sif", "{} pp {}"), ("g.adjlist", "{} {}"), ("g.dot", "graph {{ {} -- {{ {} }} }}")]
)
def test_a_long_id_is_not_copied_for_each_of_many_neighbours(name, form):
    assert "4,096" in refusal(write(name, form.format("a" * 5000, "b c d")))


def test_attributes_beyond_the_limit_are_refused():
    assert "4,096" in refusal(write("g.dot", "graph {" + "".join(f"a{v} [x{v}=1]" for v in range(5000)) + "}"))
