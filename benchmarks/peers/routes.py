"""`distances` between drawn sources and targets over SciPy's, and one rank over several. With --gap, `betweenness`.

SciPy searches the whole graph from each source, on one thread. The copy of the graph that each rank gets is made once
for a loaded graph, and is not part of the evaluation, so its seconds stand beside the ratios.
"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyarrow import parquet
from scipy.sparse import csgraph

from benchmarks import cases
from benchmarks.engine import Job, check_agreement, from_file, ours
from benchmarks.graphs import Graph
from benchmarks.harness import Row, compared, median, race, timed
from benchmarks.peers import gap
from benchmarks.peers.best import LONGEST_REPEATED


def measure(job: Job, graph: Graph, arguments: Namespace) -> Iterator[Row]:
    if job.name == "betweenness":
        yield from gap.measure(job, graph, arguments) if arguments.gap else ()
        return
    generator = np.random.default_rng(0)
    sources, targets = (np.sort(generator.choice(len(graph.ids), arguments.size, replace=False)) for _ in range(2))
    job = Job(job.name, {"sources": graph.ids[sources].tolist(), "targets": graph.ids[targets].tolist()})
    matrix = graph.matrix
    peer = timed(lambda: np.concatenate([csgraph.dijkstra(matrix, indices=s)[targets] for s in sources]), np.asarray)
    trial, checked = peer(), from_file(job, graph, arguments.ranks, output="answer.parquet")()
    found = parquet.read_table(graph.folder / "answer.parquet")["distance"].to_numpy()
    assert trial.answer is not None
    check_agreement(job, found, trial.answer[trial.answer < np.inf], "SciPy")
    theirs = peer if trial.seconds <= LONGEST_REPEATED else lambda: trial
    with ours(job, graph, arguments.ranks, arguments.loaded) as many, ours(job, graph, 1, arguments.loaded) as one:
        runs = race({"ours": many, "theirs": theirs, "one": one}, arguments.repeats)
    yield compared({name: runs[name] for name in ("ours", "theirs")}) | {
        "peer": "SciPy",
        "one rank over ours": median(runs["one"]) / median(runs["ours"]),
        "cut and copy": checked.stats["seconds"]["partition"],
    }


if __name__ == "__main__":
    parser = cases.evaluations_parser_for(__doc__, ["distances", "betweenness"])
    parser.add_argument("--size", type=int, default=200, help="sources, and as many targets; default: %(default)s")
    parser.add_argument("--gap", type=Path, metavar="FOLDER", help="where you have built GAP's programs")
    cases.report(measure, parser.parse_args())
