"""Merge rules: how two values become one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.kernels.kernel import Kernel, compiled, kernel
from grape.kernels.primitives import exact_sum


@dataclass(frozen=True)
class Merge:
    """A rule for variables, aggregates and messages: `grape.MIN`, `MAX`, `SUM`, `OR`, `OWNER`, or a user's kernel.

    >>> grape.Variable(np.float64, merge=grape.MIN).initial
    inf
    """

    name: str
    function: Any

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        """The built-in rules are told apart by identity, so they travel by name."""
        if self.is_built_in:
            return self.name.removeprefix("grape.")
        return Merge, (self.name, self.function)

    @property
    def is_built_in(self) -> bool:
        return self.name.startswith("grape.")


@compiled
def _least(held: Any, new: Any) -> Any:
    """A NaN wins, so that it reaches the owner, where the run's end refuses it."""
    return new if new < held or new != new else held


@compiled
def _greatest(held: Any, new: Any) -> Any:
    return new if new > held or new != new else held


@compiled
def _sum(held: Any, new: Any) -> Any:
    return exact_sum(held, new)


@compiled
def _either(held: Any, new: Any) -> Any:
    return held | new


@compiled
def _newer(held: Any, new: Any) -> Any:
    return new


MIN = Merge("grape.MIN", _least)
"""All copies get the least value."""
MAX = Merge("grape.MAX", _greatest)
"""All copies get the greatest value."""
SUM = Merge("grape.SUM", _sum)
"""Each copy hands its part to the owner, and is 0 again."""
OR = Merge("grape.OR", _either)
"""All copies get the bitwise or."""
OWNER = Merge("grape.OWNER", _newer)
"""All copies get the owner's value."""

UFUNCS: dict[Merge, np.ufunc] = {MIN: np.minimum, MAX: np.maximum, SUM: np.add, OR: np.bitwise_or}
KINDS = {MIN: "biuf", MAX: "biuf", SUM: "iufc", OR: "biu"}  # of the NumPy types that each can merge


def merge_rule(given: Merge | Callable[..., Any], dtype: np.dtype[Any]) -> Merge:
    """The rule that a plugin declared, checked against the type of its values."""
    if isinstance(given, Merge):
        if dtype.kind not in KINDS.get(given, dtype.kind):
            raise GrapeError(f"{given} cannot merge values of {dtype}")
        return given
    if not callable(given):
        raise GrapeError(f"merge must be grape.MIN, MAX, SUM, OR, OWNER or a kernel, not {given!r}")
    return Merge(given.__name__, binary_kernel(given))


def binary_kernel(given: Any) -> Any:
    """A user's kernel or function of two values, or one that Numba knows, such as `min` or `operator.add`."""
    if isinstance(given, Kernel):
        return given
    return kernel(given if hasattr(given, "__code__") else lambda one, other: given(one, other))


def identity(merge: Merge, dtype: np.dtype[Any]) -> Any:
    """The value that `MIN` or `MAX` ignores, and zero for any other rule."""
    if merge not in (MIN, MAX):
        return np.zeros((), dtype)[()]
    if dtype.kind == "b":
        return merge is MIN
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if merge is MIN else np.iinfo(dtype).min
    return math.inf if merge is MIN else -math.inf


def refuse_nan(name: str, merge: Merge | None, values: Any) -> None:
    """NaN is neither below nor above a number, so whether it lasts would depend on the order of merging."""
    if merge in (MIN, MAX) and np.asarray(values).dtype.kind == "f" and np.isnan(values).any():
        raise GrapeError(f"{name} holds NaN, which {merge} cannot order. Use infinity for a value that is not known")
