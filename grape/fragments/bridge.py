"""Tables for all vertices, for the callers that do not use the vertex map yet."""

from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.fragments.columns import Decoder
from grape.fragments.values import concatenate
from grape.transport.communicator import Communicator


class Catalog:
    def __init__(self, of: Any, comm: Communicator) -> None:
        def decoder(kind: Any) -> Decoder:
            if kind.dictionary is None:
                return Decoder(kind.kind)
            entries = concatenate(comm.allgather(kind.dictionary.share))
            return Decoder(kind.kind, np.arange(len(entries)), entries)

        self._of, self.ids = of, of.vertex_map.gathered(comm)
        self.vertex_columns = {n: (decoder(k), comm.allgatherv(s)) for n, (k, s) in of.vertex_map.columns.items()}
        self.edge_columns = {name: decoder(kind) for name, kind in of.edge_columns.items()}

    @property
    def facts(self) -> Any:
        return self._of.facts

    @facts.setter
    def facts(self, facts: Any) -> None:
        self._of.facts = facts


class Ownership:
    def __init__(self, partition: Any, comm: Communicator) -> None:
        self.fragments, self.starts = partition.count, starts_of(partition.sizes)
        self.owner, self._numbers = partition.locate(np.arange(partition.facts.vertices), comm)
        self.position = self.starts[self.owner] + self._numbers

    def locate(self, indices: Array) -> tuple[Array, Array]:
        return self.owner[indices], self._numbers[indices]


def bridged(loaded: Any, comm: Communicator) -> Any:
    loaded.catalog = Catalog(loaded, comm)
    if hasattr(loaded, "block"):
        loaded.degrees = comm.allgatherv(loaded.block_degrees).astype(np.int64)
    else:
        loaded.ownership = Ownership(loaded, comm)
    return loaded
