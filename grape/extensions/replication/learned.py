"""Strategies that ask a random forest whether a partition's demand still to come exceeds a replica's cost.

A request is described by three coarse levels: how many came before it, the bytes so far against the cost,
and the previous window's demand against the cost. There are few such patterns, so the forest is asked about
all of them once, and a decision is a look-up.
"""

import math
from collections.abc import Sequence

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.extensions.replication.strategies import Strategy, Window

LEVELS = 24
_MIDDLE = 16  # the level of a ratio from 1/2 up to 1
GROWTH = 1.5  # the forest is grown anew when the history has become this many times longer


class Classifier(Strategy):
    """Replicate when a forest trained on earlier windows expects that to pay. Never, in the first window."""

    confidence = 0.5

    def __init__(self) -> None:
        try:
            from sklearn.ensemble import RandomForestClassifier
        except ImportError:
            raise GrapeError("the learned strategies need scikit-learn. Run: pip install scikit-learn") from None
        self._forest = RandomForestClassifier
        self._votes = np.zeros((2, LEVELS**3))  # by outcome and pattern
        self._pays = [False] * LEVELS**3
        self._windows = self._requests = self._trained_on = 0

    def start_window(self, earlier: Sequence[Window]) -> None:
        for number in range(self._windows, len(earlier)):
            self._learn(earlier[number], earlier[number - 1].demand if number else {})
        self._windows, self._demand = len(earlier), earlier[-1].demand if earlier else {}
        if self._requests > GROWTH * self._trained_on and self._votes.any():
            self._train()

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        if not cost:
            return True
        pattern = min(count.bit_length(), LEVELS - 1) * LEVELS + _level((spent + size) / cost)
        return self._pays[pattern * LEVELS + _level(self._demand.get(partition, 0) / cost)]

    def _learn(self, window: Window, demand: dict[object, float]) -> None:
        priced = np.flatnonzero(window.costs > 0)
        costs, spent, counts = window.costs[priced], window.spent[priced], window.counts[priced]
        before = np.array([demand.get(partition, 0) for partition in window.partitions[priced].tolist()], float)
        patterns = np.minimum(np.frexp(counts)[1], LEVELS - 1) * LEVELS + _levels(
            (spent + window.sizes[priced]) / costs
        )
        pays = window.totals[priced] - spent > costs
        # A partition gives a pattern one vote, or the few hot ones would outvote all others.
        _, votes = np.unique(window.partitions[priced] * LEVELS**2 + patterns, return_index=True)
        np.add.at(self._votes, (pays[votes].astype(int), (patterns * LEVELS + _levels(before / costs))[votes]), 1)
        self._requests += len(window)

    def _train(self) -> None:
        outcomes, patterns = np.nonzero(self._votes)
        features = np.stack(np.unravel_index(np.arange(LEVELS**3), (LEVELS,) * 3), axis=1)
        forest = self._forest(n_estimators=30, max_depth=8, bootstrap=False, random_state=self.seed % 2**32)
        forest.fit(features[patterns], outcomes, self._votes[outcomes, patterns])
        chances = forest.predict_proba(features) @ forest.classes_
        self._pays, self._trained_on = (chances > self.confidence).tolist(), self._requests


class Hybrid(Classifier):
    """Replicate when ski rental or a conservative classifier says so."""

    confidence = 0.8

    def replicate(self, partition: int, cost: float, size: float, spent: float, count: int) -> bool:
        return spent + size > cost or super().replicate(partition, cost, size, spent, count)


def _level(ratio: float) -> int:
    return min(max(math.frexp(ratio)[1] + _MIDDLE, 1), LEVELS - 1) if ratio else 0


def _levels(ratios: Array) -> Array:
    return np.where(ratios > 0, np.clip(np.frexp(ratios)[1] + _MIDDLE, 1, LEVELS - 1), 0)
