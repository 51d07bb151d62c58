"""What a check is asked, and what it answers. Imports nothing heavy, since the process that asks only waits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grape.options import check_options, option, seed_option
from grape.request import GraphRequest

RANDOM_GRAPHS = 40


@dataclass(frozen=True)
class CheckRequest:
    algorithm: Any  # as the user named it: a name, a file, a class, or a partitioner's instance
    parameters: dict[str, Any] = field(default_factory=dict)  # those that the user gave
    own_graphs: tuple[GraphRequest, ...] = ()
    directed: bool | None = None  # of the random graphs. None tries both
    oracle: Callable[..., Any] | None = None  # the caller's, which takes the place of the plugin's own
    graphs: int | None = option(None, "how many random graphs to try; default: 40, or none beside your own", "N", low=1)
    timeout: float = option(10.0, "processor seconds that a superstep may take; default: 10", "S", low=0.1, high=1e6)
    seed: int = seed_option()

    def __post_init__(self) -> None:
        check_options(self)

    @property
    def random_graphs(self) -> int:
        return self.graphs or (0 if self.own_graphs else RANDOM_GRAPHS)


class Verdict(NamedTuple):
    """Of a check that found no fault."""

    text: str
    is_verified: bool  # false if the answers were compared only with each other
