"""Datasets: functions that give a NetworkX graph, or a `Generated` one that is made in parallel."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grape.arrays import Array
from grape.errors import GrapeError
from grape.plugin import registry
from grape.reading.limits import check_share
from grape.reading.objects import read_networkx
from grape.reading.options import ReadOptions
from grape.reading.source import Batches, EdgeBatch, Source, VertexBatch, numbered, share_of
from grape.transport.communicator import Communicator


@dataclass(frozen=True)
class Generated:
    """An undirected graph on the ids 0 up to `vertices`, in blocks that any rank can make alone.

    A dataset function returns one, so that no rank has to make the whole graph.

    Attributes:
        vertices: Their number.
        edges: Roughly their number, so that a graph that would not fit in memory is refused.
        blocks: How many blocks of edges there are.
        block: A function from a block's number to its (sources, targets, weights).

    >>> def block(number):
    ...     sources = np.arange(100 * number, 100 * (number + 1))
    ...     return sources, (sources + 1) % 1000, np.ones(100)
    >>> ring = grape.Generated(vertices=1000, edges=1000, blocks=10, block=block)
    >>> int(ring.block(9)[1][-1])
    0
    """

    vertices: int
    edges: int
    blocks: int
    block: Callable[[int], tuple[Array, Array, Array]]


def is_dataset(name: str) -> bool:
    return name.partition(":")[0].lower() in registry.names("dataset")


def read_dataset(name: str, options: ReadOptions, comm: Communicator) -> Source:
    """`name` is as in `karate` or `kron:20`. A generator takes that size, and the seed."""
    family, colon, size = name.lower().partition(":")
    make = registry.registered("dataset", family)
    if inspect.signature(make).parameters:
        if not re.fullmatch("[1-9][0-9]{0,11}", size):
            raise GrapeError(f"{name}: give a size above 0, as in {usage(family, make)}")
        graph = make(int(size), options.seed)
    elif colon:
        raise GrapeError(f"{name}: this dataset has one size. Write {family}")
    else:
        graph = make()
    if not isinstance(graph, Generated):
        return read_networkx(graph, name, options, comm)
    check_share(name, graph.vertices, graph.edges, comm.size)

    def batches() -> Batches:
        yield VertexBatch(numbered(graph.vertices, comm, first=0))
        for number in range(graph.blocks)[share_of(graph.blocks, comm)]:
            sources, targets, weights = graph.block(number)
            yield EdgeBatch(sources, targets, None if options.unweighted else weights)

    described = f"generated with seed {options.seed}"
    return Source(name, described, batches(), weighted=not options.unweighted, directed=False, repeats="min")


def usage(family: str, make: Any) -> str:
    return ":".join([family, *(name.upper() for name in list(inspect.signature(make).parameters)[:1])])
