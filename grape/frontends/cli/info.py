"""`grape info`."""

import argparse
from collections import Counter

import numpy as np

from grape.display import aligned
from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.frontends.cli import flags, text
from grape.jobs.loading import read_graph
from grape.loading.building.graph import Graph
from grape.mpi.communicator import Communicator
from grape.tools import capacity
from grape.tools.capacity import GraphSize

BAR_WIDTH = 30
GIGABYTES_PER_RANK = (1, 4, 16)
RANK_COUNTS = (1, 2, 8, 64, 1024)


def info_command(arguments: argparse.Namespace, timeline: Timeline) -> list[str]:
    if (arguments.graph is None) == (arguments.size is None):
        raise GrapeError("name a graph, or give its size as in --size 1e8,2e9. See `grape info --help`")
    if arguments.size is not None:
        return _capacity(_parsed_size(arguments.size))
    graph, comm = read_graph(flags.graph_request(arguments), timeline), timeline.comm
    facts = graph.facts
    first, last = graph.vertex_map.ids_of(np.array([0, facts.vertices - 1]), comm)
    columns = {"vertex": facts.vertex_columns, "edge": facts.edge_columns}
    return [
        *text.described(facts),
        *text.section("ids", [f"{'text' if graph.vertex_map.are_text else 'integers'}, {first!r} to {last!r}"]),
        *text.section("data", [f"{kind} columns: {', '.join(names)}" for kind, names in columns.items() if names]),
        *text.section("degrees", _degrees(graph, comm)),
        *_capacity(GraphSize(facts.vertices, facts.edges, _spans(graph, comm))),
    ]


def _degrees(graph: Graph, comm: Communicator) -> list[str]:
    """Few degrees are distinct, so the ranks add up how often each occurs."""
    occurrences = Counter[int]()
    for degrees, counts in comm.allgather(np.unique(graph.block_degrees, return_counts=True)):
        occurrences.update(dict(zip(degrees.tolist(), counts.tolist(), strict=True)))
    degrees, counts = np.array(sorted(occurrences.items())).T
    vertices = graph.facts.vertices
    median = degrees[np.searchsorted(np.cumsum(counts), [(vertices - 1) // 2, vertices // 2], side="right")].mean()
    mean = degrees @ counts / vertices
    rows = [("degree", "vertices", "")]
    by_bits = np.bincount(np.frexp(degrees)[1], counts).astype(np.int64).tolist()
    for bits, count in enumerate(by_bits):
        label = f"{2 ** (bits - 1):,} to {2**bits - 1:,}" if bits > 1 else str(bits)
        rows.append((label, f"{count:,}", "#" * round(BAR_WIDTH * count / max(by_bits))))
    return [f"least {degrees[0]:,}, median {median:,.0f}, mean {mean:,.1f}, most {degrees[-1]:,}", *aligned(rows)]


def _spans(graph: Graph, comm: Communicator) -> list[int]:
    counts = np.zeros(64, np.int64)
    for arcs in graph.block.arcs():
        counts += np.bincount(np.frexp(arcs.sources - arcs.targets)[1], minlength=len(counts))
    return list(comm.allreduce(counts).tolist())


def _capacity(size: GraphSize) -> list[str]:
    needs = []
    for gigabytes in GIGABYTES_PER_RANK:
        ranks = capacity.ranks_needed(size, gigabytes * 1e9)
        needs.append(f"{text.counted(ranks, 'rank') if ranks else 'too many ranks'} of {gigabytes} GB")
        if ranks == 1:
            break
    rows = [("ranks", "memory of each", "seconds")]
    for ranks in RANK_COUNTS:
        rows.append(
            (f"{ranks:,}", text.size(capacity.rank_bytes(size, ranks)), f"{capacity.seconds(size, ranks):,.0f}")
        )
    caption = "by a model of sssp, with a core and a link of 1 Gbit/s for each rank:"
    return text.section("needs", [", or ".join(needs), caption, *aligned(rows)])


def _parsed_size(given: str) -> GraphSize:
    try:
        vertices, edges = (int(float(word)) for word in given.split(","))
    except (ValueError, OverflowError):
        vertices = edges = 0
    if vertices < 1 or edges < 0:
        raise GrapeError(f"--size takes the numbers of vertices and edges, as in 1e8,2e9, not {given!r}")
    return GraphSize(vertices, edges)
