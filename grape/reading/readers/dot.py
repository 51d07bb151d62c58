"""Graphviz's DOT, parsed by pydot. NetworkX's conversion would leave out the edges of subgraphs."""

import re
import warnings
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from grape.reading import files
from grape.reading.description import Description
from grape.reading.options import ReadOptions
from grape.reading.readers.documents import Document, describe_document
from grape.transport.communicator import Communicator

_ID_BEFORE_PORT = r'"(?:[^"\\]|\\.)*"|<.*>|[^:]*'
_ONE_WAY = {"forward": True, "back": True, "both": False, "none": False}  # by an edge's `dir`


def describe(path: Path, options: ReadOptions, comm: Communicator) -> Description:
    return describe_document(path, "DOT", _parsed, options, comm)


def _parsed(path: Path) -> Document:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydot builds its grammar with names that pyparsing has deprecated
        from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    try:
        # pydot's own entry point prints a syntax error in place of raising it.
        graphs = GraphParser.parser.parse_string(files.text(path), parse_all=True)
    except ParseBaseException as error:
        raise files.line_fault(path, error.lineno, error.line, "not valid DOT from here on") from None
    if len(graphs) > 1:
        raise ValueError("it has several graphs. Save one to a file of its own")
    document = Document(graphs[0].get_type() == "digraph")
    _add_statements(document, graphs[0].obj_dict, {"node": {}, "edge": {}})
    return document


def _add_statements(document: Document, graph: Mapping[str, Any], inherited: dict[str, dict[str, str]]) -> list[str]:
    """Add a graph or a subgraph in the order written, since `edge [...]` sets what follows. Gives its nodes."""
    defaults = {kind: dict(attributes) for kind, attributes in inherited.items()}
    groups = [group for kind in ("nodes", "edges", "subgraphs") for group in graph[kind].values()]
    nodes: list[str] = []
    for statement in sorted((item for group in groups for item in group), key=lambda item: item["sequence"]):
        attributes = {_unquoted(key): _unquoted(value or "") for key, value in statement["attributes"].items()}
        if "nodes" in statement:
            nodes += _add_statements(document, statement, defaults)
        elif "points" in statement:
            sources, targets = (_add_end(document, end, defaults) for end in statement["points"])
            nodes += sources + targets
            for source, target in product(sources, targets):
                _add_edge(document, source, target, defaults["edge"] | attributes)
        elif statement["name"].lower() in ("node", "edge", "graph"):
            defaults.get(statement["name"].lower(), {}).update(attributes)
        else:
            nodes += _add_end(document, statement["name"], defaults)
            document.add_node(nodes[-1], attributes)
    return list(dict.fromkeys(nodes))


def _add_end(document: Document, end: Any, defaults: dict[str, dict[str, str]]) -> list[str]:
    """The nodes at one end of an edge: one, or all of a subgraph such as {b c}."""
    if not isinstance(end, str):
        return _add_statements(document, end, defaults)
    node = _unquoted(re.findall(_ID_BEFORE_PORT, end, re.DOTALL)[0])
    if node not in document.nodes:
        document.add_node(node, defaults["node"])
    return [node]


def _add_edge(document: Document, source: str, target: str, attributes: dict[str, str]) -> None:
    if attributes.get("dir") == "back":
        source, target = target, source
    document.add_edge(source, target, attributes, _ONE_WAY.get(attributes.get("dir", "")))


def _unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if word.startswith('"') else word
