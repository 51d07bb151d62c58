import datetime
import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import commands
import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from graphs import ALGORITHMS

import grape
from grape.engine.computation import Observer
from grape.engine.observers.timeline import Timeline
from grape.jobs.run import run_job
from grape.mpi.communicator import Communicator
from grape.plugin import registry
from grape.request import RunRequest
from grape.results.agreement import difference
from grape.storage import snapshot

KEPT = Path(__file__).parent / "checkpoint-version-1"
JOB = {"fragments": 4, "partitioner": "hash", "checkpoint": "saved", "checkpoint_every": 1}


class Crash(Exception):
    pass


def interrupted(algorithm, graph, after, parameters=None, **options):
    class Crasher(Observer):
        def after_superstep(self, computation, due):
            if computation.query.superstep > after:
                raise Crash

    with pytest.raises(Crash):
        run_job(RunRequest.of(algorithm, graph, parameters, **JOB | options), Timeline(Communicator()), [Crasher()])


TOO_SHORT = {"degree"}  # to be interrupted


def is_a_search(algorithm):
    """Those are saved between rounds of sources, which tests/engine/test_searches.py tries."""
    return issubclass(registry.registered("algorithm", algorithm), grape.Search)


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if not is_a_search(name) and name not in TOO_SHORT])
def test_every_built_in_resumes_from_anywhere_on_other_ranks_and_coded(algorithm):
    parameters = ALGORITHMS[algorithm]
    expected = grape.run(algorithm, "kron:6", fragments=4, partitioner="hash", **parameters)
    last = expected.stats["supersteps"] - 1
    for after, ranks, shuffle in (
        (1, 1, "plain"),
        (min(2, last), 3, "coded"),
        ((last + 1) // 2, 2, "plain"),
        (last, 1, "plain"),
    ):
        shutil.rmtree("saved", ignore_errors=True)
        interrupted(algorithm, "kron:6", after, parameters)
        options = JOB | {"resume": True, "shuffle": shuffle, "checkpoint_every": 1000}
        result = commands.run_on(ranks, algorithm, "kron:6", **options, **parameters)
        assert (result.stats["resumed_from"], result.stats["supersteps"]) == (after, last + 1)
        assert difference(expected, result, 1e-7) is None


class Keeper(grape.Algorithm):
    value = grape.Variable(np.int64, 0, grape.MAX, shape=2)
    total = grape.Aggregate(np.int64)

    def peval(self, g):
        self.kept = {
            "view": self.value[::-1, 1],
            "whole": self.value,
            "g": g,
            "add": self.total.add,
            "row": g.neighbors(0),
        }
        self.own = np.zeros(4)
        self.tail, self.double = self.own[2:], lambda x: 2 * x
        g.again()

    def inceval(self, g, changed):
        assert (
            self.kept["g"] is g
            and self.kept["whole"] is self.value
            and np.shares_memory(self.kept["row"], g.neighbors(0))
        )
        if g.superstep <= 3:
            self.kept["view"] += self.double(1)
            self.tail += 1
            self.kept["add"](1)
            g.again()

    def assemble(self, partials):
        return self.value[0].tolist(), self.own.tolist(), self.total.value


def test_views_and_references_come_back_as_such():
    interrupted(Keeper, "karate", 2)
    assert grape.run(Keeper, "karate", resume=True, **JOB).value == ([0, 6], [0, 0, 3, 3], 4)


def test_state_that_cannot_be_saved_is_named_at_the_first_superstep():
    class Locked(Keeper):
        def peval(self, g):
            self.guard = threading.Lock()

    with pytest.raises(grape.GrapeError, match=r"self\.guard cannot be saved"):
        grape.run(Locked, checkpoint="saved")


def test_a_checkpoint_of_version_1_still_resumes():
    shutil.copytree(KEPT, "saved")
    result = grape.run("sssp", "karate", source=0, resume=True, checkpoint="saved", partitioner="hash")
    assert result.stats["resumed_from"] == 2
    assert result.to_dict() == nx.single_source_dijkstra_path_length(nx.karate_club_graph(), 0)


def path_with_dates(edges):
    graph = nx.path_graph(edges + 1)
    nx.set_node_attributes(graph, {v: datetime.date(2020, 1, 1) + datetime.timedelta(v) for v in graph}, "x")
    return graph


def path_with_digit_ids(edges):
    return pa.table({"source": [str(v) for v in range(edges)], "target": [str(v + 1) for v in range(edges)]})


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("kept, path, edges", [("dates", path_with_dates, 39), ("digit-ids", path_with_digit_ids, 40)])
def test_version_1_resumes_on_a_graph_in_memory_that_now_has_other_types(kept, path, edges, ranks):
    shutil.copytree(KEPT.with_name("in-memory-version-1") / kept, "saved")
    job = {"iterations": 6, "fragments": 3, "checkpoint": "saved", "resume": True, "ranks": ranks}
    with pytest.raises(grape.GrapeError, match="another job: graph"):
        grape.run("pagerank", path(edges + 1), **job)
    result = grape.run("pagerank", path(edges), **job)
    assert result.stats["resumed_from"] == 6
    assert result.to_dict() == pytest.approx(grape.run("pagerank", nx.path_graph(edges + 1), iterations=6).to_dict())


@pytest.mark.parametrize("header", ["payer,payee", "userId,movieId", "author_id,paper_id"])
def test_version_2_resumes_on_a_table_whose_header_it_did_not_heed(header):
    shutil.copytree(KEPT.with_name("in-memory-version-2"), "saved")
    path = pa.table([list(range(40)), list(range(1, 41))], header.split(","))
    result = grape.run("pagerank", path, iterations=6, fragments=3, checkpoint="saved", resume=True)
    assert result.stats["resumed_from"] == 4
    assert result.to_dict() == pytest.approx(grape.run("pagerank", nx.path_graph(41), iterations=6).to_dict())


@pytest.mark.parametrize("loaded", [False, True])
def test_version_2_resumes_on_a_graph_in_memory_that_the_default_cuts_otherwise(loaded):
    shutil.copytree(KEPT.with_name("in-memory-version-2"), "saved")
    path = pa.table([list(range(40)), list(range(1, 41))], ["source", "target"])
    with mock.patch.multiple("grape_partitioners.auto", FEWEST_TO_CUT=0, BAND=0, MOST_LEAVING=1):
        graph = grape.load(path, fragments=3, directed=False) if loaded else path
        fresh = grape.run("pagerank", graph, iterations=6, fragments=3)
        result = grape.run("pagerank", graph, iterations=6, fragments=3, checkpoint="saved", resume=True)
    assert fresh.stats["partitioner"] == "auto (regions)" and result.stats["resumed_from"] == 4
    assert result.to_dict() == pytest.approx(fresh.to_dict())


def test_two_are_kept_and_a_damaged_newest_falls_back_to_the_one_before(capsys):
    interrupted("pagerank", "karate", 5)
    before, newest = sorted(Path("saved").glob("superstep-*"))
    (newest / "fragment-2.pickle").write_bytes(b"damaged")
    result = grape.run("pagerank", "karate", resume=True, **JOB)
    assert result.stats["resumed_from"] == 4 and newest.name in capsys.readouterr().err and before.name.endswith("4")
    assert result.to_dict() == pytest.approx(grape.run("pagerank", "karate").to_dict())


def test_a_full_disk_in_mid_write_loses_nothing(monkeypatch):
    interrupted("pagerank", "karate", 3)

    def full(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(grape.GrapeError, match="No space"):
        patch.setattr(snapshot._Checksummed, "write", full)
        grape.run("pagerank", "karate", resume=True, **JOB)
    assert grape.run("pagerank", "karate", resume=True, **JOB).stats["resumed_from"] == 3


def test_resuming_parses_nothing_and_refuses_another_job_by_what_differs():
    nx.write_edgelist(nx.path_graph(9), "g.txt", data=False)
    interrupted("sssp", "g.txt", 1, {"source": 1})
    same = {"algorithm": "sssp", "graph": "g.txt", "source": 1, "resume": True, **JOB}
    other = commands.write("h.txt", Path("g.txt").read_text().replace("7 8", "6 8"))
    for name, value in {
        "algorithm": "dijkstra",
        "graph": other,
        "source": 2,
        "directed": True,
        "fragments": 3,
        "resume": False,
    }.items():
        with pytest.raises(grape.GrapeError, match=name):
            grape.run(**same | {name: value})
    Path("g.txt").unlink()
    assert grape.run(**same).to_dict()[8] == 7


def test_with_no_checkpoint_yet_it_starts_over_and_says_so():
    assert "starts from the beginning" in commands.grape("run", "sssp", "--checkpoint", "saved", "--resume")
    commands.grape("run", "bfs", "--checkpoint", "saved", "--checkpoint-every", 1)  # the finished job gives way


SLOW = """
import os, time, numpy as np, grape

class Slow(grape.Algorithm):
    steps = grape.Variable(np.int64)

    def peval(self, g):
        open(f"rank-{os.getpid()}", "w").close()
        g.again()

    def inceval(self, g, changed):
        if os.path.exists("hurry"):
            g.stop()
        open("running", "w").close()
        time.sleep(0.05)
        self.steps[: g.inner] += 1
        g.again()
"""


@pytest.fixture
def slow_job():
    words = ["run", commands.write("slow.py", SLOW), "--ranks", "2", "--checkpoint", "saved", "--output", "out.csv"]
    command = [sys.executable, "-m", "grape", *words, "--restarts", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert commands.eventually(Path("running").exists)
            yield process, [int(path.name[5:]) for path in Path().glob("rank-*")]
        finally:
            process.terminate()


def test_sigterm_saves_at_the_next_boundary_and_the_lock_dies_with_the_job(slow_job):
    process, ranks = slow_job
    assert "another job" in commands.refused("run", "slow.py", "--checkpoint", "saved", "--resume")
    process.terminate()
    assert "saved after superstep" in process.communicate(timeout=60)[0] and process.returncode == 143
    assert commands.all_end(ranks)
    Path("hurry").touch()
    result = grape.run("slow.py", checkpoint="saved", resume=True)
    assert set(result.to_dict().values()) == {result.stats["resumed_from"]}


def test_ctrl_c_ends_all_ranks_and_leaves_no_output(slow_job):
    process, ranks = slow_job
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[0] and process.returncode == 130
    assert commands.all_end(ranks) and not list(Path().glob("*out.csv*"))


def test_a_killed_rank_is_restarted(slow_job):
    process, ranks = slow_job
    os.kill(ranks[0], signal.SIGKILL)
    assert commands.all_end(ranks)
    Path("hurry").touch()
    assert "Restart 1 of 1" in process.communicate(timeout=120)[0] and process.returncode == 0
    assert len(commands.rows("out.csv")) == 78


def test_an_error_in_the_input_is_not_retried():
    words = ["run", "sssp", "--source", "Nobody", "--ranks", 2, "--restarts", 3, "--checkpoint", "saved"]
    printed, status = commands.python("-m", "grape", *words)
    assert status == 1 and printed.count("Nobody") == 1 and "Restart" not in printed


def test_an_edit_to_a_file_that_the_plugin_imports_outdates_its_checkpoints():
    commands.grape("new", "mine.py")
    commands.write("mine.py", Path("mine.py").read_text() + "\nfrom aid import STEP\n")
    commands.write("aid.py", "STEP = 1")
    interrupted("mine.py", "karate", 1)
    commands.write("aid.py", "STEP = 2")
    with pytest.raises(grape.GrapeError, match="another job: algorithm"):
        grape.run("mine.py", "karate", resume=True, **JOB)


def test_a_graph_that_is_gone_must_have_the_name_that_it_had():
    nx.write_edgelist(nx.path_graph(9), "g.txt", data=False)
    interrupted("dijkstra", "g.txt", 1, vertices=commands.write("v.txt", "".join(f"{v}\n" for v in range(10))))
    Path("g.txt").unlink()
    for graph, vertices in (("typo.txt", "v.txt"), ("g.txt", "typo.txt"), ("g.txt", None)):
        with pytest.raises(grape.GrapeError, match=r"no such file.*another job"):
            grape.run("dijkstra", graph, vertices=vertices, resume=True, **JOB)
    assert grape.run("dijkstra", Path("g.txt").absolute(), vertices="v.txt", resume=True, **JOB).to_dict()[8] == 8


def test_the_engine_s_part_is_plain_named_arrays():
    interrupted(Keeper, "karate", 2)
    with np.load("saved/superstep-000000000002/fragment-0.npz", allow_pickle=False) as saved:
        assert sorted(saved) == ["aggregates/total", "altered/value", "variables/value"]
        assert saved["variables/value"][0].tolist() == [0, 2] and saved["aggregates/total"] == 4


def counter(version, **members):
    def count(self, g, changed=None):
        self.steps[: g.inner] += 1
        self.label = f"after {g.superstep}"
        g.again()
        if g.superstep == 4:
            g.stop()

    members = {"steps": grape.Variable(np.int32), "peval": count, "inceval": count} | members
    return type("Counter", (grape.Algorithm,), members, version=version)


def test_a_later_version_of_a_plugin_upgrades_its_checkpoint_or_refuses_it():
    def upgrade(self, g, version, attributes, variables, changed):
        assert (version, g.superstep, attributes["label"]) == (1, 2, "after 1") and (changed >= g.inner).all()
        self.steps = 100 * variables["steps"].view(np.int32)
        self.inceval(g, changed)

    interrupted(counter(1), "karate", 2)
    with pytest.raises(grape.GrapeError, match="another job: algorithm"):
        grape.run(counter(2), "karate", resume=True, **JOB)
    later = counter(2, steps=grape.Variable(np.float64), upgrade=upgrade)
    interrupted(later, "karate", 3, resume=True)
    with pytest.raises(grape.GrapeError, match="version was 2"):
        grape.run(counter(1), "karate", resume=True, **JOB)
    assert set(grape.run(later, "karate", resume=True, **JOB).to_dict().values()) == {203}


def test_a_parameter_that_came_after_the_checkpoint_must_keep_its_default():
    interrupted(counter(1), "karate", 2)
    later = counter(1, __annotations__={"stride": int}, stride=1, partial=lambda self, g: vars(self)["stride"])
    with pytest.raises(grape.GrapeError, match="--stride of the plugin was 1, and is now 2"):
        grape.run(later, "karate", stride=2, resume=True, **JOB)
    result = grape.run(later, "karate", resume=True, **JOB)
    assert (result.stats["resumed_from"], result.value) == (2, [1] * 4)
