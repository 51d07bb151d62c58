"""A race against a peer in the best of its set-ups."""

from argparse import Namespace
from collections.abc import Mapping

from benchmarks.engine import Job, answer_of, check_agreement, from_file, ours
from benchmarks.graphs import Graph
from benchmarks.harness import Contender, Row, compared, race

TRAVERSALS = ("sssp", "dijkstra", "bfs", "wcc")  # in these, a second core can cost a peer more than it gains
LONGEST_REPEATED = 8  # seconds. A peer's run that takes longer varies little, and is made only once


def core_counts(job: Job, cores: int) -> list[int]:
    return sorted({cores, 1} if job.name in TRAVERSALS else {cores}, reverse=True)


def versus(job: Job, graph: Graph, setups: Mapping[str, Contender], arguments: Namespace, whole: bool = False) -> Row:
    """Each set-up is tried once, and the fastest goes on. `whole` times both sides from the file to the answer."""
    figure = "whole" if whole else "seconds"
    trials = {name: contender() for name, contender in setups.items()}
    answers = {name: trial.answer for name, trial in trials.items() if trial.answer is not None}
    if answers:
        expected = answer_of(job, graph)
        for name, answer in answers.items():
            check_agreement(job, expected, answer, name)
    best = min(trials, key=lambda name: getattr(trials[name], figure))
    peer = setups[best] if getattr(trials[best], figure) <= LONGEST_REPEATED else lambda: trials[best]
    with ours(job, graph, arguments.ranks, arguments.loaded and not whole) as evaluation:
        contender = from_file(job, graph, arguments.ranks, output="answer.txt") if whole else evaluation
        return compared(race({"ours": contender, "theirs": peer}, arguments.repeats), figure) | {"peer": best}
