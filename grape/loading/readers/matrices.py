"""SciPy's sparse matrices, in memory or saved as .npz. Entry (i, j) is an arc from i to j, and ids start at 0."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.ranges import share_of
from grape.limits import check_share
from grape.loading.blocks import ArrayBlock, numbered_faults
from grape.loading.description import Blocks, Description, Roles
from grape.loading.options import ReadOptions
from grape.loading.text import files
from grape.mpi.communicator import Communicator
from grape.places import Location


@dataclass(kw_only=True)
class SparseMatrix(Description):
    entries: list[Array]  # rows, columns and values
    on_all_ranks: bool = True  # if not, the first rank has the entries, and the others none

    def scan(self, columns: Collection[int], comm: Communicator) -> Blocks:
        share = share_of(len(self.entries[0]), comm if self.on_all_ranks else Communicator())
        mine = {column: self.entries[column][share] for column in columns}
        yield ArrayBlock(mine, numbered_faults(self.name, "edge", share.start + 1))


def describe_matrix(matrix: Any, options: ReadOptions, name: str = "the matrix") -> SparseMatrix:
    """A symmetric matrix is an undirected graph."""
    is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not (is_square or options.bipartite):
        raise GrapeError(
            f"{name}: an adjacency matrix must be square and real, not {matrix.shape} of {matrix.dtype}. "
            "If rows and columns are two kinds of vertex, pass --bipartite"
        )
    check_share(name, max(matrix.shape))
    entries = matrix.tocsr(copy=True).tocoo()
    entries.sum_duplicates()
    symmetric = not (options.bipartite or options.directed) and (entries != entries.T).nnz == 0
    kept = entries.row <= entries.col if symmetric else slice(None)
    return SparseMatrix(
        name=name,
        format="sparse matrix",
        roles=Roles(weight=2),
        directed=not symmetric,
        id_ranges=(range(matrix.shape[0]), range(matrix.shape[1])),
        prefixes=("row", "column"),
        entries=[entries.row[kept], entries.col[kept], entries.data[kept].astype(np.float64)],
    )


def describe_npz(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    """The first rank reads all of the file."""
    whole = without_entries = None
    if comm.rank == 0:
        matrix = _loaded(path)
        rectangular = matrix.shape[0] != matrix.shape[-1]  # read as in Matrix Market
        whole = describe_matrix(matrix, replace(options, bipartite=options.bipartite or rectangular), str(path))
        whole.bipartite, whole.on_all_ranks = rectangular, False
        without_entries = replace(whole, entries=[values[:0] for values in whole.entries])
    shared: Description = comm.bcast(without_entries)
    return whole or shared


def _loaded(path: Location) -> Any:
    import zipfile

    import scipy.sparse

    try:
        with files.stored(path) as file:
            matrix = scipy.sparse.load_npz(file)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise GrapeError(f"{path}: not a matrix that scipy.sparse.save_npz wrote: {error}") from None
    return matrix
