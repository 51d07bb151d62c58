"""KONECT's edge lists: what their two comment lines state, and the dynamic ones, which also remove edges."""

import re
from collections.abc import Iterator

import numpy as np

from grape.graph.routing import Route
from grape.loading.blocks import ArrayBlock, TextBlock, numbered_faults
from grape.loading.description import Blocks, Description
from grape.loading.header_counts import HeaderCounts
from grape.loading.source import VertexBatch
from grape.loading.text.files import Line
from grape.mpi.communicator import Communicator
from grape.places import Location
from grape.random import mix

_ANY_ID = range(1, 2**63 - 1)


def describe_header(description: Description, path: Location, comments: list[Line]) -> str | None:
    """From `% asym posweighted`, and then perhaps `% EDGES SOURCES TARGETS`. Gives the second word, if it is there."""
    kinds = re.match(r"%\s*(sym|asym|bip)\s+(\w+)", comments[0].text) if comments else None
    if not kinds:
        return None
    description.format, description.directed = "KONECT edge list", kinds[1] == "asym"
    if kinds[1] == "bip":  # both sides are numbered from 1
        description.bipartite, description.prefixes = True, ("left", "right")
    if len(comments) > 1 and re.fullmatch(r"%\s*\d{1,99}\s+\d{1,99}\s+\d{1,99}", comments[1].text):
        edges, sources, targets = map(int, comments[1].text[1:].split())
        if description.bipartite:
            vertices = sources + targets
        else:
            vertices = sources = targets = max(sources, targets)
        description.counts = HeaderCounts(path, comments[1].offset, vertices, edges)
        description.id_ranges = range(1, sources + 1), range(1, targets + 1)
    return kinds[2]


def remaining_edges(blocks: Iterator[TextBlock], description: Description, comm: Communicator) -> Blocks:
    """The edges that the third column adds more often than it removes them. The ends of the others stay as vertices."""
    changes = [np.empty((0, 3), np.int64)]
    for block in blocks:
        block.id_ranges = block.id_ranges or dict.fromkeys((0, 1), _ANY_ID)
        ends = [block.ids(side, role) for side, role in enumerate(("source", "target"))]
        if not (description.directed or description.bipartite):
            ends = [np.minimum(*ends), np.maximum(*ends)]
        steps = block.weights(2)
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
