"""Loading an input on real ranks, and handing back all of it as plain values."""

from typing import NamedTuple

import commands
import numpy as np
import pytest

from grape import GrapeError
from grape.loading.building.graph import load_graph
from grape.loading.inputs import source_of
from grape.loading.options import ReadOptions
from grape.loading.text import files
from grape.mpi.communicator import Communicator


class Loaded(NamedTuple):
    ids: list
    edges: dict  # the weight of each (source, target); an undirected edge has its smaller id first
    facts: object


def _read(comm, graph, options, block):
    before, files.BLOCK_BYTES = files.BLOCK_BYTES, block or files.BLOCK_BYTES
    try:
        loaded = load_graph(source_of(graph, ReadOptions(**options), comm), ReadOptions(**options), comm)
    finally:
        files.BLOCK_BYTES = before
    facts = loaded.facts
    ids = loaded.vertex_map.ids_of(np.arange(facts.vertices), comm)
    mine = {
        (ids[u], ids[v]): float(data[0]) if facts.weighted else 1
        for arcs in loaded.block.arcs()
        for u, v, data in zip(*arcs)
        if facts.directed or u <= v
    }
    return ids, {edge: weight for theirs in comm.allgather(mine) for edge, weight in theirs.items()}, facts


def read(graph, ranks=1, block=None, **options):
    if ranks == 1:
        return Loaded(*_read(Communicator(), graph, options, block))
    return Loaded(*commands.on_ranks(_read, ranks, graph, options, block))


def edges(graph, ranks=1, **options):
    return read(graph, ranks, **options).edges


def refusal(graph, **options):
    with pytest.raises(GrapeError) as caught:
        read(graph, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)
