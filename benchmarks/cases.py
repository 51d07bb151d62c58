"""The command line that most comparisons share: some jobs, on each of some graphs."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import grape
from benchmarks import harness
from benchmarks.engine import Job
from benchmarks.graphs import Graph
from benchmarks.harness import Failed, Row, Table
from grape.plugin import registry
from grape.plugin.traits import Plugin

# These fix the amount of work, or keep it from growing faster than the graph.
PARAMETERS: dict[str, dict[str, Any]] = {
    **{name: {"iterations": 10} for name in ("cdlp", "eigenvector", "hits", "katz", "pagerank")},
    **{name: {"samples": 16} for name in ("betweenness", "closeness", "distances", "harmonic")},
    **{name: {"pattern": str(Path(__file__).with_name("triangle.csv"))} for name in ("simulation", "subgraph")},
    "walks": {"walks": 1, "length": 10},
}
BUILT_INS = sorted(registry.names("algorithm"))


def parser_for(description: str | None, jobs: list[str] | None = None) -> argparse.ArgumentParser:
    parser = harness.parser_for(description)
    parser.add_argument("graphs", nargs="+", help="files or datasets, with any options: web.parquet,directed kron:20")
    parser.add_argument("--shuffled", action="store_true", help="take each graph with its ids and rows shuffled too")
    parser.add_argument("--ranks", type=int, default=2, help="and a peer's threads; default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep generated and converted graphs there")
    if jobs:
        about_jobs = f"built-ins or files, with any parameters: mine.py kclique,k=5; default: {' '.join(jobs)}"
        parser.add_argument("--jobs", nargs="+", default=jobs, metavar="JOB", help=about_jobs)
    return parser


def evaluations_parser_for(description: str | None, jobs: list[str]) -> argparse.ArgumentParser:
    parser = parser_for(description, jobs)
    parser.add_argument("--loaded", action="store_true", help="repeat on one loaded graph, and not each from the file")
    return parser


def report(measure: Callable[[Job, Graph, argparse.Namespace], Iterable[Row]], arguments: argparse.Namespace) -> None:
    """Print the rows of each job on each graph. One that fails is named, and the others go on."""
    failed = []

    def each_job(graph: Graph, arguments: argparse.Namespace) -> Iterator[Row]:
        for text in arguments.jobs:
            try:
                job = job_on(graph, text)
                for row in measure(job, suited_to(job, graph), arguments):
                    yield {"job": Path(text).name} | row
            except (Failed, grape.GrapeError) as failure:
                print(f"{text} on {graph.name} failed: {failure}", file=sys.stderr)
                failed.append(text)

    report_graphs(each_job, arguments)
    sys.exit(f"{len(failed)} failed" if failed else 0)


def report_graphs(measure: Callable[[Graph, argparse.Namespace], Iterable[Row]], arguments: argparse.Namespace) -> None:
    table = Table()
    with tempfile.TemporaryDirectory(prefix="grape-") as temporary:
        scratch = Path(arguments.keep or temporary).resolve()
        scratch.mkdir(exist_ok=True)
        for text in arguments.graphs:
            original = Graph.named(*_with_options(text), scratch)
            for graph in [original, original.shuffled()] if arguments.shuffled else [original]:
                for row in measure(graph, arguments):
                    table.add({"graph": graph.name} | row)


def job_on(graph: Graph, text: str) -> Job:
    """A plugin that has a `source` starts from the graph's."""
    name, parameters = _with_options(text)
    plugin = registry.find("algorithm", name, Plugin)
    if any("source" in getattr(base, "__annotations__", ()) for base in plugin.__mro__):
        parameters = {"source": graph.ids[graph.source : graph.source + 1].tolist()[0]} | parameters
    return Job(name if name in BUILT_INS else str(Path(name).resolve()), PARAMETERS.get(name, {}) | parameters, text)


def suited_to(job: Job, graph: Graph) -> Graph:
    """A shuffled graph is given its directions first, so that its paths stay as long as they were."""
    if job.name == "cycles":  # it reads a file that does not say as directed
        return Graph(graph.name, graph.path, graph.options | {"directed": graph.facts.directed}, graph.folder)
    if job.name != "toposort":
        return graph
    return graph.original.acyclic().shuffled() if graph.original else graph.acyclic()


def _with_options(text: str) -> tuple[str, dict[str, Any]]:
    """The parts of a text such as `pagerank,weighted,damping=0.9`."""
    name, *settings = text.split(",")
    options: dict[str, Any] = {}
    for setting in settings:
        key, _, value = setting.partition("=")
        options[key] = value or True
        with suppress(json.JSONDecodeError):
            options[key] = json.loads(value)
    return name, options
