"""One run of a plugin: check the request, load, evaluate, write, report."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from grape.engine.computation import Observer
from grape.engine.evaluation import evaluate
from grape.engine.observers.contract_checks import ContractChecks, Violation
from grape.engine.observers.timeline import Timeline
from grape.engine.shuffles.replicated import check_replicas
from grape.errors import GrapeError
from grape.graph.partition import Partition
from grape.jobs.loading import input_files, load_fragments, parameter_values
from grape.jobs.resident import ResidentGraph
from grape.kernels.kernel import Mode, running
from grape.loading.schema import Schema
from grape.memory import release_free_memory
from grape.mpi.communicator import Communicator
from grape.options import DEFAULT_REPLICAS, ResultOptions
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.reducer import Reducer
from grape.plugin.traits import Plugin
from grape.request import GraphRequest, RunRequest
from grape.results.answer import Answer
from grape.results.output import output_format, write_answer, write_answer_on_graph
from grape.results.writing.destinations import check_no_input_is_replaced, check_writable
from grape.results.writing.graphs import GRAPH_FORMATS
from grape.results.writing.json_values import write_json
from grape.results.writing.parts import check_parts_folder

if TYPE_CHECKING:
    from grape.storage.checkpoints import Recovery


def run_job(request: RunRequest, timeline: Timeline, observers: Sequence[Observer] = ()) -> Answer:
    comm = timeline.comm
    plugin = registry.find("algorithm", request.algorithm, Plugin)
    values = parameter_values(plugin, request)
    _check_running(plugin, request, comm)
    _check_outputs(plugin, request, comm)

    if issubclass(plugin, Algorithm):
        answer, graph = _run_algorithm(plugin, request, timeline, observers)
    elif issubclass(plugin, Reducer):
        from grape.jobs.reduce import run_reducer

        answer, graph = run_reducer(plugin, values, request, timeline), None
    else:
        raise GrapeError(f"{plugin.__name__} must derive from grape.Algorithm or grape.Reducer")

    with timeline.stage("write"):
        notes_on_output = _write_output(answer, graph, request.results, comm)
    complete_stats(answer, plugin, request, timeline)
    answer.notes += notes_on_output
    _write_measurements(answer, request, timeline)
    return answer


def complete_stats(answer: Answer, plugin: type[Plugin], request: RunRequest, timeline: Timeline) -> None:
    """Add what every run reports to the answer's own statistics and notes."""
    answer.stats = {
        "algorithm": registry.title(request.algorithm),
        "ranks": timeline.comm.size,
        **{name: getattr(answer.facts, name) for name in ("vertices", "edges", "directed", "loops", "repeats")},
        "shuffle": request.running.shuffle,
        "resumed_from": None,
        **answer.stats,
        **timeline.totals(),
    }
    if plugin._traits.note:
        answer.notes.append(plugin._traits.note)


def _check_running(plugin: type[Plugin], request: RunRequest, comm: Communicator) -> None:
    options = request.running
    if options.debug and comm.size > 1:
        raise GrapeError("--debug runs in one process. Leave out mpirun and --ranks, and use --fragments")
    if issubclass(plugin, Algorithm):
        if options.stream or options.budget:
            raise GrapeError("--stream and --budget are for reducers, and this plugin is a PIE algorithm")
        if options.shuffle != "plain":
            check_replicas(options.replicas or DEFAULT_REPLICAS, comm.size)
    if request.updating.updates is not None:
        from grape.jobs.stream import check_stream

        check_stream(plugin, request, comm)


def _check_outputs(plugin: type[Plugin], request: RunRequest, comm: Communicator) -> None:
    """No one should wait for a long run to learn that its result cannot be written."""
    output, parts = request.results.output, request.results.parts
    if output is not None and output_format(output, parts) in GRAPH_FORMATS and issubclass(plugin, Reducer):
        raise GrapeError(f"{output}: a reducer has no row for each vertex or edge to put on a graph. Write .csv")
    inputs = [*input_files(request.graph), request.algorithm, request.updating.updates, *request.parameters.values()]
    measurements = [request.results.stats, request.running.profile, request.updating.changes]
    if output and parts:
        check_no_input_is_replaced([*measurements, output], inputs, comm)
        check_parts_folder(output, comm)
        check_writable(measurements, inputs, comm)
    else:
        check_writable([output, *measurements], inputs, comm)


def _run_algorithm(
    plugin: type[Algorithm], request: RunRequest, timeline: Timeline, observers: Sequence[Observer]
) -> tuple[Answer, ResidentGraph]:
    options, notes = request.running, list[str]()
    with ExitStack() as stack:
        recovery = None
        if options.checkpoint:
            from grape.storage.checkpoints import Recovery

            recovery = stack.enter_context(Recovery(plugin, request, timeline, notes))
            request = recovery.request
        values = parameter_values(plugin, request)
        graph = _fragments(_as_needed(request, plugin, values), recovery, timeline)
        query = graph.query(plugin, values, options.seed, notes)
        stack.enter_context(running(Mode.INTERPRETED if options.debug else Mode.COMPILED))
        if request.updating.updates is not None:
            from grape.jobs.stream import follow_updates

            journal = recovery.begin_stream(query, graph.partition) if recovery else None
            answer = follow_updates(graph, query, request, journal, timeline)
        else:
            if recovery:
                recovery.begin(query, graph.partition)
                observers = [*observers, recovery]
            if options.debug:
                observers = [*observers, ContractChecks(_warning_once())]
            answer = evaluate(query, graph.partition, options, timeline, observers)[0]
            answer.stats |= recovery.stats() if recovery else {}
    answer.notes = notes + answer.notes
    return answer, graph


def _as_needed(request: RunRequest, plugin: type[Algorithm], values: dict[str, Any]) -> GraphRequest:
    """A graph is read only as far as the plugin uses it, unless it is to be saved. Updates may add to its repeats."""
    needed, updating = request.graph.for_plugin(plugin, values), request.updating
    if updating.updates is None:
        return needed
    reading = request.graph.reading if updating.save else needed.reading
    return replace(
        needed, reading=replace(reading, needs_direction=plugin._traits.needs_direction, default_repeats="keep")
    )


def _fragments(needed: GraphRequest, recovery: "Recovery | None", timeline: Timeline) -> ResidentGraph:
    if recovery is None:
        return load_fragments(needed, timeline)

    def load(request: GraphRequest) -> tuple[Partition, Schema]:
        graph = load_fragments(request, timeline)
        return graph.partition, graph.schema

    loaded = needed.source.facts if isinstance(needed.source, ResidentGraph) else None
    partition, schema = recovery.fragments(needed, loaded, load)
    return ResidentGraph(partition, timeline.comm, schema, needed.reading.unweighted and not partition.facts.weighted)


def _warning_once() -> Callable[[Violation], None]:
    """Prints the first violation of each kind by each variable at once, since the run may never end."""
    told = set()

    def tell(violation: Violation) -> None:
        if (violation.kind, violation.variable) not in told:
            told.add((violation.kind, violation.variable))
            print(f"grape: warning: {violation.text}", file=sys.stderr)

    return tell


def _write_output(answer: Answer, graph: ResidentGraph | None, options: ResultOptions, comm: Communicator) -> list[str]:
    """Gives notes for the user."""
    if options.output is None:
        return []
    release_free_memory()
    if graph and output_format(options.output) in GRAPH_FORMATS:
        write_answer_on_graph(answer, graph.partition, options.output, comm)
        return []
    return write_answer(answer, options, comm)


def _write_measurements(answer: Answer, request: RunRequest, timeline: Timeline) -> None:
    is_first = timeline.comm.rank == 0
    if request.running.profile:
        trace = timeline.trace()
        if is_first:
            write_json(request.running.profile, trace)
    if request.results.stats and is_first:
        write_json(request.results.stats, answer.stats | ({} if answer.value is None else {"result": answer.value}))
