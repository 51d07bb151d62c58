"""Running a partitioner, and checking what it gives."""

import copy
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, starts_of
from grape.errors import GrapeError, PluginError
from grape.graph.partition import Partition
from grape.graph.rows import Adjacency
from grape.limits import memory_limit
from grape.loading.building.assignment import read_assignment
from grape.loading.building.cutting import cut
from grape.loading.building.graph import Graph
from grape.loading.building.views import simple_block
from grape.mpi.communicator import Communicator
from grape.options import PartitionOptions
from grape.places import local_path, named
from grape.plugin import registry
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import instance_of
from grape.plugin.partitioner import Partitioner, Unpartitioned, given_values, parameter_values

MAX_KEY = 2**31 - 1


class Assignment(NamedTuple):
    owner: Array  # the fragment of each vertex of this rank's block
    fragments: int
    partitioner: str  # its name, with its parameters and its note
    order: Array | None = None  # the keys of the local order, if the partitioner states one


def find_partitioner(wanted: Any) -> Partitioner | Path:
    """A fresh instance of the partitioner with its parameters set, or the path of an assignment file."""
    if isinstance(wanted, Partitioner):
        partitioner = copy.copy(wanted)
        vars(partitioner).update(parameter_values(type(wanted), given_values(wanted)))
        return partitioner
    given: dict[str, str] = {}
    if isinstance(wanted, str | os.PathLike):
        text = named(os.fspath(wanted))
        local_path(text, "an assignment or a partitioner")
        wanted, given = name_and_parameters(text)
        is_plugin = wanted.lower() in registry.names("partitioner") or wanted.endswith(".py") or ".py:" in wanted
        if not is_plugin and (Path(text).exists() or Path(wanted).suffix):
            return Path(text)
    plugin = registry.find("partitioner", wanted, Partitioner)
    with blamed_on_plugin("partitioning"):
        return instance_of(plugin, parameter_values(plugin, given))


def name_and_parameters(text: str) -> tuple[str, dict[str, str]]:
    """The parts of a text such as `labelprop:rounds=5:coarsest=100`."""
    name, *settings = re.split(r":(?=[\w-]+=)", text)
    pairs = (setting.split("=", 1) for setting in settings)
    return name, {parameter.replace("-", "_"): value for parameter, value in pairs}


def partitioned(graph: Graph, options: PartitionOptions, comm: Communicator) -> Partition:
    owner, count, name, order = assign(graph, options, comm)
    return cut(graph, owner, count, name, comm, order)


def assign(graph: Graph, options: PartitionOptions, comm: Communicator) -> Assignment:
    partitioner, name = find_partitioner(options.partitioner), registry.title(options.partitioner)
    if isinstance(partitioner, Path):
        owner, count = read_assignment(partitioner, graph.vertex_map, options.fragments, comm)
        return Assignment(owner, count, name)
    count = options.fragments or comm.size
    if count == 1 and type(partitioner).local_order is Partitioner.local_order:
        return Assignment(np.zeros(len(graph.block_degrees), np.int32), 1, name)
    g = unpartitioned(graph, replace(options, fragments=count), comm)
    if partitioner.distributed:
        owner, order = _called(partitioner, name, g)
        g._meet()  # another rank may still need the rows
    else:
        _check_memory(partitioner, name, graph)
        owner, order = _assigned_by_first(partitioner, name, g, comm)
    _check_fragments(owner, name, count, graph, comm)
    if comm.any(order is not None) and order is None:
        raise PluginError(f"the partitioner {name} must give a local order on all ranks or on none")
    note = comm.bcast(partitioner.note)
    return Assignment(np.ascontiguousarray(owner, np.int32), count, f"{name} ({note})" if note else name, order)


def unpartitioned(graph: Graph, options: PartitionOptions, comm: Communicator) -> Unpartitioned:
    """The graph as a distributed partitioner sees it. Its rows are made only if they are read."""
    assert options.fragments is not None
    weights = np.ones(len(graph.block_degrees), np.int64)
    if options.balance == "edges":
        weights += graph.block_degrees
        total, heaviest = graph.facts.vertices + 2 * graph.facts.edges, comm.max(weights.max(initial=0))
    else:
        total, heaviest = graph.facts.vertices, 1
    allowed, least_possible = (1 + options.imbalance) * total / options.fragments, -(-total // options.fragments)
    return Unpartitioned(
        vertices=graph.facts.vertices,
        fragments=options.fragments,
        own_degrees=graph.block_degrees,
        own_weights=weights,
        total_weight=total,
        heaviest=heaviest,
        capacity=max(math.floor(allowed), least_possible, heaviest),
        imbalance=options.imbalance,
        seed=options.seed,
        _first=graph.block.first,
        _raw_rows=graph.block.rows,
        _make_rows=lambda: simple_block(graph, comm).rows,
        _comm=comm,
    )


def _assigned_by_first(
    partitioner: Partitioner, name: str, g: Unpartitioned, comm: Communicator
) -> tuple[Array, Array | None]:
    """The first rank gathers the graph, and sends each rank its part of the assignment and of the order."""
    rows = g._make_rows()
    whole = Adjacency.without_data(starts_of(comm.gatherv(np.diff(rows.offsets))), comm.gatherv(rows.targets))
    degrees, weights = comm.gatherv(g.own_degrees), comm.gatherv(g.own_weights)
    sizes = comm.allgatherv(np.array([g.last - g.first])) * (comm.rank == 0)
    del rows
    owner, order = np.empty(0, np.int64), None
    if comm.rank == 0:
        alone = replace(g, own_degrees=degrees, own_weights=weights, _raw_rows=whole, _rows=whole, _comm=Communicator())
        owner, order = _called(partitioner, name, alone)
    if comm.any(order is not None):
        order = comm.alltoallv(np.empty(0, np.int32) if order is None else order, sizes)[0]
    return comm.alltoallv(owner.astype(np.int64), sizes)[0], order


def _called(partitioner: Partitioner, name: str, g: Unpartitioned) -> tuple[Array, Array | None]:
    """The own vertices' fragments, and the keys of their order."""
    with blamed_on_plugin("partitioning"):
        owner = np.asarray(partitioner.assign(g))
    _check_integers(owner, f"the partitioner {name}", g)
    with blamed_on_plugin("partitioning"):
        stated = partitioner.local_order(g)
        if stated is None:
            return owner, None
        order = np.asarray(stated)
    _check_integers(order, f"local_order of the partitioner {name}", g)
    if order.min(initial=0) < 0 or order.max(initial=0) > MAX_KEY:
        raise PluginError(f"local_order of the partitioner {name} must give keys from 0 to {MAX_KEY:,}")
    return owner, order.astype(np.int32, copy=False)


def _check_integers(given: Array, giver: str, g: Unpartitioned) -> None:
    own = g.last - g.first
    if given.shape != (own,) or (given.size and given.dtype.kind not in "iub"):
        wanted = f"each of this rank's {own:,} vertices" if own < g.vertices else f"each of the {own:,} vertices"
        raise PluginError(f"{giver} must give an integer for {wanted}, and gave {given.size:,} of type {given.dtype}")


def _check_memory(partitioner: Partitioner, name: str, graph: Graph) -> None:
    needed = partitioner.bytes_per_edge * graph.facts.edges
    if needed > memory_limit():
        raise GrapeError(
            f"the partitioner {name} runs on one rank and would need about {needed / 2**30:,.1f} GB there, more than "
            f"the {memory_limit() / 2**30:,.1f} GB that it may use. Use a distributed one, such as auto or labelprop"
        )


def _check_fragments(owner: Array, name: str, count: int, graph: Graph, comm: Communicator) -> None:
    wrong = np.flatnonzero((owner < 0) | (owner >= count))[:1]
    if comm.any(len(wrong) > 0):
        ids = graph.vertex_map.ids_of(graph.block.first + wrong, comm)
        if len(wrong):
            raise PluginError(
                f"the partitioner {name} put vertex {ids[0]!r} in fragment {owner[wrong[0]]}, "
                f"but the fragments are 0 to {count - 1}"
            )
