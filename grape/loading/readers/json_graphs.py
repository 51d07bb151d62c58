"""Graphs in JSON: node-link as in NetworkX and D3, JSON Graph Format, graphology, Cytoscape, and a list of edges.

NetworkX's converters need the very keys that it writes, and take a graph that does not say for undirected.
"""

import json
from typing import Any

from grape.errors import GrapeError
from grape.loading.describing.names import are_roles, ends_of
from grape.loading.description import Description
from grape.loading.options import ReadOptions
from grape.loading.readers.documents import Document, describe_document
from grape.loading.text import files
from grape.mpi.communicator import Communicator
from grape.places import Location

_NESTED = ("data", "attributes", "metadata")  # where Cytoscape and others keep a node's or an edge's fields
_GRAPHOLOGY_TYPES = ("directed", "undirected", "mixed")  # in a mixed graph, an edge is directed unless it says
_Record = dict[str, Any]


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    return describe_document("JSON", lambda file: _parsed(file, options), path, options, comm)


def _parsed(path: Location, options: ReadOptions) -> Document:
    content = json.loads(files.text(path))
    top = content if isinstance(content, dict) else {"elements": content}
    top, directed = _graph_and_direction(top)
    nodes, edges = _records(path, top)
    source_key, target_key = _end_keys(path, edges, options)
    document = Document(True if directed is None and are_roles(source_key, target_key) else directed)
    if any(edge.get(source_key) is None or edge.get(target_key) is None for edge in edges):
        raise ValueError(f"an edge lacks its {source_key} or its {target_key}")
    ends = [(edge.pop(source_key), edge.pop(target_key)) for edge in edges]
    ids = _node_ids(nodes)
    if _are_positions(ends, ids):
        ends = [(ids[source], ids[target]) for source, target in ends]
    for node, attributes in zip(ids, nodes, strict=True):
        document.add_node(node, attributes)
    for (source, target), attributes in zip(ends, edges, strict=True):
        document.add_edge(source, target, attributes, _own_direction(attributes))
    # Cytoscape makes every id a string, so there the type says nothing.
    has_types = "elements" not in content or not isinstance(content, dict)
    document.text_ids = has_types and all(isinstance(node, str) for node in [*ids, *(end[0] for end in ends)])
    return document


def _graph_and_direction(top: _Record) -> tuple[_Record, bool | None]:
    """The object that has the nodes and the edges, and what holds for an edge that does not say."""
    default = None
    if not top.keys() & {"nodes", "links", "edges", "elements"} and top.keys() & {"graph", "graphs"}:
        graphs = top["graphs"] if "graphs" in top else [top["graph"]]  # the JSON Graph Format
        if len(graphs) != 1 or "hyperedges" in graphs[0]:
            raise ValueError("it must have one graph, without hyperedges. Save such a graph to a file of its own")
        top, default = {"edges": [], **graphs[0]}, True
    elif isinstance(top.get("options"), dict) and top["options"].get("type") in _GRAPHOLOGY_TYPES:
        default = top["options"]["type"] != "undirected"
        # Its attributes are the user's own, so one of them may be named `id`.
        top = {"edges": [], **top, "nodes": [node | {"id": node.pop("key")} for node in top.get("nodes", [])]}
    return top, top["directed"] if isinstance(top.get("directed"), bool) else default


def _own_direction(edge: _Record) -> bool | None:
    """Takes out of an edge's fields whether it is directed, if they say."""
    if isinstance(edge.get("directed"), bool):
        return bool(edge.pop("directed"))
    return not edge.pop("undirected") if isinstance(edge.get("undirected"), bool) else None


def _records(path: Location, top: _Record) -> tuple[list[_Record], list[_Record]]:
    """The nodes and the edges, each as one flat dictionary."""
    elements = top.get("elements", top)
    if isinstance(elements, list) and all(isinstance(item, dict) for item in elements):
        records = [_flat(item) for item in elements]
        has_ends = {keys: bool(ends_of(keys)) for keys in set(map(tuple, records))}
        is_edge = [has_ends[tuple(record)] for record in records]
        if any(is_edge):
            return (
                [record for record, edge in zip(records, is_edge, strict=True) if not edge],
                [record for record, edge in zip(records, is_edge, strict=True) if edge],
            )
        return [], records
    if not isinstance(elements, dict) or not {"links", "edges"} & elements.keys():
        raise GrapeError(f"{path}: this JSON is not a graph. One has 'nodes' with 'links' or 'edges', or 'elements'")
    nodes = elements.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [{**attributes, "id": node} for node, attributes in nodes.items()]
    edges = elements["links" if "links" in elements else "edges"]
    return (
        [_flat(node) if isinstance(node, dict) else {"id": node} for node in nodes],
        [_flat(edge) if isinstance(edge, dict) else _from_list(edge) for edge in edges],
    )


def _flat(record: _Record) -> _Record:
    flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
    for key in _NESTED:
        if isinstance(record.get(key), dict):
            flat = record[key] | flat
    return flat


def _from_list(edge: Any) -> _Record:
    if not isinstance(edge, list) or len(edge) not in (2, 3):
        raise ValueError("an edge must be an object, or a list of its source, its target and perhaps its weight")
    return dict(zip(("source", "target", "weight"), edge, strict=False))


def _end_keys(path: Location, edges: list[_Record], options: ReadOptions) -> tuple[str, str]:
    if options.source_column and options.target_column:
        return options.source_column, options.target_column
    keys = list(edges[0]) if edges else ["source", "target"]
    if "source" in keys and "target" in keys:
        return "source", "target"
    pairs = ends_of(keys)
    if len(pairs) != 1:
        raise GrapeError(
            f"{path}: this JSON is not a graph, unless two of {', '.join(map(repr, keys[:9]))} are an edge's ends. "
            "If so, pass --source-column and --target-column"
        )
    return keys[pairs[0][0]], keys[pairs[0][1]]


def _node_ids(nodes: list[_Record]) -> list[Any]:
    """Each node's id, else its name if all have distinct ones, else its position."""
    for key in ("id", "key"):
        if any(key in node for node in nodes):
            if not all(key in node for node in nodes):
                raise ValueError(f"some nodes have no {key!r}")
            return [node.pop(key) for node in nodes]
    names = [node["name"] for node in nodes if "name" in node]
    return names if len(set(map(str, names))) == len(nodes) else list(range(len(nodes)))


def _are_positions(ends: list[tuple[Any, Any]], ids: list[Any]) -> bool:
    """Whether edges give their ends by position in the list of nodes, as D3's older files do."""
    used = [end for pair in ends for end in pair]
    if not all(type(end) is int and 0 <= end < len(ids) for end in used):
        return False
    return not set(map(str, used)) <= set(map(str, ids))
