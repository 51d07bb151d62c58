"""The object that NetworkX dispatches to: what it can and should run, and how graphs are converted.

With priority, NetworkX asks this module about every call, however small. So it imports nothing heavy until it runs one.

Calls are bound to NetworkX's own signatures, so its defaults are the only ones. A function here names the arguments
that it follows, and a call that sets any other is declined: no argument is ever ignored. To decline is to raise
NotImplementedError, after which NetworkX tries its next backend or its own code.
"""

import functools
import importlib
import inspect
from typing import TYPE_CHECKING, Any

import networkx as nx

from grape.frontends.networkx_backend.info import FUNCTIONS
from grape.frontends.networkx_backend.priority import reason_to_leave

if TYPE_CHECKING:
    from grape.frontends.networkx_backend.graph import Graph

# NetworkX's functions read a graph through any of these. If a subclass overrides one, they may see different graphs.
_ADJACENCY = (
    *("__contains__", "__getitem__", "__iter__", "__len__", "nodes", "has_node", "nbunch_iter", "order"),
    *("_adj", "_pred", "_succ", "adj", "pred", "succ", "adjacency", "neighbors", "predecessors", "successors"),
    *("edges", "in_edges", "out_edges", "has_edge", "get_edge_data", "number_of_edges", "number_of_nodes", "size"),
    *("degree", "in_degree", "out_degree", "is_directed"),
)


class Backend:
    def __getattr__(self, name: str) -> Any:
        if name in FUNCTIONS:
            return functools.partial(call, name)
        raise AttributeError(name)

    def can_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        """True, or why this kind of graph is declined."""
        graph = _original(args, kwargs)
        if not isinstance(graph, nx.Graph):
            return "only NetworkX's graphs are supported"
        if graph.is_multigraph():
            return "multigraphs are not supported"
        kind: type = type(graph)
        if _overrides_adjacency(kind):
            return f"{kind.__name__} overrides how its nodes or edges are read"
        return True

    def should_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        """True, or why NetworkX is likely to be faster. It is not asked when the caller names this backend."""
        graph, fewest_nodes = _original(args, kwargs), FUNCTIONS[name].fewest_nodes
        if fewest_nodes is None:
            return "this function runs here only if the call names the backend"
        if _is_view(graph):
            return "a view would be converted for every call"
        if len(graph) < fewest_nodes:
            return "NetworkX is faster on a graph of this size"
        given = _their_signature(name).bind(*args, **kwargs).arguments
        is_converted = bool((getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).get("grape"))
        return reason_to_leave(name, graph, given, is_converted) or True

    def convert_from_nx(self, graph: Any, **kept_attributes: Any) -> "Graph":
        """Attributes are read from the graph when a function needs them, so all are kept."""
        from grape.frontends.networkx_backend.graph import Graph

        return Graph(graph)

    def convert_to_nx(self, value: Any, *, name: str | None = None) -> Any:
        return value.original if getattr(value, "__networkx_backend__", None) == "grape" else value


backend = Backend()


def call(name: str, G: "Graph", *args: Any, **kwargs: Any) -> Any:
    """Answer NetworkX's function `name`, or decline."""
    if _is_view(G.original):  # NetworkX keeps a view's cache when the graph under it changes
        G = backend.convert_from_nx(G.original)
    G.doubt_weights()
    theirs, (function, followed) = _their_signature(name), _our_function(name)
    given = theirs.bind(G, *args, **kwargs).arguments
    arguments = {}
    for argument, declared in theirs.parameters.items():
        value = given.get(argument, declared.default)
        if argument in followed:
            arguments[argument] = value
        elif value is not declared.default and not (isinstance(value, int | str) and value == declared.default):
            raise NotImplementedError(f"{argument} is not supported, other than {declared.default!r}")
    return function(**arguments)


@functools.cache
def _their_signature(name: str) -> inspect.Signature:
    return inspect.signature(inspect.unwrap(getattr(nx, name, None) or getattr(nx.community, name)))


@functools.cache
def _our_function(name: str) -> tuple[Any, set[str]]:
    """With the names of its arguments."""
    function = getattr(importlib.import_module(f"grape.frontends.networkx_backend.{FUNCTIONS[name].module}"), name)
    return function, set(inspect.signature(function).parameters)


def _original(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return backend.convert_to_nx(args[0] if args else kwargs["G"])


def _is_view(graph: Any) -> bool:
    return hasattr(graph, "_graph")


@functools.cache
def _overrides_adjacency(kind: type) -> bool:
    plain = nx.DiGraph if issubclass(kind, nx.DiGraph) else nx.Graph
    return any(getattr(kind, name, None) is not getattr(plain, name, None) for name in _ADJACENCY)
