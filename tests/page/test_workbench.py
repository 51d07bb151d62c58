"""What the page offers, and its jobs, without a browser."""

import io
from contextlib import closing
from pathlib import Path

import commands
import numpy as np
import pytest

from grape.page import runner
from grape.page.pictures import histogram_of
from grape.page.workbench import Workbench
from grape.transport.communicator import Communicator


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "scratch").mkdir()
    with closing(Workbench(tmp_path / "scratch")) as bench:
        yield bench


def test_plugins_are_found_without_running_any_file(bench):
    files = {
        "two.py": "import grape as gp\nclass A(gp.Algorithm): ...\nclass B(gp.Reducer): ...\nclass Helper: ...",
        "tuned.py": "from grape_algorithms.sssp import Sssp\nclass Tuned(Sssp): ...",
        "child.py": "import two\nclass Child(two.A): ...",
        "typo.py": "import grape\nclass Typo(grape.Algorithm:",
        "bands.py": "from grape import Partitioner\nclass Bands(Partitioner): ...",
        "script.py": "import grape\nopen('ran', 'w')  # no Algorithm here",
    }
    for name, text in files.items():
        commands.write(name, text)
    catalog = bench.catalog()
    assert catalog["algorithms"]["This folder"] == ["./child.py", "./tuned.py", "./two.py:A", "./two.py:B", "./typo.py"]
    assert catalog["partitioners"]["This folder"] == ["./bands.py"] and not Path("ran").exists()


def test_switches_and_literals_are_offered_as_choices_and_code_has_its_line_numbers():
    source = """import typing, grape
class Mine(grape.Algorithm):
    eager: bool
    order: typing.Literal["up", "down"] = "up"
    def peval(self, g):
        pass
"""
    described = runner.describe(Communicator(), {}, Path(), commands.write("mine.py", source))
    assert [(p["choices"], p["default"]) for p in described["parameters"]] == [
        (["true", "false"], "needed"),
        (["up", "down"], "up"),
    ]
    assert described["lines"]["PEval"] == [5, 6]


def test_an_upload_keeps_the_extension_that_tells_its_format_and_its_warnings_are_shown(bench):
    def details_of(name, content):
        job = bench.jobs[bench.read({"graph": bench.upload(name, io.BytesIO(content))})]
        job.wait(120)
        return bench.details(job, 0)

    path = details_of("path.metis", b"3 2\n2\n1 3\n2\n")
    assert path["summary"]["headline"].startswith("METIS: 3 vertices, 2 undirected edges")
    assert path["events"][0]["first_rows"] == ["3 2", "2", "1 3", "2"]
    mistyped = details_of("friends.csv", b"source,target\nAnn,Bo\nann,Cy\n")
    assert mistyped["summary"]["warnings"][0].startswith("some ids look alike")


def test_a_new_check_takes_the_place_of_one_that_never_ends(bench):
    commands.write("stuck.py", "import time, grape\nclass Stuck(grape.Algorithm): ...\ntime.sleep(600)")
    for _ in range(5):
        bench.check({"algorithm": "./stuck.py"})
    assert [job.state for job in bench.jobs] == ["cancelled"] * 4 + ["running"]


def test_a_histogram_counts_the_finite_values_and_leaves_text_alone():
    values = [*range(31), "inf"]
    commands.write("result.csv", "vertex,hops\n" + "".join(f"v,{value}\n" for value in values))
    histogram = histogram_of(Path("result.csv"))
    assert np.array_equal(histogram["counts"], [1] * 29 + [2]) and histogram["not_finite"] == 1
    assert histogram_of(Path(commands.write("result.csv", "vertex,kind\nv,hub\n"))) is None
