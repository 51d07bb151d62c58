"""Our evaluation over that of the GAP benchmark suite, on as many threads as we have ranks, and in a traversal on one.

GAP writes no answers, so only its count of triangles is compared.
"""

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import cases
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Failed, Row, Run, execute
from benchmarks.peers.best import core_counts, versus

PROGRAMS = {"sssp": "sssp", "bfs": "bfs", "wcc": "cc", "pagerank": "pr", "triangles": "tc", "betweenness": "bc"}
DELTAS = (2, 16, 64, 256, 1024)  # for a mean weight of 128, and in proportion for a greater one
CLOCK_TICK = 1e-5  # GAP prints five decimals


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    gap = arguments.gap.resolve()
    command = [gap / PROGRAMS[job.name], "-n", 1, "-f", converted(job, graph, gap)]
    settings: dict[str, list[Any]] = {"": []}
    if job.name == "sssp":
        scale = max(1, round(graph.edges.weights.mean() / 128))
        settings = {f", delta {scale * delta}": ["-r", graph.source, "-d", scale * delta] for delta in DELTAS}
    elif job.name == "bfs":
        command += ["-r", graph.source]
    elif job.name == "pagerank":
        command += ["-i", job.parameters["iterations"], "-t", 0]
    elif job.name == "triangles":
        command += ["-a"]
    elif job.name == "betweenness":  # it draws the same sources in every run, and names them when it logs
        command += ["-i", job.parameters["samples"]]
        drawn = re.findall(r"Source\D*(\d+)", execute([*command, "-l"], graph.folder)[0])
        job = Job(job.name, {"sources": graph.ids[[int(source) for source in drawn]].tolist()})
    for threads in core_counts(job, arguments.ranks):
        setups = {
            f"GAP on {threads}{label}": partial(run, [*command, *flags], threads, graph.folder)
            for label, flags in settings.items()
        }
        yield versus(job, graph, setups, arguments)


def converted(job: Job, graph: Graph, gap: Path) -> Path:
    is_weighted, is_directed = job.name == "sssp", graph.facts.directed and job.name != "triangles"
    if is_weighted and graph.edges.weights.dtype.kind != "i":
        raise Failed("GAP takes only whole weights")
    path = graph.folder / f"gap-{'directed' if is_directed else 'undirected'}.{'wsg' if is_weighted else 'sg'}"
    if not path.exists():
        text = path.with_suffix(".wel")
        text.unlink(missing_ok=True)
        text.symlink_to(graph.numbered_text)
        direction = [] if is_directed else ["-s"]
        execute([gap / "converter", *direction, "-f", text, "-wb" if is_weighted else "-b", path], graph.folder)
    return path


def run(command: list[Any], threads: int, folder: Path) -> Run:
    printed, _ = execute(command, folder, OMP_NUM_THREADS=str(threads))
    seconds, count = re.findall(r"Average Time:\s+(\S+)", printed), re.findall(r"(\d+) triangles", printed)
    return Run(max(float(seconds[0]), CLOCK_TICK), answer=np.array(count, int) if count else None)


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(__doc__, list(PROGRAMS))
    parser.add_argument("--gap", type=Path, required=True, metavar="FOLDER", help="where you have built its programs")
    cases.report(measure, parser.parse_args())
