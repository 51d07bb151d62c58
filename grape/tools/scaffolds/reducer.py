"""The mean edge weight: a small reducer to edit. Try it with `grape run`, and test it with `grape check`."""

from typing import Any

import grape

Message = tuple[float, int]


class MeanWeight(grape.Reducer):
    """The mean of the edge weights."""

    over = "edges"  # or "vertices", which have an id and a degree

    def map(self, edge: Any) -> Message:
        """The message for one edge, which has a source, a target and a weight."""
        return edge.weight, 1

    def merge(self, a: Message, b: Message) -> Message:
        """Two messages as one. Neither their order nor their grouping may matter."""
        return a[0] + b[0], a[1] + b[1]

    def finish(self, message: Message) -> float:
        return message[0] / message[1]

    def oracle(self, graph: Any) -> float | None:
        """The right answer for a small NetworkX graph, which `grape check` compares with. Change it, or delete it."""
        edges = graph.number_of_edges()
        return graph.size(weight="weight") / edges if edges else None
