"""Which edges a plugin sees of a graph."""

from typing import NamedTuple

from grape.graph.facts import Facts


class View(NamedTuple):
    """The edges that a plugin asks for. The default is those that are stored."""

    repeats: str | None = "keep"  # for parallel edges, and without direction for opposite arcs. None is the least
    edges: str = "out"
    loops: bool = False  # whether "undirected" keeps them
    halo: int = 0

    def on(self, facts: Facts) -> "View":
        """The same view, without what makes no difference on this graph."""
        edges = self.edges
        if not facts.directed and (edges == "both" or self.loops or not facts.loops):
            edges = "out"
        has_repeats = facts.multigraph or (facts.directed and edges == "undirected")
        return View(self.repeats if has_repeats else "keep", edges, self.loops and edges == "undirected", self.halo)
