"""Which calls the backend takes when they do not name it: those that it answers faster, and just as NetworkX would."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

# With one of these a call looks at a part of the graph only, and NetworkX is done before the graph is converted.
_NARROWING = ("cutoff", "nodes", "nbunch", "target", "u", "v")
# These search from each node, and this many nodes are tried to tell how far.
_FROM_EACH_NODE, _TRIED = ("all_pairs_", "closeness_", "harmonic_"), 8
# A run costs the whole graph, and NetworkX only what it reaches. These shares of the nodes make the run worth it.
_SHARE_IF_CONVERTED, _SHARE_IF_NOT = 1 / 32, 1 / 2


def reason_to_leave(name: str, graph: Any, given: dict[str, Any], is_converted: bool) -> str | None:
    """Why NetworkX should keep a call on a large graph. `given` has its arguments by name."""
    if given.get("method") == "bellman-ford":
        return "NetworkX would choose another of the equally short paths"
    if any(given.get(argument) is not None for argument in _NARROWING):
        return "NetworkX is faster on a part of the graph"
    if not _searches_far(name, graph, given, is_converted):
        return "NetworkX is faster where a search reaches little"
    return None


def _searches_far(name: str, graph: Any, given: dict[str, Any], is_converted: bool) -> bool:
    """True for a function that is no search."""
    forwards, backwards = graph._adj, getattr(graph, "_pred", graph._adj)
    enough = len(graph) * (_SHARE_IF_CONVERTED if is_converted else _SHARE_IF_NOT)
    if name.startswith(_FROM_EACH_NODE) or (name.startswith("shortest_path") and given.get("source") is None):
        tried = list(graph)[:: len(graph) // _TRIED]
        return sum(_reaches([node], forwards, len(graph) * _SHARE_IF_CONVERTED) for node in tried) > _TRIED / 2
    if name == "is_connected":
        return _reaches([next(iter(graph))], forwards, enough)
    if name.startswith("multi_source"):
        is_collection = isinstance(
            given["sources"], set | frozenset | list | tuple | dict
        )  # a look uses up no iterator
        return is_collection and _reaches(filter(graph.has_node, given["sources"]), forwards, enough)
    if "source" in given or "n" in given:
        starts = filter(graph.has_node, [given.get("source", given.get("n"))])
        return _reaches(starts, backwards if name == "ancestors" else forwards, enough)
    return True


def _reaches(starts: Iterable[Any], rows: Any, enough: float) -> bool:
    """A breadth-first search that stops at so many nodes. It costs less than NetworkX's own."""
    seen = set(starts)
    level = set(seen)
    while level and len(seen) < enough:
        level = set(chain.from_iterable(map(rows.__getitem__, level))) - seen
        seen |= level
    return len(seen) >= enough
