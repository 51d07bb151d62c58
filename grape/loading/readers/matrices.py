"""SciPy's sparse matrices, in memory or saved as .npz. Entry (i, j) is an arc from i to j, and ids start at 0."""

import zlib
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.graph.ranges import share_of
from grape.limits import check_share
from grape.loading.blocks import ArrayBlock, numbered_faults
from grape.loading.description import Blocks, Description, Roles
from grape.loading.options import ReadOptions
from grape.loading.text import files
from grape.mpi.communicator import Communicator
from grape.places import Location


def describe_matrix(matrix: Any, name: str, options: ReadOptions, comm: Communicator) -> Description:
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
    table = [entries.row[kept], entries.col[kept], entries.data[kept].astype(np.float64)]

    def scan(columns: Collection[int]) -> Blocks:
        share = share_of(len(table[0]), comm)
        yield ArrayBlock({at: table[at][share] for at in columns}, numbered_faults(name, "edge", share.start + 1))

    return Description(
        name=name,
        format="sparse matrix",
        scan=scan,
        roles=Roles(weight=2),
        directed=not symmetric,
        id_ranges=(range(matrix.shape[0]), range(matrix.shape[1])),
        prefixes=("row", "column"),
    )


def describe_npz(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    import zipfile

    import scipy.sparse

    try:
        with files.stored(path) as file:
            matrix = scipy.sparse.load_npz(file)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise GrapeError(f"{path}: not a matrix that scipy.sparse.save_npz wrote: {error}") from None
    rectangular = matrix.shape[0] != matrix.shape[-1]  # read as in Matrix Market
    options = replace(options, bipartite=options.bipartite or rectangular)
    return replace(describe_matrix(matrix, str(path), options, comm), bipartite=rectangular)
