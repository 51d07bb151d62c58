"""What each rank does for `watch`, `update` and `save` of a loaded graph."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grape.engine.observers.progress import showing_progress
from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.frontends.python.ranks import Held
from grape.frontends.python.result import Result
from grape.frontends.python.tasks import taken_in
from grape.graph.facts import Facts
from grape.jobs.loading import parameter_values
from grape.jobs.outcome import Outcome
from grape.jobs.resident import ResidentGraph
from grape.jobs.run import report_of
from grape.mpi.communicator import Communicator
from grape.options import Place, ResultOptions
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.traits import Plugin
from grape.request import GraphRequest, RunRequest
from grape.results.answer import Gathered
from grape.results.batches import rows_at
from grape.storage.store import check_store_folder, save_store
from grape.updates import updating
from grape.updates.batch import UpdateBatch
from grape.updates.tables import UpdateReader
from grape.updates.watched import Step, WatchedQuery


class News(NamedTuple):
    """What a batch did to one query."""

    step: Step
    changes: Gathered
    whole: Gathered | None  # the answer, unless the last one and the changes make it up


def reader(comm: Communicator, held: Held, graph: Any) -> tuple[UpdateReader, list[Any] | None]:
    return held[graph].update_reader(), held[graph].changing.at_hand.vertex_map.nodes


def watch(
    comm: Communicator, held: Held, graph: Any, number: int, request: RunRequest, for_another_process: bool
) -> tuple[Result, Gathered]:
    resident: ResidentGraph = held[graph]
    plugin = registry.find("algorithm", request.algorithm, Plugin)
    if not issubclass(plugin, Algorithm):
        raise GrapeError(f"{plugin.__name__} is a reducer, which cannot be watched. Run it after each update")
    timeline, notes, options = Timeline(comm), list[str](), request.results
    with showing_progress(timeline, shown=options.progress):
        query = resident.query(
            plugin,
            parameter_values(plugin, replace(request, graph=GraphRequest(resident))),
            request.running.seed,
            notes,
        )
        standing = WatchedQuery(query, request.running, options.listing, resident.changing, timeline)
    stats = {"fragments": resident.fragments, "partitioner": resident.partition.partitioner}
    outcome = Outcome(resident.facts, standing.evaluation, stats, notes + standing.notes)
    result = Result(
        report_of(outcome, plugin, request, timeline), taken_in(standing.answer(), options, comm, for_another_process)
    )
    resident.watched[number] = standing
    held[graph, number] = options
    return result, _changes(standing, options, comm, for_another_process)


def unwatch(comm: Communicator, held: Held, graph: Any, number: int) -> None:
    held[graph].watched.pop(number, None)


def update(
    comm: Communicator, held: Held, graph: Any, batch: UpdateBatch, for_another_process: bool
) -> tuple[Facts, dict[int, News | GrapeError], str | None]:
    """Also gives the advice to partition again, if it is time."""
    changing, watched, news = held[graph].changing, held[graph].watched, dict[int, News | GrapeError]()
    epochs = {number: standing.epoch for number, standing in watched.items()}
    for number, step in updating.update(changing, watched, batch).items():
        if isinstance(step, GrapeError):
            news[number] = step
            continue
        standing, options, whole = watched[number], held[graph, number], None
        if not (step.incremental and standing.is_by_vertex and standing.epoch == epochs[number]):
            whole = taken_in(standing.answer(), options, comm, for_another_process)
        news[number] = News(step, _changes(standing, options, comm, for_another_process), whole)
    return changing.at_hand.facts, news, changing.drift.advice(changing.at_hand)


def save(comm: Communicator, held: Held, graph: Any, folder: Place) -> None:
    if held[graph].partition.vertex_map.nodes is not None:
        raise GrapeError("a store names vertices by integers or by text, and this graph's are other objects")
    check_store_folder(Path(folder))
    save_store(held[graph].partition, Path(folder), comm, held[graph].schema)


def _changes(standing: WatchedQuery, options: ResultOptions, comm: Communicator, for_another_process: bool) -> Gathered:
    """Rows for vertices are sorted here, so that with `gather=False` each stays where the vertex's last row is."""
    changes = taken_in(standing.changes(ordered=not standing.is_by_vertex), options, comm, for_another_process)
    if standing.is_by_vertex and changes.table:
        return replace(changes, table=rows_at(changes.table, np.argsort(changes.table["vertex"].values)))
    return changes
