"""Oracles for edges that have times."""

import math
from numbers import Real
from typing import Any

from grape.tools.checking.built_in_oracles.registering import oracle_of


@oracle_of("arrival")
def arrival(graph: Any, source: Any, time_column: str, start: str | None) -> Any:
    """Go through the edges until none brings an earlier arrival. Dates are not judged."""
    arcs = list(graph.to_directed().edges(data=time_column, default=math.nan))
    if not all(isinstance(time, Real) for _, _, time in arcs):
        return NotImplemented
    first = min((time for _, _, time in arcs if not math.isnan(time)), default=math.inf)
    found = dict.fromkeys(graph, math.inf) | {source: first if start is None else float(start)}
    while earlier := {v: time for u, v, time in arcs if found[u] <= time < found[v]}:
        found |= earlier
    return found
