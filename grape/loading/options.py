"""What a user can say about how a graph is to be read. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Any

from grape.errors import GrapeError
from grape.loading.formats import READERS
from grape.options import check_options, option, seed_option

REPEATS = ("min", "max", "sum", "keep", "refuse")

_NAMED_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the input. A plugin can also set `unweighted`, and the fields from `edge_columns` on."""

    directed: bool | None = option(None, "default: as the file says, else undirected", opposite="--undirected")
    header: bool | None = option(
        None, "whether the first row names the columns; default: told from the file", opposite="--no-header"
    )
    bipartite: bool | None = option(
        None,
        "whether sources and targets are two kinds of vertex; default: as the file says, else not",
        opposite="--no-bipartite",
    )
    format: str | None = option(None, "default: told from the name and first lines", choices=tuple(READERS))
    separator: str | None = option(
        None, "between fields: one character, tab or space; default: told from the file", "MARK"
    )
    decimal: str | None = option(
        None, "the weights' decimal mark; default: told from the file", choices=("point", "comma")
    )
    vertices: Any = option(None, "an id a line, then any data; default: NAME.v beside NAME.e", "FILE")  # or a table
    unweighted: bool = option(False, "take every weight as 1")
    repeats: str | None = option(
        None, "a repeated edge's weight; default: the least for lengths, and the sum for strengths", choices=REPEATS
    )
    source_column: str | None = option(None, "the source's column, by name or number from 1", "NAME")
    target_column: str | None = option(None, "the target's column, by name or number from 1", "NAME")
    weight_column: str | None = option(None, "the weight's column, by name or number from 1", "NAME")
    vertex_column: str | None = option(None, "the ids' column in --vertices, by name or number from 1", "NAME")
    missing_id: str | None = option(
        None, "ids such as NULL,NA that stand for no vertex: their rows give only the other end", "TEXT"
    )
    literal_ids: bool = option(False, "take each id as it is written: NULL is one, and 2.0 is not 2, nor ANN ann")
    through_zones: bool = option(False, "let paths pass through the zones of a TNTP network")
    seed: int = seed_option()
    edge_columns: tuple[str, ...] | None = option(
        None, "the further columns to keep; default: all that have a name", python_only=True
    )
    negative_weights: bool = True
    needs_direction: bool = False  # whether an input that does not say is directed
    two_sided: bool = False  # whether ends that are named like two kinds of vertex are
    default_repeats: str | None = "keep"  # None keeps the least, and notes in which columns they differed

    def __post_init__(self) -> None:
        check_options(self)
        mark = self.separator_mark
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '\0\r\n"'):
            raise GrapeError(f"--separator must be one mark such as ',' or ';', or tab or space, not {mark!r}")

    @property
    def separator_mark(self) -> str | None:
        return None if self.separator is None else _NAMED_MARKS.get(self.separator, str(self.separator))
