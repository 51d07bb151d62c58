"""One fragment's state as bytes: its variables, aggregates and lists, and whatever the plugin keeps on `self`.

What belongs to the engine is saved as a reference, so a view of a variable comes back as a view.
"""

import io
import pickle
from collections.abc import Iterator
from typing import IO, Any

import cloudpickle
import numpy as np
from numpy.lib.array_utils import byte_bounds

from grape.arrays import Array
from grape.errors import GrapeError
from grape.plugin.state import SEAT
from grape.runtime.channels import AggregateChannel, VariableChannel
from grape.runtime.shelves import ListsChannel
from grape.runtime.worker import Seat, Worker


class _Discard(io.RawIOBase):
    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


class _Saver(cloudpickle.Pickler):
    def __init__(self, file: Any, worker: Worker, seat: Seat) -> None:
        super().__init__(file, protocol=5)
        self._objects = {id(value): name for name, value in _engine_objects(worker, seat).items()}
        self._arrays = [(name, *byte_bounds(array)) for name, array in _engine_arrays(worker, seat) if array.size]

    def persistent_id(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.size:
            low, high = byte_bounds(value)
            for name, begin, end in self._arrays:
                if begin <= low and high <= end:
                    return name, *_placing(value, begin)
        return self._objects.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        """Two of the plugin's own arrays that share memory still do so afterwards."""
        base = value.base if type(value) is np.ndarray and value.size and not value.dtype.hasobject else None
        if type(base) is np.ndarray and base.flags.c_contiguous and base.flags.writeable:
            return view, (base, *_placing(value, base.ctypes.data))
        return super().reducer_override(value)


class _Loader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], worker: Worker, seat: Seat) -> None:
        super().__init__(file)
        self._objects, self._arrays, self._seat = (
            _engine_objects(worker, seat),
            dict(_engine_arrays(worker, seat)),
            seat,
        )

    def persistent_load(self, reference: Any) -> Any:
        if isinstance(reference, str):
            return self._objects[reference]
        name, *placing = reference
        whole = self._arrays[name] if name in self._arrays else self._seat[name]
        found = view(whole, *placing)
        return whole if found.__array_interface__ == whole.__array_interface__ else found


def view(base: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Array:
    """Checkpoints name this function, so it must stay where it is."""
    return np.ndarray(shape, dtype, base.reshape(-1).view(np.uint8), offset, strides)


def save(file: Any, worker: Worker, seat: Seat) -> None:
    attributes = {name: value for name, value in vars(seat.plugin).items() if name != SEAT}
    state: dict[str, Any] = {"attributes": attributes, "variables": {}, "altered": {}, "aggregates": {}, "lists": {}}
    for name, channel in worker.channels.items():
        if isinstance(channel, VariableChannel) and channel.in_use:
            state["variables"][name] = pickle.PickleBuffer(seat[name].reshape(-1).view(np.uint8))
            state["altered"][name] = seat.changed(seat[name])
        elif isinstance(channel, AggregateChannel):
            state["aggregates"][name] = channel.value
        elif isinstance(channel, ListsChannel):
            shelf = seat[name]
            state["lists"][name] = (shelf.offered[:2], shelf.fetched, shelf.arrived)
    try:
        _Saver(file, worker, seat).dump(state)
    except OSError:
        raise
    except Exception:
        for name, value in attributes.items():
            try:
                _Saver(_Discard(), worker, seat).dump(value)
            except Exception as error:
                raise GrapeError(
                    f"self.{name} cannot be saved in a checkpoint: {error}. Keep only what pickle can save on self"
                ) from None
        raise


def try_saving(worker: Worker) -> None:
    for seat in worker.seats:
        save(_Discard(), worker, seat)


def restore(files: Iterator[IO[bytes]], worker: Worker) -> None:
    """`files` has one for each of the worker's fragments."""
    for seat, file in zip(worker.seats, files, strict=True):
        state = _Loader(file, worker, seat).load()
        vars(seat.plugin).clear()
        vars(seat.plugin).update(state["attributes"], **{SEAT: seat})
        for name, data in state["variables"].items():
            seat[name].reshape(-1).view(np.uint8)[:] = np.frombuffer(data, np.uint8)
            channel = worker.channels[name]
            channel.altered = np.concatenate((channel.altered, state["altered"][name] + np.int32(seat.begin)))
        for name, value in state["aggregates"].items():
            seat[name].value = value
        for name, (offered, fetched, arrived) in state["lists"].items():
            seat[name].offer(*offered)
            seat[name].fetched, seat[name].arrived = fetched, arrived
    for channel in worker.channels.values():
        if isinstance(channel, VariableChannel) and channel.in_use:
            channel.agree(channel.values)
    worker.gather_changes()


def _placing(array: Array, origin: int) -> tuple[Any, ...]:
    return array.ctypes.data - origin, array.shape, array.strides, array.dtype


def _engine_objects(worker: Worker, seat: Seat) -> dict[str, Any]:
    shared = {name: seat[name] for name, c in worker.channels.items() if not isinstance(c, VariableChannel)}
    return {"g.": seat.g, "self.": seat.plugin, **shared}


def _engine_arrays(worker: Worker, seat: Seat) -> Iterator[tuple[str, Array]]:
    for name, channel in worker.channels.items():
        if isinstance(channel, VariableChannel) and channel.in_use:
            yield name, seat[name]
    g = seat.g
    yield from zip(("g.index", "g.offsets", "g.targets", "g.weights"), (g.index, *g._out), strict=True)
    yield from zip(("g.in_offsets", "g.in_targets", "g.in_weights"), g._in or (), strict=False)
