"""What reading gives: this rank's batches of edges and vertices, and what the input says of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Cells, Ids
from grape.graph.ranges import share_of
from grape.loading.schema import Schema
from grape.mpi.communicator import Communicator
from grape.places import Location

UNUSED_WEIGHTS = "the graph has weights, which this run does not use"


@dataclass
class EdgeBatch:
    sources: Ids
    targets: Ids
    weights: Array | None = None
    columns: dict[str, Cells] = field(default_factory=dict)


@dataclass
class VertexBatch:
    ids: Ids
    columns: dict[str, Cells] = field(default_factory=dict)


Batches: TypeAlias = Iterator[EdgeBatch | VertexBatch]


@dataclass
class Source:
    """`batches` may hold collectives, so every rank must run it to its end. Only then is `notes` complete."""

    name: str
    format: str
    batches: Batches
    weighted: bool
    directed: bool | None = None  # what the input itself says
    symmetric: bool = False  # each edge stands for both of its arcs, also when read as directed
    notes: list[str] = field(default_factory=list)  # how the input was understood
    nodes: list[Any] | None = None  # the Python objects that the ids 0, 1, ... stand for
    guessed_vertex_column: str | None = None  # the list of vertices, if it has several columns and the user named none
    doubtful_vertex: tuple[Location, str] | None = None  # the first id of a vertex file, if it may be a header
    may_vary_spelling: bool = False  # whether two ids that look alike may mean one vertex
    comments: int = 0  # comment lines that this rank skipped among the rows
    text_ids: bool = False  # the input types its ids as text, so they stay text even if all look like integers
    finds_times: bool = True  # whether a column of text that spells times is taken as times
    repeats: str | None = None  # how the format itself merges a repeated edge, if it says
    schema: Schema = field(default_factory=Schema)

    def check_comments(self, marked_id: str | None, comm: Communicator) -> None:
        """An id that starts like a comment means that the skipped lines may have been edges. Collective."""
        if marked_id is not None and comm.sum(self.comments):
            raise GrapeError(
                f"{self.name}: the id {marked_id!r} starts like a comment, and lines that start so were skipped. "
                "Put such ids in double quotes, or remove the comments"
            )


def numbered(count: int, comm: Communicator, first: int = 1) -> Array:
    """This rank's share of the ids first, first + 1, ..."""
    share = share_of(count, comm)
    return np.arange(first + share.start, first + share.stop, dtype=np.int64)
