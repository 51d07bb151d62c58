"""GraphML and GML, read by NetworkX. They cannot be split, so the first rank reads all of the file."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from grape.errors import GrapeError
from grape.reading import files
from grape.reading.objects import read_networkx
from grape.reading.options import ReadOptions
from grape.reading.source import Source
from grape.transport.communicator import Communicator


def read_markup(path: Path, kind: str, options: ReadOptions, comm: Communicator) -> Source:
    source = None
    if comm.rank == 0:
        graph = _parsed(path, kind)
        keys = {key.lower(): key for *_, data in graph.edges(data=True) for key in data}
        weight = options.weight_column or keys.get("weight") or keys.get("value")
        source = read_networkx(graph, str(path), replace(options, weight_column=weight), Communicator())
        source.format = "GML" if kind == "gml" else "GraphML"
        source.notes += [f"weights from the attribute {weight!r}"] * source.weighted
    empty: Source = comm.bcast(source and replace(source, batches=iter(())))
    return source or empty


def _parsed(path: Path, kind: str) -> Any:
    import networkx as nx

    with files.opened(path) as file:
        content = file.read()
    try:
        graph = _graphml(content) if kind == "graphml" else _gml(files.decoded(path, 0, content).lstrip("\ufeff"))
    except (nx.NetworkXError, SyntaxError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise GrapeError(f"{path}: not valid {kind}: {' '.join(str(error).split())[:200]}") from None
    labels = dict(graph.nodes(data="label")) if kind == "gml" else {}
    distinct = labels and None not in labels.values() and len(set(map(str, labels.values()))) == len(labels)
    names = {node: str(labels[node] if distinct else node) for node in graph}
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", name) and -(2**63) <= int(name) < 2**63 for name in names.values()):
        return nx.relabel_nodes(graph, {node: int(name) for node, name in names.items()})
    return nx.relabel_nodes(graph, names)


def _gml(text: str) -> Any:
    import networkx as nx

    # NetworkX refuses a repeated edge unless the file declares a multigraph, and would read 1e-05 as 1.
    if not re.search(r"^\s*multigraph\s", text, re.MULTILINE):
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    text = re.sub(r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d)', lambda at: f"{at[1]}.0" if at[1] else at[0], text)
    return nx.parse_gml(text, label=None)


def _graphml(content: bytes) -> Any:
    """NetworkX passes over further graphs and edges that lack an end, and does not apply the keys' defaults."""
    import networkx as nx

    root = ElementTree.fromstring(content)
    if len(root.findall(".//{*}graph")) > 1 + len(root.findall(".//{*}node[@yfiles.foldertype='group']")):
        raise ValueError("it has several graphs, or nested ones. Save it as one flat graph")
    if any({"source", "target"} - set(edge.keys()) for edge in root.iterfind(".//{*}edge")):
        raise ValueError("an edge lacks its source or its target")
    defaults = [(key, key.findtext("{*}default")) for key in root.findall("{*}key[{*}default]")]
    del root
    graph = nx.read_graphml(io.BytesIO(content), force_multigraph=True)
    for key, default in defaults:
        is_number = key.get("attr.type") in ("int", "long", "float", "double")
        for kind, elements in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
            name, typed = key.get("attr.name"), graph.graph.get(f"{kind}_default", {})
            for *_, data in elements if name and key.get("for", "all") in (kind, "all") else ():
                data.setdefault(name, typed.get(name, float(default or 0) if is_number else default))
    return graph
