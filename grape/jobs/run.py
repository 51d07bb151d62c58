"""One run of a plugin: load, partition, evaluate, write."""

import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

import numpy as np

from grape.compiling.kernel import Mode, running
from grape.errors import GrapeError
from grape.fragments.graph import Facts
from grape.jobs.binding import bind
from grape.jobs.bridge import either
from grape.jobs.loading import input_files, load_fragments
from grape.jobs.outcome import Outcome
from grape.jobs.request import RunRequest
from grape.jobs.resident import ResidentGraph
from grape.options import DEFAULT_REPLICAS, Request, ResultOptions
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, Column, Plugin
from grape.plugin.parameters import bound
from grape.plugin.reducer import Reducer
from grape.runtime.answer import Answer, flat, resolved
from grape.runtime.conduct import Breach, watch
from grape.runtime.fixpoint import Observer
from grape.runtime.timeline import Timeline
from grape.runtime.worker import Query, Worker
from grape.shuffles.replicated import check_replicas
from grape.writing.atomic import check_writable, json_ready, write_json
from grape.writing.tables import table_format, write_table


@dataclass
class Report:
    facts: Facts
    answer: Answer
    stats: dict[str, Any]
    notes: list[str]


def run_job(request: RunRequest, timeline: Timeline, observers: Sequence[Observer] = ()) -> Report:
    if isinstance(request, Request):  # BRIDGE
        request = RunRequest.of(request.algorithm, request.graph, request.parameters, **request.options)
    comm, options, results = timeline.comm, request.running, request.results
    plugin = registry.find("algorithm", request.algorithm, Plugin)
    values = bound(plugin, request.parameters)
    if options.debug and comm.size > 1:
        raise GrapeError("--debug runs in one process. Leave out mpirun and --ranks, and use --fragments")
    if results.output:
        table_format(results.output)
    inputs = [*input_files(request.graph), request.algorithm, *request.parameters.values()]
    check_writable([results.output, results.stats, options.profile], inputs, comm)
    if issubclass(plugin, Algorithm):
        outcome = _run_algorithm(plugin, values, request, timeline, observers)
    elif issubclass(plugin, Reducer):
        from grape.jobs.reduce import run_reducer

        outcome = run_reducer(plugin, values, either(request, run_reducer), timeline)
    else:
        raise GrapeError(f"{plugin.__name__} must derive from grape.Algorithm or grape.Reducer")
    evaluation, facts, answer = outcome.evaluation, outcome.facts, outcome.evaluation.answer
    notes = outcome.notes + evaluation.notes + [plugin._traits.note] * bool(plugin._traits.note)
    with timeline.stage("write"):
        notes += _write_answer(answer, results, timeline) if results.output else []
    stats = {
        "algorithm": registry.title(request.algorithm),
        "ranks": comm.size,
        **{name: getattr(facts, name) for name in ("vertices", "edges", "directed", "loops", "repeats")},
        "shuffle": options.shuffle,
        **{name: getattr(evaluation, name) for name in ("supersteps", "bytes_sent", "bytes_delivered")},
        "resumed_from": None,
        **outcome.stats,
        **timeline.totals(),
    }
    trace = timeline.trace() if options.profile else None
    if comm.rank == 0 and options.profile:
        write_json(options.profile, trace)
    if comm.rank == 0 and results.stats:
        write_json(results.stats, stats | ({"result": resolved(answer.value, answer.ids)} if answer.has_value else {}))
    return Report(facts, answer, stats, notes)


def _run_algorithm(
    plugin: type[Algorithm],
    values: dict[str, Any],
    request: RunRequest,
    timeline: Timeline,
    observers: Sequence[Observer],
) -> Outcome:
    options, notes = request.running, list[str]()
    if options.stream or options.budget:
        raise GrapeError("--stream and --budget are for reducers, and this plugin is a PIE algorithm")
    if options.shuffle != "plain":
        check_replicas(options.replicas or DEFAULT_REPLICAS, timeline.comm.size)
    with ExitStack() as stack:
        recovery = None
        if options.checkpoint:
            from grape.recovery.checkpoints import Recovery

            recovery = stack.enter_context(Recovery(plugin, either(request, Recovery.__init__), timeline, notes))
        saved = recovery.saved_partition() if recovery else None
        graph = (
            ResidentGraph(saved, timeline.comm) if saved else load_fragments(request.graph.for_plugin(plugin), timeline)
        )
        partition = graph.partition
        query = Query(plugin, bind(plugin, values, partition.catalog, notes), options.seed)
        if recovery:
            recovery.begin(query, partition)
        told = set()

        def warn(breach: Breach) -> None:
            if breach[:2] not in told:
                told.add(breach[:2])
                print(f"grape: warning: {breach.text}", file=sys.stderr)

        def prepare(workers: list[Worker]) -> int | None:
            if options.debug:
                watch(workers[0], partition.catalog.ids, warn)
            return recovery.restore(workers) if recovery else None

        with running(Mode.INTERPRETED if options.debug else Mode.COMPILED):
            watching = [*observers, recovery] if recovery else observers
            evaluation = graph.evaluate(query, options, timeline, watching, prepare)
    stats = {"fragments": partition.ownership.fragments, "partitioner": partition.partitioner}
    return Outcome(partition.catalog.facts, evaluation, stats | (recovery.stats() if recovery else {}), notes)


def _write_answer(answer: Answer, options: ResultOptions, timeline: Timeline) -> list[str]:
    assert options.output is not None
    comm = timeline.comm
    if answer.listing or answer.table:
        batches = answer.listing() if answer.listing else answer.table.batches()  # type: ignore[union-attr]
        return write_table(options.output, map(flat, batches), answer.ids, comm, options.exact_ids)
    if not answer.has_value:
        raise GrapeError(f"{options.output}: the plugin has no result to write. Give it a variable, or assemble")
    value = resolved(answer.value, answer.ids)
    if table_format(options.output) == ".json":
        if comm.rank == 0:
            write_json(options.output, value)
        return []
    mine = [_value_rows(value)] if comm.rank == 0 else []
    return write_table(options.output, iter(mine), None, comm, options.exact_ids)


def _value_rows(value: Any) -> dict[str, Column]:
    """A value as a table: a row for each entry of a dictionary or list, else one row."""

    def column(items: list[Any]) -> Column:
        if all(type(item) is float or (type(item) is int and abs(item) < 2**63) for item in items):
            return Column(np.array(items))
        return Column(np.array([i if isinstance(i, str) else json.dumps(json_ready(i)) for i in items], str))

    value = asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
    if isinstance(value, dict):
        return {"key": column(list(value)), "value": column(list(value.values()))}
    return {"value": column(value if isinstance(value, list) else [value])}
