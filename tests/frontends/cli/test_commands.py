from pathlib import Path

import commands
import networkx as nx
import pytest

import grape
from grape.frontends.cli.commands import COMMANDS


def test_the_headline_command_on_eight_ranks():
    flags = ["--source", "Valjean", "--output", "o.csv", "--stats", "s.json", "--profile", "p.json"]
    assert commands.grape("run", "sssp", *flags, ranks=8).count("Les Misérables") == 1
    expected = nx.single_source_dijkstra_path_length(nx.les_miserables_graph(), "Valjean")
    assert {v: float(d) for v, d in commands.rows("o.csv")[1:]} == expected
    stats, events = commands.loaded("s.json"), commands.loaded("p.json")["traceEvents"]
    assert (stats["ranks"], stats["vertices"], stats["edges"], stats["resumed_from"]) == (8, 77, 254, None)
    assert list(stats["seconds"]) == ["load", "partition", "compile", "evaluate", "assemble", "write", "total"]
    assert sum(event["name"].startswith("superstep") for event in events) == 8 * stats["supersteps"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run ssp", "Did you mean 'sssp'"),
        ("rum sssp", "Did you mean 'run'"),
        ("run sssp absent.txt", "absent.txt: no such file"),
        ("run sssp " + "x" * 300, "name too long"),
        ("run sssp --source Nobody", "Nobody is not a vertex"),
        ("run sssp --partitioner metiss", "Did you mean 'metis'"),
        ("run sssp --fragments 0", "--fragments must be"),
        ("run sssp --sauce 1", "--sauce"),
        ("run sssp kron", "kron:SCALE"),
        ("run sssp kron:99", "largest scale"),
        ("run sssp road:9999999", "limit"),
        ("run sssp --shuffle coded", "3 ranks"),
        ("run sssp --resume", "--checkpoint"),
        ("run subgraph", "--pattern is needed"),
        ("run cf florentine", "ratings"),
        ("coding --servers 4 --replicas 2 --files 6 --functions 4 --budget 23", "least is 24"),
    ],
)
def test_a_bad_command_gets_one_line(words, cause):
    message = commands.refused(*words.split())
    assert cause in message and message.count("\n") == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f"usage: grape {command}" in commands.grape(command, "--help") and command in commands.grape()


def test_flags_may_come_anywhere():
    commands.write("g.txt", "-5 2 3\n")
    assert "length': 3.0" in commands.grape("run", "--undirected", "sssp", "--source", "-5", "g.txt", "--target=2")


def test_list_and_info():
    listed = commands.grape("list")
    assert all(name in listed for name in ("triangles-wedges", "[distributed]", "kron:SCALE", "ski-rental"))
    printed = commands.grape("info", commands.write("g.csv", "to,from,cost,note\nb,a,2,x\na,b,5,y\nc,c,9,z\n"))
    assert "3 vertices, 3 edges, 1 loop, 1 repeat kept, weights 2 to 9" in printed
    assert "to = target, from = source, cost = weight, note = data" in printed and "first edge: 'a' 'b' '2'" in printed


@pytest.mark.parametrize(
    ("dataset", "name"), [("kron:15", "g.e"), ("road:400", "g.e"), ("davis", "g.csv"), ("lesmis", "g.parquet")]
)
def test_a_generated_file_is_the_dataset_on_any_number_of_ranks(dataset, name):
    commands.grape("generate", dataset, "--output", name, "--seed", 3)
    assert grape.run("sssp", name).to_dict() == grape.run("sssp", dataset, seed=3).to_dict()
    if name == "g.e":
        commands.grape("generate", dataset, "--output", "h.e", "--seed", 3, ranks=3)
        commands.grape("generate", dataset, "--output", "other.e")
        assert Path("g.e").read_bytes() == Path("h.e").read_bytes() != Path("other.e").read_bytes()


def test_a_long_run_logs_plain_lines_with_its_superstep_and_active_vertices(monkeypatch):
    for name in ("progress.QUIET_SECONDS", "progress.LOG_SECONDS", "timeline.COUNT_SECONDS"):
        monkeypatch.setattr(f"grape.engine.observers.{name}", 0.001)
    printed = commands.grape("run", "pagerank", "--fragments", 2, "--iterations", 3000)
    assert "active vertices\n" in printed and "\r" not in printed


def test_coding_draws_the_curves():
    commands.grape("coding", "--servers", 10, "--replicas", 5, "--files", 2520, "--functions", 10, "--plot", "c.svg")
    assert "Split-CDC" in Path("c.svg").read_text()
