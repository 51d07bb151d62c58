"""What a user can say about how a graph is to be read. Imports nothing heavy."""

import os
from dataclasses import dataclass

from grape.errors import unknown

FORMATS = ("edges", "csv", "parquet", "dimacs", "metis", "mtx", "tve", "graphml", "gml")
REPEATS = ("min", "max", "sum", "refuse")


@dataclass(frozen=True)
class ReadOptions:
    directed: bool | None = None
    format: str | None = None
    vertices: str | os.PathLike[str] | None = None
    header: bool | None = None
    unweighted: bool = False
    repeats: str = "min"
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    edge_columns: tuple[str, ...] | None = None  # the further columns to keep; None keeps all named ones
    negative_weights: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise unknown("format", self.format, FORMATS)
        if self.repeats not in REPEATS:
            raise unknown("rule for repeats", self.repeats, REPEATS)
