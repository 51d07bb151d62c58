"""Tables as CSV, LDBC's text, JSON or Parquet.

Every rank passes the same number of blocks, with the same columns. The rows are in the order of the blocks, and within
each round of blocks in the order of the ranks.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import IO, Any

from grape.errors import GrapeError
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.places import path_of
from grape.results.writing.blocks import OutputBlock, file_of_first_rank, gathered_bytes, is_number, turns
from grape.results.writing.text_formats import TEXT_FORMATS

TABLE_SUFFIXES = (*TEXT_FORMATS, ".parquet")


def checked_suffix(place: Place, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> str:
    """The suffix that names the format."""
    suffix = path_of(place).suffix.lower()
    if suffix not in suffixes:
        raise GrapeError(f"{path_of(place)}: cannot be written: the name must end in {', '.join(suffixes)}")
    return suffix


def write_file(place: Place, suffix: str, blocks: Iterator[OutputBlock], comm: Communicator, exact_ids: bool) -> int:
    """All ranks format their rows, and the first writes them. Gives how many formulas this rank escaped."""
    with file_of_first_rank(place, comm) as file:
        if suffix == ".parquet":
            _write_parquet(file, _gathered_tables(blocks, comm))
            return 0
        text_format, first = TEXT_FORMATS[suffix](exact_ids), list(itertools.islice(blocks, 1))
        file.write(text_format.head(list(first[0]) if first else []))
        skipped = len(text_format.row_separator)  # before the first row only
        for block in itertools.chain(first, blocks):
            for piece in filter(len, gathered_bytes(text_format.rows(block), comm)):
                file.write(piece[skipped:].data)
                skipped = 0
        file.write(text_format.tail)
        return text_format.escaped_formulas


def _gathered_tables(blocks: Iterable[OutputBlock], comm: Communicator) -> Iterator[Any]:
    import pyarrow as pa

    for block in blocks:
        table = pa.table({name: cells.values for name, cells in block.items()})
        for is_mine in turns(table.nbytes, comm):
            for tables in comm.gather([table] if is_mine else [], root=0):
                yield from tables


def _write_parquet(file: IO[bytes], tables: Iterator[Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = pa.table({})
    for first in tables:  # an empty table may not know its columns' types
        if len(first):
            break
    # For a road graph's components, dictionaries of the numbers took 57 MB more and five times as long.
    text_columns = [name for name in first.column_names if not is_number(first[name])]
    with pq.ParquetWriter(
        file, first.schema, use_dictionary=text_columns, memory_pool=pa.system_memory_pool()
    ) as writer:
        for table in filter(len, itertools.chain([first], tables)):
            try:
                writer.write_table(table if table.schema == first.schema else table.cast(first.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise GrapeError(f"in Parquet, a column must have one type in all batches of rows: {error}") from None
