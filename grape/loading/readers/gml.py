"""GML, read by NetworkX. A vertex's id is its label, if all have distinct ones."""

import re
from functools import partial

from grape.loading.readers.documents import Document, describe_document
from grape.loading.text import files
from grape.places import Location

_STRING_OR_MANTISSA = r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d)'


def _parsed(path: Location) -> Document:
    import networkx as nx

    text = _text(files.content(path))
    # NetworkX refuses a repeated edge unless the file declares a multigraph, and would read 1e-05 as 1.
    if not re.search(r"(?m)^[ \t]*multigraph\s+1", text):
        text = re.sub(r"(?m)^[ \t]*multigraph\s+0", "", text)
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    text = re.sub(_STRING_OR_MANTISSA, lambda found: f"{found[1]}.0" if found[1] else found[0], text)
    try:
        graph = nx.parse_gml(re.split(r"\r\n|\n|\r", text), label=None)
    except nx.NetworkXError as error:
        raise ValueError(error) from None
    document = Document(graph.is_directed())
    for node, attributes in graph.nodes(data=True):
        document.add_node(node, attributes)
    for source, target, attributes in graph.edges(data=True):
        document.add_edge(source, target, attributes)
    document.use_as_ids("label")
    return document


def _text(content: bytes) -> str:
    """GML's specification says ISO 8859-1, and most tools write UTF-8."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("iso-8859-1")


describe = partial(describe_document, "GML", _parsed)
