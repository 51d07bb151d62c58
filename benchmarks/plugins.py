"""A plugin's evaluation over that of the built-in that gives the same answer."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks import cases
from benchmarks.engine import Job, answer_of, check_agreement, ours
from benchmarks.graphs import Graph
from benchmarks.harness import Row, compared, race


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    built_in = cases.job_on(graph, arguments.over)
    check_agreement(built_in, answer_of(built_in, graph), answer_of(job, graph), "the plugin")
    setting = graph, arguments.ranks, arguments.loaded
    with ours(job, *setting) as plugin, ours(built_in, *setting) as tuned:
        yield compared(race({"plugin": plugin, arguments.over: tuned}, arguments.repeats))


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(__doc__, ["dijkstra"])
    parser.add_argument("--over", default="sssp", metavar="JOB", help="default: sssp")
    cases.report(measure, parser.parse_args())
