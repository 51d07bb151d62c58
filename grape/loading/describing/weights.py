"""Which column is the weight. Every format that has named columns or attributes uses this one rule."""

from typing import NamedTuple

from grape.loading.describing.names import WEIGHTS, is_about_the_row, is_id, is_like
from grape.loading.describing.samples import Column, Sample
from grape.loading.text.layout import is_number

_MANY_ROWS = 50
_NO_NUMBERS = (":string", ":char", ":boolean", "[]")  # types in the header of a file for Neo4j


class Weight(NamedTuple):
    column: int | None = None
    unclear: str | None = None  # the refusal that a run with weights gets


def named_weights(sample: Sample, candidates: list[int]) -> list[int]:
    """The candidates that have the surest of the well-known names."""
    for pattern in WEIGHTS:
        found = [column for column in candidates if is_like(sample.columns[column].name, pattern)]
        if found:
            return found
    return []


def find_weight(sample: Sample, candidates: list[int]) -> Weight:
    """The column with a well-known name, else the only numeric one. Without a header, the first candidate."""
    named = named_weights(sample, candidates)
    if len(named) == 1:
        return Weight(named[0])
    if named:
        return _one_of(sample, named)
    if not sample.has_header:
        numbers = [column for column in candidates if sample.columns[column].is_numeric]
        if len(numbers) > 1 and candidates[0] < 2:  # the ends are not where they usually are, so nor need this be
            return _one_of(sample, numbers)
        return _unless_times(sample, candidates[0]) if candidates else Weight()
    numeric = [column for column in candidates if _may_be_a_weight(sample.columns[column])]
    measured = [column for column in numeric if not sample.columns[column].has_times]
    if len(measured) > 1 or (measured and is_like(sample.columns[measured[0]].name, "time")):  # a duration, or a date
        return _one_of(sample, measured)
    if measured:
        return Weight(measured[0])
    unexplained = [column for column in numeric if "time" not in sample.columns[column].name.lower()]
    return _unless_times(sample, unexplained[0]) if unexplained else Weight()


def _only_rise(values: list[str]) -> bool:
    """A log that counts time from its own start has no Unix times, but its rows are in their order."""
    if len(values) < _MANY_ROWS or not all(value.isdecimal() and len(value) < 20 for value in values):
        return False
    numbers = [int(value) for value in values]
    return numbers == sorted(numbers) and 4 * len(set(numbers)) >= len(numbers) and numbers[-1] >= 2 * len(numbers)


def _may_be_a_weight(column: Column) -> bool:
    name = column.name
    if is_id(name) or is_about_the_row(name) or is_like(name, "start|end") or column.is_index:
        return False
    return (column.is_numeric or column.has_amounts) and not name.lower().endswith(_NO_NUMBERS)


def _unless_times(sample: Sample, number: int) -> Weight:
    """This column, if its values can be weights."""
    column = sample.columns[number]
    if column.has_times or _only_rise(column.values):
        cause = f"{sample.shown(number)} looks like times, from {column.values[0]} to {column.values[-1]}"
        fix = f"Pass --unweighted, or --weight-column {number + 1} if they are weights"
        return Weight(unclear=f"{sample.where}: {cause}. {fix}")
    if column.values and not any(map(is_number, column.values)):
        cause = f"the weight must be a number, and {sample.shown(number)} has {column.values[0]!r}"
        return Weight(unclear=f"{sample.where}: {cause}. {sample.advice('--unweighted to ignore that column')}")
    return Weight(number)


def _one_of(sample: Sample, found: list[int]) -> Weight:
    listed = " or ".join(map(sample.shown, found))
    return Weight(unclear=f"{sample.where}: the weight could be {listed}. Pass --weight-column NAME or --unweighted")
