"""Repeated timings, and when two of them really differ."""

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from grape.engine.observers.timeline import Timeline
from grape.mpi.communicator import Communicator

T = TypeVar("T")
MOST_REPEATS = 7
FEWEST_REPEATS = 3
ENOUGH_SECONDS = 0.5  # repeats beyond the fewest stop once they have taken this long
LONG_SECONDS = 20.0  # what takes this long is timed only once
# Repeats within one process vary less than separate runs do, so a difference must also exceed both of these.
LEAST_RATIO, LEAST_SECONDS = 1.1, 0.001
LEVEL_RATIO = 1.25  # medians further apart than this are no tie, even where their repeats overlap


class Timing(NamedTuple):
    """The median, least and most seconds of several repeats."""

    median: float
    least: float
    most: float

    @classmethod
    def in_row(cls, row: dict[str, Any], key: str) -> "Timing":
        return cls(row[key], *row[f"{key}_range"])

    def as_cells(self, key: str) -> dict[str, Any]:
        return {key: self.median, f"{key}_range": [self.least, self.most]}

    def plus(self, other: "Timing") -> "Timing":
        return Timing(self.median + other.median, self.least + other.least, self.most + other.most)

    def clearly_below(self, other: "Timing") -> bool:
        """Whether the slowest repeat of this beats the quickest of the other, with a margin."""
        return max(self.most * LEAST_RATIO, self.most + LEAST_SECONDS) < other.least

    def seems_below(self, other: "Timing") -> bool:
        """Whether the medians are too far apart to call them equal."""
        return max(self.median * LEVEL_RATIO, self.median + LEAST_SECONDS) < other.median


def timed(work: Callable[[Timeline], T], stage: str, comm: Communicator) -> tuple[T, Timing]:
    """What the work gives, and how long this stage of it takes, on which all ranks agree."""
    times: list[float] = []
    while True:
        timeline = Timeline(comm)
        outcome = work(timeline)
        times.append(timeline.totals()["seconds"][stage])
        repeats = times[1:] or times  # the first run pays for imports and cold caches
        is_enough = len(repeats) >= FEWEST_REPEATS and sum(repeats) >= ENOUGH_SECONDS
        if times[0] >= LONG_SECONDS or is_enough or len(repeats) == MOST_REPEATS:
            return outcome, Timing(statistics.median(repeats), min(repeats), max(repeats))
        del outcome  # before the next one takes its memory
