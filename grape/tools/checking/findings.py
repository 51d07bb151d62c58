"""What a check finds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from grape.errors import GrapeError

DEPENDS_ON_PARTITION = "the answer depends on the partition"
DEPENDS_ON_RANKS = "the partition depends on the number of ranks"
DOES_NOT_CONVERGE = "it does not converge"
NOT_REPEATABLE = "two equal runs give different answers"
DOES_NOT_END = "it does not end"


class OracleAnswer(NamedTuple):
    """A plugin's answer as an oracle sees it, with the user's ids."""

    value: Any
    table: Any = None  # as `to_dict()` gives it
    listing: Any = None  # its rows, as tuples in no particular order
    is_by_edge: bool = False


@dataclass
class Finding(GrapeError):
    """Ends the trial of one case. Any other GrapeError but a PluginError is the plugin's refusal of the graph."""

    title: str  # the kind of fault, which shrinking keeps
    text: str = ""
    ranks: int = 1  # on how many it shows


class CheckFailure(GrapeError, AssertionError):
    """A check found a fault. The message has a small graph that shows it, and how to reproduce it."""
