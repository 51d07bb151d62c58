"""Running a partitioner, and checking what it gives."""

import functools
import math
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.errors import GrapeError
from grape.fragments.adjacency import Block
from grape.fragments.assignment import read_assignment
from grape.fragments.cutting import Partition, cut
from grape.fragments.graph import Graph
from grape.fragments.views import simple_block
from grape.options import PartitionOptions
from grape.plugin import registry
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.partitioner import Partitioner, Unpartitioned
from grape.reading.source import machine_memory
from grape.transport.communicator import Communicator


def find_partitioner(wanted: Any) -> type[Partitioner] | Path:
    """A partitioner's class, or the path of an assignment file."""
    if isinstance(wanted, str | os.PathLike):
        name = os.fspath(wanted)
        is_plugin = name.lower() in registry.names("partitioner") or name.endswith(".py") or ".py:" in name
        if not is_plugin and (Path(name).exists() or Path(name).suffix):
            return Path(name)
    return registry.find("partitioner", wanted, Partitioner)


def partitioned(graph: Graph, options: PartitionOptions, comm: Communicator) -> Partition:
    owner, count = assign(graph, options, comm)
    return cut(graph, owner, count, registry.title(options.partitioner), comm)


def vertex_weights(graph: Graph, balance: str) -> Array:
    return graph.degrees + 1 if balance == "edges" else np.ones(len(graph.degrees), np.int64)


def assign(graph: Graph, options: PartitionOptions, comm: Communicator) -> tuple[Array, int]:
    """Each vertex's fragment, on all ranks, and the number of fragments."""
    plugin = find_partitioner(options.partitioner)
    if isinstance(plugin, Path):
        return read_assignment(plugin, graph.catalog.ids, options.fragments)
    count, name = options.fragments or comm.size, registry.title(options.partitioner)
    if count == 1:
        return np.zeros(len(graph.degrees), np.int32), 1
    weights = vertex_weights(graph, options.balance)
    total = int(weights.sum())
    capacity = max(math.floor((1 + options.imbalance) * total / count), -(-total // count), int(weights.max()))
    block = functools.cache(lambda: simple_block(graph, comm))
    join: Any = comm.allgatherv
    if not plugin.distributed:
        _check_memory(name, plugin, graph)
        whole = _gathered(block(), comm)
        block, join = functools.cache(lambda: whole), np.asarray
    owner = np.empty(0, np.int32)
    if plugin.distributed or comm.rank == 0:
        g = Unpartitioned(len(weights), count, weights, capacity, options.imbalance, options.seed, block, join)
        with blamed_on_plugin("partitioning"):
            owner = _validated(plugin().assign(g), name, graph, count)
    if not plugin.distributed:
        return comm.allgatherv(owner), count
    if len(set(comm.allgather(zlib.crc32(owner.data)))) > 1:
        raise GrapeError(f"the partitioner {name} gave different assignments on different ranks. Use g.seed and g.join")
    return owner, count


def _check_memory(name: str, plugin: type[Partitioner], graph: Graph) -> None:
    needed = plugin.bytes_per_edge * graph.catalog.facts.edges
    if needed > machine_memory():
        raise GrapeError(
            f"the partitioner {name} runs on one rank and would need about {needed >> 30:,} GB there, more than "
            f"the machine's {machine_memory() >> 30:,} GB. Use a distributed one: labelprop, range or hash"
        )


def _gathered(block: Block, comm: Communicator) -> Block:
    offsets = starts_of(comm.gatherv(np.diff(block.rows.offsets), root=0))
    return Block(0, block.rows._replace(offsets=offsets, targets=comm.gatherv(block.rows.targets, root=0)))


def _validated(given: Any, name: str, graph: Graph, count: int) -> Array:
    owner, vertices = np.asarray(given), len(graph.degrees)
    if owner.shape != (vertices,) or owner.dtype.kind not in "iub":
        raise GrapeError(
            f"the partitioner {name} must give an integer for each of the {vertices:,} vertices, "
            f"and gave {owner.size:,} of type {owner.dtype}"
        )
    if owner.min() < 0 or owner.max() >= count:
        bad = int(np.argmax((owner < 0) | (owner >= count)))
        raise GrapeError(
            f"the partitioner {name} put vertex {graph.catalog.ids[bad]!r} in fragment {owner[bad]}, "
            f"but the fragments are 0 to {count - 1}"
        )
    return np.ascontiguousarray(owner, np.int32)
