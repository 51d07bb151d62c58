"""Objects that kernels can take: a class's annotated fields, and its methods that are marked with `method`.

A kernel gets the fields by value. It changes an object only through the arrays and records among them.
"""

import functools
import inspect
import struct
import sys
from collections.abc import Callable
from itertools import chain
from typing import Any, cast

import numpy as np

from grape.kernels.kernel import lends_arrays


class Struct:
    """Its fields are arrays, records and other structs. They must not be replaced once a kernel has been given it."""

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from grape.kernels.struct_types import struct_type, type_of

        owner: type = type(self)
        return struct_type(owner, tuple((name, type_of(getattr(self, name))) for name in fields_of(owner)))

    @functools.cached_property
    def _unboxed(self) -> tuple[Any, ...] | bytes:
        """The fields as a call takes them. A record goes by its address: asking for its buffer takes microseconds.

        Unless a method hands out an array, none needs a count of references, and all go as the address of their words.
        """
        owner: type = type(self)
        fields = [getattr(self, name) for name in fields_of(owner)]
        if lends_arrays(owner):
            return tuple(_address(field) if isinstance(field, np.record) else field for field in fields)
        return b"".join(map(_words, fields))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.get_annotations(type(self))}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            if isinstance(value, np.record):  # NumPy drops assignments to a record that is not part of an array
                value = np.array([value]).view(np.recarray)[0]
            setattr(self, name, value)


def record(dtype: np.dtype[Any]) -> Any:
    """Named numbers, all zero, that Python and kernels can both assign to as attributes."""
    return np.zeros(1, dtype).view(np.recarray)[0]


def entry_point(kernel: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel for arguments of exactly these types: structs, arrays, integers and truth values.

    Nothing checks that, which makes a call a quarter as long. It is for the engine's calls in every superstep.
    """
    from grape.kernels.struct_types import type_of

    return _compiled_for(kernel, *map(type_of, examples))


@functools.cache
def _compiled_for(kernel: Any, *arguments: Any) -> Any:
    return kernel.dispatcher().compile(arguments)


def _address(record: Any) -> int:
    return record.base.__array_interface__["data"][0]


def _words(field: Any) -> bytes:
    """A record's address, or an array's and then the length and the stride of each axis."""
    if isinstance(field, Struct):
        return cast(bytes, field._unboxed)
    if isinstance(field, np.record):
        return _address(field).to_bytes(8, sys.byteorder)
    words = (field.__array_interface__["data"][0], *chain(*zip(field.shape, field.strides, strict=True)))
    return struct.pack(f"{len(words)}q", *words)


@functools.cache
def fields_of(owner: type) -> tuple[str, ...]:
    return tuple(inspect.get_annotations(owner))
