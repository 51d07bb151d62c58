"""Words such as NULL that stand for no vertex. Taken for an id, one would join all the rows that have it."""

import numpy as np

from grape.errors import GrapeError
from grape.graph.cells import Ids, as_text, is_among
from grape.graph.values import rows_where, take
from grape.loading.description import Block, Roles
from grape.loading.schema import IdForm
from grape.loading.source import VertexBatch
from grape.loading.spellings import rows_matching
from grape.mpi.communicator import Communicator

# What cannot be an id among numbers. Rules and totals are here too, since they end a pasted table.
NOT_A_NUMERIC_ID = r"(?i)^(#?n/?a|<na>|nan|null|none|\\N|\?|-+|-[-+]+|=+|(grand )?totals?:?)$"
_NOT_A_TEXT_ID = r"^(NULL|Null|NaN|nan|#?N/A|n/a|<NA>|\\N|-|\?)$"
_WORDS = "^(NA|null|None)$"  # how R, Java and Python leave a value out, and also ordinary words or codes
_INITIALS = b"Nn#<\\?-=GgTt"  # of all these


def markers_of(option: str | None) -> list[str]:
    """What stands for no vertex, by `--missing-id`. A data frame writes -1 as -1.0."""
    return [] if option is None else ["", *option.split(","), *(f"{word}.0" for word in option.split(","))]


def split_off(block: Block, roles: Roles, markers: list[str]) -> tuple[Block, Block, Block]:
    """The rows that have both ends, those that have only a source, and those that have only a target."""
    has_source = ~is_among(block.text(roles.source), markers)
    has_target = ~is_among(block.text(roles.target), markers)
    return (
        block.where(has_source & has_target),
        block.where(has_source & ~has_target),
        block.where(~has_source & has_target),
    )


def without(vertices: VertexBatch, markers: list[str]) -> VertexBatch:
    """The listed vertices, less those that stand for none."""
    keep = ~is_among(as_text(vertices.ids), markers)
    columns = {name: rows_where(cells, keep) for name, cells in vertices.columns.items()}
    return VertexBatch(rows_where(vertices.ids, keep), columns)


class MissingIdCheck:
    """Refuses an end that may stand for no vertex. `said` is what `--missing-id` has named already."""

    def __init__(self, form: IdForm | None, said: str | None) -> None:
        self._pattern = NOT_A_NUMERIC_ID if form in ("whole numbers", "numbers") else _NOT_A_TEXT_ID
        self._words = "^(null|None)$" if form == "codes" else _WORDS  # NA is Namibia, or North America
        self._said = said
        self._first: dict[tuple[str, str], tuple[Block, int]] = {}  # the first row of each word at each end

    def add(self, block: Block, ids: Ids, role: str) -> None:
        if isinstance(ids, np.ndarray):
            return
        for row in rows_matching(ids, self._pattern, _INITIALS)[:1].tolist():
            raise self._fault(block, row, role, ids[row].as_py())
        for word in take(ids, rows_matching(ids, self._words, _INITIALS)).unique().to_pylist():
            self._first.setdefault((word, role), (block, int(is_among(ids, [word]).argmax())))

    def finish(self, comm: Communicator) -> bool:
        """A tool has one way to leave a value out. So several such words, one at both ends, are ids. Collective.

        Gives whether there are such ids.
        """
        seen = set().union(*comm.allgather(set(self._first)))
        words = {word for word, role in seen}
        if not seen or len(seen) > len(words) > 1:
            return bool(seen)
        for (word, role), (block, row) in self._first.items():
            raise self._fault(block, row, role, word)
        comm.barrier()  # the other ranks wait here for one that has a line
        return False

    def _fault(self, block: Block, row: int, role: str, word: str) -> GrapeError:
        markers = f"{self._said},{word}" if self._said else word
        fix = f"Remove the line or pass --missing-id '{markers}'. If {word} is an id, pass --literal-ids"
        return block.fault(row, f"the {role} is missing, or this is no edge. {fix}")
