"""Milliseconds of the evaluation and megabytes on the links, on test hosts: plain, coded, and libgrape-lite.

Each host runs one rank with one thread. Every contender starts from fragments that it has saved, cut by hashing, and
each rank writes its own part of the answer. Starting MPI takes some 0.04 MB. A coded shuffle needs 3 hosts.
"""

import dataclasses
import json
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pyarrow import parquet

from benchmarks import cases
from benchmarks.engine import Job, answer_of, check_agreement, flags
from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Failed, Row, Run, execute, median, race
from benchmarks.peers import libgrape
from scripts.on_hosts import Hosts

GRAPE = [sys.executable, "-m", "grape"]


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    folder, expected = graph.folder, answer_of(job, graph)
    cut = graph.options | {"partitioner": "hash", "fragments": arguments.ranks, "output": "store"}
    execute([*GRAPE, "partition", graph.path, *flags(cut)], folder)
    files = {"output": "parts.parquet", "parts": True, "stats": "stats.json"}
    words = [*GRAPE, "run", job.name, "store", *flags(job.parameters | files)]
    sent: list[int] = []  # the bytes on the links in each job so far

    def launch(command: list[Any]) -> tuple[str, float]:
        before, began = hosts.bytes_sent(), time.perf_counter()
        process = hosts.start(["env", "--chdir", folder, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        printed = process.communicate()[0]
        if process.returncode:
            raise Failed(printed)
        sent.append(hosts.bytes_sent() - before)
        return printed, time.perf_counter() - began

    def ours(shuffle: str) -> Run:
        launch([*words, "--shuffle", shuffle])
        seconds = json.loads((folder / "stats.json").read_text())["seconds"]["evaluate"]
        answer = parquet.read_table(folder / "parts.parquet").sort_by("vertex")[1].to_numpy()
        return Run(seconds, stats={"sent": sent[-1]}, answer=answer)

    def theirs(opt: str) -> Run:
        settings = {"application": job.name, "app_concurrency": 1, "partitioner_type": "hash", "opt": opt}
        saved, program = folder / f"libgrape-{job.name}-{arguments.ranks}-hosts-{opt}", arguments.libgrape.resolve()
        run = libgrape.run(lambda command: launch([program, *command]), job, graph, settings, saved)
        return dataclasses.replace(run, stats={"sent": sent[-1]})

    shuffles = ("plain", "coded") if arguments.ranks >= 3 else ("plain",)
    contenders: dict[str, Contender] = {shuffle: partial(ours, shuffle) for shuffle in shuffles}
    if arguments.libgrape:
        contenders |= {f"libgrape-lite --opt={opt}": partial(theirs, opt) for opt in ("false", "true")}
    with Hosts(arguments.ranks, arguments.rate) as hosts:
        runs = race(contenders, arguments.repeats)
    for name, its in runs.items():
        check_agreement(job, expected, its[0].answer, name)
        yield {"contender": name, "ms": 1e3 * median(its), "MB": its[0].stats["sent"] / 1e6}


if __name__ == "__main__":
    parser = cases.parser_for(__doc__, ["bfs", "sssp", "wcc", "pagerank", "cdlp", "lcc"])
    parser.add_argument("--libgrape", type=Path, help="its run_app, built with the bundled MPICH")
    parser.add_argument("--rate", default="1gbit", help="of each link; default: 1gbit")
    cases.report(measure, parser.parse_args())
