"""What an input holds, as told from the input and the user's flags, and never from the algorithm.

Every format is described as a table of edges, with or without a list of vertices.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from grape.graph.cells import Ids, as_text
from grape.graph.ranges import share_of
from grape.loading.blocks import ArrayBlock, TextBlock
from grape.loading.header_counts import HeaderCounts
from grape.loading.schema import IdForm, Schema
from grape.loading.source import VertexBatch
from grape.mpi.communicator import Communicator

_NUMBERED_BATCH = 1 << 20

Block: TypeAlias = TextBlock | ArrayBlock
Blocks: TypeAlias = Iterator[Block | VertexBatch]


@dataclass
class Roles:
    """What each column of the table of edges is, by its number from 0."""

    source: int = 0
    target: int = 1
    weight: int | None = None
    unclear_weight: str | None = None  # why no weight could be chosen; only a run that uses weights is refused
    direction: int | None = None  # says of each edge whether it is directed
    further: dict[str, int] = field(default_factory=dict)  # the data that plugins can ask for, by name


def no_rows(columns: Collection[int]) -> Blocks:
    return iter(())


@dataclass(kw_only=True)
class Description:
    """All ranks have the same description, and each its own `scan`."""

    name: str
    format: str
    # This rank's share of the input, with at least these columns. Collective.
    scan: Callable[[Collection[int]], Blocks] = field(default=no_rows, compare=False)
    # The column that a plugin means by a name, where that is more than a key of `roles.further`.
    column_named: Callable[[str], int | None] | None = field(default=None, compare=False)
    names: list[str] = field(default_factory=list)  # of all columns, if they are the user's own. Without a header, ""
    first_row: list[str] | None = None  # as it is written, in a table of text
    schema: Schema = field(default_factory=Schema)  # as much of it as does not depend on the run
    roles: Roles = field(default_factory=Roles)
    directed: bool | None = None  # None if the input does not say
    symmetric: bool = False  # each edge stands for both of its arcs, also when read as directed
    repeats: str | None = None  # how the format merges a repeated edge, if it says
    text_ids: bool = False  # the ids are typed as text
    untyped_ids: IdForm | None = None  # what the first ids are like, where they are plain text that nothing declares
    id_ranges: tuple[range, range] | None = None  # of sources and of targets, where a header numbers the vertices
    may_lack_ids: bool = True  # a word such as NULL may stand for no vertex
    lists_vertices: bool = False  # the input lists its vertices, and so all are of one kind
    bipartite: bool = False  # sources and targets are two kinds of vertex
    unclear_kinds: str | None = None  # why they may be; the refusal that a run gets unless the user says
    prefixes: tuple[str, str] = ("source:", "target:")  # what starts the ids of each kind, if there are two
    counts: HeaderCounts | None = None
    comments: int = 0  # comment lines that might be edges; `scan` adds those that it skips
    nodes: list[Any] | None = None  # the Python objects that the ids 0, 1, ... stand for
    notes: list[str] = field(default_factory=list)  # for the user: how the input was understood
    notes_on_weight: list[str] = field(default_factory=list)  # shown only if the run uses weights

    def of_kind(self, ids: Ids, side: int) -> Ids:
        """The ids of sources (side 0) or targets (side 1), kept apart by a prefix if they are two kinds of vertex."""
        return as_text(ids, self.prefixes[side]) if self.bipartite else ids

    def numbered_vertices(self, id_ranges: tuple[range, range], comm: Communicator) -> Iterator[VertexBatch]:
        """This rank's share of the vertices that a header numbers, since some may be in no edge."""
        for side, ids in enumerate(id_ranges if self.bipartite else [max(id_ranges, key=len)]):
            mine = ids[share_of(len(ids), comm)]
            for first in mine[::_NUMBERED_BATCH]:
                numbers = np.arange(first, min(first + _NUMBERED_BATCH, mine.stop), dtype=np.int64)
                yield VertexBatch(self.of_kind(numbers, side))
