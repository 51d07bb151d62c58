"""What Numba needs to know to compile code that takes a `Struct`."""

import functools
import operator
from itertools import takewhile
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    models,
    overload,
    register_model,
    type_callable,
    unbox,
)

from grape.kernels import internals
from grape.kernels.fingerprint import file_digest, fingerprint
from grape.kernels.kernel import lends_arrays, methods_of
from grape.kernels.primitives import not_a_vertex

_WORD = ir.IntType(64)
_TYPES: dict[tuple[Any, ...], Any] = {}


def type_of(field: Any) -> Any:
    """As `numba.typeof`, which takes ten times as long for the arrays and records that have been seen before."""
    if isinstance(field, int):
        return types.boolean if isinstance(field, bool) else types.int64
    if not isinstance(field, np.ndarray | np.record):
        return field._numba_type_
    key = type(field), field.dtype, field.ndim, field.flags.c_contiguous, field.flags.writeable
    if key not in _TYPES:
        _TYPES[key] = numba.typeof(field)
    return _TYPES[key]


class StructType(types.Type):
    def __init__(self, owner: type, fields: tuple[tuple[str, Any], ...]) -> None:
        self.owner, self.fields = owner, dict(fields)
        # The methods are compiled into the kernels that call them, so an edit to one must make a new type.
        code = fingerprint((file_digest(__file__), *methods_of(owner).values()))
        super().__init__(f"{owner.__name__}_{code}({fields})")


class PackedType(StructType):
    """That of a struct which lends no array. Its value is the address of its fields, so to pass it costs one word."""


@functools.cache
def struct_type(owner: type, fields: tuple[tuple[str, Any], ...]) -> StructType:
    for name in methods_of(owner):
        _register_method(name)
    return (StructType if lends_arrays(owner) else PackedType)(owner, fields)


register_model(PackedType)(models.OpaqueModel)


@register_model(StructType)
class _StructModel(models.StructModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, [(_member(name), field) for name, field in kind.fields.items()])


def _member(name: str) -> str:
    """Numba's structures take no name that starts with an underscore."""
    return f"field_{name}"


@unbox(StructType)
def _unbox(kind: StructType, instance: Any, c: Any) -> Any:
    fields = c.pyapi.object_getattr_string(instance, "_unboxed")
    native = c.context.make_helper(c.builder, kind)
    for at, (name, field_type) in enumerate(kind.fields.items()):
        field = c.pyapi.tuple_getitem(fields, at)
        if isinstance(field_type, types.Record):
            value = c.builder.bitcast(c.pyapi.long_as_voidptr(field), c.context.get_value_type(field_type))
        else:
            value = c.unbox(field_type, field).value
        setattr(native, _member(name), value)
    c.pyapi.decref(fields)
    return NativeValue(native._getvalue(), is_error=c.pyapi.c_api_error())


@unbox(PackedType)
def _unbox_packed(kind: PackedType, instance: Any, c: Any) -> Any:
    fields = c.pyapi.object_getattr_string(instance, "_unboxed")
    address = c.pyapi.bytes_as_string(fields)
    c.pyapi.decref(fields)
    return NativeValue(address)


@internals.attribute_types(StructType)
def _attribute_type(kind: StructType, name: str) -> Any:
    if name not in methods_of(kind.owner):
        return kind.fields.get(name)
    return internals.method_type(kind, f"struct.{name}", lambda given: _method_signature(kind, name, given).as_method())


def _method_signature(kind: StructType, name: str, arguments: tuple[Any, ...]) -> Any:
    kernel_type = numba.typeof(getattr(kind.owner, name))
    return kernel_type.get_call_type(kernel_type.dispatcher.typingctx, (kind, *map(types.unliteral, arguments)), {})


@lower_getattr_generic(StructType)
def _field(context: Any, builder: Any, kind: StructType, value: Any, name: str) -> Any:
    if isinstance(kind, PackedType):
        earlier = takewhile(lambda other: other != name, kind.fields)
        first = sum(_words_of(kind.fields[other]) for other in earlier)
        return _packed_field(context, builder, kind.fields[name], builder.gep(value, [_WORD(8 * first)]))
    field = getattr(context.make_helper(builder, kind, value), _member(name))
    if context.enable_nrt:
        context.nrt.incref(builder, kind.fields[name], field)
    return field


def _packed_field(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    """LLVM is told that the words never change, so it takes their loads out of loops."""

    def word(at: int) -> Any:
        value = builder.load(builder.gep(builder.bitcast(address, _WORD.as_pointer()), [_WORD(at)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, PackedType):
        return address
    if isinstance(kind, types.Record):
        return builder.inttoptr(word(0), context.get_value_type(kind))
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    shape, strides = ([word(1 + 2 * axis + half) for axis in range(kind.ndim)] for half in (0, 1))
    data, size = builder.inttoptr(word(0), item.as_pointer()), _WORD(context.get_abi_sizeof(item))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def _words_of(kind: Any) -> int:
    if isinstance(kind, PackedType):
        return sum(map(_words_of, kind.fields.values()))
    return 1 if isinstance(kind, types.Record) else 1 + 2 * kind.ndim


@functools.cache
def _register_method(name: str) -> None:
    lower_builtin(f"struct.{name}", StructType, types.VarArg(types.Any))(functools.partial(_call, name))


def _call(name: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    owner = signature.args[0].owner
    method = getattr(owner, name)
    problem = method.problem or not_a_vertex(f"the {owner.__name__.removeprefix('Vertex')}")
    return internals.call_method(context, builder, numba.typeof(method), signature, arguments, problem)


@overload(len, jit_options={"forceinline": True}, strict=False)
def _length(struct: Any) -> Any:
    return (lambda struct: struct.__len__()) if isinstance(struct, StructType) else None


@overload(bool, jit_options={"forceinline": True}, strict=False)
def _truth(struct: Any) -> Any:
    if not isinstance(struct, StructType):
        return None
    if "__bool__" in methods_of(struct.owner):
        return lambda struct: struct.__bool__()
    return lambda struct: struct.__len__() > 0


@type_callable(operator.contains)
def _contains_type(context: Any) -> Any:
    """Unlike an overload, this puts the call into the kernel itself, whose checks and lines then apply."""

    def returned(struct: Any, item: Any) -> Any:
        is_ours = isinstance(struct, StructType) and "__contains__" in methods_of(struct.owner)
        return _method_signature(struct, "__contains__", (item,)) if is_ours else None

    return returned


lower_builtin(operator.contains, StructType, types.Any)(functools.partial(_call, "__contains__"))
