"""GraphML and GEXF. A node may hold a graph of its own, whose nodes and edges are then the whole graph's too.

NetworkX's readers are not used. They refuse a graph with both kinds of edge, let parallel edges with one id
overwrite each other, and lose the edges inside a node.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from grape.loading.readers.documents import CHANGES_OVER_TIME, Document, check_attribute_count, describe_document
from grape.loading.text import files
from grape.places import Location

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_IS_DIRECTED = {"directed": True, "undirected": False, "mutual": False}
_GEXF_TIMES = {"start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals"}
# What yEd keeps in its drawing of a node or an edge: the column, the element, and its attribute or else its text.
_DRAWN = [
    ("label", "NodeLabel", None),
    ("label", "EdgeLabel", None),
    ("x", "Geometry", "x"),
    ("y", "Geometry", "y"),
    ("shape_type", "GenericNode", "configuration"),
    ("shape_type", "Shape", "type"),
]


class _Attribute(NamedTuple):
    """What a GraphML <key> or a GEXF <attribute> declares."""

    name: str
    type: str | None
    default: str | None = None

    def value(self, text: str | None) -> Any:
        text = (text or "").strip()
        if not text:
            return None
        if self.type == "boolean":
            return _meaning(text, _BOOLEANS, self.name)
        if self.type in ("int", "integer", "long"):
            return int(text)
        return float(text) if self.type in ("float", "double") else text


def _graphml(path: Location) -> Document:
    root, top = _root_and_graph(path)
    if root.find(".//hyperedge") is not None:
        raise ValueError("hyperedges are not read. Save each as a node with an edge to each of its ends")
    keys = _declared(root.iterfind("key"), "attr.name", "attr.type")
    domains = {key.attrib["id"]: key.get("for", "all") for key in root.iterfind("key")}
    node_defaults, edge_defaults = (
        _defaults(keys[key] for key in keys if domains[key] in (kind, "all")) for kind in ("node", "edge")
    )
    document = Document(_meaning(top.get("edgedefault"), _IS_DIRECTED, "edgedefault") or False)
    for graph in top.iter("graph"):
        default = _meaning(graph.get("edgedefault"), _IS_DIRECTED, "edgedefault")
        for node in graph.iterfind("node"):
            document.add_node(_required(node, "id"), node_defaults | _graphml_data(node, keys))
        for edge in graph.iterfind("edge"):
            own = _meaning(edge.get("directed"), _BOOLEANS, "an edge's directed")
            attributes = edge_defaults | _graphml_data(edge, keys)
            document.add_edge(*_ends(edge), attributes, default if own is None else own)
    return document


def _graphml_data(element: Element, keys: dict[str, _Attribute]) -> dict[str, Any]:
    values = {}
    for data in element.iterfind("data"):
        key = _declaration(_required(data, "key"), keys)
        if not len(data):
            values[key.name] = key.value(data.text)
            continue
        for name, tag, attribute in _DRAWN:
            for drawn in [*data.iterfind(f"{{*}}{tag}"), *data.iterfind(f"*/{{*}}{tag}")][:1]:
                values[name] = drawn.text if attribute is None else drawn.get(attribute)
    return values


def _gexf(path: Location) -> Document:
    graph = _root_and_graph(path)[1]
    of_nodes, of_edges = (
        _declared(graph.iterfind(f"attributes[@class='{kind}']/attribute"), "title", "type")
        for kind in ("node", "edge")
    )
    of_edges.setdefault("weight", _Attribute("weight", "double"))  # one that changes need not be declared
    node_defaults, edge_defaults = _defaults(of_nodes.values()), _defaults(of_edges.values())
    document = Document(_meaning(graph.get("defaultedgetype"), _IS_DIRECTED, "defaultedgetype") or False)
    parents = {child: node.get("id") for node in graph.iter("node") for child in node.iterfind("nodes/node")}
    for node in graph.iter("node"):
        own = {"label": node.get("label"), "pid": node.get("pid", parents.get(node))}
        own["parents"] = str([parent.get("for") for parent in node.iterfind("parents/parent")] or "")
        document.add_node(_required(node, "id"), node_defaults | _gexf_values(node, of_nodes))
        document.add_node(node.get("id"), own)
    for edge in graph.iter("edge"):
        own = {name: edge.get(name) for name in ("id", "label", "kind") if edge.get(name)}
        if edge.get("weight"):
            own["weight"] = _Attribute("weight", "double").value(edge.get("weight"))
        directed = _meaning(edge.get("type"), _IS_DIRECTED, "an edge's type")
        document.add_edge(*_ends(edge), edge_defaults | _gexf_values(edge, of_edges) | own, directed)
    if any(_GEXF_TIMES.intersection(element.attrib) for element in graph.iter()):
        document.notes.append(CHANGES_OVER_TIME)
    return document


def _gexf_values(element: Element, declared: dict[str, _Attribute]) -> dict[str, Any]:
    """An attribute that changes over time is the text of all its values, so that no run takes one for the weight."""
    values: dict[str, dict[Any, None]] = {}
    for given in element.iterfind("attvalues/attvalue"):
        attribute = _declaration(given.get("for", given.get("id")), declared)
        if (value := attribute.value(given.get("value"))) is not None:
            values.setdefault(attribute.name, {})[value] = None
    return {name: " then ".join(map(str, had)) if len(had) > 1 else next(iter(had)) for name, had in values.items()}


def _root_and_graph(path: Location) -> tuple[Element, Element]:
    """The file's root and its one graph. The format's own tags lose their namespace, which differs by version."""
    root = ElementTree.fromstring(files.content(path).lstrip(b" \t\r\n"))
    namespace = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace)
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise ValueError("it has several graphs. Save one to a file of its own" if graphs else "it has no graph")
    return root, graphs[0]


def _declared(declarations: Iterable[Element], name: str, kind: str) -> dict[str, _Attribute]:
    """The attributes by their ids. `name` and `kind` are what the format calls those parts of a declaration."""
    declared = {
        _required(each, "id"): _Attribute(each.get(name) or each.attrib["id"], each.get(kind), each.findtext("default"))
        for each in declarations
    }
    check_attribute_count(len(declared))
    return declared


def _declaration(key: str | None, declared: dict[str, _Attribute]) -> _Attribute:
    if key not in declared:
        raise ValueError(f"the attribute {key!r} is used, and not declared")
    return declared[key]


def _defaults(attributes: Iterable[_Attribute]) -> dict[str, Any]:
    return {attribute.name: attribute.value(attribute.default) for attribute in attributes if attribute.default}


def _ends(edge: Element) -> tuple[str, str]:
    return _required(edge, "source"), _required(edge, "target")


def _required(element: Element, name: str) -> str:
    if name not in element.attrib:
        raise ValueError(f"some <{element.tag}> lacks its {name}")
    return element.attrib[name]


def _meaning(word: str | None, meanings: dict[str, bool], what: str) -> bool | None:
    said = (word or "").strip().lower()
    if said and said not in meanings:
        raise ValueError(f"{what} is {said!r}, and not one of {', '.join(meanings)}")
    return meanings.get(said)


describe_graphml = partial(describe_document, "GraphML", _graphml)
describe_gexf = partial(describe_document, "GEXF", _gexf)
