"""GraphML and GEXF, read by NetworkX.

NetworkX refuses a graph with both kinds of edge, and lets parallel edges with one id overwrite each other. So it
is given a tree in which all edges are directed and numbered, and their own direction and ids are put back after.
"""

from pathlib import Path
from typing import Any, NamedTuple

from grape.reading import files
from grape.reading.description import Description
from grape.reading.options import ReadOptions
from grape.reading.readers.documents import Document, describe_document
from grape.reading.source import WARNING
from grape.transport.communicator import Communicator

_GRAPHML_TYPES = ("boolean", "int", "integer", "long", "float", "double")
_GEXF_TYPES = ("boolean", "integer", "long", "float", "double")
_GRAPHML_DIRECTED = {"true": True, "1": True, "false": False, "0": False}
_GEXF_DIRECTED = {"directed": True, "undirected": False, "mutual": False}
_GEXF_TIMES = ("start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals")


class _EdgeAsWritten(NamedTuple):
    id: str | None
    directed: bool | None


def describe_graphml(path: Path, options: ReadOptions, comm: Communicator) -> Description:
    return describe_document(path, "GraphML", _graphml, options, comm)


def describe_gexf(path: Path, options: ReadOptions, comm: Communicator) -> Description:
    return describe_document(path, "GEXF", _gexf, options, comm)


def _graphml(path: Path) -> Document:
    from networkx.readwrite.graphml import GraphMLReader

    reader = GraphMLReader(force_multigraph=True)
    root = _tree(path, reader.NS_GRAPHML)
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1 + len(root.findall(".//{*}node[@yfiles.foldertype='group']")):
        raise ValueError("it has no graph, several, or nested ones. Save it as one flat graph")
    for key in root.iterfind("{*}key"):
        key.set("attr.name", key.get("attr.name") or key.get("id"))
        key.set("attr.type", key.get("attr.type") if key.get("attr.type") in _GRAPHML_TYPES else "string")
        for empty in (default for default in key.findall("{*}default") if not (default.text or "").strip()):
            key.remove(empty)
    for element in (*root.iterfind(".//{*}data"), *root.iterfind(".//{*}default")):
        element.text = (element.text or "").strip() or None
    for node in root.iterfind(".//{*}node[{*}port]"):
        node[:] = [child for child in node if not child.tag.endswith("}port")]
    directed = graphs[0].get("edgedefault", "").lower() == "directed"
    graphs[0].set("edgedefault", "directed")
    written = _number_edges(root, "directed", _GRAPHML_DIRECTED)
    keys, defaults = reader.find_graphml_keys(root)
    graph = reader.make_graph(graphs[0], keys, defaults)
    node_defaults, edge_defaults = (
        {keys[key]["name"]: value for key, value in defaults.items() if keys[key]["for"] in (kind, "all", None)}
        for kind in ("node", "edge")
    )
    document = Document(directed)
    for node, attributes in graph.nodes(data=True):
        document.add_node(node, node_defaults | attributes)
    for source, target, number, attributes in graph.edges(keys=True, data=True):
        document.add_edge(source, target, edge_defaults | attributes, written[number].directed)
    return document


def _gexf(path: Path) -> Document:
    from networkx.readwrite.gexf import GEXFReader

    reader = GEXFReader()
    root = _tree(path, reader.NS_GEXF)
    element = root.find("{*}graph")
    if element is None:
        raise ValueError("it has no graph")
    document = Document(_GEXF_DIRECTED.get(element.get("defaultedgetype", "").lower(), False))
    if _remove_times(element):
        document.notes.append(f"{WARNING}the graph changes over time. It is read with all that it ever has")
    for parent in element.iter():
        parent[:] = filter(_is_gexf_data, parent)
    for attribute in element.iterfind("{*}attributes/{*}attribute"):
        attribute.set("title", attribute.get("title") or attribute.get("id"))
        attribute.set("type", attribute.get("type") if attribute.get("type") in _GEXF_TYPES else "string")
    element.set("defaultedgetype", "directed")
    written = _number_edges(root, "type", _GEXF_DIRECTED)
    reader.simple_graph = False
    graph = reader.make_graph(element)
    for node, attributes in graph.nodes(data=True):
        document.add_node(node, graph.graph.get("node_default", {}) | attributes)
    for source, target, attributes in graph.edges(data=True):
        edge = written[int(attributes["id"])]
        document.add_edge(source, target, graph.graph["edge_default"] | attributes | {"id": edge.id}, edge.directed)
    return document


def _tree(path: Path, namespace: str) -> Any:
    """The file's root element, in the one namespace that NetworkX knows, whichever version's it has, or none."""
    from xml.etree import ElementTree

    root = ElementTree.fromstring(files.content(path).lstrip(b" \t\r\n"))
    own = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        if element.tag[: element.tag.find("}") + 1] == own:
            element.tag = f"{{{namespace}}}{element.tag.removeprefix(own)}"
    if any(node.get("id") is None for node in root.iter(f"{{{namespace}}}node")):
        raise ValueError("a node lacks its id")
    return root


def _number_edges(root: Any, direction_attribute: str, meanings: dict[str, bool]) -> list[_EdgeAsWritten]:
    """Give each edge its number as its id, and take its direction away."""
    written = []
    for number, edge in enumerate(root.iter(root.tag[: root.tag.find("}") + 1] + "edge")):
        if edge.get("source") is None or edge.get("target") is None:
            raise ValueError("an edge lacks its source or its target")
        said = edge.attrib.pop(direction_attribute, "").strip().lower()
        if said and said not in meanings:
            raise ValueError(f"an edge's {direction_attribute} is {said!r}, and not one of {', '.join(meanings)}")
        written.append(_EdgeAsWritten(edge.get("id"), meanings.get(said)))
        edge.set("id", str(number))
    return written


def _remove_times(graph: Any) -> bool:
    """Make a GEXF graph static, so that an attribute keeps its last value. Tells whether anything had a time."""
    had_times = False
    for element in graph.iter():
        element.attrib.pop("mode", None)
        for name in _GEXF_TIMES:
            had_times |= element.attrib.pop(name, None) is not None
    return had_times


def _is_gexf_data(element: Any) -> bool:
    """False for what NetworkX cannot always parse and a graph does not need: styles, periods and empty values."""
    name = element.tag.rpartition("}")[-1]
    if name == "attributes":
        return element.get("class") in ("node", "edge")
    if name == "attvalue":
        return bool(element.get("value"))
    return "/viz" not in element.tag and name not in ("spells", "slices")
