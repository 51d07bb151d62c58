"""A `grape.Queue` on a bundle, and the rule by which all ranks set how far the next superstep goes.

A fragment that runs ahead of the others does work that their news will undo, and one that is held back pays for more
supersteps. So each goes at most a *band* beyond the best key of all fragments. The band narrows when vertices are
popped again that an earlier superstep had popped, and otherwise widens until fragments use up their *budget* of work.
That is the same for all, so that none waits long for another.
"""

import math
import struct
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.engine.channels.variables import NO_VERTICES, VariableChannel
from grape.graph.bundle import Bundle
from grape.graph.partition import Partition
from grape.kernels.structs import entry_point
from grape.kernels.vertex_queue import BAND, BUDGET, NARROWEST, NEAREST, WIDEST, VertexQueue
from grape.plugin.fragment import Fragment, out_rows
from grape.plugin.merges import MIN

SUPERSTEP_COST = 10_000  # edges that are scanned in the time of an exchange
COPY_COST = 0.5  # and more for each outer vertex, which the exchange looks at twice
# Small fragments take more supersteps than would pay, so that they redo about as little as large ones.
LEAST_COST = 1000
SUPERSTEPS_PER_SHARE = 16
SAMPLED_ROWS = 1024


Progress: TypeAlias = tuple[float, float, int, int, int, int, int]
"""What some fragments have done in a superstep: the best key that waits or has just arrived, the least width of their
buckets, the most outer vertices of one, how many hold a waiting vertex, the most work of one, all work, and how much
of that was redone."""

_NO_PROGRESS = math.inf, math.inf, 0, 0, 0, 0, 0
_FORMAT = struct.Struct("=ddIIqqq")


class QueueChannel:
    size = _FORMAT.size  # of its part in the reduction

    def __init__(self, variable: VariableChannel, bundle: Bundle, partition: Partition) -> None:
        self._variable, self._bases = variable, bundle.bases.tolist()
        self.parts: dict[int, Any] = {}  # by place, once the plugin has asked for them
        self.holding: set[int] = set()  # the places at which a vertex waits
        self._progress = _NO_PROGRESS
        self._is_shared = partition.count > 1
        self._share = (partition.facts.vertices + partition.facts.edges) / partition.count  # of all work
        self._cost = min(max(self._share / SUPERSTEPS_PER_SHARE, LEAST_COST), SUPERSTEP_COST)
        # The nearest key, the band and the budget, for the kernels. A band of 0 has not been chosen yet.
        self.pace = np.array([math.inf, 0.0, 2 * self._cost] if self._is_shared else [math.inf] * 3)
        self._pace: Any = self.pace.data  # which is quicker for single numbers

    def part(self, place: int, g: Fragment) -> Any:
        values, rows = self._variable.values[self._bases[place] : self._bases[place + 1]], out_rows(g)
        part = self.parts[place] = VertexQueue(values, self._variable.variable.merge is MIN, _width(*rows), self.pace)
        part.follow(g.inner, *rows)
        self._end_superstep = entry_point(VertexQueue.end_superstep, part, NO_VERTICES, 0)
        return part

    def end_superstep(self) -> bool:
        """After the borders' exchange. Says whether a vertex waits."""
        progress, altered = None, self._variable.altered
        self.holding.clear()
        for place, part in self.parts.items():
            own = self._end_superstep(part, altered, self._bases[place])
            progress = _merged(progress, own) if progress else own
            if own[3]:
                self.holding.add(place)
        self._progress = progress or _NO_PROGRESS
        return bool(self.holding)

    def contribution(self) -> bytes:
        return _FORMAT.pack(*self._progress)

    def combine(self, left: bytes, right: bytes) -> bytes:
        return _FORMAT.pack(*_merged(_FORMAT.unpack(left), _FORMAT.unpack(right)))

    def accept(self, total: bytes) -> None:
        """Set the pace of the next superstep."""
        nearest, width, copies, holding, busiest, work, redone = _FORMAT.unpack(total)
        if not self._is_shared or width == math.inf:
            return
        pace, cost = self._pace, self._cost + COPY_COST * copies
        band, budget = pace[BAND] or width, 2 * (busiest + cost)
        if redone > cost / 4 + work / 8:
            band = max(band / (2 if 2 * redone < work else 4), NARROWEST)
        elif work < 0.8 * holding * pace[BUDGET] and 16 * redone <= work + cost:
            band = min(band * (4 if 2 * busiest < cost else 2), WIDEST)
        if busiest > cost:  # with more work in each, waiting a superstep for news would cost more than all exchanges
            budget = min(budget, max(math.sqrt(cost * self._share), 4 * cost))
        pace[NEAREST], pace[BAND], pace[BUDGET] = nearest, band, budget

    def follow(self, own: "QueueChannel") -> None:
        self.pace[:] = own.pace

    def saved(self, place: int) -> dict[str, Array]:
        part = self.parts.get(place)
        return {"pace": self.pace, **(part.saved() if part is not None else {})}

    def restore(self, place: int, saved: Mapping[str, Array], part: Any) -> None:
        """`part` is the fragment's, if it had one. Its variable must have its values."""
        self.pace[:] = saved["pace"]
        if part is not None and part.restore(saved):
            self.holding.add(place)

    def load_kernels(self) -> None:
        """Have the kernels compiled or loaded now, so that no superstep waits for that."""
        values, no_rows = np.zeros(0, self._variable.variable.dtype), np.zeros(0, np.int64)
        queue = VertexQueue(values, True, 1.0, self.pace)
        queue.follow(0, no_rows, no_rows, NO_VERTICES, None)
        queue.push_all(NO_VERTICES)
        queue.end_superstep(NO_VERTICES, 0)


def _merged(one: Progress, other: Progress) -> Progress:
    """A call of `min` takes as long as all the rest."""
    return (
        one[0] if one[0] < other[0] else other[0],
        one[1] if one[1] < other[1] else other[1],
        one[2] if one[2] > other[2] else other[2],
        one[3] + other[3],
        one[4] if one[4] > other[4] else other[4],
        one[5] + other[5],
        one[6] + other[6],
    )


def _width(begins: Array, ends: Array, targets: Array, weights: Array | None) -> float:
    """A first width for the buckets: that below which a vertex has about one edge, so that little is redone in one."""
    if weights is None:
        return 1.0
    rows = slice(None, None, len(begins) // SAMPLED_ROWS + 1)
    degrees = ends[rows] - begins[rows]
    sample = weights[begins[rows][degrees > 0]]
    sample = np.sort(sample[(sample > 0) & (sample < np.inf)])
    if not len(sample):
        return 1.0
    reached_degree = np.square(degrees, dtype=np.float64).sum() / degrees.sum()
    return min(max(float(sample[int(len(sample) * min(0.5, 1 / reached_degree))]), NARROWEST), WIDEST)
