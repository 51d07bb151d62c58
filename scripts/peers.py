"""How the benchmark runs each contender, and reads its time and answer."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from pyarrow import csv
from scipy.sparse import csgraph

from grape.transport.launcher import mpirun

ALGORITHMS = ["sssp", "dijkstra", "bfs", "wcc", "pagerank", "cdlp", "lcc", "triangles", "betweenness"]
TRAVERSALS = ("sssp", "dijkstra", "bfs", "wcc")  # in these, a second core can cost a peer more than it gains
ITERATIONS = 10
BETWEENNESS_SOURCES = 16
GAP_DELTAS = (2, 16, 64, 256, 1024)
UNREACHED = 1e18  # the peers spell it as the largest integer or float


class Measured(NamedTuple):
    evaluate: float
    whole: float | None = None  # from starting the program to the written answer
    peak_mb: float | None = None
    answer: NDArray[Any] | None = None  # in the order of the ids


def execute(command: list[Any], cwd: Path | None = None, **environment: str) -> tuple[str, float]:
    began = time.perf_counter()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, cwd=cwd, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr, time.perf_counter() - began


def core_counts(algorithm: str, cores: int) -> list[int]:
    """Those on which a peer is tried."""
    return sorted({1, cores}) if algorithm in TRAVERSALS else [cores]


def column_of(path: Path, number: int, dtype: str = "int64") -> NDArray[Any]:
    only = csv.ConvertOptions(include_columns=[f"f{number}"], column_types={f"f{number}": dtype})
    table = csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter=" "), only)
    return table[0].to_numpy()


def answer_in(paths: list[Path]) -> NDArray[Any]:
    ids = np.concatenate([column_of(path, 0) for path in paths])
    values = np.concatenate([column_of(path, 1, "float64") for path in paths])[ids.argsort()]
    return np.where(values > UNREACHED, np.inf, values)


@dataclass
class Case:
    """An undirected, weighted graph in LDBC's layout, with ids from 0 up."""

    path: Path
    source: int
    betweenness_sources: list[int] | None = None  # those that GAP draws, if it takes part

    @cached_property
    def ids(self) -> NDArray[Any]:
        return np.sort(column_of(self.path.with_suffix(".v"), 0))

    @cached_property
    def matrix(self) -> Any:
        number = np.zeros(self.ids[-1] + 1, np.int32)
        number[self.ids] = np.arange(len(self.ids))
        a, b, weights = (
            number[column_of(self.path, 0)],
            number[column_of(self.path, 1)],
            column_of(self.path, 2, "float64"),
        )
        # Adding a matrix to its transpose would drop the edges of weight 0.
        entries = np.r_[weights, weights], (np.r_[a, b], np.r_[b, a])
        return scipy.sparse.csr_array(entries, shape=(len(self.ids),) * 2)

    @cached_property
    def networkit(self) -> Any:
        import networkit

        half = scipy.sparse.triu(self.matrix).tocoo()
        graph = networkit.Graph(len(self.ids), weighted=True)
        graph.addEdges((half.data, (half.row.astype(np.uint64), half.col.astype(np.uint64))))
        return graph


class Contender:
    name: str

    def variants(self, algorithm: str, cores: int) -> list["Contender"]:
        """The settings in which it can run this algorithm on up to so many cores."""
        raise NotImplementedError

    def run(self, case: Case, algorithm: str) -> Measured:
        raise NotImplementedError


class Ours(Contender):
    def __init__(self, scratch: Path, ranks: int) -> None:
        self.scratch, self.ranks, self.name = scratch, ranks, f"ours, {ranks} rank(s)"

    def run(self, case: Case, algorithm: str) -> Measured:
        output, stats = self.scratch / "ours.txt", self.scratch / "ours.json"
        flags: list[Any] = []
        if algorithm in ("sssp", "dijkstra", "bfs"):
            flags = ["--source", case.source]
        elif algorithm in ("pagerank", "cdlp"):
            flags = ["--iterations", ITERATIONS]
        elif algorithm == "betweenness" and case.betweenness_sources:
            flags = ["--sources", ",".join(map(str, case.betweenness_sources))]
        elif algorithm == "betweenness":
            flags = ["--samples", BETWEENNESS_SOURCES]
        command = [sys.executable, "-m", "grape", "run", algorithm, case.path, "--output", output, "--stats", stats]
        _, whole = execute([*mpirun(self.ranks), *command, *flags])
        figures = json.loads(stats.read_text())
        answer = np.array([figures["result"]]) if algorithm == "triangles" else answer_in([output])
        return Measured(figures["seconds"]["evaluate"], whole, figures["peak_rss_mb"], answer)


class SciPy(Contender):
    name = "SciPy"

    def variants(self, algorithm: str, cores: int) -> list[Contender]:
        return [self] if algorithm in ("sssp", "dijkstra", "wcc") else []

    def run(self, case: Case, algorithm: str) -> Measured:
        matrix, source, began = case.matrix, case.ids.searchsorted(case.source), time.perf_counter()
        # The matrix is symmetric already. Saying so would make SciPy transpose it, on the clock.
        if algorithm == "wcc":
            answer = csgraph.connected_components(matrix, connection="strong")[1]
        else:
            answer = csgraph.dijkstra(matrix, indices=source)
        return Measured(time.perf_counter() - began, answer=answer)


@dataclass
class NetworKit(Contender):
    threads: int = 1

    def __post_init__(self) -> None:
        self.name = f"NetworKit, {self.threads} thread(s)"

    def variants(self, algorithm: str, cores: int) -> list[Contender]:
        if algorithm not in ("sssp", "bfs", "wcc", "lcc") or not importlib.util.find_spec("networkit"):
            return []
        return [NetworKit(threads) for threads in core_counts(algorithm, cores)]

    def run(self, case: Case, algorithm: str) -> Measured:
        import networkit as nk

        nk.setNumberOfThreads(self.threads)
        graph, source, began = case.networkit, int(case.ids.searchsorted(case.source)), time.perf_counter()
        if algorithm == "wcc":
            job = nk.components.ParallelConnectedComponents(graph).run()
            return Measured(time.perf_counter() - began, answer=np.array(job.getPartition().getVector()))
        if algorithm == "lcc":
            job = nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run()
            return Measured(time.perf_counter() - began, answer=np.array(job.scores()))
        job = (nk.distance.Dijkstra if algorithm == "sssp" else nk.distance.BFS)(graph, source, storePaths=False).run()
        seconds, lengths = time.perf_counter() - began, np.array(job.getDistances())
        return Measured(seconds, answer=np.where(lengths > UNREACHED, np.inf, lengths))


@dataclass
class Libgrape(Contender):
    """It loads its own serialised fragments from `converted`, but for the set-ups that race from file to answer."""

    scratch: Path
    converted: Path
    program: Path
    threads_only: bool = False
    ranks: int = 1
    threads: int = 1
    opt: bool = False
    auto: bool = False  # its plain PIE version, which is the textbook method
    from_text: bool = False

    def __post_init__(self) -> None:
        self.name = f"libgrape-lite, {self.ranks} x {self.threads} thread(s)"
        if self.opt:
            self.name += " --opt"
        if self.auto:
            self.name += " auto"
        if self.from_text:
            self.name += ", text"

    def variants(self, algorithm: str, cores: int) -> list[Contender]:
        if algorithm in ("triangles", "betweenness"):
            return []
        plain: list[Contender] = [replace(self, ranks=ranks, auto=True) for ranks in sorted({1, cores})]
        if algorithm == "dijkstra":  # against the same method
            return plain
        layouts = {(1, threads) for threads in core_counts(algorithm, cores)}
        if not self.threads_only:
            layouts.add((cores, 1))
        tuned: list[Contender] = [
            replace(self, ranks=ranks, threads=threads, opt=opt)
            for ranks, threads in sorted(layouts)
            for opt in (False, True)
        ]
        if algorithm == "sssp":
            for ranks, threads in sorted({(1, cores), (cores, 1)}):
                tuned += [replace(self, ranks=ranks, threads=threads, opt=opt, from_text=True) for opt in (False, True)]
        return tuned + plain if algorithm in TRAVERSALS else tuned

    def run(self, case: Case, algorithm: str) -> Measured:
        application = "sssp" if algorithm == "dijkstra" else algorithm
        flags = {
            "application": f"{application}_auto" if self.auto else application,
            "efile": case.path.name,
            "vfile": case.path.with_suffix(".v").name,
            "serialization_prefix": self.converted,
            "out_prefix": self.scratch,
            "sssp_source": case.source,
            "bfs_source": case.source,
            "pr_mr": ITERATIONS,
            "cdlp_mr": ITERATIONS,
            "app_concurrency": self.threads,
            "load_concurrency": self.threads,
            "opt": str(self.opt).lower(),
        }
        command = [*mpirun(self.ranks), self.program, *(f"--{name}={value}" for name, value in flags.items())]
        whole = None
        if self.from_text:
            printed, whole = execute(command, cwd=case.path.parent)
        else:
            printed = self._from_serialised(command) or execute([*command, "--serialize"], cwd=case.path.parent)[0]
        answer = answer_in([self.scratch / f"result_frag_{rank}" for rank in range(self.ranks)])
        return Measured(float(re.findall(r"run algorithm: (\S+) sec", printed)[0]), whole, answer=answer)

    def _from_serialised(self, command: list[Any]) -> str | None:
        """None if it has no fragments of the type that it needs. It then fails at once, as the text is not here."""
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run([*map(str, command), "--deserialize"], capture_output=True, text=True, cwd=empty)
        printed = done.stdout + done.stderr
        return None if done.returncode or "Serialization not exists" in printed else printed


@dataclass
class Gap(Contender):
    """It writes no answers, so only its count of triangles is compared."""

    converted: Path
    folder: Path
    threads: int = 1
    delta: int = 0

    def __post_init__(self) -> None:
        self.name = f"GAP, {self.threads} thread(s)"
        if self.delta:
            self.name += f", delta {self.delta}"

    def variants(self, algorithm: str, cores: int) -> list[Contender]:
        if algorithm in ("dijkstra", "cdlp", "lcc"):
            return []
        deltas = GAP_DELTAS if algorithm == "sssp" else (0,)
        counts = core_counts(algorithm, cores)
        return [replace(self, threads=threads, delta=delta) for threads in counts for delta in deltas]

    def betweenness_sources(self, case: Case) -> list[int]:
        """It draws the same ones in every run, and names them when it logs."""
        log = self.converted / f"{case.path.stem}.bc-log"
        if not log.exists():
            graph = self._graph(case, weighted=False)
            log.write_text(execute([self.folder / "bc", "-l", "-i", BETWEENNESS_SOURCES, "-f", graph, "-n", 1])[0])
        return [int(source) for source in re.findall(r"Source\D*(\d+)", log.read_text())]

    def _graph(self, case: Case, weighted: bool) -> Path:
        graph = self.converted / f"{case.path.stem}.{'wsg' if weighted else 'sg'}"
        if not graph.exists():
            text = graph.with_suffix(".wel")
            text.symlink_to(case.path.resolve())
            execute([self.folder / "converter", "-s", "-f", text, "-wb" if weighted else "-b", graph])
            text.unlink()
        return graph

    def run(self, case: Case, algorithm: str) -> Measured:
        graph = self._graph(case, weighted=algorithm == "sssp")
        commands: dict[str, list[Any]] = {
            "sssp": ["sssp", "-r", case.source, "-d", self.delta],
            "bfs": ["bfs", "-r", case.source],
            "wcc": ["cc"],
            "pagerank": ["pr", "-i", ITERATIONS, "-t", 0],
            "triangles": ["tc", "-a"],
            "betweenness": ["bc", "-i", BETWEENNESS_SOURCES],
        }
        command = commands[algorithm]
        program = self.folder / str(command[0])
        printed, _ = execute([program, *command[1:], "-f", graph, "-n", 1], OMP_NUM_THREADS=str(self.threads))
        count = re.findall(r"(\d+) triangles", printed)
        return Measured(
            float(re.findall(r"Average Time:\s+(\S+)", printed)[0]), answer=np.array(count, int) if count else None
        )
