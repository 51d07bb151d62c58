"""State that the engine keeps in step between fragments: variables, aggregates and lists."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import Kernel, compiled, kernel
from grape.errors import GrapeError
from grape.plugin.parameters import Vertex

T = TypeVar("T")
SEAT = "_grape_seat"  # the attribute through which a plugin's instance reaches the engine


@dataclass(frozen=True)
class Merge:
    """How two values of one vertex become one."""

    name: str
    function: Any

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        """The built-in rules are told apart by identity, so they travel by name."""
        return (
            self.name.removeprefix("grape.") if self.name.startswith("grape.") else (Merge, (self.name, self.function))
        )


@compiled
def _least(held: Any, new: Any) -> Any:
    return min(held, new)


@compiled
def _greatest(held: Any, new: Any) -> Any:
    return max(held, new)


@compiled
def _sum(held: Any, new: Any) -> Any:
    return held + new


@compiled
def _either(held: Any, new: Any) -> Any:
    return held | new


@compiled
def _newer(held: Any, new: Any) -> Any:
    return new


MIN = Merge("grape.MIN", _least)
MAX = Merge("grape.MAX", _greatest)
SUM = Merge("grape.SUM", _sum)
OR = Merge("grape.OR", _either)
OWNER = Merge("grape.OWNER", _newer)


class Shared(Generic[T]):
    """A declaration on a plugin's class, which on an instance gives that fragment's part."""

    name = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        return self if instance is None else instance.__dict__[SEAT][self.name]  # type: ignore[return-value]

    def __set__(self, instance: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} is a {type(self).__name__}: use its methods, and do not assign to it")


class _Merged(Shared[T]):
    def __init__(self, dtype: Any, initial: Any, merge: Merge | Callable[..., Any], shape: Any) -> None:
        self.dtype, self.shape = np.dtype(dtype), shape
        if self.dtype.kind not in "biufcV" or self.dtype.hasobject or self.dtype.subdtype or self.dtype == "f2":
            raise GrapeError(f"values must be numbers, booleans or records of them, not {self.dtype}")
        if not isinstance(merge, Merge):
            if not callable(merge):
                raise GrapeError(f"merge must be grape.MIN, MAX, SUM, OR, OWNER or a kernel, not {merge!r}")
            merge = Merge(merge.__name__, merge if isinstance(merge, Kernel) else _as_kernel(merge))
        allowed = {MIN: "biuf", MAX: "biuf", SUM: "iufc", OR: "biu"}.get(merge, self.dtype.kind)
        if self.dtype.kind not in allowed:
            raise GrapeError(f"{merge} cannot merge values of {self.dtype}")
        self.merge = merge
        self.initial = _identity(self.dtype, merge) if initial is None else initial
        try:
            with np.errstate(invalid="ignore"):
                held = np.array(self.initial, self.dtype)
            fits = self.dtype.kind not in "iu" or bool(np.all(held == self.initial))
        except (ValueError, TypeError, OverflowError):
            fits = False
        if not fits:
            raise GrapeError(f"{self.dtype} cannot hold the initial value {initial!r}. Change one of the two")

    def shape_for(self, plugin: Any) -> tuple[int, ...]:
        shape = self.shape(plugin) if callable(self.shape) else self.shape
        return (shape,) if isinstance(shape, int) else tuple(shape)


class Variable(_Merged[Array]):
    """A value for each local vertex. The engine merges the copies of a border vertex after each superstep.

    `dtype` is a NumPy type, perhaps a record, or `grape.Vertex` for an index that is output as an id.
    `initial` defaults to the value that `merge` ignores. `shape` makes each value a vector: a length,
    or a function that takes the plugin and gives one. With `one_way` a copy tells its owner and is
    told nothing, which halves the messages. `idempotent` says whether your own `merge(x, x)` is x,
    which is otherwise found by trying small numbers.
    """

    def __init__(
        self,
        dtype: Any,
        initial: Any = None,
        merge: Merge | Callable[..., Any] = OWNER,
        *,
        shape: int | tuple[int, ...] | Callable[[Any], int | tuple[int, ...]] = (),
        one_way: bool = False,
        idempotent: bool | None = None,
    ) -> None:
        self.holds_vertices = dtype is Vertex
        if self.holds_vertices and initial is None and merge is not MIN:
            initial = -1
        super().__init__(np.int64 if self.holds_vertices else dtype, initial, merge, shape)
        if one_way and merge is OWNER:
            raise GrapeError("one_way sends from copies to owners, so it cannot go with grape.OWNER")
        self.one_way, self.idempotent = one_way, idempotent

    def __set__(self, instance: Any, value: Any) -> None:
        values = self.__get__(instance)
        if value is not values:
            values[...] = value


class Total(Protocol):
    value: Any
    """The merge of all that was added in the latest superstep in which anything was."""

    def add(self, value: Any) -> None: ...


class Aggregate(_Merged[Total]):
    """One value for the whole graph: fragments `add` to it, and from the next superstep all see its `value`."""

    def __init__(
        self,
        dtype: Any,
        initial: Any = None,
        merge: Merge | Callable[..., Any] = SUM,
        *,
        shape: int | tuple[int, ...] | Callable[[Any], int | tuple[int, ...]] = (),
    ) -> None:
        if merge is OWNER:
            raise GrapeError("an aggregate has no owner: use grape.MIN, MAX, SUM, OR or a kernel")
        super().__init__(dtype, initial, merge, shape)


class Shelf(Protocol):
    fetched: tuple[Array, Array]
    """(offsets, items) of the lists last fetched: the i-th is items[offsets[i]:offsets[i + 1]]."""

    def offer(self, offsets: Array, items: Array) -> None:
        """Give each inner vertex u the list items[offsets[u]:offsets[u + 1]]. The arrays are not copied."""

    def fetch(self, indices: Array) -> None:
        """Ask for the lists of these vertices of the whole graph. IncEval is called when they have come."""


class Lists(Shared[Shelf]):
    """A list of numbers for each vertex, kept by its owner and sent only to the fragments that ask."""

    def __init__(self, dtype: Any = np.int32) -> None:
        self.dtype = np.dtype(dtype)


def declared(plugin: type) -> dict[str, Shared[Any]]:
    members = {name: value for base in reversed(plugin.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in members.items() if isinstance(value, Shared)}


def _as_kernel(function: Any) -> Any:
    return kernel(function if hasattr(function, "__code__") else lambda held, new: function(held, new))


def _identity(dtype: np.dtype[Any], merge: Merge) -> Any:
    if merge not in (MIN, MAX):
        return np.zeros((), dtype)[()]
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if merge is MIN else np.iinfo(dtype).min
    return merge is MIN if dtype.kind == "b" else math.inf if merge is MIN else -math.inf
