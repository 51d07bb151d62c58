"""KONECT's edge lists: what their two comment lines state, and the dynamic ones, which also remove edges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grape.arrays import Array
from grape.graph.routing import Route
from grape.loading.blocks import ArrayBlock, TextBlock, numbered_faults
from grape.loading.description import Blocks, Description
from grape.loading.header_counts import HeaderCounts
from grape.loading.source import VertexBatch
from grape.loading.text.files import Line
from grape.mpi.communicator import Communicator
from grape.places import Location
from grape.random import mix

_LARGEST_ID = 2**63 - 1


@dataclass
class KonectHeader:
    structure: str  # sym, asym or bip
    is_dynamic: bool
    counts: HeaderCounts | None = None
    id_ranges: tuple[range, range] | None = None

    def add_to(self, description: Description) -> None:
        description.format = "KONECT edge list"
        description.directed = self.structure == "asym"
        description.counts = self.counts
        description.id_ranges = self.id_ranges
        if self.structure == "bip":  # both sides are numbered from 1
            description.bipartite = True
            description.prefixes = ("left", "right")


def header_of(path: Location, comments: list[Line]) -> KonectHeader | None:
    """From `% asym posweighted`, and then perhaps `% EDGES SOURCES TARGETS`."""
    kinds = re.match(r"%\s*(sym|asym|bip)\s+(\w+)", comments[0].text) if comments else None
    if not kinds:
        return None
    header = KonectHeader(kinds[1], kinds[2] == "dynamic")
    if len(comments) > 1 and re.fullmatch(r"%\s*\d{1,99}\s+\d{1,99}\s+\d{1,99}", comments[1].text):
        edges, sources, targets = map(int, comments[1].text[1:].split())
        if header.structure == "bip":
            vertices = sources + targets
        else:
            vertices = sources = targets = max(sources, targets)
        header.counts = HeaderCounts(path, comments[1].offset, vertices, edges)
        header.id_ranges = range(1, sources + 1), range(1, targets + 1)
    return header


def remaining_edges(blocks: Iterator[TextBlock], description: Description, column: int, comm: Communicator) -> Blocks:
    """The edges that `column` adds more often than it removes them. The ends of the others stay as vertices."""
    changes = [np.empty((0, 3), np.int64)]
    for block in blocks:
        ends = [_ids(block, side, role) for side, role in enumerate(("source", "target"))]
        if not (description.directed or description.bipartite):
            ends = [np.minimum(*ends), np.maximum(*ends)]
        steps = block.weights(column)
        block.rows.refuse(np.abs(steps) != 1, "in a dynamic file, the third field must be +1 or -1")
        changes.append(np.column_stack([*ends, steps.astype(np.int64)]))
    mine = np.concatenate(changes)
    # All changes of one edge go to the same rank.
    mine = Route(mix(mine[:, 0], mine[:, 1]) % np.uint64(comm.size), comm).send(mine)
    edges, edge_of = np.unique(mine[:, :2], axis=0, return_inverse=True)
    remains = np.bincount(edge_of.ravel(), mine[:, 2], len(edges)) > 0
    yield ArrayBlock({0: edges[remains, 0], 1: edges[remains, 1]}, numbered_faults(description.name, "edge", 1))
    for side in (0, 1):
        yield VertexBatch(description.of_kind(edges[~remains, side], side))


def _ids(block: TextBlock, column: int, role: str) -> Array:
    allowed = block.id_ranges.get(column, range(1, _LARGEST_ID))
    return block.rows.integers(block.rows.column(column), role, allowed.start, allowed.stop - 1)
