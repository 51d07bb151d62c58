"""The options of a run, for the command line, the Python API and the page alike. Imports nothing heavy."""

import math
import os
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeVar

from grape.errors import GrapeError, unknown
from grape.reading.options import ReadOptions

T = TypeVar("T")
Place: TypeAlias = str | os.PathLike[str]
DEFAULT_GRAPH = "lesmis"
BALANCES = ("edges", "vertices")
SHUFFLES = ("plain", "replicated", "coded")
DEFAULT_REPLICAS = 2
MAX_FRAGMENTS = 65_536


def check_count(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if value is not None and not (hasattr(value, "__index__") and low <= value <= high):
        span = f"at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise GrapeError(f"--{name} must be a whole number {span}, not {value!r}")


@dataclass(frozen=True)
class PartitionOptions:
    partitioner: Any = "range"
    fragments: int | None = None
    balance: str = "edges"
    imbalance: float = 0.03
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("fragments", self.fragments, 1, MAX_FRAGMENTS)
        check_count("seed", self.seed, 0, 2**63 - 1)
        if self.balance not in BALANCES:
            raise unknown("balance", self.balance, BALANCES)
        if not 0 <= self.imbalance <= 100:
            raise GrapeError(f"--imbalance must be from 0 to 100, as in 0.03 for 3%, not {self.imbalance}")


@dataclass(frozen=True)
class RunOptions:
    seed: int = 0
    max_supersteps: int | None = None
    debug: bool = False
    shuffle: str = "plain"
    replicas: int | None = None
    budget: int | None = None
    stream: bool = False
    checkpoint: Place | None = None
    checkpoint_every: int | None = None
    resume: bool = False
    output: Place | None = None
    exact_ids: bool = False
    stats: Place | None = None
    profile: Place | None = None
    listing: bool = False

    def __post_init__(self) -> None:
        check_count("max-supersteps", self.max_supersteps, 1)
        check_count("replicas", self.replicas, 1)
        check_count("budget", self.budget, 1)
        check_count("checkpoint-every", self.checkpoint_every, 1)
        if self.shuffle not in SHUFFLES:
            raise unknown("shuffle", self.shuffle, SHUFFLES)
        if self.shuffle == "plain" and (self.budget or (self.replicas or 1) > 1):
            raise GrapeError("--replicas and --budget go with --shuffle coded or --shuffle replicated")
        if self.checkpoint is None and (self.resume or self.checkpoint_every):
            raise GrapeError("--resume and --checkpoint-every need --checkpoint DIR")


@dataclass(frozen=True)
class Request:
    """One run, as asked for. `options` holds only what the user gave."""

    algorithm: Any
    graph: Any = None
    options: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)


def names_of(*kinds: Any) -> set[str]:
    return {item.name for kind in kinds for item in fields(kind)}


def picked(kind: type[T], options: dict[str, Any]) -> T:
    """The options of one kind, out of a mixed lot."""
    return kind(**{name: value for name, value in options.items() if name in names_of(kind)})


LOAD_OPTIONS = names_of(ReadOptions, PartitionOptions) - {"negative_weights"}
ENGINE_OPTIONS = LOAD_OPTIONS | names_of(RunOptions)
