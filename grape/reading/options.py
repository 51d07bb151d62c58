"""What a user can say about how a graph is to be read. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Any

from grape.options import check_options, option, seed_option

FORMATS = (
    *("edges", "csv", "parquet", "dimacs", "metis", "mtx", "tve", "graphml", "gml"),
    *("gexf", "pajek", "dot", "json", "adjlist", "sif", "nt", "npz", "tntp"),
)
REPEATS = ("min", "max", "sum", "keep", "refuse")


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the input. A plugin can also set `unweighted`, `edge_columns` and `negative_weights`."""

    directed: bool | None = option(None, "default: as the file says, else undirected", opposite="--undirected")
    header: bool | None = option(
        None, "whether the first row names the columns; default: told from the file", opposite="--no-header"
    )
    bipartite: bool | None = option(
        None,
        "whether sources and targets are two kinds of vertex; default: as the file says, else not",
        opposite="--no-bipartite",
    )
    format: str | None = option(None, "default: told from the name and first lines", choices=FORMATS)
    vertices: Any = option(None, "an id a line, then any data; default: NAME.v beside NAME.e", "FILE")  # or a table
    unweighted: bool = option(False, "take every weight as 1")
    repeats: str | None = option(
        None, "a repeated edge's weight; default: min, with a warning, but sum in Matrix Market", choices=REPEATS
    )
    source_column: str | None = option(None, "the source's column, by name or number from 1", "NAME")
    target_column: str | None = option(None, "the target's column, by name or number from 1", "NAME")
    weight_column: str | None = option(None, "the weight's column, by name or number from 1", "NAME")
    missing_id: str | None = option(
        None, "an id, such as NULL, that stands for no vertex: its row gives only the other end", "TEXT"
    )
    seed: int = seed_option()
    edge_columns: tuple[str, ...] | None = option(
        None, "the further columns to keep; default: all that have a name", python_only=True
    )
    negative_weights: bool = True
    version_1_types: bool = False  # as such a checkpoint had them: times are text, and ids of digits are integers

    def __post_init__(self) -> None:
        check_options(self)
