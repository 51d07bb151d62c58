"""What a check finds."""

from typing import NamedTuple

from grape.errors import GrapeError

DEPENDS_ON_PARTITION = "the answer depends on the partition"
DEPENDS_ON_RANKS = "the partition depends on the number of ranks"
NOT_REPAIRED = "the repaired answer is not that of a fresh run"
NOT_REPEATABLE = "two equal runs give different answers"
RAISES = "it raises"


class Finding(NamedTuple):
    title: str  # the kind of fault, which shrinking keeps
    text: str
    ranks: int = 1  # on how many it shows


class CheckFailure(GrapeError, AssertionError):
    """A check found a fault. The message has a small graph that shows it, and how to reproduce it."""
