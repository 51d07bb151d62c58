"""Trying a repair on one case: after each batch, its answer must be that of a fresh run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grape.engine.observers.timeline import Timeline
from grape.engine.query import Query
from grape.errors import GrapeError
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.results.agreement import differs, sorted_listing
from grape.results.result import Result
from grape.tools.checking.cases import Case, Update, graphs_after
from grape.tools.checking.findings import Finding
from grape.updates.batch import REMOVE, SET, UpdateBatch
from grape.updates.graph import ChangingGraph
from grape.updates.repairing import ROUNDING
from grape.updates.standing import StandingComputation
from grape.updates.updating import update

NOT_REPAIRED = "the repaired answer is not that of a fresh run"


def try_updates(
    case: Case, partition: Partition, query: Query, options: RunOptions, fresh_answer: Callable[[Any], Result]
) -> None:
    """`fresh_answer` takes a NetworkX graph."""
    comm, tolerance = Communicator(), query.plugin._traits.tolerance
    changing = ChangingGraph(partition, comm, ignores_weights=not query.needs.weights)
    watched = StandingComputation(query, options, False, changing, Timeline(comm))
    rows = _plain(watched.answer().gathered(comm))["the row of"]
    for number, (updates, changed_graph) in enumerate(zip(case.batches, graphs_after(case), strict=True), 1):
        step = update(changing, {0: watched}, _batch(updates))[0]
        if isinstance(step, GrapeError):
            raise step
        found, expected = _plain(watched.answer().gathered(comm, listing=True)), _plain(fresh_answer(changed_graph))
        for part in found:
            if text := differs(found[part], expected[part], tolerance and max(tolerance, ROUNDING), part):
                raise Finding(NOT_REPAIRED, f"After batch {number}, repaired and run afresh, {text}.")
        if watched.is_by_vertex:
            rows |= watched.changes().gathered(comm).to_dict()
            if text := differs(rows, found["the row of"], 0.0, "the row of"):
                raise Finding("`altered` leaves out a row", f"After batch {number}, as reported and in fact, {text}.")


def _plain(answer: Result) -> dict[str, Any]:
    """With ids, since a repair has other indices than a fresh run."""
    rows = {} if answer._table is None else answer.to_dict()
    return {"the result": answer.value, "the row of": rows, "the sorted listing": sorted_listing(answer)}


def _batch(updates: tuple[Update, ...]) -> UpdateBatch:
    ends = np.array([update[:2] for update in updates], np.int64)
    weights = np.array([update.weight for update in updates], np.float64)
    return UpdateBatch.of(ends, weights, np.where(np.isnan(weights), REMOVE, SET))
