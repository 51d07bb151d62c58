import contextlib
import inspect
import itertools
import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import commands
import networkx as nx
import numpy as np
import pytest

import grape
from grape.plugin import registry
from grape.tools.checking import cases, supervision
from grape.tools.checking.built_in_oracles import ORACLES
from grape.tools.checking.check import check_plugin

INCEVAL = "spread(g, self.hops, changed)"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """That saves a second for each check. test_supervision.py has the process of its own."""

    def check(request, completed=None):
        return check_plugin(completed() if completed else request, lambda reproduction: None, [])

    monkeypatch.setattr(supervision, "supervised_check", check)


def scaffold(old="", new="", kind="algorithm"):
    commands.grape("new", "mine.py", "--kind", kind)
    return commands.write("mine.py", Path("mine.py").read_text().replace(old, new))


@pytest.mark.parametrize("kind", ["algorithm", "reducer", "partitioner"])
def test_a_scaffold_runs_passes_and_is_never_overwritten(kind):
    verdict = commands.grape("check", scaffold(kind=kind))
    assert "no fault found" in verdict and ("compared with its oracle" in verdict) == (kind != "partitioner")
    commands.grape(
        "run", *(["dijkstra", "--fragments", 2, "--partitioner"] if kind == "partitioner" else []), "mine.py"
    )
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


def replayed(message):
    """What each printed `grape` command gives, once the shell has run the lines that write the files."""
    lines = message.split("fragment(s)):\n")[1].splitlines()
    subprocess.run(["sh", "-c", "\n".join(line for line in lines if "printf" in line)], check=True)
    return [commands.attempt(*shlex.split(line)[1:]) for line in lines if "printf" not in line]


def pasted(failure, **scope):
    exec(str(failure.value).split("fragment(s)):\n")[1], scope)


def test_the_printed_commands_reproduce_the_fault():
    script = commands.refused("check", scaffold(INCEVAL, "raise KeyError('boom')")).split("fragment(s)):\n")[1]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, env=os.environ | path)
    assert done.returncode == 1 and "KeyError: 'boom'" in done.stderr


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("algorithm", "self.hops[seeds] = 0", "raise KeyError(self.source)"),
        ("reducer", "return edge.weight, 1", "raise KeyError"),
        ("partitioner", "return owner", "raise KeyError"),
    ],
)
def test_the_printed_commands_run_for_each_kind_and_for_a_graph_without_edges(kind, old, new):
    ((printed, status),) = replayed(commands.refused("check", scaffold(old, new, kind), "--seed", 3))
    assert status == 1 and "KeyError" in printed


def test_a_fault_of_partitioning_points_to_inceval_and_prints_both_runs():
    message = commands.refused("check", scaffold(INCEVAL, "pass"))
    assert "IncEval" in message and "merge rule" in message
    (whole, first_status), (divided, second_status) = replayed(message)
    assert first_status == second_status == 0 and "inf" in divided and "inf" not in whole


def test_a_plugin_that_is_wrong_on_every_partition_alike_is_caught_only_by_its_oracle():
    assert "not the oracle's" in commands.refused("check", scaffold("self.hops[seeds] = 0", "self.hops[seeds] = 1"))
    commands.write("mine.py", Path("mine.py").read_text().replace("def oracle", "def unused"))
    verdict = commands.grape("check", "mine.py", "--graphs", 3)
    assert verdict.startswith("mine.py: not verified") and "may all be wrong" in verdict


def test_an_oracle_that_raises_is_not_taken_for_the_plugin():
    assert "the oracle raises" in commands.refused("check", scaffold("reached.get(vertex, np.inf)", "reached[vertex]"))


class Senders(grape.Algorithm):
    """How many of the seeds have an arc to each vertex, by messages."""

    seeds: list[grape.Vertex]
    most: int = 99
    _votes = grape.Messages(np.int64, merge=grape.SUM)

    def peval(self, g):
        self.count = np.zeros(g.inner, np.int64)
        for seed in self.seeds[: self.most]:
            for u in g.find(seed):
                if u < g.inner:
                    self._votes.send(g.index[g.neighbors(u)], np.ones(len(g.neighbors(u)), np.int64))

    def inceval(self, g, changed):
        vertices, votes = self._votes.received
        self.count[vertices] += votes

    def table(self, g):
        return {"count": self.count}

    def oracle(self, graph):
        return {v: sum(graph.has_edge(seed, v) for seed in self.seeds) for v in graph}


def test_messages_and_lists_of_vertices_are_checked_and_a_class_gets_python_to_paste(capsys):
    grape.check(Senders, graphs=10)
    with pytest.raises(AssertionError, match=r"(?s)not the oracle's.*2 vertices, 1 edge") as failure:
        grape.check(Senders, most=1)
    pasted(failure, Senders=Senders)
    assert "count" in capsys.readouterr().out


class Lighter(grape.Algorithm, edges="undirected"):
    """The edges below a weight, each named from its larger end."""

    below: float = 5

    def peval(self, g):
        pass

    def edge_table(self, g):
        sources = np.repeat(np.arange(g.inner), np.diff(g.offsets[: g.inner + 1]))
        weights = np.concatenate([[], *(g.weights(u) for u in range(g.inner))])
        keep = (g.index[sources] > g.index[g.targets]) & (weights < self.below)
        return {"source": g.index[sources][keep], "target": g.index[g.targets][keep], "weight": weights[keep]}

    def oracle(self, graph):
        return {(u, v): weight for u, v, weight in graph.edges(data="weight") if weight < 5 and u != v}


def test_an_edge_table_is_compared_whichever_end_comes_first():
    grape.check(Lighter, graphs=10, directed=False)
    with pytest.raises(AssertionError, match=r"(?s)not the oracle's.*2 vertices, 1 edge"):
        grape.check(Lighter, below=7, directed=False)


class Pairs(grape.Algorithm):
    """The size of each vertex's pair of indices, counted in the contracted graph."""

    size: int = 2

    def peval(self, g):
        self.members = g.column("members")[: g.inner] if g.level else None
        if not g.level:
            g.contract(g.index // self.size * self.size, columns={"members": np.ones(g.inner, np.int64)})

    def expand(self, g, above):
        self.members = above["members"][: g.inner]

    def table(self, g):
        return {"members": self.members}

    def oracle(self, graph):
        return {v: 1 if at == len(graph) - 1 and at % 2 == 0 else 2 for at, v in enumerate(sorted(graph))}


def test_a_plugin_that_contracts_is_checked():
    grape.check(Pairs, graphs=9)
    with pytest.raises(AssertionError, match=r"(?s)not the oracle's.*3 vertices"):
        grape.check(Pairs, size=3)


CALLS = itertools.count()


class Halves(grape.Partitioner):
    distributed = True
    fault: str = ""

    def assign(self, g):
        indices = np.arange(g.first, g.last)
        before = g.total_before(g.own_weights.sum()) + np.cumsum(g.own_weights) - g.own_weights
        return {
            "": before * g.fragments // g.total_weight,
            "too heavy": indices * 0,
            "fails": indices,
            "two equal runs": (indices + next(CALLS)) % 2,
            "number of ranks": (indices - g.first) % g.fragments,
        }[self.fault]


@pytest.mark.parametrize("fault", ["too heavy", "fails", "two equal runs", "number of ranks"])
def test_each_kind_of_fault_of_a_partitioner_is_found(fault):
    with pytest.raises(AssertionError, match=f"Halves.*: .*{fault}"):
        grape.check(Halves(fault=fault))


def test_the_python_for_a_partitioner_s_fault_runs(capsys):
    with pytest.raises(AssertionError) as failure:
        grape.check(Halves, fault="too heavy")
    pasted(failure, Halves=Halves)
    assert "Halves:fault=too heavy" in capsys.readouterr().out


@pytest.mark.parametrize("partitioner", [Halves, "range", "hash", "metis:tries=1"])
def test_sound_partitioners_pass(partitioner):
    grape.check(partitioner, graphs=3)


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


FEWER_STEPS = {"walks": {"length": 4, "walks": 2}, "cf": {"epochs": 2}, "hits": {"tolerance": 1e-8}}


@pytest.fixture(params=registry.names("algorithm"))
def name(request, monkeypatch):
    """Each built-in. Most run without bounds checks, since compiling them all again would take minutes."""
    if request.param not in ("sssp", "bfs", "wcc", "core", "lcc"):
        monkeypatch.setattr("grape.tools.checking.check.running", contextlib.nullcontext)
    return request.param


def test_every_built_in_agrees_with_its_oracle(name):
    assert "compared with its oracle" in grape.check(name, graphs=2, **FEWER_STEPS.get(name, {}))


def test_every_built_in_s_oracle_objects_to_the_answer_for_another_graph(name, monkeypatch):
    def misled(graph, answer, **parameters):
        other = nx.complete_graph(list(graph)[1:8], type(graph))
        other.add_nodes_from(graph.nodes(data=True))
        nx.set_edge_attributes(other, 3, "weight")
        named = inspect.signature(ORACLES[name]).parameters
        given = {key: value for key, value in parameters.items() if key in named or "parameters" in named}
        return ORACLES[name](other, **given, **({"answer": answer} if "answer" in named else {}))

    monkeypatch.setattr("grape.tools.checking.check.SHRINKING_SECONDS", 0)
    with pytest.raises(AssertionError, match=r"not the oracle's|oracle rejects"):
        grape.check(name, oracle=misled, graphs=8, **FEWER_STEPS.get(name, {}))


def test_paths_from_several_sources_agree_with_the_oracle_in_their_predecessors():
    assert "its oracle" in grape.check("sssp", graphs=2, sources=[1], target=1, predecessors=True)


def test_no_oracle_vouches_for_a_sampled_run_or_for_a_subclass_of_a_built_in():
    class Mine(registry.registered("algorithm", "wcc")):
        pass

    assert "not verified" in grape.check("harmonic", samples=2, graphs=1)
    assert "not verified" in grape.check(Mine, graphs=1)


class Owners(grape.Algorithm, partition_dependent=True):
    def peval(self, g):
        pass

    def table(self, g):
        return {"owner": np.full(g.inner, g.number)}


def test_an_oracle_can_judge_an_answer_that_is_not_unique_on_each_partition():
    def covers(graph, answer):
        assert answer.table.keys() == set(graph)

    def is_one_fragment(graph, answer):
        assert not any(answer.table.values())

    assert "the given oracle" in grape.check(Owners, oracle=covers, graphs=2)
    with pytest.raises(AssertionError, match=r"(?s)oracle rejects.*assert not any.*1 vertices"):
        grape.check(Owners, oracle=is_one_fragment)


def test_a_refusal_of_some_partitions_only_is_a_fault():
    assert "refuses 2" in commands.refused("check", scaffold(INCEVAL, "raise grape.GrapeError('no')"))


class Levels(grape.Algorithm, acyclic=True):
    """The most edges on a path to each vertex."""

    level = grape.Variable(np.float64, 0, grape.MAX)

    def peval(self, g):
        self.inceval(g, range(g.inner))

    def inceval(self, g, changed):
        queue = list(changed)
        for u in queue:
            raised = [v for v in g.neighbors(u) if self.level[v] < self.level[u] + 1]
            self.level[raised] = self.level[u] + 1
            queue += raised

    def oracle(self, graph):
        return {v: level for level, some in enumerate(nx.topological_generations(graph)) for v in some}


def test_a_plugin_that_needs_a_dag_gets_only_such_also_under_updates():
    verdict = grape.check(Levels, graphs=12)
    assert "12 acyclic graphs" in verdict and "its oracle" in verdict
    path = nx.path_graph(5, nx.DiGraph)
    for seed in range(20):
        changing = cases.Case(path, batches=cases.random_batches(path, True, random.Random(seed)))
        assert all(map(nx.is_directed_acyclic_graph, cases.graphs_after(changing)))
    with pytest.raises(grape.GrapeError, match=r"has the cycle \[\(0, 1\), \(1, 0\)\]"):
        grape.check(Levels, nx.cycle_graph(2, nx.DiGraph))


def test_a_fault_that_only_the_author_s_graph_shows_is_found_shrunk_and_reproduced():
    faulty = scaffold("if hops[u] + 1 < hops[v]:", "if hops[u] + 1 < hops[v] and g.weights(u).max() < 50:")
    rows = [f"stop {v},stop {v + 1},2" for v in range(300)] + ['stop 7,"Ash, Upper",80']
    graph = commands.write("stops.csv", "\n".join(["from,to,km", *rows]))
    flags = ["--weight-column", "km", "--directed", "--source", "stop 7"]
    assert "no fault found on 3 graphs" in commands.grape("check", faulty, "--graphs", 3)
    message = commands.refused("check", faulty, graph, *flags)
    assert "not the oracle's" in message and "(2 vertices, 1 edge(s)" in message
    ((printed, status),) = replayed(message)
    assert status == 0 and re.search("Ash, Upper +inf", printed)


def test_own_graphs_bring_their_columns_and_repeated_edges_and_a_refusal_of_one_is_an_error():
    seen = []
    given = nx.MultiDiGraph([("a", "b", {"weight": 2}), ("a", "b", {"weight": 5})])
    nx.set_node_attributes(given, {"a": "red", "b": "blue"}, "team")
    commands.write("g.csv", "source,target,weight\na,b,2\na,b,5\n")
    assert "1 graph in" in commands.grape("check", "span", "g.csv", "--repeats", "keep")
    grape.check("degrees", given, oracle=lambda graph: seen.append(graph) or NotImplemented)
    assert dict(seen[0].nodes("team")) == {"a": "red", "b": "blue"}
    assert "refused g.csv" in commands.refused("check", "sssp", "g.csv", "--source", "z")


def test_a_file_with_an_algorithm_and_its_repair_needs_no_class_name():
    path = commands.write("mine.py", Path(scaffold()).read_text() + "\nclass Mender(grape.Repair): ...\n")
    assert "no fault found" in commands.grape("check", path, "--graphs", 1)
    commands.write(path, Path(path).read_text() + "class Other(grape.Algorithm): ...\n")
    assert re.search(r"Hops \(line \d+\), Other \(line \d+\)\.", commands.refused("check", path))
