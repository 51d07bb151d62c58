"""A kernel as a Numba function, which looks in the cache before it compiles.

Numba's own cache does not serve: it misses an edit in another file, does not verify an entry, lets every rank compile
the same kernel at once, and imports the whole compiler before it loads anything.
"""

import types
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.core import sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

import grape.kernels.intrinsics  # noqa: F401 (importing it teaches them to Numba)
from grape.kernels import cache, heaps, internals, lifetimes
from grape.kernels.definition import Definition
from grape.kernels.fingerprint import Seen, fingerprint
from grape.kernels.native import FragmentType

_SUFFIX = ".kernel"
_ANY_WEIGHTS = "any"  # starts the file name of an overload that takes no fragment
_helpers = WeakKeyDictionary[Any, str]()  # the fingerprint with which each was last compiled


class _UncountedArray(Exception):
    """A function that was compiled without reference counts has turned out to return an array."""


class Dispatcher(CPUDispatcher):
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
        holds_addresses = any(overload.library.has_dynamic_globals for overload in self.overloads.values())
        return holds_addresses and reached.keys() != self._reached.keys()

    @global_compiler_lock
    def compile(self, signature: Any) -> Any:
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        if arguments not in self.overloads:
            self.provide(arguments)
        return super().compile(signature)  # which only looks the overload up

    def provide(self, arguments: tuple[Any, ...]) -> None:
        if Dispatcher._outermost is not None:
            self._compile_anew(arguments)
            return
        weights = next((kind.dtype for kind in arguments if isinstance(kind, FragmentType)), _ANY_WEIGHTS)
        path = self._folder / f"{weights}-{fingerprint(_spelled(arguments))}{_SUFFIX}"
        with self._timed():
            if self._load(path):
                return
            with cache.locked(path):
                if not self._load(path):
                    self._build(path, arguments)

    def preload(self, weights: np.dtype[Any]) -> None:
        """Load what earlier runs compiled for such fragments, so that no rank stalls in a superstep."""
        if not self.signatures:
            with self._timed():
                for prefix in (weights.name, _ANY_WEIGHTS):
                    for path in cache.names(self._folder, f"{prefix}-*{_SUFFIX}"):
                        self._load(path)

    def add_overload(self, overload: Any, is_loaded: bool = False) -> None:
        """Each comes by here before its first call, whether it was compiled or loaded."""
        signature = overload.signature
        if not is_loaded and not overload.target_context.enable_nrt and lifetimes.holds_array(signature.return_type):
            raise _UncountedArray
        if any(map(lifetimes.has_fragment, signature.args)):
            calls_python = bool(overload.lifted)  # in an object-mode block
            self._stores_slices |= calls_python or lifetimes.stores_slices(signature)
            self.lets_slices_out |= self._stores_slices or lifetimes.may_hold_slices(signature.return_type)
        super().add_overload(overload)

    def secure(self, result: Any, arguments: tuple[Any, ...]) -> Any:
        """The result of a call, once no slice of a fragment that the call let out can outlive its memory."""
        if self._stores_slices:
            lifetimes.keep_fragments(arguments)
        return lifetimes.with_slices_copied(result, arguments)

    @global_compiler_lock
    def _load(self, path: Path) -> bool:
        content = cache.read(path)
        overload = content and internals.restored(content, self.targetctx)
        if overload and tuple(overload.signature.args) not in self.overloads:
            self.targetctx.insert_user_function(overload.entry_point, overload.fndesc, [overload.library])
            self.add_overload(overload, is_loaded=True)
        return bool(overload)

    def _build(self, path: Path, arguments: tuple[Any, ...]) -> None:
        if self.is_outdated():  # since its first call in this run, so the new code is not what the name says
            self._fingerprint = None
        Dispatcher._outermost = self
        try:
            for helper in self._reached.values():
                if isinstance(helper, CPUDispatcher):  # what `numba.njit` makes
                    _bring_up_to_date(helper)
            self._compile_anew(arguments)
        finally:
            Dispatcher._outermost = None
        content = internals.stored(self.overloads[arguments])
        if content is not None and self._fingerprint:
            cache.write(path, content)

    def _compile_anew(self, arguments: tuple[Any, ...]) -> None:
        """Without counts, a caller would free an array that it is given back, and Python would get a slice's parent.

        A function has none if it says `allocates=False`, or if it says nothing and its first caller has none.
        """
        from grape.kernels.lowering import Compiler

        self._compiler.pipeline_class = Compiler
        try:
            super().compile(arguments)
        except _UncountedArray:
            self.targetoptions["_nrt"] = True
            super().compile(arguments)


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
