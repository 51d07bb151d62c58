"""What a kernel is compiled from."""

import ctypes
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_SHIPPED = {"grape", "grape_algorithms", "grape_datasets", "grape_partitioners"}
# Where a checked kernel last passed on the error of a function that it called, as JSON: file, line and name.
FAILED_AT, failed_at = "grape_failed_at", ctypes.c_char_p()


@dataclass(eq=False)
class Definition:
    function: Callable[..., Any]
    options: dict[str, Any]  # Numba's keywords
    of_engine: bool  # false for a plugin's kernel


def is_shipped(module: str | None) -> bool:
    """Such code does not change within a process. It is built in one folder, and run in another."""
    return str(module).partition(".")[0] in _SHIPPED


def names_in(code: types.CodeType) -> list[str]:
    """Of the globals and the attributes that the code mentions."""
    return [name for part in with_inner_code(code) for name in part.co_names]


def with_inner_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from with_inner_code(constant)
