"""The strategies of "Edge Replication Strategies for Wide-Area Distributed Processing".

A partition's results can be sent request by request, or it can be replicated once, for the rest of the window.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grape.arrays import Array


@dataclass
class Window:
    """The requests of one window in order, whether or not a replica served them.

    Attributes:
        partitions: Each request's partition, as a number that means the same in every window.
        costs: What a replica would have cost at each request.
        sizes: The size of each result.

    >>> from grape.extensions.replication.strategies import Window
    >>> window = Window(np.array([7, 8, 7]), costs=np.array([50.0, 90.0, 50.0]), sizes=np.array([10.0, 5.0, 20.0]))
    >>> window.demand
    {7: 30.0, 8: 5.0}
    """

    partitions: Array
    costs: Array
    sizes: Array

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def _by_partition(self) -> tuple[Array, Array, Array]:
        """The order that groups the requests, where each group starts in it, and each request's group."""
        _, group, counts = np.unique(self.partitions, return_inverse=True, return_counts=True)
        return np.argsort(group, kind="stable"), np.cumsum(counts) - counts, group

    def _before(self, values: Array) -> Array:
        order, starts, group = self._by_partition
        running = np.empty(len(self), values.dtype)
        running[order] = np.cumsum(values[order]) - values[order]
        return running - running[order[starts]][group]

    @cached_property
    def spent(self) -> Array:
        """For each request, the bytes of its partition's earlier results in this window."""
        return self._before(self.sizes)

    @cached_property
    def counts(self) -> Array:
        """For each request, how many came before it for the same partition."""
        return self._before(np.ones(len(self), np.int64))

    @cached_property
    def totals(self) -> Array:
        """For each request, the bytes of all its partition's results in this window."""
        group = self._by_partition[2]
        return np.bincount(group, self.sizes)[group]

    @cached_property
    def demand(self) -> dict[Hashable, float]:
        """The bytes of all results in this window, by partition."""
        first = self.counts == 0
        return dict(zip(self.partitions[first].tolist(), self.totals[first].tolist(), strict=True))


class Strategy:
    """Decides, request by request, whether to replicate a partition. It is shown the past only.

    Attributes:
        seed: The run's `--seed`, for a strategy that makes random choices.

    >>> class ThirdUse(grape.Strategy):
    ...     def replicate(self, partition, cost, size, spent, count):
    ...         return count >= 2
    >>> ThirdUse().replicate(partition=7, cost=100.0, size=12.0, spent=24.0, count=2)
    True
    """

    seed = 0

    def start_window(self, earlier: Sequence[Window]) -> None:
        """Called before a window's first request, with all earlier windows, the latest last."""

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        """Whether to pay for a replica now, and not for this result.

        Args:
            partition: A number that means the same in every window.
            cost: Of the replica, which lasts for the rest of the window.
            size: Of this result.
            spent: What the partition's earlier results in this window have cost together.
            count: How many they were.
        """
        raise NotImplementedError(f"{type(self).__name__} must define replicate")


class Never(Strategy):
    """Always pay for the result."""

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return False


class Always(Strategy):
    """Replicate at the first use."""

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return True


class Optimal(Strategy):
    """The best that is possible with the whole window known in advance. Not an online strategy."""

    def foresee(self, window: Window) -> None:
        order, starts, group = window._by_partition
        bills = window.spent + window.costs  # a replica's size may differ between rows
        pays = (bills == np.minimum.reduceat(bills[order], starts)[group]) & (bills < window.totals)
        self._moments = set(zip(window.partitions[pays].tolist(), window.counts[pays].tolist(), strict=True))

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return (partition, count) in self._moments


class SkiRental(Strategy):
    """Replicate before a result would take the total past the replica's cost. At most twice the optimum."""

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return spent + size > cost


class LastPartition(Strategy):
    """Replicate at the first use if the partition's demand in the previous window exceeded its cost."""

    def start_window(self, earlier: Sequence[Window]) -> None:
        self._demand = earlier[-1].demand if earlier else {}

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return count == 0 and self._demand.get(partition, 0) > cost


class LastThreshold(Strategy):
    """Ski rental with the threshold, as a multiple of the cost, that would have been best in the previous window."""

    def start_window(self, earlier: Sequence[Window]) -> None:
        self._threshold = best_threshold(earlier[-1]) if earlier else 1.0

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return cost == 0 or (spent + size) / cost > self._threshold


def best_threshold(window: Window) -> float:
    """A result is paid for if its running total is within the threshold, and a replica if the last one is not."""
    priced = window.costs > 0
    costs, sizes, spent, totals, counts = (
        a[priced] for a in (window.costs, window.sizes, window.spent, window.totals, window.counts)
    )
    ratios, last = (spent + sizes) / costs, (totals / costs)[counts == 0]
    # One candidate is ski rental's own, which thus wins a tie. Beyond the largest ratio, nothing is replicated.
    candidates = np.r_[1.0, 0.0, np.unique(ratios)]

    def within(keys: Array, weights: Array) -> Any:
        order = keys.argsort()
        return np.r_[0, weights[order].cumsum()][keys[order].searchsorted(candidates, side="right")]

    return float(candidates[np.argmin(within(ratios, sizes) - within(last, costs[counts == 0]))])
