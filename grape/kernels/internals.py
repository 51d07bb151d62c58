"""With `lowering`, all that we use of Numba beyond its public API. Check them first when a new Numba breaks something.

Numba's own cache does not serve: it misses an edit in another file, does not verify an entry, lets every rank compile
the same kernel at once, and imports the whole compiler before it loads anything.
"""

import ctypes
import functools
import pickle
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from numba import types
from numba.core import imputils, serialize, sigutils
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typing import templates

from grape.kernels.contents import holds_array
from grape.kernels.definition import FAILED_AT, failed_at

llvmlite.binding.add_symbol(FAILED_AT, ctypes.addressof(failed_at))
NumbaFunction = CPUDispatcher  # what `numba.njit` makes


class _UncountedArray(Exception):
    """A function that was compiled without reference counts has turned out to return an array."""


class StorableDispatcher(CPUDispatcher):
    """A Numba function whose overloads can be turned into bytes and back. A subclass says where they are kept."""

    def provide(self, arguments: tuple[Any, ...], build: Callable[[], Any]) -> None:
        """Restore the overload for these argument types, or call `build` to compile it."""
        raise NotImplementedError

    def admit(self, signature: Any, calls_python: bool) -> None:
        """See each overload before its first call. `calls_python` says that it has an object-mode block."""
        raise NotImplementedError

    def compile(self, signature: Any) -> Any:
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        with global_compiler_lock:
            if arguments not in self.overloads:
                self.provide(arguments, functools.partial(self._compile_anew, signature))
        return super().compile(signature)  # which only looks the overload up

    def add_overload(self, result: Any) -> None:
        if not result.target_context.enable_nrt and holds_array(result.signature.return_type):
            raise _UncountedArray
        self._admit_and_add(result)

    def _compile_anew(self, signature: Any) -> Any:
        """Without counts, a caller would free an array that it is given back, and Python would get a slice's parent.

        A function has none if it says `allocates=False`, or if it says nothing and its first caller has none.
        """
        from grape.kernels.lowering import Compiler

        self._compiler.pipeline_class = Compiler
        try:
            return super().compile(signature)
        except _UncountedArray:
            self.targetoptions["_nrt"] = True
            return super().compile(signature)

    def _admit_and_add(self, result: Any) -> None:
        self.admit(result.signature, calls_python=bool(result.lifted))
        super().add_overload(result)

    def holds_addresses(self) -> bool:
        return any(result.library.has_dynamic_globals for result in self.overloads.values())

    def stored_overload(self, arguments: tuple[Any, ...]) -> bytes | None:
        """None if the machine code holds an address of this process."""
        result = self.overloads[arguments]
        takes_a_kernel = any(isinstance(kind, types.Dispatcher) for kind in arguments)
        if result.lifted or result.library.has_dynamic_globals or takes_a_kernel:
            return None
        module = result.library._final_module
        symbols = [value.name for value in (*module.functions, *module.global_variables) if value.is_declaration]
        if any(symbol.startswith(".numba.unresolved") for symbol in symbols):
            return None  # it calls a recursive kernel, which Numba links by address
        return serialize.dumps((symbols, result._reduce()))

    def restore_overload(self, content: bytes) -> bool:
        try:
            symbols, state = pickle.loads(content)
        except Exception:  # it names a class that is gone, or has changed
            return False
        with global_compiler_lock:
            rtsys.initialize(self.targetctx)
            # This imports the whole compiler, in a third of a second. Few kernels call a symbol which that registers.
            if not all(map(_is_linked, symbols)):
                self.targetctx.refresh()
            result = CompileResult._rebuild(self.targetctx, *state)
            if tuple(result.signature.args) not in self.overloads:
                self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
                self._admit_and_add(result)
        return True


@functools.cache
def _is_linked(symbol: str) -> bool:
    return (
        symbol.startswith(("llvm.", "NRT_"))
        or llvmlite.binding.address_of_symbol(symbol) is not None
        or hasattr(ctypes.pythonapi, symbol)
    )


# The public way to add a method or an attribute, `overload_method`, compiles a wrapper for each in every process.


def attribute_types(owner: type) -> Callable[[Any], Any]:
    """Register a function (type, name) that gives the type of each attribute of an `owner`, or None."""

    def register(type_of: Any) -> Any:
        @templates.infer_getattr
        class Attributes(templates.AttributeTemplate):
            key = owner
            generic_resolve = staticmethod(type_of)

        return type_of

    return register


def method_type(owner: Any, lowering_key: str, signature_for: Callable[[tuple[Any, ...]], Any]) -> Any:
    """The type of a bound method, whose code `lower_builtin(lowering_key, ...)` gives."""

    class Template(templates.AbstractTemplate):
        key = lowering_key

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            signature = None if keywords else signature_for(arguments)
            return None if signature is None else signature.replace(recvr=owner)

    return types.BoundFunction(Template, owner)


def call_method(context: Any, builder: Any, kernel_type: Any, signature: Any, arguments: Any, problem: str) -> Any:
    """Call a kernel whose only error is a bad index. A checked caller raises that at its own line.

    Any other caller tells LLVM that it cannot happen, which removes the check from a method that is inlined.
    """
    method = kernel_type.dispatcher.overloads[signature.args]
    context.add_linking_libs([method.library])
    status, result = context.call_internal_no_propagate(builder, method.fndesc, signature, arguments)
    with builder.if_then(status.is_error, likely=False):
        if context.enable_boundscheck:
            context.call_conv.return_user_exc(builder, IndexError, (problem,))
        else:
            builder.unreachable()
    return result


def iteration(iterator: type) -> Callable[[Any], Any]:
    """Register the code that takes the next item of such an iterator."""
    borrowing = imputils.iternext_impl(imputils.RefType.BORROWED)
    return lambda lower: imputils.lower_builtin("iternext", iterator)(borrowing(lower))


def list_instance(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Access to a list's memory. The import is costly, and needed only to compile."""
    from numba.cpython.listobj import ListInstance

    return ListInstance(context, builder, kind, value)
