"""Seconds from starting the program to the written answer, by stage, and the largest rank's peak memory.

With --shuffled, a shuffled graph takes turns with its original, and the ratio is its time over that one's.
"""

import statistics
from argparse import Namespace
from collections.abc import Iterator

from benchmarks import cases
from benchmarks.engine import Job, from_file
from benchmarks.graphs import Graph
from benchmarks.harness import Row, compared, median, race

STAGES = ("load", "partition", "evaluate", "write")


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    rivals = {"seconds": (job, graph)}
    if graph.original:
        rivals["original"] = cases.job_on(graph.original, job.text), graph.original
    contenders = {name: from_file(*case, arguments.ranks, output=arguments.output) for name, case in rivals.items()}
    runs = race(contenders, arguments.repeats)
    stats = [run.stats for run in runs["seconds"]]
    yield {
        "seconds": median(runs["seconds"], "whole"),
        "ratio": compared(runs, "whole")["ratio"] if graph.original else 1.0,
        **{stage: statistics.median(one["seconds"][stage] for one in stats) for stage in STAGES},
        "peak MB": statistics.median(one["peak_rss_mb"] for one in stats),
        "result": f"{stats[0].get('result', '')!s:.80}",
    }


if __name__ == "__main__":
    parser = cases.parser_for(__doc__, ["sssp"])
    parser.add_argument("--output", default="answer.csv", metavar="NAME", help="for its format; default: answer.csv")
    cases.report(measure, parser.parse_args())
