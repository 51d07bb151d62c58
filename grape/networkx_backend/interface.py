"""The object that NetworkX dispatches to: what it can run, and how graphs are converted."""

import inspect
from numbers import Real
from typing import Any

from grape.networkx_backend import functions
from grape.networkx_backend.graph import Graph
from grape.networkx_backend.info import FUNCTIONS

# Arguments that are supported at one value only. With any other, the call is declined.
_ONLY: dict[str, dict[str, Any]] = {
    "pagerank": {"personalization": None, "nstart": None, "dangling": None},
    "clustering": {"weight": None},
    "betweenness_centrality": {"k": None, "weight": None, "endpoints": False},
}
_UNDIRECTED_ONLY = ("clustering", "core_number")  # NetworkX's directed definitions are not ours


class Backend:
    def __getattr__(self, name: str) -> Any:
        if name in FUNCTIONS:
            return getattr(functions, name)
        raise AttributeError(name)

    def can_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        """True, or the reason why not."""
        try:
            call = inspect.signature(getattr(self, name)).bind(*args, **kwargs)
        except TypeError as error:
            return str(error)
        call.apply_defaults()
        given = call.arguments
        if given["G"].is_multigraph():
            return "multigraphs are not supported"
        if name in _UNDIRECTED_ONLY and given["G"].is_directed():
            return "directed graphs are not supported"
        if callable(given.get("weight")):
            return "a weight function is not supported"
        if not isinstance(given.get("cutoff") or 0, Real):
            return "the cutoff must be a real number"
        for argument, only in _ONLY.get(name, {}).items():
            if given[argument] is not only:
                return f"{argument} is not supported"
        if name == "pagerank" and not (0 <= given["alpha"] <= 1 and given["tol"] * max(len(given["G"]), 1) >= 1e-15):
            return "alpha must be from 0 to 1, and tol above the precision of floats"
        return True

    def convert_from_nx(
        self, graph: Any, edge_attrs: dict[Any, Any] | None = None, preserve_edge_attrs: bool = False, **others: Any
    ) -> Graph:
        """The other arguments concern node and graph attributes, which no function here reads."""
        if graph.is_multigraph():
            raise NotImplementedError("multigraphs are not supported")
        return Graph(graph, None if preserve_edge_attrs else edge_attrs or {})

    def convert_to_nx(self, value: Any, *, name: str | None = None) -> Any:
        return value.to_networkx() if isinstance(value, Graph) else value


backend = Backend()
