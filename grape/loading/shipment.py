"""A graph that one process has read, and of which ranks in other processes take their shares."""

from dataclasses import dataclass, replace
from typing import Any

from grape.graph.ranges import share_of
from grape.loading.source import EdgeBatch, Source, VertexBatch
from grape.mpi.communicator import Communicator


@dataclass
class Shipment:
    """It has all the source's batches, so unlike a source it can be read again."""

    source: Source
    batches: list[EdgeBatch | VertexBatch]

    def unpacked(self, comm: Communicator) -> Source:
        """This rank's share of each batch."""

        def share(batch: Any) -> Any:
            arrays = {name: cells for name, cells in vars(batch).items() if name != "columns" and cells is not None}
            rows = share_of(len(next(iter(arrays.values()))), comm)
            columns = {name: cells[rows] for name, cells in batch.columns.items()}
            return replace(batch, columns=columns, **{name: cells[rows] for name, cells in arrays.items()})

        return replace(self.source, batches=map(share, self.batches), notes=list(self.source.notes))
