"""Finding plugins: by name through entry points, or in a user's file."""

import functools
import inspect
import linecache
import os
import re
import sys
import types
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from grape.errors import GrapeError, unknown
from grape.kernels.kernel import recheck_globals
from grape.places import local_path
from grape.plugin.faults import blamed_on_plugin

T = TypeVar("T")
GROUPS = {"algorithm": "algorithms", "partitioner": "partitioners", "dataset": "datasets", "strategy": "strategies"}
FILE_MODULES = "grape_plugin_"  # how the name of a module that was loaded from a user's file starts
_siblings: set[str] = set()  # modules that such a file imported from its own folder
_folders: list[str] = []  # those that were added to the search path for them, the latest first


@functools.cache
def _all_entry_points() -> Any:
    return entry_points()


@functools.cache
def names(kind: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _all_entry_points().select(group=f"grape.{GROUPS[kind]}")}


def registered(kind: str, name: str) -> Any:
    known = names(kind)
    entry = known.get(name) or known.get(name.lower())
    if entry is None:
        raise unknown(kind, name, known)
    with blamed_on_plugin(f"loading the {kind} {name!r}"):
        return entry.load()


def name_of(kind: str, plugin: type) -> str | None:
    """The name under which a class is installed, if it is."""
    place = f"{plugin.__module__}:{plugin.__qualname__}"
    return next((name for name, entry in names(kind).items() if entry.value == place), None)


def find(kind: str, wanted: Any, base: type[T]) -> type[T]:
    """`wanted` is a registered name, FILE.py, FILE.py:Class, or the class itself.

    It is taken as it is now: a file is run again, and kernels see the globals that have changed.
    """
    recheck_globals()
    found = wanted
    if isinstance(wanted, str | os.PathLike):
        local_path(wanted, "a plugin")
        in_file = re.fullmatch(r"(.*\.py)(?::(\w+))?", os.fspath(wanted), re.DOTALL)
        found = _from_file(Path(in_file[1]), in_file[2], kind, base) if in_file else registered(kind, str(wanted))
    if not (isinstance(found, type) and issubclass(found, base)):
        raise GrapeError(f"the {kind} must be a name, a .py file or a plugin's class, not {found!r}")
    return found


def title(wanted: Any) -> str:
    return wanted.__name__ if isinstance(wanted, type) else str(wanted)


def summary(plugin: Any) -> str:
    """The first line of a plugin's docstring, or of its module's."""
    text = plugin.__doc__ or getattr(inspect.getmodule(plugin), "__doc__", None) or ""
    return str(text).strip().partition("\n")[0]


def _from_file(path: Path, name: str | None, kind: str, base: type) -> Any:
    if not path.is_file():
        raise GrapeError(f"{path}: no such file. `grape new {path}` writes a plugin to start from")
    module = _executed(path.resolve())
    own = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
    }
    if name is not None:
        if name not in own:
            raise unknown(f"{kind} in {path}", name, own)
        return own[name]
    from grape.plugin.repair import Repair

    own = {key: value for key, value in own.items() if not issubclass(value, Repair)}  # which is not run by itself
    leaves = {value for value in own.values() if not any(value in other.__mro__[1:] for other in own.values())}
    if len(leaves) > 1:
        several = ", ".join(key + _line_of(value) for key, value in own.items())
        raise GrapeError(f"{path} defines several: {several}. Choose one, as in {path}:{next(iter(own))}")
    if not leaves:
        raise GrapeError(f"{path} defines no {kind}. It needs a class derived from grape.{kind.title()}")
    return leaves.pop()


def _line_of(plugin: type) -> str:
    try:
        return f" (line {inspect.getsourcelines(plugin)[1]})"
    except OSError:  # no class statement made it
        return ""


def _executed(path: Path) -> types.ModuleType:
    """Run the file as it is now. Bytecode is neither read nor left: it can hide an edit made within a second."""
    linecache.checkcache()  # else an error would quote the lines as they were
    for name in _siblings:
        sys.modules.pop(name, None)
    module = types.ModuleType(FILE_MODULES + re.sub(r"\W", "_", path.stem))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    _search_also(str(path.parent))
    before, writes, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        with blamed_on_plugin(f"loading {path.name}"):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = writes
        files = {name: getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - before}
        for name, file in files.items():
            top = path.parent / name.partition(".")[0]
            if file and (top.with_suffix(".py") == Path(file) or top in Path(file).parents):
                _siblings.add(name)
    return module


def _search_also(folder: str) -> None:
    """After what is installed, and before the folders of earlier plugins, whose modules may have the same names."""
    others = [entry for entry in sys.path if entry not in _folders]
    _folders[:] = [entry for entry in dict.fromkeys([folder, *_folders]) if entry not in others]
    sys.path[:] = others + _folders
