"""One batch: plan it, change the graph, and bring each watched query up to date."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from grape.errors import GrapeError
from grape.kernels.kernel import Kernel
from grape.updates.batch import UpdateBatch
from grape.updates.graph import ChangingGraph
from grape.updates.watched import Step, WatchedQuery


def update(graph: ChangingGraph, queries: dict[int, WatchedQuery], batch: UpdateBatch) -> dict[int, Step | GrapeError]:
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

    began = _clock()
    adds_up = any(query.needs.adds_up for query in queries.values())
    plan = graph.plan(batch, adds_up, wants_edits=not queries or any(query.can_repair for query in queries.values()))
    for query in queries.values():
        query.check(plan)
    inserted = plan.made_on.vertex_map.positions_among(plan.vertices, plan.arrivals)
    for number, query in list(queries.items()):
        if plan.fits and query.awaits_take_over:
            with ending_on_failure(number):
                query.take_over_again()
    applied = graph.apply(plan)
    del plan
    editing = _clock() - began

    for number, query in list(queries.items()):
        began = _clock()
        with ending_on_failure(number):
            steps[number] = query.step(applied, inserted)._replace(seconds=editing + _clock() - began)
    return steps


def _clock() -> float:
    """It stands still while this rank compiles."""
    return time.perf_counter() - Kernel.seconds
