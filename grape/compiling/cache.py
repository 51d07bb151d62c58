"""Machine code on disk, named by the kernel's fingerprint and argument types.

One process compiles while the others sleep on a file lock. Where the folder cannot be written,
each process compiles for itself.
"""

import ctypes
import fcntl
import functools
import hashlib
import os
import pickle
import sys
import types
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core import serialize, sigutils
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.extending import typeof_impl

from grape.compiling import heaps, native
from grape.compiling.fingerprint import file_digest, fingerprint
from grape.compiling.kernel import Kernel, timed

_SUFFIX = ".kernel"


@functools.cache
def cache_folder() -> Path:
    """The folder for this processor and these library versions, so hosts may share a home."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "grape")
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    ours = [file_digest(path) for path in (heaps.__file__, native.__file__, __file__)]
    versions = (sys.version, numba.__version__, np.__version__, processor, settings, ours)
    return Path(os.environ.get("GRAPE_CACHE_DIR") or home, _digest(versions))


class CachedDispatcher(CPUDispatcher):
    _compiling = False  # a kernel that only other kernels call is linked into them, and needs no file
    folder: Path

    @classmethod
    def of(cls, kernel: Kernel, checked: bool) -> "CachedDispatcher":
        name = fingerprint((kernel, checked))
        original = kernel.function
        function = types.FunctionType(
            original.__code__,
            heaps.with_quick_heaps(original.__globals__),
            None,
            original.__defaults__,
            original.__closure__,
        )
        # Symbols are named after this. Two versions of one kernel must not share a symbol.
        function.__qualname__, function.__module__ = f"{original.__name__}_{name}", original.__module__
        options = {"nopython": True, "nogil": True, "no_cfunc_wrapper": True, "boundscheck": checked}
        dispatcher = cls(function, targetoptions=options | kernel.options)
        dispatcher.folder = cache_folder() / function.__qualname__
        return dispatcher

    def compile(self, signature: Any) -> Any:
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        if CachedDispatcher._compiling or arguments in self.overloads:
            return super().compile(signature)
        fragment = next((kind.dtype for kind in arguments if isinstance(kind, native.FragmentType)), "any")
        path = self.folder / f"{fragment}-{_digest(_spelled(arguments))}{_SUFFIX}"
        with timed(), global_compiler_lock:
            if not self._load(path):
                with _locked(path):
                    if not self._load(path):
                        self._build(signature, arguments, path)
        return super().compile(signature)

    def preload(self, weights: np.dtype[Any]) -> None:
        """Load what earlier runs compiled for such fragments, so that no rank stalls in a superstep."""
        if not self.overloads:
            with timed(), global_compiler_lock:
                for prefix in (weights.name, "any"):
                    for path in self.folder.glob(f"{prefix}-*{_SUFFIX}"):
                        self._load(path)

    def _load(self, path: Path) -> bool:
        try:
            symbols, payload = pickle.loads(path.read_bytes())
        except Exception:  # absent or damaged, or it names a class that is gone: compile it anew
            return False
        # Numba's own cache imports the whole compiler here, which takes a third of a second.
        # Machine code needs that only if it calls a symbol which those imports register.
        rtsys.initialize(self.targetctx)
        if not all(map(_resolves, symbols)):
            self.targetctx.refresh()
        result = CompileResult._rebuild(self.targetctx, *payload)
        if tuple(result.signature.args) not in self.overloads:
            self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
            self.add_overload(result)
        return True

    def _build(self, signature: Any, arguments: tuple[Any, ...], path: Path) -> None:
        CachedDispatcher._compiling = True
        try:
            super().compile(signature)
        finally:
            CachedDispatcher._compiling = False
        result = self.overloads[arguments]
        by_address = any(isinstance(kind, numba.types.Dispatcher) for kind in arguments)
        if result.lifted or result.library.has_dynamic_globals or by_address:
            return  # it holds an address of this process
        module = result.library._final_module
        symbols = [v.name for v in (*module.functions, *module.global_variables) if v.is_declaration]
        if any(symbol.startswith(".numba.unresolved") for symbol in symbols):
            return  # it calls a recursive kernel, which Numba links by address: loaded elsewhere, that crashes
        draft = path.with_suffix(f".{os.uname().nodename}-{os.getpid()}")
        with suppress(OSError):
            draft.write_bytes(serialize.dumps((symbols, result._reduce())))
            draft.replace(path)


@typeof_impl.register(Kernel)
def _type_of_kernel(kernel: Kernel, context: Any) -> Any:
    return numba.types.Dispatcher(kernel.dispatcher())


def _spelled(kind: Any) -> Any:
    """A type's name, with the fields that the name of a named tuple leaves out."""
    members = kind if isinstance(kind, tuple | numba.types.BaseTuple) else ()
    owner = getattr(kind, "instance_class", None)
    return str(kind), owner and (owner.__module__, getattr(kind, "fields", ())), [*map(_spelled, members)]


@functools.cache
def _resolves(symbol: str) -> bool:
    return (
        symbol.startswith(("llvm.", "NRT_"))
        or llvmlite.binding.address_of_symbol(symbol) is not None
        or hasattr(ctypes.pythonapi, symbol)
    )


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        yield
