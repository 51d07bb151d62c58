"""The options of the jobs, each declared once, for the command line, the Python API and the page alike.

An option is a field of a frozen dataclass, made with `option`. The declaration gives the flag, its line of `--help`,
the Python keyword and the check of its value. This module imports nothing heavy.
"""

import functools
import math
import numbers
import os
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeVar

from grape.errors import GrapeError, unknown
from grape.places import local_path, named

T = TypeVar("T")
Place: TypeAlias = str | os.PathLike[str]
DEFAULT_GRAPH = "lesmis"
BALANCES = ("edges", "vertices")
SHUFFLES = ("plain", "replicated", "coded")
DEFAULT_REPLICAS = 2
STANDARD_INPUT = "-"
MAX_FRAGMENTS = 65_536
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Option:
    """How an option is shown and checked."""

    help: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    low: float | None = None  # the least number that is allowed
    high: float = math.inf
    opposite: str | None = None  # the flag that sets a switch to False, as --undirected does for --directed
    python_only: bool = False


def option(default: Any, help: str, metavar: str | None = None, **details: Any) -> Any:
    """Declare a field as an option. `details` are the further fields of `Option`."""
    return field(default=default, metadata={"option": Option(help, metavar, **details)})


def declared_options(*groups: Any) -> dict[str, Option]:
    """The options of these dataclasses by name. A field that is not made with `option` is the engine's own."""
    return {item.name: item.metadata["option"] for group in groups for item in fields(group) if item.metadata}


@functools.cache
def value_type(group: Any, name: str) -> type:
    """bool, int or float if the option is annotated as one, and else str."""
    annotation = typing.get_type_hints(group)[name]
    alternatives = typing.get_args(annotation) or (annotation,)
    return next((kind for kind in (bool, int, float) if kind in alternatives), str)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def from_keywords(group: type[T], keywords: Mapping[str, Any], **others: Any) -> T:
    """One group of options, from all that a frontend was given. Only frontends call this."""
    given = {}
    for name, declared in declared_options(group).items():
        if keywords.get(name) is not None:
            is_place = (declared.metavar or "").startswith(("FILE", "DIR"))
            given[name] = named(keywords[name]) if is_place else keywords[name]
            if declared.metavar == "DIR":
                local_path(given[name], flag_of(name))
    return group(**given, **others)


def check_options(options: Any) -> None:
    """Check each value against its declaration."""
    group: type = type(options)
    for name, declared in declared_options(group).items():
        value, flag = getattr(options, name), flag_of(name)
        if value is None:
            continue
        if declared.choices and value not in declared.choices:
            raise unknown(f"value of {flag}", str(value), declared.choices)
        if value_type(group, name) is bool and value not in (True, False):
            raise GrapeError(f"{name} must be True or False, not {value!r}")
        if declared.low is None:
            continue
        if value_type(group, name) is int:
            check_count(flag.removeprefix("--"), value, int(declared.low), declared.high)
        elif not (isinstance(value, numbers.Real) and declared.low <= float(value) <= declared.high):
            raise GrapeError(f"{flag} must be a number {_range_text(declared.low, declared.high)}, not {value!r}")


def check_count(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if value is not None and not (hasattr(value, "__index__") and low <= value <= high):
        raise GrapeError(f"--{name} must be a whole number {_range_text(low, high)}, not {value!r}")


def _range_text(low: float, high: float) -> str:
    return f"from {low} up" if high == math.inf else f"from {low} to {high:,}"


def seed_option() -> Any:
    """`--seed` belongs to every group that makes random choices."""
    return option(0, "for all that is random; default: 0", "N", low=0, high=MAX_SEED)


@dataclass(frozen=True)
class PartitionOptions:
    """How the graph is cut into fragments."""

    partitioner: Any = option(
        "auto", "a name from `list`, NAME:PARAMETER=VALUE, FILE.py or an assignment file; default: auto", "NAME"
    )
    fragments: int | None = option(None, "default: one for each rank", "K", low=1, high=MAX_FRAGMENTS)
    balance: str = option("edges", "a vertex weighs 1 + degree (default), or 1", choices=BALANCES)
    imbalance: float = option(0.03, "how much heavier a fragment may be; default: 0.03, for 3%", "F", low=0, high=100)
    seed: int = seed_option()

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class RunOptions:
    """How a plugin is evaluated."""

    seed: int = seed_option()
    max_supersteps: int | None = option(None, "default: 10,000 plus 10 for each vertex", "N", low=1)
    debug: bool = option(False, "run kernels as plain Python, and watch merge rules")
    profile: Place | None = option(None, "write each rank's stages and supersteps, as a Chrome trace", "FILE.json")
    stream: bool = option(False, "run a reducer in one pass, without building the graph")
    shuffle: str = option("plain", "default: plain", choices=SHUFFLES)
    replicas: int | None = option(None, "ranks that evaluate each fragment; default: 2", "R", low=1)
    budget: int | None = option(None, "for a keyed reducer, the most map computations", "C", low=1)
    copy_graph: bool | None = option(
        None, "whether many sources are searched on copies; default: where those fit", opposite="--no-copy-graph"
    )
    checkpoint: Place | None = option(None, "save the run's state there now and then", "DIR")
    checkpoint_every: int | None = option(None, "default: by elapsed time", "SUPERSTEPS", low=1)
    resume: bool = option(False, "go on from the newest checkpoint")

    def __post_init__(self) -> None:
        check_options(self)
        if self.shuffle == "plain" and (self.budget or (self.replicas or 1) > 1):
            raise GrapeError("--replicas and --budget go with --shuffle coded or --shuffle replicated")
        if self.copy_graph and self.shuffle != "plain":
            raise GrapeError(f"--copy-graph leaves nothing to shuffle, so it cannot go with --shuffle {self.shuffle}")
        if self.checkpoint is None and (self.resume or self.checkpoint_every):
            raise GrapeError("--resume and --checkpoint-every need --checkpoint DIR")


def exact_ids_option() -> Any:
    return option(False, "in CSV, do not escape text that looks like a formula")


def stats_option() -> Any:
    return option(None, "counts, bytes, memory and seconds by stage", "FILE.json")


@dataclass(frozen=True)
class ResultOptions:
    """What becomes of a run's result."""

    output: Place | None = option(None, "the result, as .csv, .txt (LDBC), .json, .parquet, .graphml or .gexf", "FILE")
    parts: bool = option(False, "make --output a folder with a file from each rank")
    exact_ids: bool = exact_ids_option()
    stats: Place | None = stats_option()
    listing: bool = option(False, "keep the plugin's listing for `to_pandas`", python_only=True)
    gather: bool = option(True, "give every rank all rows, and not just its own", python_only=True)
    as_column: str | None = option(None, "keep the result as a vertex column of the loaded graph", python_only=True)
    progress: bool = option(True, "say on stderr what a long run is doing", python_only=True)

    def __post_init__(self) -> None:
        check_options(self)
        if self.as_column is not None and (not isinstance(self.as_column, str) or self.as_column in ("", "vertex")):
            raise GrapeError(f"as_column must be a name other than 'vertex', not {self.as_column!r}")
        if self.parts and not self.output:
            raise GrapeError("--parts needs the folder's name, as in --output result.parquet")


@dataclass(frozen=True)
class UpdateOptions:
    """How the graph changes after the first answer."""

    updates: Place | None = option(
        None, "more rows like the graph's, or batch,action,source,target,weight; - is standard input", "FILE"
    )
    changes: Place | None = option(None, "write the rows that each batch changed", "FILE.csv")
    save: Place | None = option(None, "write the changed graph as a store", "DIR")

    def __post_init__(self) -> None:
        if self.updates is None and (self.changes or self.save):
            raise GrapeError("--changes and --save go with --updates FILE.csv")


@dataclass(frozen=True)
class QueryOptions:
    """How a file of k-hop queries is answered."""

    queries: Place
    replication: Any = option("ski-rental", "a strategy from `grape list`, or FILE.py; default: ski-rental", "STRATEGY")
    factor: float = option(1.0, "a replica costs its size times F; default: 1", "F", low=0)
    batch: int = option(4096, "served by one round of messages; default: 4096", "QUERIES", low=1)
    block: int = option(4, "replicated together; default: 4", "VERTICES", low=1, high=2**31)
    memory: float = option(1024.0, "the cap on a rank's replicas; default: 1024", "MB", low=0)
    neighborhoods: bool = option(False, "list the reached vertices, and not their count")
    seed: int = seed_option()
    trace: Place | None = option(None, "write the requests, for `grape replicate`", "FILE.csv")
    output: Place | None = option(None, "the answers, as .csv, .txt, .json or .parquet", "FILE")
    exact_ids: bool = exact_ids_option()
    stats: Place | None = stats_option()

    def __post_init__(self) -> None:
        check_options(self)
        if self.neighborhoods and not self.output:
            raise GrapeError("--neighborhoods lists the vertices in a file, so it needs --output")
