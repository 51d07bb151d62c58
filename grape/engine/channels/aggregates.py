"""An aggregate on a bundle: what its fragments have added, as bytes that a reduction can merge."""

import operator
import struct
from typing import Any

import numpy as np

from grape.engine.channels.merging import merged
from grape.errors import GrapeError
from grape.plugin.merges import MAX, MIN, OR, SUM, UFUNCS, refuse_nan
from grape.plugin.narrowing import does_not_fit, exactly
from grape.plugin.state import Aggregate

_SCALAR_MERGES: dict[Any, Any] = {MIN: min, MAX: max, SUM: operator.add, OR: operator.or_}
_SCALAR_TYPES = {np.dtype(np.float64): float, np.dtype(np.int64): int}


class AggregateChannel:
    """All of a bundle's fragments share it. In a reduction it is a byte that says whether anything was added, and
    then the bytes of the value."""

    def __init__(self, aggregate: Aggregate, shape: tuple[int, ...]) -> None:
        self.aggregate, self.shape = aggregate, shape
        self.added: Any = None  # in this superstep
        self.value = self._exposed(self._initial())
        self.accepted = self._followed = b""  # the latest outcome to which anything was added

    def add(self, value: Any) -> None:
        new = self._converted(value)
        self.added = new if self.added is None else self._merged(self.added, new)

    @property
    def size(self) -> int:
        return 1 + self.aggregate.dtype.itemsize * int(np.prod(self.shape))

    def contribution(self) -> bytes:
        return bytes(self.size) if self.added is None else b"\1" + self._encoded(self.added)

    def combine(self, left: bytes, right: bytes) -> bytes:
        if left[0] and right[0]:
            return b"\1" + self._encoded(self._merged(self._decoded(left[1:]), self._decoded(right[1:])))
        return left if left[0] else right

    def accept(self, total: bytes) -> None:
        """Take the outcome of the reduction. The value stays if nothing was added anywhere."""
        self.added = None
        if total[0]:
            self.accepted = total
            self.value = self._exposed(self._merged(self._initial(), self._decoded(total[1:])))

    def follow(self, own: "AggregateChannel") -> None:
        """As a replica's, take the outcome that the rank's own channel has accepted."""
        self.added, self.shape = None, own.shape
        if self._followed is not own.accepted:
            self._followed = own.accepted
            self.accept(own.accepted)

    def _initial(self) -> Any:
        initial = np.zeros(self.shape, self.aggregate.dtype)
        initial[...] = self.aggregate.initial
        return initial

    def _converted(self, value: Any) -> Any:
        aggregate = self.aggregate
        given = exactly(value, aggregate.dtype, aggregate.name)
        refuse_nan(aggregate.name, aggregate.merge, given)
        if aggregate.shape is None:
            if self.added is not None and given.shape != self.shape:
                raise unequal_shapes(aggregate, self.shape, given.shape)
            self.shape = given.shape
        new = np.zeros(self.shape, aggregate.dtype)
        new[...] = given
        return new

    def _merged(self, held: Any, new: Any) -> Any:
        merge = self.aggregate.merge
        if merge not in UFUNCS:
            return merged(held, new, merge, self.aggregate.name)
        result = np.asarray(UFUNCS[merge](held, new))
        if merge is SUM and result.dtype.kind in "iu" and np.any((result < held) != (new < 0)):
            raise self._overflow()
        return result

    def _encoded(self, value: Any) -> bytes:
        return value.tobytes()

    def _decoded(self, data: bytes) -> Any:
        return np.frombuffer(data, self.aggregate.dtype).reshape(self.shape)

    def _exposed(self, value: Any) -> Any:
        return value if self.shape or value.dtype.names else value.item()

    def _overflow(self) -> GrapeError:
        return does_not_fit(self.aggregate.name, self.aggregate.dtype)


class _ScalarChannel(AggregateChannel):
    """One int64 or float64 under a built-in rule, held as a Python number, which is ten times as quick."""

    size = 9

    def __init__(self, aggregate: Aggregate) -> None:
        self._type = _SCALAR_TYPES[aggregate.dtype]
        self._format = struct.Struct("d" if self._type is float else "q")
        self._merge = _SCALAR_MERGES[aggregate.merge]
        super().__init__(aggregate, ())

    def _initial(self) -> Any:
        return self._type(self.aggregate.initial)

    def _converted(self, value: Any) -> Any:
        if type(value) is self._type and value == value:
            return value
        return super()._converted(value).item()

    def _merged(self, held: Any, new: Any) -> Any:
        return self._merge(held, new)

    def _encoded(self, value: Any) -> bytes:
        try:
            return self._format.pack(value)
        except struct.error:
            raise self._overflow() from None

    def _decoded(self, data: bytes) -> Any:
        return self._format.unpack(data)[0]

    def _exposed(self, value: Any) -> Any:
        return value


def aggregate_channel(aggregate: Aggregate, shape: tuple[int, ...]) -> AggregateChannel:
    is_scalar = aggregate.shape is not None and not shape
    if is_scalar and aggregate.dtype in _SCALAR_TYPES and aggregate.merge in _SCALAR_MERGES:
        return _ScalarChannel(aggregate)
    return AggregateChannel(aggregate, shape)


def unequal_shapes(aggregate: Aggregate, one: tuple[int, ...], other: tuple[int, ...]) -> GrapeError:
    return GrapeError(f"{aggregate.name}: values of the shapes {one} and {other} were added in one superstep")
