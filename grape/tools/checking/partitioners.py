"""Trying a partitioner on one case."""

import copy
from dataclasses import replace

import numpy as np

from grape.arrays import Array
from grape.engine.observers.timeline import Timeline
from grape.errors import PluginError
from grape.jobs.loading import read_graph
from grape.loading.building.partitioning import assign, name_and_parameters, unpartitioned
from grape.mpi.communicator import Communicator
from grape.mpi.in_process import run_in_process
from grape.options import PartitionOptions
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import instance_of
from grape.plugin.partitioner import Partitioner, given_values, parameter_values
from grape.request import GraphRequest
from grape.tools.checking.cases import Case
from grape.tools.checking.findings import DEPENDS_ON_RANKS, Finding
from grape.tools.checking.subject import Subject

RANKS = 3


def configured(subject: Subject) -> Partitioner:
    """A fresh instance, with the parameters that follow its name and those that were given apart."""
    wanted = subject.request.algorithm
    if isinstance(wanted, Partitioner):
        partitioner = copy.copy(wanted)
        vars(partitioner).update(parameter_values(subject.plugin, given_values(wanted) | subject.request.parameters))
        return partitioner
    in_name = name_and_parameters(wanted)[1] if isinstance(wanted, str) else {}
    values = parameter_values(subject.plugin, in_name | subject.request.parameters)
    with blamed_on_plugin("partitioning"):
        return instance_of(subject.plugin, values)


def try_partitioner(subject: Subject, case: Case) -> None:
    options = PartitionOptions(fragments=case.fragments, balance=case.balance, seed=subject.request.seed)

    def assigned(comm: Communicator) -> tuple[Array, Array, int]:
        graph = read_graph(GraphRequest(case.graph), Timeline(comm))
        g = unpartitioned(graph, options, comm)
        owner = assign(graph, replace(options, partitioner=configured(subject)), comm).owner
        return comm.allgatherv(owner), comm.allgatherv(g.own_weights), g.capacity

    alone = None
    for ranks in (1, RANKS) if subject.plugin.distributed else (1,):
        try:
            (owner, weights, capacity), (again, _, _) = (run_in_process(ranks, assigned)[0] for _ in range(2))
        except PluginError as error:
            raise Finding("it fails", str(error), ranks) from None
        if text := _difference(case, owner, again):
            raise Finding("two equal runs give different partitions", f"{text}. Draw from g.seed.", ranks)
        if text := _overload(owner, weights, capacity, case.fragments):
            raise Finding("a fragment is too heavy", text, ranks)
        if alone is not None and not subject.plugin.rank_dependent and (text := _difference(case, alone, owner)):
            hint = (
                "A rank sees only its own vertices, g.first up to g.last. If that is meant, set rank_dependent = True"
            )
            raise Finding(DEPENDS_ON_RANKS, f"On 1 rank and on {ranks}: {text}. {hint}.", ranks)
        alone = owner


def _difference(case: Case, first: Array, second: Array) -> str | None:
    if np.array_equal(first, second):
        return None
    at = int(np.argmax(first != second))
    return f"Vertex {list(case.graph)[at]} is in fragment {first[at]} and in {second[at]}"


def _overload(owner: Array, weights: Array, capacity: int, fragments: int) -> str | None:
    """A fragment may overshoot by one vertex, or by more if none of its vertices would fit elsewhere."""
    loads = np.bincount(owner, weights, fragments).astype(np.int64)
    fullest = int(loads.argmax())
    if loads[fullest] <= capacity + weights.max() or loads.min() + weights[owner == fullest].min() > capacity:
        return None
    return f"Fragment {fullest} weighs {loads[fullest]}, but g.capacity is {capacity}. All weigh {loads.tolist()}."
