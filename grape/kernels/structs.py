"""Objects that kernels can take: a class's annotated fields, and its methods that are marked with `method`.

A kernel gets the fields by value. It changes an object only through the arrays and records among them.
"""

import functools
import inspect
import operator
import struct
import sys
from typing import Any, cast

import numba
import numpy as np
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
from grape.kernels.kernel import Method
from grape.kernels.primitives import not_a_vertex

_TYPES: dict[tuple[Any, ...], Any] = {}


class Struct:
    """Its fields are arrays, records and other structs. They must not be replaced once a kernel has been given it."""

    @functools.cached_property
    def _numba_type_(self) -> "StructType":
        owner: type = type(self)
        return _struct_type(owner, tuple((name, _type_of(getattr(self, name))) for name in _fields(owner)))

    @functools.cached_property
    def _unboxed(self) -> tuple[Any, ...] | bytes:
        """The fields as a call takes them. A record goes by its address: asking for its buffer takes microseconds.

        Unless a method hands out an array, none needs a count of references, and all go as one copy of their words.
        """
        owner: type = type(self)
        fields = [getattr(self, name) for name in _fields(owner)]
        if _lends_arrays(owner):
            return tuple(_address(field) if isinstance(field, np.record) else field for field in fields)
        return b"".join(map(_words, fields))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.get_annotations(type(self))}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            if isinstance(value, np.record):  # NumPy drops assignments to a record that is not part of an array
                value = np.array([value]).view(np.recarray)[0]
            setattr(self, name, value)


def record(dtype: np.dtype[Any]) -> Any:
    """Named numbers, all zero, that Python and kernels can both assign to as attributes."""
    return np.zeros(1, dtype).view(np.recarray)[0]


def _address(record: Any) -> int:
    return record.base.__array_interface__["data"][0]


def _words(field: Any) -> bytes:
    """A field as Numba lays it out. An array starts with its count of references and its Python object, here none."""
    if isinstance(field, Struct):
        return cast(bytes, field._unboxed)
    if isinstance(field, np.record):
        return _address(field).to_bytes(8, sys.byteorder)
    words = (0, 0, field.size, field.itemsize, field.__array_interface__["data"][0], *field.shape, *field.strides)
    return struct.pack(f"{len(words)}q", *words)


def _type_of(field: Any) -> Any:
    """As `numba.typeof`, which takes ten times as long for the arrays and records that have been seen before."""
    if isinstance(field, Struct):
        return field._numba_type_
    key = type(field), field.dtype, field.ndim, field.flags.c_contiguous, field.flags.writeable
    if key not in _TYPES:
        _TYPES[key] = numba.typeof(field)
    return _TYPES[key]


@functools.cache
def _fields(owner: type) -> tuple[str, ...]:
    return tuple(inspect.get_annotations(owner))


@functools.cache
def _lends_arrays(owner: type) -> bool:
    return any(method.options["_nrt"] for method in _methods(owner).values())


class StructType(types.Type):
    def __init__(self, owner: type, fields: tuple[tuple[str, Any], ...]) -> None:
        self.owner, self.fields = owner, dict(fields)
        # The methods are compiled into the kernels that call them, so an edit to one must make a new type.
        code = fingerprint((file_digest(__file__), *_methods(owner).values()))
        super().__init__(f"{owner.__name__}_{code}({fields})")


@functools.cache
def _struct_type(owner: type, fields: tuple[tuple[str, Any], ...]) -> StructType:
    for name in _methods(owner):
        _register_method(name)
    return StructType(owner, fields)


def _methods(owner: type) -> dict[str, Method]:
    return {name: value for name, value in vars(owner).items() if isinstance(value, Method)}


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
    if not _lends_arrays(kind.owner):
        address = c.builder.bitcast(c.pyapi.bytes_as_string(fields), c.context.get_value_type(kind).as_pointer())
        value = c.builder.load(address)
        c.pyapi.decref(fields)
        return NativeValue(value)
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


@internals.attribute_types(StructType)
def _attribute_type(kind: StructType, name: str) -> Any:
    if name not in _methods(kind.owner):
        return kind.fields.get(name)
    return internals.method_type(kind, f"struct.{name}", lambda given: _method_signature(kind, name, given).as_method())


def _method_signature(kind: StructType, name: str, arguments: tuple[Any, ...]) -> Any:
    kernel_type = numba.typeof(getattr(kind.owner, name))
    return kernel_type.get_call_type(kernel_type.dispatcher.typingctx, (kind, *map(types.unliteral, arguments)), {})


@lower_getattr_generic(StructType)
def _field(context: Any, builder: Any, kind: StructType, value: Any, name: str) -> Any:
    field = getattr(context.make_helper(builder, kind, value), _member(name))
    if context.enable_nrt:
        context.nrt.incref(builder, kind.fields[name], field)
    return field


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
    if "__bool__" in _methods(struct.owner):
        return lambda struct: struct.__bool__()
    return lambda struct: struct.__len__() > 0


@type_callable(operator.contains)
def _contains_type(context: Any) -> Any:
    """Unlike an overload, this puts the call into the kernel itself, whose checks and lines then apply."""

    def returned(struct: Any, item: Any) -> Any:
        is_ours = isinstance(struct, StructType) and "__contains__" in _methods(struct.owner)
        return _method_signature(struct, "__contains__", (item,)) if is_ours else None

    return returned


lower_builtin(operator.contains, StructType, types.Any)(functools.partial(_call, "__contains__"))
