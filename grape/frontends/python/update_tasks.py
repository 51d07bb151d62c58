"""What each rank does for `watch`, `update` and `save` of a loaded graph."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from grape.engine.observers.progress import showing_progress
from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.frontends.python.ranks import Held
from grape.frontends.python.tasks import result_of
from grape.graph.facts import Facts
from grape.graph.sorting import order_of
from grape.jobs.loading import parameter_values
from grape.jobs.resident import ResidentGraph
from grape.jobs.run import complete_stats
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.places import local_path
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.traits import Plugin
from grape.request import GraphRequest, RunRequest
from grape.results.result import Result
from grape.results.rows import rows_at
from grape.storage.store import check_store_folder, save_store
from grape.updates import updating
from grape.updates.batch import UpdateBatch
from grape.updates.standing import StandingComputation, Step
from grape.updates.tables import UpdateReader


class QueryChanges(NamedTuple):
    """What a batch did to one query."""

    step: Step
    changes: Result
    whole: Result | None  # the answer, unless the last one and the changes make it up


def reader(comm: Communicator, held: Held, graph: Any) -> tuple[UpdateReader, list[Any] | None]:
    return held[graph].update_reader(), held[graph].changing.at_hand.vertex_map.nodes


def watch(
    comm: Communicator, held: Held, graph: Any, number: int, request: RunRequest, for_another_process: bool
) -> tuple[Result, Result]:
    resident: ResidentGraph = held[graph]
    plugin = registry.find("algorithm", request.algorithm, Plugin)
    if not issubclass(plugin, Algorithm):
        raise GrapeError(f"{plugin.__name__} is a reducer, which cannot be watched. Run it after each update")
    timeline, notes, options = Timeline(comm), list[str](), request.results
    with showing_progress(timeline, shown=options.progress):
        values = parameter_values(plugin, replace(request, graph=GraphRequest(resident)))
        query = resident.query(plugin, values, request.running.seed, notes)
        watched = StandingComputation(query, request.running, options.listing, resident.changing, timeline)
    answer = watched.answer_with_stats()
    answer.notes = notes + answer.notes
    complete_stats(answer, plugin, request, timeline)
    as_result = partial(result_of, options=options, comm=comm, for_another_process=for_another_process)
    first = as_result(answer)
    resident.watched[number], held[graph, number] = watched, as_result
    return first, _changes(watched, as_result, None)


def unwatch(comm: Communicator, held: Held, graph: Any, number: int) -> None:
    held[graph].watched.pop(number, None)
    held.pop((graph, number), None)


def update(
    comm: Communicator, held: Held, graph: Any, batch: UpdateBatch, wanted: set[int]
) -> tuple[Facts, dict[int, QueryChanges | GrapeError], str | None]:
    """Also gives the advice to partition again, if it is time. A query that is not `wanted` has ended in a failure."""
    for number in held[graph].watched.keys() - wanted:
        unwatch(comm, held, graph, number)
    changing, queries, news = held[graph].changing, held[graph].watched, dict[int, QueryChanges | GrapeError]()
    epochs = {number: watched.epoch for number, watched in queries.items()}
    for number, step in updating.update(changing, queries, batch).items():
        if isinstance(step, GrapeError):
            news[number] = step
            unwatch(comm, held, graph, number)
            continue
        watched, as_result = queries[number], held[graph, number]
        changes_suffice = step.incremental and watched.is_by_vertex and watched.epoch == epochs[number]
        whole = None if changes_suffice else as_result(watched.answer())
        news[number] = QueryChanges(step, _changes(watched, as_result, whole), whole)
    return changing.at_hand.facts, news, changing.drift.advice(changing.at_hand)


def save(comm: Communicator, held: Held, graph: Any, folder: Place) -> None:
    if held[graph].partition.vertex_map.nodes is not None:
        raise GrapeError("a store names vertices by integers or by text, and this graph's are other objects")
    path = local_path(folder, "a store")
    check_store_folder(path)
    save_store(held[graph].partition, path, comm, held[graph].schema)


def _changes(watched: StandingComputation, as_result: Callable[..., Result], whole: Result | None) -> Result:
    """Rows for vertices are sorted here, so that with `gather=False` each stays where the vertex's last row is."""
    ids = whole._ids if whole is not None and watched.is_by_vertex else None
    changes = as_result(watched.changes(ordered=not watched.is_by_vertex), ids=ids)
    if watched.is_by_vertex and changes._table:
        changes._table = rows_at(changes._table, order_of(changes._table["vertex"].values))
    return changes
