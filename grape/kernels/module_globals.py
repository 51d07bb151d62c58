"""The globals of the user's own modules that a plugin reads, on their way to ranks in other processes.

A class from a script travels whole, with its globals. A module travels by name, and each rank imports its own copy,
which knows nothing of `settings.LIMIT = 4` in the caller. So each call brings those values along.
"""

import enum
import io
import numbers
import pickle
import sys
import types
from contextlib import suppress
from typing import Any

import cloudpickle

from grape.kernels.definition import Definition, is_shipped, names_in

Name = tuple[str, str]  # a module's, and that of one of its globals


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    pickler = _NotingPickler(file)
    pickler.dump(value)
    search = _Search()
    for code in pickler.code:
        search.follow(code, ())
    pickled = {}
    for name, found in search.found.items():
        # A kernel that calls C cannot be pickled, and the ranks have their own.
        with suppress(pickle.PicklingError, TypeError, ValueError):
            pickled[name] = cloudpickle.dumps(found)
    pickle.dump(pickled, file)
    return file.getvalue()


def loads(data: bytes) -> Any:
    """Gives the value, once this process's modules have the globals that came with it."""
    file = io.BytesIO(data)
    value = pickle.load(file)
    imported = {name: it for name, it in pickle.load(file).items() if name[0] in sys.modules}  # the others came whole
    arrived = [(sys.modules[module], name, pickle.loads(it)) for (module, name), it in imported.items()]
    for module, name, new in sorted(arrived, key=lambda entry: isinstance(entry[2], Definition)):
        if not (isinstance(new, Definition) and _is_same_kernel(new, getattr(module, name, None))):
            setattr(module, name, new)
    return value


def _is_same_kernel(new: Definition, held: Any) -> bool:
    """The one that is held has its machine code loaded."""
    from grape.kernels.fingerprint import fingerprint

    return fingerprint(new) == fingerprint(held)


class _NotingPickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.code: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | types.FunctionType):
            self.code.append(value)
        return super().reducer_override(value)


class _Search:
    """Follows the names that the user's code mentions. It stops at installed libraries."""

    def __init__(self) -> None:
        self.found: dict[Name, Any] = {}
        self._seen: set[tuple[int, tuple[str, ...]]] = set()

    def follow(self, value: Any, names: tuple[str, ...]) -> None:
        """`names` are those that the enclosing code mentions: the attributes that it may take of a module."""
        key = id(value), names if isinstance(value, types.ModuleType) else ()
        if key in self._seen:
            return
        self._seen.add(key)
        if isinstance(value, types.ModuleType):
            if _is_users(value.__name__):
                self._follow_globals(vars(value), names)
        elif isinstance(value, types.FunctionType):
            if _is_users(value.__module__):
                self._follow_function(value)
        else:
            for part in _parts(value):
                self.follow(part, ())

    def _follow_function(self, function: types.FunctionType) -> None:
        names = tuple(names_in(function.__code__))
        self._follow_globals(function.__globals__, names)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is still empty
                self.follow(cell.cell_contents, names)

    def _follow_globals(self, values: dict[str, Any], names: tuple[str, ...]) -> None:
        module = values.get("__name__", "__main__")
        for name in values.keys() & names:
            value = values[name]
            is_sent = module != "__main__" and not name.startswith("__")
            if is_sent and (isinstance(value, Definition) or _is_data(value)):
                self.found[module, name] = value
            self.follow(value, names)


def _parts(value: Any) -> list[Any]:
    """Where a class, a decorated function or a declaration such as a `Variable` may hold code."""
    if isinstance(value, type):
        return [*vars(value).values(), *value.__bases__] if _is_users(value.__module__) else []
    if isinstance(value, property):
        return [value.fget]
    if type(value).__module__.startswith("grape.plugin."):
        return list(getattr(value, "__dict__", {}).values())
    return [value.__wrapped__] if callable(value) and hasattr(value, "__wrapped__") else []


def _is_users(module: str | None) -> bool:
    if is_shipped(module) or str(module).partition(".")[0] in sys.stdlib_module_names:
        return False
    return "-packages/" not in (getattr(sys.modules.get(str(module)), "__file__", None) or "")


def _is_data(value: Any) -> bool:
    """Anything else, such as an open file or a connection, stays each process's own."""
    if isinstance(value, dict):
        return all(map(_is_data, value.items()))
    if isinstance(value, tuple | list | set | frozenset):
        return all(map(_is_data, value))
    numpy = sys.modules.get("numpy")  # the supervisor does not import it
    is_numpys = numpy is not None and isinstance(value, numpy.ndarray | numpy.generic)
    return is_numpys or value is None or isinstance(value, numbers.Number | str | bytes | enum.Enum)
