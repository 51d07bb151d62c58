"""A kernel as a Numba function, which looks in the cache before it compiles."""

import types
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np

import grape.kernels.intrinsics  # noqa: F401 (importing it teaches them to Numba)
from grape.kernels import cache, heaps, internals, lifetimes
from grape.kernels.definition import Definition
from grape.kernels.fingerprint import Seen, fingerprint
from grape.kernels.native import FragmentType

_SUFFIX = ".kernel"
_ANY_WEIGHTS = "any"  # starts the file name of an overload that takes no fragment
_helpers = WeakKeyDictionary[Any, str]()  # the fingerprint with which each was last compiled


class Dispatcher(internals.StorableDispatcher):
    """Each overload, that is each set of argument types, has one file in the kernel's folder."""

    # The kernel that Python called and that is being compiled. Those that it calls are linked into it: they need no
    # file, and what they return does not reach Python.
    _outermost: "Dispatcher | None" = None

    def __init__(self, kernel: Definition, checks_all: bool, timed: Callable[[], AbstractContextManager[None]]) -> None:
        self._source, self._reached = (kernel, checks_all), Seen()
        self._fingerprint: str | None = fingerprint(self._source, self._reached)
        # Symbols are named after the function. Two versions of one kernel must not share a symbol.
        name = f"{kernel.function.__name__}_{self._fingerprint}"
        options = {"nopython": True, "nogil": True, "no_cfunc_wrapper": True} | kernel.options
        # Numba loses an error that is raised in one of its threads, so a parallel kernel is checked only without them.
        options.setdefault("boundscheck", not (kernel.of_engine or options.get("parallel")))
        if checks_all or options["boundscheck"]:
            options |= {"boundscheck": True, "parallel": False}
        super().__init__(_prepared(kernel.function, name), targetoptions=options)
        self._timed = timed
        self._folder = cache.platform() / name
        self.lets_slices_out = False
        self._stores_slices = False

    def is_outdated(self) -> bool:
        """Whether anything that the machine code holds has changed. Of a large array it holds the address."""
        reached = Seen()
        if fingerprint(self._source, reached) != self._fingerprint:
            return True
        return self.holds_addresses() and reached.keys() != self._reached.keys()

    def provide(self, arguments: tuple[Any, ...], build: Callable[[], Any]) -> None:
        if Dispatcher._outermost is not None:
            build()
            return
        weights = next((kind.dtype for kind in arguments if isinstance(kind, FragmentType)), _ANY_WEIGHTS)
        path = self._folder / f"{weights}-{fingerprint(_spelled(arguments))}{_SUFFIX}"
        with self._timed():
            if self._load(path):
                return
            with cache.locked(path):
                if not self._load(path):
                    self._build(path, arguments, build)

    def preload(self, weights: np.dtype[Any]) -> None:
        """Load what earlier runs compiled for such fragments, so that no rank stalls in a superstep."""
        if not self.signatures:
            with self._timed():
                for prefix in (weights.name, _ANY_WEIGHTS):
                    for path in cache.names(self._folder, f"{prefix}-*{_SUFFIX}"):
                        self._load(path)

    def admit(self, signature: Any, calls_python: bool) -> None:
        if not any(map(lifetimes.has_fragment, signature.args)):
            return
        returns_slices = lifetimes.may_hold_slices(signature.return_type)
        self._stores_slices |= calls_python or lifetimes.stores_slices(signature)
        self.lets_slices_out |= returns_slices or self._stores_slices

    def secure(self, result: Any, arguments: tuple[Any, ...]) -> Any:
        """The result of a call, once no slice of a fragment that the call let out can outlive its memory."""
        if self._stores_slices:
            lifetimes.keep_fragments(arguments)
        return lifetimes.with_slices_copied(result, arguments)

    def _load(self, path: Path) -> bool:
        content = cache.read(path)
        return content is not None and self.restore_overload(content)

    def _build(self, path: Path, arguments: tuple[Any, ...], build: Callable[[], Any]) -> None:
        if self.is_outdated():  # since its first call in this run, so the new code is not what the name says
            self._fingerprint = None
        Dispatcher._outermost = self
        try:
            for helper in self._reached.values():
                if isinstance(helper, internals.NumbaFunction):
                    _bring_up_to_date(helper)
            build()
        finally:
            Dispatcher._outermost = None
        content = self.stored_overload(arguments)
        if content is not None and self._fingerprint:
            cache.write(path, content)


def _bring_up_to_date(helper: Any) -> None:
    """A function under Numba's own decorator keeps the globals of its first call, which would reach our cache."""
    current = fingerprint(helper)
    if _helpers.get(helper) != current:
        helper.recompile()
        _helpers[helper] = current


def _prepared(original: Any, name: str) -> Any:
    """A copy of the function under this name, with our heap in place of heapq's."""
    names = heaps.with_quick_heaps(original.__globals__)
    function = types.FunctionType(original.__code__, names, None, original.__defaults__, original.__closure__)
    function.__qualname__, function.__module__ = name, original.__module__
    return function


def _spelled(kind: Any) -> tuple[Any, ...]:
    """A type's name, with the module and fields that the name of a named tuple leaves out."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        return str(kind), kind.instance_class.__module__, tuple(kind.fields), *map(_spelled, kind)
    if isinstance(kind, tuple | numba.types.BaseTuple):
        return str(kind), *map(_spelled, kind)
    return str(kind), getattr(getattr(kind, "instance_class", None), "__module__", None)
