"""Which two columns are an edge's ends: by their names, else the first two, unless the values say otherwise."""

import re
from itertools import combinations

from grape.errors import GrapeError
from grape.loading.describing.names import (
    MEASURES,
    SOURCES,
    TARGETS,
    are_twins,
    ends_of,
    is_about_the_row,
    is_id,
    is_like,
)
from grape.loading.describing.samples import Column, Sample
from grape.loading.text.layout import SAMPLE_ROWS

_FLAGS = "--source-column and --target-column"
_FEW_ROWS = 10  # fewer rows or shared numbers than this are no evidence
_MANY_COLUMNS = 50  # no more than these are compared with each other


def find_ends(sample: Sample, candidates: list[int], source: int | None, target: int | None) -> tuple[int, int]:
    """The source's and the target's column. `source` and `target` are what the user said of them, if anything."""
    if source is not None and target is not None:
        return source, target
    named = [(a, b) for a, b in ends_of(sample.names) if source in (None, a) and target in (None, b)]
    if len(named) > 1:
        raise _unclear(sample, sorted({column for pair in named for column in pair}))
    if named:
        return named[0]
    candidates = [column for column in candidates if column not in (source, target)]
    likely = [c for c in candidates if not (sample.has_header and is_about_the_row(sample.names[c]))]
    needed = [source, target].count(None)
    if len(candidates) < needed:
        raise GrapeError(f"{sample.where}: an edge needs a source column and a target column, and there is only one")
    if len(likely) < needed:
        likely = candidates
    if source is not None:
        return source, likely[0]
    if target is not None:
        return likely[0], target
    _refuse_matrix(sample)
    is_unnamed = all(name.isdecimal() or not name for name in sample.names)
    ends = _by_values(sample, likely) if is_unnamed else _by_unknown_names(sample, likely)
    _refuse_fractions(sample, ends)
    return ends


def _refuse_fractions(sample: Sample, ends: tuple[int, int]) -> None:
    """Ids such as 1.2 and 1.3 come at both ends, or at least share some with the other end."""
    fractional = [column for column in ends if sample.columns[column].has_fractions]
    if len(fractional) == 1 and not sample.columns[ends[0]].shared_with(sample.columns[ends[1]]):
        cause = f"{sample.shown(fractional[0])} has fractions, so it looks like a measure and not like an end"
        raise GrapeError(f"{sample.where}: {cause}. {sample.advice(_FLAGS)}")


def _by_unknown_names(sample: Sample, likely: list[int]) -> tuple[int, int]:
    """The first two columns, unless another could be an end as well, or one of them cannot."""
    names, columns = sample.names, sample.columns
    index = [column for column in likely if columns[column].is_index]
    if len(index) == 2:  # what pandas' groupby gives
        return index[0], index[1]
    if len(likely) == 2:  # a frame shows its index first, and Arrow keeps it last
        likely = index + [column for column in likely if column not in index]
    if len(likely) > 2 and is_id(names[likely[0]]) and are_twins(names[likely[1]], names[likely[2]]):
        return likely[1], likely[2]
    first, second, *others = likely
    _refuse_lone_end(sample, first, second)
    if not others or are_twins(names[first], names[second]):
        return first, second
    third = others[0]
    has_rival = (
        bool(index)
        or is_like(names[first], "id")
        or are_twins(names[first], names[third])
        or are_twins(names[second], names[third])
        or any(is_id(names[c]) or not (columns[c].is_numeric or columns[second].is_numeric) for c in others)
        or (
            _may_be_relation(columns[first], columns[second], columns[third])
            and 2 * columns[first].shared_with(columns[third]) >= len(columns[third].distinct)
        )
    )
    if has_rival:
        raise _unclear(sample, likely)
    return first, second


def _refuse_lone_end(sample: Sample, first: int, second: int) -> None:
    """Refuse a table such as `target,weight`, which has lost an end, or `id,label`, which lists vertices."""
    one, other = sample.names[first], sample.names[second]
    if is_like(one, "id|node|vertex") and is_like(other, "label|name"):
        cause = f"{one!r} and {other!r} look like a list of vertices, which goes with --vertices"
    elif is_like(one, TARGETS) or is_like(one, MEASURES) or is_like(other, SOURCES):
        cause = f"the source column seems to be missing, and {one!r} is not one"
    elif is_like(other, MEASURES) or (is_like(one, SOURCES) and is_about_the_row(other)):
        cause = f"the target column seems to be missing, and {other!r} is not one"
    else:
        return
    raise GrapeError(f"{sample.where}: {cause}. If these are the edges' ends, pass {_FLAGS}")


def _by_values(sample: Sample, likely: list[int]) -> tuple[int, int]:
    """Without names, the two ends show themselves by having ids in common."""
    columns = [sample.columns[column] for column in likely]
    first, second, *others = columns
    if not others:
        return likely[0], likely[1]
    third = others[0]
    if _may_be_relation(first, second, third):
        if first.shared_with(third) and not third.is_numeric:
            return likely[0], likely[2]
        # Numbers can agree by chance, as a user and a rating do.
        if first.shared_with(third) or not third.is_numeric or first.usual_length == third.usual_length:
            raise _unclear(sample, likely)
    if _later_columns_may_be_ends(columns):
        raise _unclear(sample, likely)
    return likely[0], likely[1]


def _may_be_relation(before: Column, middle: Column, after: Column) -> bool:
    """Whether the middle column could be the `likes` of `a likes b`: a few words, between two columns of ids."""
    if middle.is_numeric or middle.shared_with(before) or middle.shared_with(after):
        return False
    if before.is_numeric != after.is_numeric or after.has_fractions or after.has_times:
        return False
    rows, words = len(middle.values), len(middle.distinct)
    return words <= len(after.distinct) and (rows < _FEW_ROWS or 2 * words <= rows)


def _later_columns_may_be_ends(columns: list[Column]) -> bool:
    first, second, third, *rest = columns
    overlap = second.shared_with(third)
    if first.has_times and not second.has_times and (overlap or not first.is_numeric):
        return True
    # Weights share some small numbers with ids, so numbers must share many.
    linked = overlap >= max(_FEW_ROWS, len(second.distinct | third.distinct) / 5) if second.is_numeric else overlap > 0
    if first.shared_with(second):
        return linked and bool(rest) and first.counts_rows and not second.counts_rows
    if linked or (len(rest) > 1 and first.is_numeric != second.is_numeric):
        return True
    # Two later columns of text may label the ends, but labels are fewer than ids.
    ids = max(len(first.distinct), len(second.distinct))
    texts = [column for column in columns[2:] if not (column.is_numeric or column.has_times)]
    return any(
        a.shared_with(b) and len(a.distinct | b.distinct) > ids for a, b in combinations(texts[:_MANY_COLUMNS], 2)
    )


def _refuse_matrix(sample: Sample) -> None:
    if _is_matrix(sample):
        raise GrapeError(
            f"{sample.where}: this looks like an adjacency matrix or an incidence matrix. Write one edge a line, "
            f"or save it as Matrix Market. If it does list edges, pass {_FLAGS}"
        )


def _is_matrix(sample: Sample) -> bool:
    """Whether it is a grid of numbers, perhaps with labels along the top and down the side."""
    side, *grid = sorted(sample.columns, key=lambda column: not column.is_index)
    if len(grid) < 2 or not all(column.has_only_numbers or not column.values for column in grid):
        return False
    rows = len(side.cells)
    labels = [column.name for column in grid]
    if sample.has_header and len(grid) > 2 and labels[:rows] == side.cells and rows >= min(len(grid), SAMPLE_ROWS - 1):
        # The same labels both ways. Numbers may be pandas' defaults for a short list of edges.
        return not side.is_numeric or _has_zero_diagonal(grid)
    if side.has_only_numbers and not sample.has_header:
        square = len(grid) > 2 and (rows == len(sample.columns) or len(sample.columns) >= rows >= SAMPLE_ROWS - 1)
        if square and _has_zero_diagonal(sample.columns):
            return True
    if rows < 2 or (not side.is_numeric and len(side.distinct) < rows):
        return False
    if sample.has_header and not side.name and not side.is_numeric and len(grid) > 2 and all(labels):
        return True
    # The target of an edge list is seldom always 0 or 1, and its other columns seldom mostly zeros.
    zeros = sum(_is_zero(cell) for column in grid for cell in column.cells)
    is_binary = all(_is_zero(cell) or re.fullmatch(r"1([.,]0*)?", cell) for column in grid for cell in column.cells)
    if is_binary:
        return len(grid) > 2 or not side.is_numeric
    return len(grid) > 2 and 2 * zeros > rows * len(grid) and 4 * sum(map(_is_zero, grid[0].cells)) >= rows


def _has_zero_diagonal(grid: list[Column]) -> bool:
    return all(_is_zero(column.cells[at]) for at, column in enumerate(grid) if at < len(column.cells))


def _is_zero(cell: str) -> bool:
    return re.fullmatch(r"(0([.,]0*)?(e\+0+)?)?", cell) is not None


def _unclear(sample: Sample, found: list[int]) -> GrapeError:
    listed = ", ".join(map(sample.shown, found))
    return GrapeError(f"{sample.where}: an edge's ends could be any of {listed}. {sample.advice(_FLAGS)}")
