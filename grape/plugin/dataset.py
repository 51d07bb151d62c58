"""Datasets: functions that give a NetworkX graph, or a `Generated` one that is made in parallel."""

from collections.abc import Callable
from dataclasses import dataclass

from grape.arrays import Array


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
