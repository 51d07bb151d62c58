"""Reading batches of updates from a table: a file, a pipe, or standard input."""

import csv
import io
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from grape.errors import GrapeError
from grape.loading.text.files import opened
from grape.mpi.communicator import Communicator
from grape.options import STANDARD_INPUT, Place
from grape.updates.batch import ACTIONS, BadRow, UpdateBatch, id_of, weight_of

COLUMNS = ("batch", "action", "source", "target", "weight")
SEPARATORS = ",;\t| "
MOST_LINES_ABOVE_HEADER = 100


class _Row(NamedTuple):
    line: int
    source: int | str
    target: int | str
    weight: float
    removes: int


def is_stream(place: Place) -> bool:
    """Whether its batches may still be on their way."""
    return os.fspath(place) == STANDARD_INPUT or Path(place).is_fifo()


def check_readable(place: Place, comm: Communicator) -> None:
    """Refuse a file without the header before the graph is loaded."""
    if comm.rank == 0 and not is_stream(place):
        with _lines(place) as lines:
            _header(lines, os.fspath(place))


def read_batches(place: Place, are_text: bool, comm: Communicator) -> Iterator[UpdateBatch]:
    """The first rank reads, and every rank gets each batch."""
    batches = _batches(place, are_text) if comm.rank == 0 else iter(())
    while (batch := comm.bcast(next(batches, None))) is not None:
        yield batch


@contextmanager
def _lines(place: Place) -> Iterator[IO[str]]:
    try:
        if os.fspath(place) == STANDARD_INPUT:
            yield open(sys.stdin.fileno(), encoding="utf-8-sig", newline="", closefd=False)  # noqa: SIM115
        else:
            with opened(Path(place)) as file:
                yield io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    except UnicodeDecodeError:
        raise GrapeError(f"{place}: this is not UTF-8 text. Save the updates as CSV in UTF-8") from None


def _header(lines: IO[str], name: str) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its names. Any lines above it are a title."""
    for number, line in enumerate(itertools.islice(lines, MOST_LINES_ABOVE_HEADER), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line.lstrip("#% ")], delimiter=separator, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if set(COLUMNS[:-1]) <= set(names):
                if unknown := [cell for cell in names if cell and (cell not in COLUMNS or names.count(cell) > 1)]:
                    raise GrapeError(
                        f"{name}, line {number}: the column {unknown[0]!r} is not one of {', '.join(COLUMNS)}, "
                        "or is there twice. Rename it or remove it"
                    )
                return number, separator, names
    raise GrapeError(f"{name}: updates need the header {','.join(COLUMNS)}, in which the weight is optional")


def _batches(place: Place, are_text: bool) -> Iterator[UpdateBatch]:
    """A batch ends where the label changes. In a stream an empty line ends it too, so that it need not wait."""
    name = "standard input" if os.fspath(place) == STANDARD_INPUT else os.fspath(place)
    label, rows, past_labels, streams = "", list[_Row](), set[str](), is_stream(place)
    with _lines(place) as lines:
        above, separator, names = _header(lines, name)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                is_empty = not any(cells) or _is_comment(cells)
                row = {} if is_empty else dict(itertools.zip_longest(names, cells, fillvalue=""))
                if rows and (row["batch"] != label if row else streams and not any(cells)):
                    yield _batch(rows, name, label, are_text)
                    rows = []
                    past_labels.add(label)
                if row:
                    label = row["batch"]
                    if label in past_labels:
                        raise ValueError(f"the batch {label!r} has ended already. Keep each batch's rows together")
                    if any(cell for cell, column in itertools.zip_longest(cells, names) if not column):
                        raise ValueError("this row has a cell under no column's name. Quote a cell with a separator")
                    rows.append(_row(row, above + reader.line_num, separator, are_text))
        except UnicodeDecodeError:
            raise
        except (ValueError, csv.Error) as cause:
            raise BadRow(
                f"{name}, line {above + reader.line_num}: {cause}. Nothing of this batch was applied"
            ) from None
    if rows:
        yield _batch(rows, name, label, are_text)


def _is_comment(cells: list[str]) -> bool:
    if cells[0].startswith("#") and any(cell.lower().lstrip("# ") in ACTIONS for cell in cells):
        raise ValueError("this may be a comment or an update. Remove it, or start it with a cell that has no #")
    return cells[0].startswith("#")


def _row(cells: dict[str, str], line: int, separator: str, are_text: bool) -> _Row:
    if not cells["batch"]:
        raise ValueError("the batch is missing. Give every row its batch's number or name")
    action, weight = cells["action"].lower(), cells.get("weight", "")
    if action not in ACTIONS:
        raise ValueError(f"the action must be add or remove, not {cells['action']!r}")
    if separator == ";":  # as spreadsheets save it where the decimal mark is a comma
        weight = weight.replace(",", ".")
    removes = ACTIONS[action]
    ends = id_of(cells["source"], are_text), id_of(cells["target"], are_text)
    return _Row(line, *ends, weight_of(weight), removes)


def _batch(rows: list[_Row], name: str, label: str, are_text: bool) -> UpdateBatch:
    lines, sources, targets, weights, removes = zip(*rows, strict=True)
    ends = np.array([sources, targets], object if are_text else np.int64).T.copy()
    return UpdateBatch(ends, np.array(weights), np.array(removes), file=name, lines=np.array(lines), label=label)
