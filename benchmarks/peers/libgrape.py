"""Our evaluation over libgrape-lite's, and for `sssp` also our time from the file to the answer over its own.

`dijkstra` meets its `sssp_auto`, which is the same textbook method.
"""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Row, Run, execute
from benchmarks.peers.best import TRAVERSALS, core_counts, versus
from grape.mpi.launcher import mpirun

TUNINGS = ("plain", "opt")


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    def setup(ranks: int, threads: int, kind: str, from_text: bool = False) -> tuple[str, Contender]:
        label, program = f"{ranks} x {threads} {kind}", arguments.libgrape.resolve()
        application = ("sssp" if job.name == "dijkstra" else job.name) + ("_auto" if kind == "auto" else "")
        settings = {"application": application, "app_concurrency": threads, "load_concurrency": threads}
        saved = None if from_text else graph.folder / f"libgrape-{application}-{ranks}-{kind}"

        def launch(command: list[Any]) -> tuple[str, float]:
            return execute([*mpirun(ranks), program, *command], graph.folder)

        contender = partial(run, launch, job, graph, settings | {"opt": str(kind == "opt").lower()}, saved)
        return f"libgrape-lite, {label}{', file to answer' if from_text else ''}", contender

    counts = core_counts(job, arguments.ranks)
    tuned = [setup(1, threads, kind) for threads in counts for kind in TUNINGS if job.name != "dijkstra"]
    textbook = [setup(ranks, 1, "auto") for ranks in counts if job.name in TRAVERSALS]
    yield versus(job, graph, dict(tuned + textbook), arguments)
    if job.name == "sssp":
        layouts = (1, arguments.ranks), (arguments.ranks, 1)
        from_text = [setup(ranks, threads, kind, from_text=True) for ranks, threads in layouts for kind in TUNINGS]
        yield versus(job, graph, dict(from_text), arguments, whole=True)


def run(
    launch: Callable[[list[Any]], tuple[str, float]], job: Job, graph: Graph, settings: Row, saved: Path | None
) -> Run:
    """It starts from the text, or from the fragments in `saved`, which it writes first if they are not there."""
    text, iterations = graph.numbered_text, job.parameters.get("iterations", 0)
    files = {"efile": text, "vfile": text.with_suffix(".v"), "out_prefix": graph.folder}
    parameters = {"sssp_source": graph.source, "bfs_source": graph.source, "pr_mr": iterations, "cdlp_mr": iterations}
    direction = {"directed": str(graph.facts.directed).lower()}
    command = [f"--{name}={value}" for name, value in (files | parameters | direction | settings).items()]
    if saved:
        command.append(f"--serialization_prefix={saved}")
        if not saved.exists():
            saved.mkdir()
            launch([*command, "--serialize"])
        command.append("--deserialize")
    printed, whole = launch(command)
    parts = list(graph.folder.glob("result_frag_*"))
    rows = np.concatenate([np.loadtxt(part, ndmin=2) for part in parts])
    for part in parts:
        part.unlink()
    return Run(float(re.findall(r"run algorithm: (\S+) sec", printed)[0]), whole, answer=rows[rows[:, 0].argsort(), 1])


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(__doc__, [*TRAVERSALS, "pagerank", "cdlp", "lcc"])
    parser.add_argument("--libgrape", type=Path, required=True, help="its run_app, built for this environment's MPI")
    cases.report(measure, parser.parse_args())
