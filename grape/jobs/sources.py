"""From what a user names as a graph, be it a file, a dataset or an object, to its reader."""

import os
from pathlib import Path
from typing import Any

from grape.errors import unknown
from grape.options import DEFAULT_GRAPH
from grape.plugin import registry
from grape.plugin.dataset import is_dataset, read_dataset
from grape.reading.formats import read
from grape.reading.options import ReadOptions
from grape.reading.source import Source
from grape.transport.communicator import Communicator


def source_of(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    if graph is None:
        source = read_dataset(DEFAULT_GRAPH, options, comm)
        source.name = "Les Misérables"
        source.notes.append("no graph was named, so this is NetworkX's graph of the novel's characters")
        return read(source, options, comm)
    if isinstance(graph, str) and not Path(graph).exists():
        if is_dataset(graph):
            return read(read_dataset(graph, options, comm), options, comm)
        if ":" in graph and not Path(graph).suffix and os.sep not in graph:
            raise unknown("dataset", graph.partition(":")[0], registry.names("dataset"))
    return read(graph, options, comm)
