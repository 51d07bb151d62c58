"""What every rank knows of the whole graph."""

from dataclasses import dataclass, field

from grape.display import counted


@dataclass
class Facts:
    """What is known of the whole graph. A plugin's `validate` gets this, and a loaded graph has it as `facts`.

    Attributes:
        name, format: What was read.
        vertices, edges: Their numbers, after any merging of repeated edges. An undirected edge counts once.
        directed, weighted: How the graph was read.
        loops: The edges from a vertex to itself.
        repeats: How often an edge was listed again.
        lightest, heaviest: The extreme weights, which are 1 in a graph without weights, and NaN if an update has
            brought an edge that lacks one.
        vertex_columns, edge_columns: The names of further columns.
        notes: How the input was understood, and warnings about it.
        multigraph: Whether repeated edges stand side by side, and were not merged.
        repeats_rule: What `--repeats` said of them. With None, each algorithm takes them as it declares.
        differing: `weight` and the edge columns, where repeats differed in them and were merged without any rule.
        direction_is_known: False if the graph is undirected only because nothing said otherwise.
        listed_from_both_ends: Whether the input had each undirected edge from both ends, which then counts once.
        alike_from_both_ends: `weight` and the edge columns in which both listings agree, if both are kept.
        weights_were_named: Whether `--weight-column` chose the weights.
        weights_are_counts: Whether the weights count the lines of a file that has none.
        totals_were_replaced: Whether an update has set the weight of an edge where it might have added to it.

    >>> facts = grape.load("karate").facts
    >>> facts.vertices, facts.edges, facts.directed
    (34, 78, False)
    """

    name: str
    format: str
    vertices: int = 0
    edges: int = 0
    directed: bool = False
    weighted: bool = False
    loops: int = 0
    repeats: int = 0
    lightest: float = 1.0
    heaviest: float = 1.0
    vertex_columns: list[str] = field(default_factory=list)
    edge_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    multigraph: bool = False
    repeats_rule: str | None = None
    differing: list[str] = field(default_factory=list)
    direction_is_known: bool = True
    listed_from_both_ends: bool = False
    alike_from_both_ends: list[str] = field(default_factory=list)
    weights_were_named: bool = False
    weights_are_counts: bool = False
    totals_were_replaced: bool = False

    @property
    def data_columns(self) -> list[str]:
        """The names of what each edge holds, in order."""
        return ["weight"] * self.weighted + self.edge_columns

    @property
    def summary(self) -> str:
        """The counts and the weights, in one line."""
        if not self.vertices:  # a stream counts only its lines
            return f"{counted(self.edges, 'line')} streamed, repeats included"
        counts = [
            counted(self.vertices, "vertex", "vertices"),
            counted(self.edges, "edge"),
            counted(self.loops, "loop"),
        ]
        repeats = f"{counted(self.repeats, 'repeat')} {'kept' if self.multigraph else 'merged'}"
        weights = f"weights {self.lightest:g} to {self.heaviest:g}" if self.weighted else "no weights used"
        return ", ".join([*counts, repeats, weights])
