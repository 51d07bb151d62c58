"""This checkout's time over another install's, in the evaluation and, unless --loaded, in the whole command."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from benchmarks import cases
from benchmarks.engine import Job, ours
from benchmarks.graphs import Graph
from benchmarks.harness import Row, compared, race

TOLERATED = 1.05


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    setting = job, graph, arguments.ranks, arguments.loaded
    with ours(*setting) as this, ours(*setting, python=str(arguments.python.absolute())) as other:
        runs = race({"this": this, "other": other}, arguments.repeats)
    rows = {"evaluation": compared(runs)} | ({} if arguments.loaded else {"command": compared(runs, "whole")})
    for timed, row in rows.items():
        yield {"timed": timed} | row | {"verdict": "SLOWER" if row["ratio"] > TOLERATED else ""}


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(
        __doc__, ["sssp", "dijkstra", "bfs", "wcc", "pagerank", "cdlp", "lcc", "triangles"]
    )
    parser.add_argument(
        "--python", type=Path, required=True, help="the other install's, such as OTHER/.venv/bin/python"
    )
    cases.report(measure, parser.parse_args())
