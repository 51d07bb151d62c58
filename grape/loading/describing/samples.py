"""The names and first rows of a table, which are all the evidence on what its columns mean."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from grape.loading.missing_ids import NOT_A_NUMERIC_ID
from grape.loading.schema import IdForm
from grape.loading.spellings import WHOLE_NUMBER
from grape.loading.text.layout import is_number

_DATE = r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ].*)?|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"
_AMOUNT = r"-?([$€£¥₹]|[A-Z]{3} ) ?-?\d[\d.,]*|-?\d[\d.,]*\s?([$€£¥₹%]|(?<=\s)[A-Za-z]{1,4}|k?m|kg|m?s|min)"
_UNIX_SECONDS = range(631_152_000, 2_051_222_400)  # 1990 to 2035
_TICKS_IN_A_SECOND = (1, 10**3, 10**6, 10**9)


@dataclass
class Column:
    name: str  # empty without a header
    read_sample: Callable[[], list[str]]  # called only if the names do not settle the roles
    typed_as_number: bool | None = None  # None where the input has no types
    is_index: bool = False  # of a pandas frame

    @cached_property
    def cells(self) -> list[str]:
        """One for each row of the sample, and empty where the row has no value."""
        return self.read_sample()

    @cached_property
    def values(self) -> list[str]:
        """The cells that are neither empty nor a word such as NA."""
        return [cell for cell in self.cells if cell and not re.match(NOT_A_NUMERIC_ID, cell)]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values)

    @cached_property
    def is_numeric(self) -> bool:
        if self.typed_as_number is not None:
            return self.typed_as_number
        return 2 * sum(map(is_number, self.values)) >= len(self.values) > 0

    @property
    def has_only_numbers(self) -> bool:
        return bool(self.values) and all(map(is_number, self.distinct))

    @property
    def has_amounts(self) -> bool:
        """Whether all values are numbers with one and the same unit, as $5 and 7 km are."""
        amounts = [re.fullmatch(_AMOUNT, value) for value in self.distinct]
        return all(amounts) and len({amount[1] or amount[2] for amount in amounts if amount}) == 1

    @property
    def has_fractions(self) -> bool:
        return self.has_only_numbers and any(re.fullmatch(r"[-+]?\d*[.,]0*[1-9]\d*", v) for v in self.distinct)

    @property
    def has_times(self) -> bool:
        """Whether all values are dates, or all are Unix times in seconds or a finer unit."""
        if not self.values:
            return False
        if all(re.fullmatch(_DATE, value) for value in self.distinct):
            return True
        if not all(re.fullmatch(r"\d{9,19}(\.\d*)?|\d(\.\d+)?[eE]\+?\d\d?", value) for value in self.distinct):
            return False
        numbers = [int(float(value)) for value in self.distinct]
        in_range = any(all(number // ticks in _UNIX_SECONDS for number in numbers) for ticks in _TICKS_IN_A_SECOND)
        return in_range and not all(map(_is_nearly_round, numbers))

    @property
    def counts_rows(self) -> bool:
        """Whether the values go up by one from row to row."""
        if len(self.values) < 2 or not all(value.isdecimal() and len(value) < 20 for value in self.values):
            return False
        first = int(self.values[0])
        return all(int(value) == first + row for row, value in enumerate(self.values))

    @property
    def usual_length(self) -> int:
        return Counter(map(len, self.values)).most_common(1)[0][0] if self.values else 0

    def shared_with(self, other: "Column") -> int:
        """How many values both columns have."""
        return len(self.distinct & other.distinct)


@dataclass
class Sample:
    where: str  # how messages name the input
    columns: list[Column]
    may_be_headed: bool = False  # the first row is taken for data, and might be a header

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def has_header(self) -> bool:
        return any(self.names)

    def shown(self, column: int) -> str:
        """The column as a message names it."""
        return repr(self.columns[column].name) if self.columns[column].name else f"column {column + 1}"

    def advice(self, flags: str) -> str:
        return f"Pass --header if the first line is one, or else {flags}" if self.may_be_headed else f"Pass {flags}"


def form_of_ids(ends: list[Column]) -> IdForm:
    ids = [value for end in ends for value in end.distinct]
    if ids and all(map(is_number, ids)):
        return (
            "whole numbers" if all(re.match(WHOLE_NUMBER, value) or value.isdecimal() for value in ids) else "numbers"
        )
    is_coded = any(end.distinct and all(re.fullmatch("[A-Z]{2}", value) for value in end.distinct) for end in ends)
    return "codes" if is_coded else "text"


def _is_nearly_round(number: int) -> bool:
    """Whether it is like the numbers that people choose for a large weight, such as 1000000007 or 2^30."""
    rounds = (round(number, 1 - len(str(number))), 2 ** round(math.log2(number)))
    return any(abs(number - near) <= number // 10**6 for near in rounds)
