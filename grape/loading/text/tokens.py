"""Kernels that cut lines into fields and read numbers from them.

Arrow's CSV reader takes neither runs of blanks nor comments, and cannot name the line of a bad
value. These kernels do, at about its speed on one thread.
"""

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u64

BLANKS = 0  # as a separator: any run of spaces and tabs
TAB, LF, CR, SPACE = ord("\t"), ord("\n"), ord("\r"), ord(" ")
QUOTE, APOSTROPHE, HASH, BRACE = ord('"'), ord("'"), ord("#"), ord("{")
MINUS, COMMA, DOT, ZERO = ord("-"), ord(","), ord("."), ord("0")
FINE, OPEN_QUOTE, STRAY_QUOTE, CONTROL = range(4)  # the troubles that stop the cutting of a line
_POWERS = 10.0 ** np.arange(23)  # exact as floats


def separator_of(mark: str) -> int:
    return BLANKS if mark == " " else ord(mark)


@compiled
def _closing_quote(data: Array, i: int) -> int:
    i += 1
    while i < len(data) and (data[i] != QUOTE or data[i + 1] == QUOTE):
        i += 1 + (data[i] == QUOTE)
    return i


@compiled
def _blank_fields(data: Array, i: int, spans: Array, f: int) -> tuple[int, int, int]:
    """Record one line's fields from spans[f] on. Gives (end of line, next free span, trouble)."""
    first = f
    while True:
        c = data[u64(i)]
        if c > SPACE:
            begin = i
            if c == QUOTE:
                i = _closing_quote(data, i)
                if i >= len(data) or data[i + 1] > SPACE:
                    return begin, f, STRAY_QUOTE
                spans[f, 0], spans[f, 1] = begin + 1, i
                i += 1
            elif (c == HASH and (data[i + 1] <= SPACE or f - first > 2)) or (c == BRACE and f - first == 2):
                while data[i] != LF and data[i] != CR:
                    i += 1
                if c == HASH:
                    return i, f, FINE
                spans[f, 0], spans[f, 1] = begin, i  # NetworkX's dictionary is one field
            else:
                i += 1
                while data[u64(i)] > SPACE:
                    i += 1
                spans[u64(f), 0], spans[u64(f), 1] = begin, i
            f += 1
        elif c in (SPACE, TAB):
            i += 1
        else:
            return i, f, FINE if c in (LF, CR) else CONTROL


@compiled
def _padding(data: Array, i: int, separator: int) -> int:
    """The length of the space, tab or no-break space at i, else 0."""
    c = data[u64(i)]
    if c in (SPACE, TAB) and c != separator:
        return 1
    return 2 if c == 0xC2 and data[i + 1] == 0xA0 else 0


@compiled
def _separated_fields(data: Array, i: int, separator: int, spans: Array, f: int) -> tuple[int, int, int]:
    """As `_blank_fields`, for CSV. Empty fields at the end of the line are dropped."""
    first = filled = f
    while True:
        while _padding(data, i, separator):
            i += _padding(data, i, separator)
        begin = end = i
        if data[u64(i)] == QUOTE:
            end = _closing_quote(data, i)
            if end >= len(data):
                return begin, f, OPEN_QUOTE
            i = end + 1
            while _padding(data, i, separator):
                i += _padding(data, i, separator)
            if data[i] != separator and data[i] != LF and data[i] != CR:
                return begin, f, STRAY_QUOTE
            begin += 1
        elif data[u64(i)] == BRACE and f - first == 2 and data[i + 1] == APOSTROPHE:  # NetworkX's dictionary
            while data[i] != LF and data[i] != CR:
                i += 1
            end = i
        else:
            while data[u64(i)] != separator and (data[u64(i)] >= SPACE or data[u64(i)] == TAB):
                i += 1
            end = i
            while end > begin:
                if _padding(data, end - 1, separator) == 1:
                    end -= 1
                elif data[u64(end - 1)] == 0xA0 and _padding(data, end - 2, separator) == 2:
                    end -= 2
                else:
                    break
        spans[u64(f), 0], spans[u64(f), 1] = begin, end
        f += 1
        if end > begin:
            filled = f
        if data[u64(i)] != separator:
            return i, filled, FINE if data[i] == LF or data[i] == CR else CONTROL
        i += 1


@compiled
def split(
    data: Array, separator: int, is_comment: Array, keep_empty: bool, spans: Array, rows: Array
) -> tuple[int, int, int, int]:
    """Fill `spans` with each field's (begin, end), and `rows` with each row's (first span, width, offset).

    `data` ends with a line end. Gives (rows, comments, bytes used, trouble), stopping at a line with trouble.
    """
    i = f = r = comments = 0
    while i < len(data):
        line, first = i, f
        if (
            data[u64(i)] == 0xEF and data[i + 1] == 0xBB and data[i + 2] == 0xBF
        ):  # files joined with their byte order marks
            i += 3
        while data[u64(i)] == SPACE or (data[u64(i)] == TAB and separator != TAB):
            i += 1
        if is_comment[data[u64(i)]]:
            comments += 1
            while data[u64(i)] != LF and data[u64(i)] != CR:
                i += 1
        else:
            if separator == BLANKS:
                i, f, trouble = _blank_fields(data, i, spans, f)
            else:
                i, f, trouble = _separated_fields(data, i, separator, spans, f)
            if trouble:
                return r, comments, line, trouble
            if f > first or keep_empty:
                rows[0, u64(r)], rows[1, u64(r)], rows[2, u64(r)] = first, f - first, line
                r += 1
        i += 2 if data[u64(i)] == CR and i + 1 < len(data) and data[i + 1] == LF else 1
    return r, comments, i, FINE


@compiled
def has_open_quote(data: Array) -> bool:
    """Whether some line has an odd number of quotes, so that a field may go on in the next."""
    odd = False
    for c in data:
        odd ^= c == QUOTE
        if odd and c in (LF, CR):
            return True
    return False


@compiled
def column(spans: Array, first_spans: Array, widths: Array, number: int) -> Array:
    """The spans of each row's field of this number, empty where the row is too short."""
    picked = np.zeros((len(widths), 2), np.int32)
    for r in range(len(widths)):
        if number < widths[r]:
            f = u64(first_spans[r] + number)
            picked[r, 0], picked[r, 1] = spans[f, 0], spans[f, 1]
    return picked


@compiled
def decimals(data: Array, spans: Array, takes_point: bool, out: Array) -> None:
    """Read numbers of up to 15 digits and, if it `takes_point`, a point. One division rounds these exactly.

    Any other field becomes NaN, for the caller to look at.
    """
    for r in range(len(spans)):
        begin, end = spans[r, 0], spans[r, 1]
        negative = begin < end and data[u64(begin)] == MINUS
        value, digits, point = np.int64(0), 0, -1
        for i in range(begin + negative, end):
            digit = u64(data[u64(i)]) - u64(ZERO)
            if digit <= u64(9):
                value, digits = value * 10 + np.int64(digit), digits + 1
            elif data[u64(i)] == DOT and takes_point and point < 0:
                point = digits
            else:
                digits = 0
                break
        if 0 < digits <= 15:
            number = value / _POWERS[digits - point] if point >= 0 else float(value)
            out[r] = -number if negative else number
        else:
            out[r] = np.nan


@compiled
def texts(data: Array, spans: Array, out: Array, starts: Array) -> None:
    """Copy the fields back to back, with the doubled quotes of a quoted field made single."""
    n = starts[0] = 0
    for r in range(len(spans)):
        i, end = spans[r, 0], spans[r, 1]
        quoted = i > 0 and data[i - 1] == QUOTE
        while i < end:
            out[u64(n)] = data[u64(i)]
            n += 1
            i += 2 if quoted and data[u64(i)] == QUOTE else 1
        starts[r + 1] = n


@compiled
def dictionary_weights(data: Array, spans: Array, name: Array) -> Array:
    """Narrow each {'weight': 2} or {'weight': np.float64(2.0)} to its number. Marks those with none."""
    absent = np.zeros(len(spans), np.bool_)
    for r in range(len(spans)):
        begin, end = spans[r, 0], spans[r, 1]
        if begin < end and data[begin] == BRACE:
            absent[r] = True
            for i in range(begin + 2, end - len(name) - 2):
                key = data[i - 1] in (QUOTE, APOSTROPHE) and data[i + len(name) + 1] == ord(":")
                if key and data[i] == name[0] and (data[i : i + len(name)] == name).all():
                    first = last = i + len(name) + 2
                    while last < end and data[last] not in (COMMA, ord("}"), ord(")")):
                        last += 1
                        if data[last - 1] in (SPACE, ord("(")):
                            first = last
                    spans[r, 0], spans[r, 1], absent[r] = first, last, False
                    break
    return absent
