"""A model of the memory and time that a run of `sssp` or `wcc` takes, from the size of its graph.

Each rank has an equal share of the vertices and edges, and an outer copy of each vertex that its cut edges lead to.
docs/clusters.md says which constants are fitted to runs, and which are assumed. The model only estimates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Memory, at a rank's peak.
IDLE_BYTES = 170e6  # Python, the libraries and the kernels
BYTES_PER_VERTEX = 64.0
BYTES_PER_EDGE = 28.0
BYTES_PER_OUTER_COPY = 55.0
BYTES_PER_PEER = 100e3  # MPI's buffers for each other rank

# Time, on one core.
START_SECONDS = 1.2
LOAD_SECONDS_PER_EDGE = 300e-9  # reading text, numbering, cutting and writing
EVALUATE_SECONDS_PER_EDGE = 35e-9

# The network.
LINK_BYTES_PER_SECOND = 125e6  # 1 Gbit/s for each rank
LATENCY_SECONDS = 50e-6  # of one step of a reduction
LOAD_WIRE_BYTES_PER_EDGE = 30.0
WIRE_BYTES_PER_OUTER_COPY = 4.0  # in a whole run
SUPERSTEPS = 30

MOST_RANKS = 1 << 16


@dataclass(frozen=True)
class GraphSize:
    """`spans[b]` counts the edges whose ends' indices differ by a number of b bits. Without it, ids have no order."""

    vertices: int
    edges: int
    spans: Sequence[int] = ()

    def cut_share(self, ranks: int) -> float:
        """The share of the edges that equal ranges of indices cut."""
        at_random = 1 - 1 / ranks
        if not sum(self.spans):
            return at_random
        width = self.vertices / ranks
        cut = sum(count * min(at_random, 0.75 * 2**bits / width) for bits, count in enumerate(self.spans) if bits)
        return cut / sum(self.spans)

    def outer_copies(self, ranks: int) -> float:
        """On one rank: the distinct vertices among its cut edges' far ends, if those are drawn at random."""
        foreign = self.vertices * (1 - 1 / ranks)
        far_ends = 2 * self.edges * self.cut_share(ranks) / ranks
        return -foreign * math.expm1(-far_ends / foreign) if foreign else 0.0


def rank_bytes(size: GraphSize, ranks: int) -> float:
    """The peak memory of one rank."""
    share = (BYTES_PER_VERTEX * size.vertices + BYTES_PER_EDGE * size.edges) / ranks
    return IDLE_BYTES + share + BYTES_PER_OUTER_COPY * size.outer_copies(ranks) + BYTES_PER_PEER * (ranks - 1)


def seconds(size: GraphSize, ranks: int) -> float:
    """From the file to the answer, with a core and a link for each rank."""
    edges = size.edges / ranks
    computing = (LOAD_SECONDS_PER_EDGE + EVALUATE_SECONDS_PER_EDGE) * edges
    sent = LOAD_WIRE_BYTES_PER_EDGE * edges * (1 - 1 / ranks) + WIRE_BYTES_PER_OUTER_COPY * size.outer_copies(ranks)
    waiting = SUPERSTEPS * LATENCY_SECONDS * math.log2(ranks)
    return START_SECONDS + computing + sent / LINK_BYTES_PER_SECOND + waiting


def ranks_needed(size: GraphSize, bytes_per_rank: float) -> int | None:
    """The fewest ranks that hold the graph in so much memory each, to within a tenth. None if no number does."""
    ranks = 1
    while ranks <= MOST_RANKS:
        if rank_bytes(size, ranks) <= bytes_per_rank:
            return ranks
        ranks += max(1, ranks // 10)
    return None
