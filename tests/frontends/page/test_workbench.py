"""What the page offers, and its jobs, without a browser."""

import io
import itertools
from collections import Counter
from contextlib import closing
from pathlib import Path

import commands
import networkx as nx
import numpy as np
import pytest

import grape
from grape.frontends.page import live, runner
from grape.frontends.page.describing import plugin_description
from grape.frontends.page.workbench import Workbench
from grape.mpi.communicator import Communicator
from grape.plugin import registry
from grape.request import RunRequest


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "scratch").mkdir()
    with closing(Workbench(tmp_path / "scratch")) as bench:
        yield bench


def test_plugins_are_found_without_running_any_file(bench):
    files = {
        "two.py": "import grape as gp\nclass A(gp.Algorithm): ...\nclass B(gp.Reducer): ...\nclass Helper: ...",
        "tuned.py": "from grape_algorithms.paths.sssp import Sssp\nclass Tuned(Sssp): ...",
        "child.py": "import two\nclass Child(two.A): ...",
        "typo.py": "import grape\nclass Typo(grape.Algorithm:",
        "misspelt.py": "import grape\nclass Mine(grape.Algoritm): ...\nclass Mender(grape.Repair): ...",
        "bands.py": "from grape import Partitioner\nclass Bands(Partitioner): ...",
        "script.py": "import grape\nopen('ran', 'w')  # no Algorithm here",
    }
    for name, text in files.items():
        commands.write(name, text)
    catalog, offered = bench.catalog(), ["child.py", "misspelt.py", "tuned.py", "two.py:A", "two.py:B", "typo.py"]
    assert catalog["algorithms"]["This folder"] == [f"./{name}" for name in offered]
    assert catalog["partitioners"]["This folder"] == ["./bands.py"] and not Path("ran").exists()


def test_switches_and_literals_are_offered_as_choices_and_code_has_its_line_numbers():
    source = """import typing, grape
class Mine(grape.Algorithm):
    eager: bool
    order: typing.Literal["up", "down"] = "up"
    def peval(self, g):
        pass
"""
    described = plugin_description(registry.find("algorithm", commands.write("mine.py", source), grape.Algorithm))
    assert [(p["choices"], p["default"]) for p in described["parameters"]] == [
        (["true", "false"], "needed"),
        (["up", "down"], "up"),
    ]
    assert described["lines"]["PEval"] == [5, 6]


def test_an_upload_keeps_the_extension_that_tells_its_format_and_its_faults_are_shown(bench):
    def details_of(name, content):
        job = bench.jobs[bench.read({"graph": bench.upload(name, io.BytesIO(content))}, "tab")]
        job.wait(120)
        return bench.details(job, 0)

    path = details_of("path.metis", b"3 2\n2\n1 3\n2\n")
    assert path["summary"]["headline"].startswith("METIS: 3 vertices, 2 edges, undirected")
    assert path["events"][0]["first_rows"] == ["3 2", "2", "1 3", "2"]
    mistyped = details_of("friends.csv", b"source,target\nAnn,Bo\nann,Cy\n")
    assert "look alike" in mistyped["printed"]


def test_a_new_check_takes_the_place_of_its_own_tab_s_only(bench):
    commands.write("stuck.py", "import time, grape\nclass Stuck(grape.Algorithm): ...\ntime.sleep(600)")
    for tab in ("one", "other", "one"):
        bench.check({"algorithm": "./stuck.py"}, tab)
    assert [job.state for job in bench.jobs] == ["cancelled", "running", "running"]


def summary_of(algorithm, graph, ranks=1, parameters=None, **options):
    request = RunRequest.of(algorithm, graph, parameters, **options)
    if ranks == 1:
        return runner.run(Communicator(), {}, Path(), request)
    return commands.on_ranks(runner.run, ranks, {}, Path(), request)


def test_a_weight_column_that_is_named_is_used_as_on_the_command_line():
    commands.write("g.csv", "source,target,km\na,b,4\nb,c,1\n")
    summary_of("closeness", "g.csv", weight_column="km")
    assert [float(row[1]) for row in commands.rows("result.csv")[1:]] == pytest.approx([2 / 9, 2 / 5, 2 / 6])


def test_the_picture_ends_on_the_result_after_more_supersteps_than_are_drawn():
    nx.write_edgelist(nx.path_graph(300), "path.txt", data=False)
    commands.write("owners.csv", "vertex,fragment\n" + "".join(f"{v},{v % 2}\n" for v in range(300)))
    summary = summary_of("dijkstra", "path.txt", partitioner="owners.csv")
    assert summary["stats"]["supersteps"] > live.EVERY_SUPERSTEP_UP_TO
    assert summary["drawing"]["views"][0]["values"] == list(range(300))


def test_a_large_graph_gets_its_fragments_traffic_and_the_distribution_of_its_values():
    nx.write_edgelist(nx.disjoint_union(nx.path_graph(600), nx.path_graph(2)), "path.txt", data=False)
    summary = summary_of("dijkstra", "path.txt", ranks=2)
    assert summary["histogram"]["counts"] == [20] * 30 and summary["histogram"]["not_finite"] == 2
    assert np.sum(summary["fragments"], axis=0).tolist()[1:] == [602, 1200, 2]
    assert sum(summary["sent_by_rank"]) == summary["stats"]["bytes_sent"] > 0


def test_a_listing_s_steps_are_counted_across_batches_and_ranks():
    summary = summary_of("walks", "karate", ranks=2, fragments=3, parameters={"length": 3, "walks": 2})
    rows = commands.rows("result.csv")[1:]
    steps = Counter(frozenset((int(a[2]), int(b[2]))) for a, b in itertools.pairwise(rows) if b[1] != "0")
    along, _ = summary["drawing"]["views"]
    assert dict(zip(map(frozenset, along["edges"]), along["values"])) == steps
    assert len(summary["drawing"]["items"]) == 68 and summary["rows"][:3] == [["walk", "step", "vertex"], *rows[:2]]


def test_a_match_and_a_path_in_the_value_can_be_shown_by_themselves():
    drawing = summary_of("subgraph", nx.cycle_graph(3), parameters={"pattern": nx.path_graph(2)})["drawing"]
    assert sorted(item["vertices"] for item in drawing["items"]) == [[0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1]]
    summary = summary_of("sssp", nx.path_graph("abc"), parameters={"source": "c", "target": "a"})
    assert summary["drawing"]["items"] == [{"name": "the path", "path": [2, 1, 0]}]
    assert summary["value"] == [["length", "2"], ["path", "c, b, a"]]


def test_the_form_can_settle_every_refusal_of_a_reader(bench):
    flags = {flag for field in bench.catalog()["fields"]["reading"] for flag in field["flags"]}
    assert flags >= {"--literal-ids", "--separator", "--decimal", "--vertex-column", "--no-bipartite"}
    commands.write("g.csv", "userId~movieId~rating\n1~NULL~1.234\n")
    reading = {"separator": "~", "decimal": "comma", "literal_ids": "true", "bipartite": "false"}
    job = bench.jobs[bench.read({"graph": "./g.csv", "reading": reading}, "tab")]
    job.wait(240)
    assert "2 vertices, 1 edges, undirected, weights 1234" in job.summary["headline"]


def test_a_list_of_vertices_is_read_from_a_file_only_if_that_is_on_offer(bench):
    def details_of(algorithm, **parameters):
        settings = {"algorithm": algorithm, "graph": "karate", "partitioner": "auto", "parameters": parameters}
        job = bench.jobs[bench.run(settings, "tab")]
        job.wait(120)
        return bench.details(job, 0), job.folder / "result.csv"

    _, result = details_of("distances", sources=bench.upload("depots.csv", io.BytesIO(b"0\n1\n")), targets="3")
    assert [row[:2] for row in commands.rows(result)] == [["source", "target"], ["0", "3"], ["1", "3"]]
    refused, _ = details_of("distances", sources=commands.write(".private/notes", "secret\n"))
    assert "notes is not a vertex" in str(refused) and "secret" not in str(refused)
