"""GraphML and GML, read by NetworkX. They cannot be split, so the first rank reads all of the file."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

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
    empty: Source = comm.broadcast(source and replace(source, batches=iter(())))
    return source or empty


def _parsed(path: Path, kind: str) -> Any:
    import networkx as nx

    with files.opened(path) as file:
        content = file.read()
    try:
        if kind == "graphml":
            graph = nx.read_graphml(io.BytesIO(content), force_multigraph=True)
            _apply_defaults(graph)
        else:
            text = files.decoded(path, 0, content).lstrip("\ufeff")
            # NetworkX refuses a repeated edge unless the file declares a multigraph.
            if not re.search(r"^\s*multigraph\s", text, re.MULTILINE):
                text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
            graph = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, SyntaxError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise GrapeError(f"{path}: not valid {kind}: {' '.join(str(error).split())[:200]}") from None
    labels = dict(graph.nodes(data="label")) if kind == "gml" else {}
    distinct = labels and None not in labels.values() and len(set(map(str, labels.values()))) == len(labels)
    names = {node: str(labels[node] if distinct else node) for node in graph}
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names.values()):
        return nx.relabel_nodes(graph, {node: int(name) for node, name in names.items()})
    return nx.relabel_nodes(graph, names)


def _apply_defaults(graph: Any) -> None:
    """A GraphML key's default holds for every element that gives no value, but NetworkX only records it."""
    for kind, elements in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for key, default in graph.graph.get(f"{kind}_default", {}).items():
            for *_, data in elements:
                data.setdefault(key, default)
