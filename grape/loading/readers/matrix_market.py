"""Matrix Market's coordinate format. SciPy's reader loads the whole matrix on one rank, so it is not used."""

from collections.abc import Collection

from grape.loading.blocks import TextBlock
from grape.loading.description import Blocks, Description, Roles
from grape.loading.header_counts import HeaderCounts, HeaderLine
from grape.loading.options import ReadOptions
from grape.loading.text import files
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Dialect, scan_rows
from grape.mpi.communicator import Communicator
from grape.places import Location

# What each word of the banner may be, after %%MatrixMarket.
_SUPPORTED = (
    ("matrix",),
    ("coordinate",),
    ("pattern", "real", "integer", "unsigned-integer", "double"),
    ("general", "symmetric"),
)


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    field, symmetry = _banner(path)
    header = HeaderLine.of(path, ("%",))
    height, width, entries = header.numbers(header.words, 3, "ROWS COLUMNS ENTRIES")
    counts = HeaderCounts(path, header.offset, height if height == width else height + width, entries)
    symmetric = symmetry == "symmetric"
    if symmetric and (height != width or options.bipartite):
        raise counts.fault("a symmetric matrix must be square, and its rows and columns are the same vertices")
    # Repeated entries add up, as in SciPy. But if direction is dropped, (i, j) and (j, i) are not such repeats.
    merges_opposite_entries = options.directed is False and not symmetric and height == width
    id_ranges = range(1, height + 1), range(1, width + 1)

    def scan(columns: Collection[int]) -> Blocks:
        form = "ROW COLUMN" if field == "pattern" else "ROW COLUMN VALUE"
        numbers, found = NumberColumn("weight", fortran=True), 0
        for rows in scan_rows([path], header.end, Dialect(comments=b"%"), comm):
            rows.refuse(rows.widths != len(form.split()), f"expected {form!r}")
            found += len(rows)
            yield TextBlock(rows, numbers, dict(enumerate(id_ranges)))
        counts.check_edges(comm.sum(found))

    return Description(
        name=str(path),
        format="Matrix Market",
        scan=scan,
        roles=Roles(weight=None if field == "pattern" else 2),
        directed=not symmetric,
        symmetric=symmetric,
        repeats=None if merges_opposite_entries else "sum",
        id_ranges=id_ranges,
        bipartite=height != width,
        prefixes=("row", "column"),
        counts=counts,
    )


def _banner(path: Location) -> tuple[str, str]:
    """The field and the symmetry."""
    banner = HeaderLine.of(path, ())
    title, *kinds = (word.lower() for word in banner.words)
    if title.lstrip("%") != "matrixmarket" or len(kinds) != len(_SUPPORTED):
        raise banner.unlike("%%MatrixMarket matrix coordinate FIELD SYMMETRY")
    for kind, supported in zip(kinds, _SUPPORTED, strict=True):
        if kind not in supported:
            cause = f"{kind!r} is not read as a graph. Save it as {' or '.join(supported)}"
            raise files.fault(path, banner.offset, cause)
    return kinds[2], kinds[3]
