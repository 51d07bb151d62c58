"""A digest of everything that Numba would freeze into a kernel's machine code.

Numba's own cache watches one source file, so it misses an edit to a helper or a constant that
lives in another. This follows the names that the code uses, wherever they lead.
"""

import dis
import enum
import functools
import hashlib
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grape.kernels.definition import Definition, is_shipped, names_in, with_inner_code

_VERSIONED = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}  # the cache's folder names these
Seen = dict[Any, Any]


def fingerprint(value: Any, seen: Seen | None = None) -> str:
    """`seen` is given the arrays, modules and functions that the value reaches."""
    return hashlib.sha256("\0".join(_describe(value, (), {} if seen is None else seen)).encode()).hexdigest()[:24]


@functools.cache
def file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else ""


def _describe(value: Any, names: tuple[str, ...], seen: Seen) -> Iterator[str]:
    """`names` are those that the enclosing code mentions: the attributes that it may take of a module."""
    if isinstance(value, Definition):
        yield repr(sorted(value.options.items()))
        yield from _function(value.function, seen)
    elif isinstance(value, types.ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in _VERSIONED and (value, names) not in seen:
            seen[value, names] = value
            for name in names:
                yield from _describe(getattr(value, name, None), names, seen)
    elif isinstance(value, np.ndarray):
        seen[id(value)] = value
        yield f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{type(value).__name__}{getattr(value, '_fields', len(value))}"
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, types.CodeType):
        yield f"{value.co_filename}{value.co_firstlineno}{value.co_linetable!r}{value.co_code!r}"
        yield f"{value.co_names}{value.co_varnames}{value.co_argcount}"
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, enum.EnumType):
        yield repr(list(value.__members__.items()))
    elif str(getattr(value, "__module__", "")).partition(".")[0] in _VERSIONED and hasattr(value, "__name__"):
        yield f"{value.__module__}.{value.__name__}"
    elif callable(value):
        yield from _callable(value, seen)
    else:
        yield f"{type(value).__name__}{value!r}"


def _callable(value: Any, seen: Seen) -> Iterator[str]:
    """A class, or a function that Numba knows by other means, perhaps through an overload beside it."""
    inner = getattr(value, "__wrapped__", value)
    module = sys.modules.get(getattr(inner, "__module__", ""))
    yield f"{getattr(inner, '__qualname__', inner)}{getattr(value, '_fields', '')}"
    yield file_digest(getattr(module, "__file__", None) or "")
    if isinstance(inner, types.FunctionType) and not inner.__module__.startswith("grape."):
        yield from _function(inner, seen)
        seen[id(value)] = value  # after those that it calls


def _function(function: Any, seen: Seen) -> Iterator[str]:
    """Machine code holds the file and line that a traceback shows. Those count only in a user's code."""
    yield f"{function.__module__}.{function.__qualname__}"
    if function in seen:
        return
    seen[function] = function
    names = tuple(names_in(function.__code__))
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    code = function.__code__
    if is_shipped(function.__module__):
        code, read = _without_location(code), set(names)
    else:
        read = _globals_read(code)  # a kernel that reads `g.size` does not change with a script's `size`
    used = tuple(function.__globals__.get(name) if name in read else None for name in names)
    yield from _describe((code, function.__defaults__, cells, used), names, seen)


def _without_location(code: types.CodeType) -> types.CodeType:
    constants = tuple(_without_location(item) if isinstance(item, types.CodeType) else item for item in code.co_consts)
    return code.replace(co_filename="", co_firstlineno=1, co_linetable=b"", co_consts=constants)


@functools.lru_cache(1024)
def _globals_read(code: types.CodeType) -> set[str]:
    steps = (step for part in with_inner_code(code) for step in dis.get_instructions(part))
    return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
