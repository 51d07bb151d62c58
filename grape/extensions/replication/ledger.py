"""Putting requests to a strategy and keeping the bill. The replay and the live queries both do it here."""

import math
from collections.abc import Iterable
from typing import Any

from grape.errors import GrapeError
from grape.extensions.replication.strategies import Optimal, Strategy, Window
from grape.plugin import registry
from grape.plugin.faults import blamed_on_plugin


def check_factor(factor: float) -> None:
    if not 0 <= factor < math.inf:
        raise GrapeError(f"--factor must be a number from 0 up, not {factor}")


class Ledger:
    def __init__(self, wanted: Any, seed: int) -> None:
        plugin = registry.find("strategy", wanted, Strategy)
        with blamed_on_plugin("starting"):
            self.strategy = plugin()
        self.strategy.seed = seed
        self.cost = 0.0
        self.refused = 0  # requests at which a replica was wanted, and would not fit
        self._earlier: list[Window] = []

    @property
    def needs_future(self) -> bool:
        return isinstance(self.strategy, Optimal)

    def open(self, future: Window | None, room: float = math.inf) -> None:
        """Start a window. Only the offline optimum is shown `future`."""
        self._paid: dict[int, tuple[float, int] | None] = {}  # (bytes, requests), or None once replicated
        self._room = room
        if isinstance(self.strategy, Optimal) and future:
            self.strategy.foresee(future)
        with blamed_on_plugin("in start_window"):
            self.strategy.start_window(self._earlier)

    def close(self, window: Window) -> None:
        if len(window):
            self._earlier.append(window)

    def serve(self, requests: Iterable[tuple[int, float, float, float]]) -> list[int]:
        """Each request is (partition, its bytes, a replica's cost, the result's bytes). Gives those replicated now."""
        paid, decide = self._paid, self.strategy.replicate
        replicated, bill = [], 0.0
        with blamed_on_plugin("in replicate"):
            for partition, weight, cost, size in requests:
                so_far = paid.get(partition, (0, 0))
                if so_far is None:
                    continue
                spent, count = so_far
                if decide(partition, cost, size, spent, count):
                    if weight <= self._room:
                        paid[partition] = None
                        self._room -= weight
                        bill += cost
                        replicated.append(partition)
                        continue
                    self.refused += 1
                paid[partition] = (spent + size, count + 1)
                bill += size
        self.cost += bill
        return replicated
