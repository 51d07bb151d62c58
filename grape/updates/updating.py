"""One batch: plan it, change the graph, and bring each watched query up to date."""

from collections.abc import Iterator
from contextlib import contextmanager

from grape.errors import GrapeError
from grape.updates.batch import UpdateBatch
from grape.updates.graph import ChangingGraph
from grape.updates.plan import Plan
from grape.updates.standing import StandingComputation, Step, clock


def update(
    graph: ChangingGraph, queries: dict[int, StandingComputation], batch: UpdateBatch
) -> dict[int, Step | GrapeError]:
    """Apply a batch, or refuse it. A query that then fails gives its error, and leaves `queries`."""
    steps: dict[int, Step | GrapeError] = {}

    @contextmanager
    def ending_on_failure(number: int) -> Iterator[None]:
        try:
            with graph.comm.together():
                yield
        except GrapeError as failure:
            del queries[number]
            steps[number] = failure

    began = clock()
    adds_up = any(query.needs.adds_up for query in queries.values())
    wants_edits = not queries or any(query.can_repair for query in queries.values())
    outcome, inserted = graph.prepare(batch, adds_up, wants_edits)
    for query in queries.values():
        query.check(batch, outcome.facts)
    for number, query in list(queries.items()):
        if isinstance(outcome, Plan) and query.awaits_take_over:
            with ending_on_failure(number):
                query.take_over_again()
    applied = graph.apply(outcome)
    del outcome
    editing = clock() - began

    for number, query in list(queries.items()):
        with ending_on_failure(number):
            steps[number] = query.step(applied, inserted, editing)
    return steps
