"""Ids that a program has respelled: as floats, in a spreadsheet's short form, or behind a guard against formulas."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.cells import Ids, arrow, as_text, mask_of, numbers_of, text_of
from grape.graph.values import stored_text, take
from grape.loading.description import Block
from grape.loading.schema import IdForm

# 2.0 as pandas writes it, 1e+05 as R does, and 2.000000000000000000e+00 as NumPy does. 2.000 may be two thousand.
WHOLE_NUMBER = (
    r"^(0|-?[1-9][0-9]{0,14})([.,](00?|0{4,}))?$"
    r"|^-?[0-9](\.[0-9]{1,3})?e\+0[5-9]$"
    r"|^-?[0-9]\.[0-9]{15,}e\+(0[0-9]|1[0-4])$"
)
_SHORTENED = r"^-?[0-9]([.,][0-9]+)?[eE]\+[0-9]+$|^-?[0-9]{16,}\.0$"

# Text that a spreadsheet would run gets a ' before it. So does such text behind its own ', to tell the two apart.
NEEDS_GUARD = r"^'*[=+\-@\t\r]"
_GUARDED = r"^'('*[=+\-@\t\r])"


def as_meant(ids: Ids, form: IdForm | None) -> Ids:
    """Where a file's ids are whole numbers, one that is spelled as a float is the integer."""
    if form != "whole numbers" or isinstance(ids, np.ndarray):
        return ids
    import pyarrow.compute as pc

    fits = pc.match_substring_regex(ids, WHOLE_NUMBER)
    if not fits.true_count:
        return ids
    floats = numbers_of(pc.if_else(fits, pc.replace_substring(ids, ",", "."), text_of(["0"])[0]).cast("float64"))
    integers = floats.astype(np.int64)
    is_whole = mask_of(fits) & (integers == floats)
    return (
        integers if is_whole.all() else pc.if_else(arrow(is_whole.view(np.uint8)).cast("bool"), as_text(integers), ids)
    )


def refuse_shortened(block: Block, ids: Ids, role: str) -> None:
    """Different ids have one short form, so the file has lost what told them apart."""
    if isinstance(ids, np.ndarray):
        return
    for row in rows_matching(ids, _SHORTENED, b"-0123456789")[:1].tolist():
        cause = f"the {role} looks like a long id that a spreadsheet or a data frame has rounded"
        raise block.fault(row, f"{cause}. Save the ids as text, or pass --literal-ids")


def unguarded(text: Any) -> Any:
    """A column of one of our own CSV results, as it was before it was guarded against formulas."""
    if isinstance(text, np.ndarray):
        return text
    import pyarrow.compute as pc

    return pc.replace_substring_regex(text, _GUARDED, r"\1") if pc.starts_with(text, "'").true_count else text


def rows_matching(text: Any, pattern: str, initials: bytes) -> Array:
    """The positions of the strings that match. No string is empty, and a match starts with one of the `initials`.

    Looking at those first spares most ids the pattern, which would add half to the time that a graph takes to load.
    """
    import pyarrow.compute as pc

    (data, starts), is_initial = stored_text(text), np.bincount(list(initials), minlength=256) > 0
    suspects = np.flatnonzero(is_initial[data[starts[:-1]]])
    return suspects[mask_of(pc.match_substring_regex(take(text, suspects), pattern))]
