"""Loading a graph once, and measuring each partitioner or shuffle on it."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from grape.comparing.advice import partitioner_advice, shuffle_advice
from grape.comparing.comparison import Comparison, Drawing, Row
from grape.comparing.quality import Ruler
from grape.compiling.kernel import Kernel
from grape.errors import GrapeError
from grape.fragments.cutting import Partition, cut
from grape.fragments.graph import Graph
from grape.jobs.binding import bind, reading_needs
from grape.jobs.loading import graph_of
from grape.options import DEFAULT_REPLICAS, SHUFFLES, PartitionOptions, Request, RunOptions, picked
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.parameters import bound
from grape.runtime.agreement import difference
from grape.runtime.answer import Gathered
from grape.runtime.evaluation import evaluate
from grape.runtime.partitioning import assign, find_partitioner, partitioned
from grape.runtime.timeline import Timeline, peak_megabytes
from grape.runtime.worker import Query
from grape.shuffles.replicated import check_replicas
from grape.transport.communicator import Communicator
from grape.writing.drawing import DRAWN_EDGES, DRAWN_VERTICES

BRIEF_SECONDS = 1.0  # what takes less is timed several times, and the best time counts


class _Trials:
    """Runs the algorithm, and checks each answer against the first."""

    def __init__(self, request: Request, comm: Communicator) -> None:
        self.plugin = registry.find("algorithm", request.algorithm, Algorithm)
        self.values, self._comm, self._seed = (
            bound(self.plugin, request.parameters),
            comm,
            request.options.get("seed", 0),
        )
        self._first: tuple[str, Gathered] | None = None

    def run(self, partition: Partition, options: RunOptions, name: str) -> Row:
        times: list[float] = []
        while len(times) < 3 and sum(times) < BRIEF_SECONDS:
            partition.derived.clear()  # each run pays for its own preparation
            timeline = Timeline(self._comm)
            query = Query(self.plugin, self.values, self._seed)
            evaluation = evaluate(query, partition, options, timeline)
            times.append(timeline.totals()["seconds"]["evaluate"])
        answer, traits = evaluation.answer.gathered(self._comm), self.plugin._traits
        self._first = self._first or (name, answer)
        if not traits.partition_dependent and (text := difference(self._first[1], answer, traits.tolerance)):
            raise GrapeError(
                f"the answers with {self._first[0]} and {name} disagree: {text}. Try `grape check` on the plugin"
            )
        row = {"supersteps": query.superstep, "bytes_sent": evaluation.bytes_sent, "evaluate_seconds": min(times)}
        if name in SHUFFLES:
            return row | {"bytes_delivered": evaluation.bytes_delivered}
        return row | {"message_bytes": self._comm.sum(query.message_bytes)}


def compare_job(
    request: Request, timeline: Timeline, counts: list[int], partitioners: list[Any], shuffles: bool
) -> Comparison:
    comm, base = timeline.comm, picked(PartitionOptions, request.options)
    replicas = request.options.get("replicas")
    if shuffles:
        check_replicas(RunOptions(shuffle="coded", replicas=replicas).replicas or DEFAULT_REPLICAS, comm.size)
        if len(counts) > 1 or len(partitioners) > 1:
            raise GrapeError("--shuffles compares on one partition. Give one partitioner and one count of fragments")
        if request.algorithm is None:
            request = replace(request, algorithm="pagerank", parameters={"iterations": 10} | request.parameters)
    elif replicas:
        raise GrapeError("--replicas goes with --shuffles")
    elif not counts and comm.size == 1:
        raise GrapeError("say into how many fragments to cut, as in --fragments 4")
    if request.parameters and request.algorithm is None:
        raise GrapeError(
            f"{next(iter(request.parameters))!r} is no option, and there is no algorithm whose parameter it could be"
        )
    every = [base.partitioner] if shuffles else sorted(registry.names("partitioner"))
    tried = [replace(base, partitioner=p, fragments=k) for k in counts or [comm.size] for p in partitioners or every]
    for partitioner in partitioners:
        if isinstance(partitioner, str) and "." not in partitioner:  # a misspelt name is no reason to load the graph
            find_partitioner(partitioner)
    trials = _Trials(request, comm) if request.algorithm is not None else None
    needs = reading_needs(trials.plugin) if trials else {"unweighted": True, "edge_columns": ()}
    graph, notes = graph_of(request.graph, request.options, timeline, needs), list[str]()
    if trials:
        trials.values = bind(trials.plugin, trials.values, graph.catalog, notes)
    if trials and shuffles:
        rows = _shuffle_rows(partitioned(graph, tried[0], comm), trials, replicas, timeline)
        return Comparison(graph.catalog.facts, rows, notes + shuffle_advice(rows))
    ruler, drawing, rows = Ruler(graph, comm), _drawing(graph, comm), []
    for options in tried:
        name = registry.title(options.partitioner)
        timeline.status = f"{name}, {options.fragments} fragments"
        row: Row = {"partitioner": name, "fragments": options.fragments}
        rows.append(row)
        try:
            with comm.together():
                owner, count, row["seconds"] = _timed_assignment(graph, options, comm)
        except (GrapeError, MemoryError) as error:
            row["skipped"] = str(error).rpartition("\n")[2] or "out of memory"
            continue
        partition = cut(graph, owner, count, name, comm)
        row |= ruler.measure(partition) | (
            trials.run(partition, RunOptions(), f"{name}, {count} fragments") if trials else {}
        )
        if drawing:
            drawing.owners[name, count] = owner.tolist()
    measured = [row for row in rows if "skipped" not in row]
    advice = partitioner_advice(measured, registry.title(request.algorithm) if trials else None, comm.size)
    return Comparison(graph.catalog.facts, rows, notes + advice, drawing)


def _timed_assignment(graph: Graph, options: PartitionOptions, comm: Communicator) -> tuple[Any, int, float]:
    times: list[float] = []
    while len(times) < 2 and sum(times) < BRIEF_SECONDS:  # the first time pays for imports too
        comm.barrier()
        began, compiling = time.perf_counter(), Kernel.seconds
        owner, count = assign(graph, options, comm)
        seconds, compiling = np.max(comm.allgather((time.perf_counter() - began, Kernel.seconds - compiling)), axis=0)
        times.append(max(float(seconds - compiling), 0.0))
    return owner, count, min(times)


def _shuffle_rows(partition: Partition, trials: _Trials, replicas: int | None, timeline: Timeline) -> list[Row]:
    """Plain goes first, since a process's peak memory never falls."""
    rows = []
    for shuffle in SHUFFLES:
        timeline.status = f"the {shuffle} shuffle"
        row = trials.run(
            partition, RunOptions(shuffle=shuffle, replicas=None if shuffle == "plain" else replicas), shuffle
        )
        rows.append({"shuffle": shuffle, **row, "peak_rss_mb": max(timeline.comm.allgather(peak_megabytes()))})
    return rows


def _drawing(graph: Graph, comm: Communicator) -> Drawing | None:
    facts, block = graph.catalog.facts, graph.block
    if facts.vertices > DRAWN_VERTICES or facts.edges > DRAWN_EDGES:
        return None
    mine = [
        (min(pair), max(pair))
        for a, b, _ in block.rows.arcs(block.vertices)
        for pair in zip(a.tolist(), b.tolist(), strict=True)
    ]
    names = [str(name) for name in graph.catalog.ids.objects(np.arange(facts.vertices))]
    return Drawing(names, sorted({edge for theirs in comm.allgather(mine) for edge in theirs}))
