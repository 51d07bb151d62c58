"""Loading a graph once, and measuring each partitioner or shuffle on it."""

from dataclasses import replace
from typing import Any

from grape.engine.observers.timeline import Timeline, peak_megabytes
from grape.engine.shuffles.replicated import check_replicas
from grape.errors import GrapeError
from grape.graph.partition import Partition
from grape.jobs.loading import read_graph
from grape.loading.building.cutting import cut
from grape.loading.building.graph import Graph
from grape.loading.building.partitioning import Assignment, assign, find_partitioner, name_and_parameters, partitioned
from grape.mpi.communicator import Communicator
from grape.options import DEFAULT_REPLICAS, SHUFFLES, PartitionOptions, RunOptions, declared_options, flag_of
from grape.plugin import registry
from grape.request import CompareRequest
from grape.tools.comparing.advice import partitioner_advice, shuffle_advice
from grape.tools.comparing.comparison import Comparison, Row
from grape.tools.comparing.drawing import Drawing
from grape.tools.comparing.quality import quality
from grape.tools.comparing.timing import timed
from grape.tools.comparing.trials import Trials


def compare_job(request: CompareRequest, timeline: Timeline) -> Comparison:
    comm = timeline.comm
    request = _for_shuffles(request, comm) if request.shuffles else _for_partitioners(request, comm)
    candidates = _candidates(request, comm)
    trials = None if request.algorithm is None else Trials(request, comm)
    wanted = request.graph.for_plugin(trials.plugin, trials.values) if trials else request.graph.without_edge_data()
    graph = read_graph(wanted, timeline)
    notes = trials.bind(graph) if trials else []
    if trials and request.shuffles:
        partition = partitioned(graph, candidates[0], comm)
        rows, drawing = _shuffle_rows(partition, trials, request.replicas, timeline), None
        advice = shuffle_advice(rows)
    else:
        drawing = Drawing.of(graph, comm) if Drawing.fits(graph.facts) else None
        rows = [_partitioner_row(graph, options, trials, drawing, timeline) for options in candidates]
        algorithm = registry.title(request.algorithm) if trials else None
        advice = partitioner_advice([row for row in rows if "skipped" not in row], algorithm, comm.size)
    agreement = trials.agreement() if trials else []
    return Comparison(graph.facts, rows, notes + agreement + advice, drawing, _settings(request, comm))


def _for_shuffles(request: CompareRequest, comm: Communicator) -> CompareRequest:
    """The request, checked and with its defaults."""
    check_replicas(RunOptions(shuffle="coded", replicas=request.replicas).replicas or DEFAULT_REPLICAS, comm.size)
    if len(request.fragments) > 1 or len(request.partitioners) > 1:
        raise GrapeError("--shuffles compares on one partition. Give one partitioner and one count of fragments")
    if request.algorithm is None:
        request = replace(request, algorithm="pagerank", parameters={"iterations": 10, **request.parameters})
    return replace(request, partitioners=request.partitioners or (request.graph.partitioning.partitioner,))


def _for_partitioners(request: CompareRequest, comm: Communicator) -> CompareRequest:
    """The request, checked and with its defaults. `auto` is left out, since it only repeats another's row."""
    if request.replicas:
        raise GrapeError("--replicas goes with --shuffles")
    if not request.fragments and comm.size == 1:
        raise GrapeError("say into how many fragments to cut, as in --fragments 4")
    if request.parameters and request.algorithm is None:
        name = next(iter(request.parameters))
        raise GrapeError(f"{name!r} is no option, and there is no algorithm whose parameter it could be")
    every = sorted(registry.names("partitioner").keys() - {"auto"})
    return replace(request, partitioners=request.partitioners or tuple(every))


def _candidates(request: CompareRequest, comm: Communicator) -> list[PartitionOptions]:
    for partitioner in request.partitioners:
        if isinstance(partitioner, str) and "." not in name_and_parameters(partitioner)[0]:
            find_partitioner(partitioner)  # a misspelt name is refused before the graph is read
    return [
        replace(request.graph.partitioning, partitioner=partitioner, fragments=count)
        for count in request.fragments or (comm.size,)
        for partitioner in request.partitioners
    ]


def _partitioner_row(
    graph: Graph, options: PartitionOptions, trials: Trials | None, drawing: Drawing | None, timeline: Timeline
) -> Row:
    comm, name = timeline.comm, registry.title(options.partitioner)
    timeline.status = f"{name}, {options.fragments} fragments"

    def assigned(own: Timeline) -> Assignment:
        with own.stage("partition"):
            return assign(graph, options, comm)

    try:
        with comm.together():
            (owner, count, name, order), timing = timed(assigned, "partition", comm)
    except (GrapeError, MemoryError) as error:
        reason = str(error).rpartition("\n")[2] or "out of memory"
        return {"partitioner": name, "fragments": options.fragments, "skipped": reason}
    partition = cut(graph, owner, count, name, comm, order)
    row = {"partitioner": name, "fragments": count, **timing.as_cells("seconds"), **quality(partition, comm)}
    if trials:
        figures = trials.run(partition, RunOptions(copy_graph=False), f"{name}, {count} fragments")
        row |= {key: value for key, value in figures.items() if key != "bytes_delivered"}
    if drawing:
        drawing.owners[name, count] = comm.allgatherv(owner).tolist()
    return row


def _shuffle_rows(partition: Partition, trials: Trials, replicas: int | None, timeline: Timeline) -> list[Row]:
    """Plain goes first, since a process's peak memory never falls."""
    rows = []
    for shuffle in SHUFFLES:
        timeline.status = f"the {shuffle} shuffle"
        options = RunOptions(shuffle=shuffle, replicas=None if shuffle == "plain" else replicas, copy_graph=False)
        figures = trials.run(partition, options, shuffle)
        del figures["message_bytes"]
        rows.append({"shuffle": shuffle, **figures, "peak_rss_mb": max(timeline.comm.allgather(peak_megabytes()))})
    return rows


def _settings(request: CompareRequest, comm: Communicator) -> list[str]:
    """The flags that the figures hold for: those of reading that were given, and all others that matter."""
    reading, partitioning = request.graph.reading, request.graph.partitioning
    of_reading = sorted(request.graph.given - declared_options(partitioning).keys())
    values: dict[str, Any] = {name: getattr(reading, name) for name in of_reading}
    values["partitioners"] = ",".join(map(registry.title, request.partitioners))
    values["fragments"] = ",".join(map(str, request.fragments or (comm.size,)))
    values |= {name: getattr(partitioning, name) for name in ("balance", "imbalance", "seed")}
    values["ranks"] = comm.size
    if request.shuffles:
        values |= {"shuffles": True, "replicas": request.replicas or DEFAULT_REPLICAS}
    if request.algorithm is not None:
        values["algorithm"] = registry.title(request.algorithm)
    opposites = {name: option.opposite for name, option in declared_options(reading).items()}
    flags = []
    for name, value in [*values.items(), *request.parameters.items()]:
        if value is False:
            flags.append(opposites.get(name) or flag_of(f"no_{name}"))
        else:
            flags.append(flag_of(name) if value is True else f"{flag_of(name)} {value}")
    return flags
