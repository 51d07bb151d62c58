"""The evaluation on one rank over that on several. Above 1, the ranks help."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks import cases
from benchmarks.engine import Job, ours
from benchmarks.graphs import Graph
from benchmarks.harness import Row, compared, race


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    with ours(job, graph, 1, arguments.loaded) as one, ours(job, graph, arguments.ranks, arguments.loaded) as several:
        runs = race({"alone": one, f"{arguments.ranks} ranks": several}, arguments.repeats)
    yield compared(runs) | {
        "supersteps": " and ".join(f"{theirs[0].stats['supersteps']:,}" for theirs in runs.values())
    }


if __name__ == "__main__":
    cases.report(measure, cases.evaluations_parser_for(__doc__, cases.BUILT_INS).parse_args())
