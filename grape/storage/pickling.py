"""The plugin's part of a fragment's state, as a pickle: what it keeps on `self`, and the lists that it offers.

What belongs to the engine is saved as a reference, so a view of a variable comes back as a view.
"""

import os
import pickle
import types
from collections.abc import Callable, Mapping
from typing import IO, Any

import cloudpickle
import numpy as np
from numpy.lib.array_utils import byte_bounds

from grape.arrays import Array
from grape.engine.channels.lists import FragmentLists
from grape.engine.fragment_state import FragmentState
from grape.errors import GrapeError
from grape.plugin.fragment import arrays_of
from grape.plugin.narrowing import CheckedArray
from grape.plugin.parameters import parameters_of
from grape.plugin.state import PARTS
from grape.storage.migrations import checkpoint_2

_ARRAY_TYPES = (np.ndarray, CheckedArray)


def view(base: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Array:
    """Checkpoints name this function, so a move needs a migration."""
    return np.ndarray(shape, dtype, base.reshape(-1).view(np.uint8), offset, strides)


def save_plugin(file: Any, state: FragmentState) -> None:
    attributes = {name: value for name, value in vars(state.plugin).items() if name != PARTS}
    lists = {name: part for name, part in state.parts.items() if isinstance(part, FragmentLists)}
    offered = {name: (part.offered.offsets, part.offered.targets) for name, part in lists.items()}
    try:
        _Saver(file, state).dump({"attributes": attributes, "offered": offered})
    except OSError:
        raise
    except Exception:
        check_savable(state)
        raise


def check_savable(state: FragmentState) -> None:
    for name, value in vars(state.plugin).items():
        try:
            if name != PARTS:
                with open(os.devnull, "wb") as nowhere:
                    _Saver(nowhere, state).dump(value)
        except Exception as error:
            raise GrapeError(
                f"self.{name} cannot be saved in a checkpoint: {error}. Keep only what pickle can save on self"
            ) from None


def load_plugin(file: IO[bytes], state: FragmentState, part: Callable[[str], Any], is_outdated: bool) -> Any:
    """`part` gives what a reference to a declaration becomes. An outdated pickle may name what is gone."""
    return (_OutdatedLoader if is_outdated else _Loader)(file, state, part).load()


def restore_plugin(saved: Mapping[str, Any], state: FragmentState) -> None:
    # A parameter that the class has gained since the checkpoint keeps this run's value.
    parameters = {name: getattr(state.plugin, name) for name in parameters_of(type(state.plugin))}
    vars(state.plugin).clear()
    vars(state.plugin).update(parameters)
    vars(state.plugin).update(saved["attributes"], **{PARTS: state.parts})
    for name, (offsets, items) in saved["offered"].items():
        state.parts[name].offer(offsets, items)


class _Saver(cloudpickle.Pickler):
    def __init__(self, file: Any, state: FragmentState) -> None:
        super().__init__(file, protocol=5)
        parts = {"g.": state.g, "self.": state.plugin, **state.parts, **arrays_of(state.g)}
        arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        self._objects = {id(part): name for name, part in parts.items() if name not in arrays}
        self._arrays = [(name, *byte_bounds(array)) for name, array in arrays.items() if array.size]

    def persistent_id(self, value: Any) -> Any:
        if type(value) in _ARRAY_TYPES and value.size:
            low, high = byte_bounds(value)
            for name, begin, end in self._arrays:
                if begin <= low and high <= end:
                    return name, *_layout(value, begin)
        return self._objects.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        """Two of the plugin's own arrays that share memory still do so afterwards."""
        base = value.base if type(value) in _ARRAY_TYPES and value.size and not value.dtype.hasobject else None
        if isinstance(base, np.ndarray) and type(base) in _ARRAY_TYPES and base.flags.carray:
            return view, (base, *_layout(value, base.ctypes.data))
        return super().reducer_override(value)


class _Loader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], state: FragmentState, part: Callable[[str], Any]) -> None:
        super().__init__(file)
        self._own, self._part = {"g.": state.g, "self.": state.plugin, **arrays_of(state.g)}, part

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(checkpoint_2.module_of(module, name), name)

    def persistent_load(self, reference: Any) -> Any:
        name, *layout = [reference] if isinstance(reference, str) else reference
        found: Any = self._own[name] if name in self._own else self._part(name)
        if found is None or not layout:
            return found
        viewed = view(found, *layout)
        return found if viewed.__array_interface__ == found.__array_interface__ else viewed


class _Gone(types.SimpleNamespace):
    """Stands for an object whose class is gone. What it was made from, such as a named tuple's items, is `items`."""

    def __new__(cls, *items: Any) -> "_Gone":
        gone = super().__new__(cls)
        if items:
            gone.items = items
        return gone

    def __init__(self, *items: Any) -> None:
        """Pickle calls this too for a function that is gone, but `__new__` alone for a class."""


class _OutdatedLoader(_Loader):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("builtins", "getattr"):  # a bound method, perhaps of something that is gone
            return lambda owner, attribute: getattr(owner, attribute, None)
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            return _Gone


def _layout(array: Array, origin: int) -> tuple[Any, ...]:
    return array.ctypes.data - origin, array.shape, array.strides, array.dtype
