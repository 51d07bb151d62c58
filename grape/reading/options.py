"""What a user can say about how a graph is to be read. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Any

from grape.errors import unknown

FORMATS = ("edges", "csv", "parquet", "dimacs", "metis", "mtx", "tve", "graphml", "gml")
REPEATS = ("min", "max", "sum", "refuse")


@dataclass(frozen=True)
class ReadOptions:
    directed: bool | None = None
    format: str | None = None
    vertices: Any = None  # a path, or a table with Arrow's interface
    header: bool | None = None
    unweighted: bool = False
    repeats: str | None = "min"  # None leaves it to the format, and else takes the least weight with a warning
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    edge_columns: tuple[str, ...] | None = None  # the further columns to keep; None keeps all named ones
    negative_weights: bool = True
    seed: int = 0
    bipartite: bool | None = None  # whether sources and targets are two kinds of vertex; None leaves it to the header
    missing_id: str | None = None  # what stands for no vertex, so that its row gives only the other end

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise unknown("format", self.format, FORMATS)
        if self.repeats is not None and self.repeats not in REPEATS:
            raise unknown("rule for repeats", self.repeats, REPEATS)
