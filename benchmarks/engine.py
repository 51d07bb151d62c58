"""This engine as a contender, from this checkout or another install, and the check of answers against its own."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyarrow import parquet

from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Failed, Run, execute
from grape.mpi.launcher import mpirun

COUNTS = ("triangles", "bridges", "articulation", "cycles")
UNREACHED = 1e18  # the peers spell it as the largest integer or float
# Loads a graph, and answers each line of input with the statistics of one more run.
_SERVER = """
import json, sys, grape
name, parameters, path, options = json.loads(sys.argv[1])
with grape.load(path, **options) as graph:
    for _ in sys.stdin:
        result = grape.run(name, graph, gather=False, progress=False, **parameters)
        print(json.dumps(result.stats | {"result": result.value}, default=str), flush=True)
"""


@dataclass(frozen=True)
class Job:
    """A built-in's name or a plugin's file, with its parameters."""

    name: str
    parameters: dict[str, Any]
    text: str = ""  # as it was typed

    def given(self, **parameters: Any) -> "Job":
        return Job(self.name, self.parameters | parameters)


def flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else "--undirected" if name == "directed" else f"--no-{flag}")
        else:
            words.append(f"--{flag}={','.join(map(str, value)) if isinstance(value, list) else value}")
    return words


def command(words: list[Any], ranks: int, folder: Path, python: str = sys.executable) -> Contender:
    """Any of the engine's commands that has `--stats`, in new processes."""

    def run() -> Run:
        launcher = mpirun(ranks) if ranks > 1 else []
        _, whole = execute([*launcher, python, "-m", "grape", *words, "--stats", "stats.json"], folder)
        stats = json.loads((folder / "stats.json").read_text())
        return Run(stats["seconds"]["evaluate"], whole, stats)

    return run


def from_file(job: Job, graph: Graph, ranks: int, python: str = sys.executable, **more: Any) -> Contender:
    words = ["run", job.name, graph.path, *flags(graph.options | job.parameters | more)]
    return command(words, ranks, graph.folder, python)


@contextmanager
def ours(job: Job, graph: Graph, ranks: int, loaded: bool, python: str = sys.executable) -> Iterator[Contender]:
    """Each run starts from the file, or with `loaded` all share one graph on ranks that sleep between their turns."""
    if not loaded:
        yield from_file(job, graph, ranks, python)
        return
    request = json.dumps([job.name, job.parameters, str(graph.path), graph.options | {"ranks": ranks}])
    words, pipe, log = [python, "-c", _SERVER, request], subprocess.PIPE, graph.folder / "server.log"
    with log.open("w") as errors:
        server = subprocess.Popen(words, bufsize=0, stdin=pipe, stdout=pipe, stderr=errors, cwd=graph.folder)

    def run() -> Run:
        assert server.stdin and server.stdout
        server.stdin.write(b"\n")
        if not (line := server.stdout.readline()):
            raise Failed(log.read_text().strip().rpartition("\n")[2])
        stats = json.loads(line)
        return Run(stats["seconds"]["evaluate"], stats=stats)

    with server:
        yield run


def answer_of(job: Job, graph: Graph) -> NDArray[Any]:
    """A count, the weight of a forest, or else the first column."""
    if job.name in COUNTS:
        return np.array([from_file(job, graph, 1)().stats["result"]])
    stats = from_file(job, graph, 1, output="answer.parquet")().stats
    if job.name == "msf":
        return np.array([stats["result"]["weight"]])
    return parquet.read_table(graph.folder / "answer.parquet")[1].to_numpy()


def check_agreement(job: Job, expected: NDArray[Any], found: NDArray[Any], contender: str) -> None:
    def comparable(answer: NDArray[Any]) -> NDArray[Any]:
        if job.name in ("wcc", "scc", "cdlp"):  # any names for the groups will do
            groups = np.unique_all(answer)
            return groups.indices[groups.inverse_indices]
        return np.where(answer < UNREACHED, answer, np.inf)

    tolerance = 1e-4 if job.name in ("pagerank", "lcc") else 1e-12
    if len(found) != len(expected) or not np.allclose(comparable(found), comparable(expected), tolerance, atol=0):
        raise Failed(f"{contender} gives another answer")
