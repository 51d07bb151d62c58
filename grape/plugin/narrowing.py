"""Refusing a value that its variable, aggregate or message cannot hold."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError


def exactly(given: Any, dtype: np.dtype[Any], name: str) -> Array:
    """`given` as an array of `dtype`. A float may be rounded to a shorter float, and a number may stand for a truth
    value. Any other loss is a ValueError."""
    if dtype.names:
        return _exact_records(given, dtype, name)
    values = np.asarray(given)
    if values.dtype == dtype or dtype.kind not in "iufc" or values.dtype.kind not in "iufc":
        return values.astype(dtype, copy=False)
    with np.errstate(invalid="ignore", over="ignore"):
        held = (values if dtype.kind == "c" else values.real).astype(dtype)
        if dtype.kind in "iu":
            lost = held != values
        elif values.dtype.kind in "iu":
            lost = held.real.astype(values.dtype) != values
        else:
            lost = (np.isinf(held) & np.isfinite(values)) | ((values.imag != 0) & (held.imag == 0))
    if lost.any():
        raise ValueError(f"{name} is {dtype}, which cannot hold {values[lost].flat[0]}. Declare a wider type, or round")
    return held


def does_not_fit(name: str, dtype: np.dtype[Any], what: str = "the sum") -> GrapeError:
    """For a value that the engine itself has worked out."""
    return GrapeError(f"{name}: {what} does not fit {dtype}. Use {'a wider type' if dtype.itemsize < 8 else 'floats'}")


def _exact_records(given: Any, dtype: np.dtype[Any], name: str) -> Array:
    if getattr(given, "dtype", None) == dtype:
        return np.asarray(given)
    names = dtype.names or ()
    held = np.array(given, dtype)
    unconverted = np.array(given, [(field, object, dtype[field].shape) for field in names])
    for field in names:
        if not dtype[field].names:
            exactly(unconverted[field].tolist(), dtype[field].base, f"{name}[{field!r}]")
    return held


class CheckedArray(np.ndarray[Any, Any]):
    """A variable's values, whose items cannot be assigned what they cannot hold. Its copies are not checked."""

    _variable: str | None = None  # set on the array that a plugin is given, which is the base of all its slices

    @classmethod
    def of(cls, values: Array, variable: str) -> Array:
        """Only integers are checked: a float holds nearly any number, and a plain array is quicker."""
        if values.dtype.kind not in "iu":
            return values
        checked = values.view(cls)
        checked._variable = variable
        return checked

    def __setitem__(self, key: Any, value: Any) -> None:
        # NumPy itself refuses a Python integer that is out of range.
        if type(value) is not int and type(value) is not self.dtype.type:
            variable = self._variable or getattr(self.base, "_variable", None)
            if variable:
                value = exactly(value, self.dtype, variable)
        super().__setitem__(key, value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """The results of arithmetic are plain arrays."""
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
