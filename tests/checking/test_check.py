import os
import subprocess
import sys
from pathlib import Path

import commands
import networkx as nx
import pytest

import grape

INCEVAL = "spread(g, self.hops, changed)"


def scaffold(old="", new="", kind="algorithm"):
    commands.grape("new", "mine.py", "--kind", kind)
    return commands.write("mine.py", Path("mine.py").read_text().replace(old, new))


@pytest.mark.parametrize("kind", ["algorithm", "reducer"])
def test_a_scaffold_runs_passes_and_is_never_overwritten(kind):
    assert "no fault found" in commands.grape("check", scaffold(kind=kind))
    commands.grape("run", "mine.py")
    assert (
        "exists" in commands.refused("new", commands.write("mine.py", "mine")) and Path("mine.py").read_text() == "mine"
    )


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (INCEVAL, "pass", "depends on the partition"),
        ("grape.MIN", "grape.MAX", "against its merge rule"),
        (INCEVAL, f"{INCEVAL}; g.report(changed[:0])", "not reported"),
        ("self.hops[seeds] = 0", "self.hops[seeds] = np.random.default_rng().random()", "two equal runs"),
        (INCEVAL, "g.again()", "does not converge"),
        ("g.neighbors(u)", "g.neighbors(u + 1)", "IndexError"),
    ],
)
def test_each_kind_of_fault_is_found_and_shrunk(old, new, finding):
    message = commands.refused("check", scaffold(old, new))
    assert finding in message and int(message.split("To reproduce it (")[1].split()[0]) <= 4


def test_the_printed_commands_reproduce_the_fault():
    script = commands.refused("check", scaffold(INCEVAL, "raise KeyError('boom')")).split("fragment(s)):\n")[1]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, env=os.environ | path)
    assert done.returncode == 1 and "KeyError: 'boom'" in done.stderr


def test_a_test_can_check_against_its_own_oracle():
    def lengths(graph, source, weight):
        return dict.fromkeys(graph, float("inf")) | nx.shortest_path_length(graph, source, weight=weight)

    grape.check(scaffold(), oracle=lambda graph, source: lengths(graph, source, None), graphs=10)
    with pytest.raises(AssertionError, match=r"(?s)not the oracle's.*2 vertices, 1 edge"):
        grape.check("mine.py", oracle=lambda graph, source: lengths(graph, source, "weight"))


@pytest.mark.parametrize(("merge", "edges"), [("a[0] - b[0], 2", 2), ("(a[0] + b[0]) / 2, 1", 3)])
def test_a_merge_that_depends_on_order_or_grouping_gets_a_small_counterexample(merge, edges):
    message = commands.refused("check", scaffold("a[0] + b[0], a[1] + b[1]", merge, "reducer"))
    assert "not associative and commutative" in message and f"{edges} edge(s)" in message


@pytest.mark.parametrize("name", ["sssp", "bfs", "wcc", "core", "lcc", "span", "degrees", "sample", "triangles-wedges"])
def test_built_ins_pass_with_bounds_checks(name):
    grape.check(name, graphs=12)
