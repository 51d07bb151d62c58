"""Parts of Numba that are not public. When a new Numba breaks something, check this, `dispatcher` and `lowering`."""

import ctypes
import functools
import io
import pickle
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from numba import types
from numba.core import environment, imputils, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.typing import templates

from grape.kernels.definition import FAILED_AT, failed_at

llvmlite.binding.add_symbol(FAILED_AT, ctypes.addressof(failed_at))


def stored(overload: Any) -> bytes | None:
    """A compiled overload as bytes, or None if its machine code holds an address of this process."""
    takes_a_kernel = any(isinstance(kind, types.Dispatcher) for kind in overload.signature.args)
    if overload.lifted or overload.library.has_dynamic_globals or takes_a_kernel:
        return None
    symbols = _symbols_of(overload.library._final_module, are_defined=False)
    if any(symbol.startswith(".numba.unresolved") for symbol in symbols):
        return None  # it calls a recursive kernel, which Numba links by address
    defined = _symbols_of(overload.library._get_module_for_linking(), are_defined=True)
    return serialize.dumps((symbols, defined, overload._reduce()))


def _symbols_of(module: Any, are_defined: bool) -> list[str]:
    values = (*module.functions, *module.global_variables)
    return [value.name for value in values if value.is_declaration != are_defined]


def restored(content: bytes, context: Any) -> Any:
    """The overload that was `stored`, or None. The caller holds the compiler's lock."""
    try:
        symbols, defined, ((name, kind, (code, bitcode)), *state) = _OverloadUnpickler(io.BytesIO(content)).load()
    except Exception:  # it names a class that is gone, or has changed
        return None
    rtsys.initialize(context)
    # This imports the whole compiler, in a third of a second. Few kernels call a symbol which that registers.
    if not all(map(_is_linked, symbols)):
        context.refresh()
    # The bitcode serves only a new kernel that calls this one, and to parse it takes most of the time of loading.
    context.codegen()._engine._defined_symbols.update(defined)
    no_bitcode = llvmlite.binding.parse_assembly("").as_bitcode()
    overload = CompileResult._rebuild(context, (name, kind, (code, no_bitcode)), *state)
    overload.library._get_module_for_linking = functools.cache(lambda: llvmlite.binding.parse_bitcode(bitcode))
    return overload


class _OverloadUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _environment if found is environment._rebuild_env else found


def _environment(module: str, constants: list[Any], name: str) -> Any:
    """Numba would import the module of each of its own functions that a kernel has called, though machine code reads
    none of their globals. The module of `np.searchsorted` brings SciPy, in a fifth of a second."""
    if not module.startswith("numba.") or environment.lookup_environment(name) is not None:
        return environment._rebuild_env(module, constants, name)
    made = environment.Environment._memo[name] = environment.Environment({"__name__": module})
    made.consts[:], made.env_name = constants, name
    return made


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
