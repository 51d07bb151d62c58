"""What every rank knows of the whole graph."""

from dataclasses import dataclass, field


@dataclass
class Facts:
    """What is known of the whole graph. A plugin's `validate` gets this, and a loaded graph has it as `facts`.

    Attributes:
        name, format: What was read.
        vertices, edges: Their numbers, after any merging of repeated edges. An undirected edge counts once.
        directed, weighted: How the graph was read.
        loops: The edges from a vertex to itself.
        repeats: How often an edge was listed again.
        lightest, heaviest: The extreme weights, which are 1 in a graph without weights.
        vertex_columns, edge_columns: The names of further columns.
        notes: How the input was understood, and warnings about it.
        multigraph: Whether repeated edges were kept side by side, and not merged.

    >>> facts = grape.load("karate").facts
    >>> facts.vertices, facts.edges, facts.directed
    (34, 78, False)
    """

    name: str
    format: str
    vertices: int
    edges: int
    directed: bool
    weighted: bool
    loops: int
    repeats: int
    lightest: float
    heaviest: float
    vertex_columns: list[str] = field(default_factory=list)
    edge_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    multigraph: bool = False
