"""Objects that kernels can take: a class's annotated fields, and its methods that are marked with `method`.

A kernel gets the fields by value. It changes an object only through the arrays and records among them.
"""

import functools
import inspect
import operator
from typing import Any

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


class Struct:
    """Its fields are arrays and records. They must not be replaced once a kernel has been given the object."""

    @functools.cached_property
    def _numba_type_(self) -> "StructType":
        owner: type = type(self)
        names = inspect.get_annotations(owner)
        return _struct_type(owner, tuple((name, numba.typeof(getattr(self, name))) for name in names))

    @functools.cached_property
    def _unboxed(self) -> tuple[Any, ...]:
        """The fields as a call takes them. A record goes by its address: asking for its buffer takes microseconds."""
        fields = (getattr(self, name) for name in inspect.get_annotations(type(self)))
        return tuple(_address(field) if isinstance(field, np.record) else field for field in fields)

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
    return record.base.ctypes.data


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
    struct = c.context.make_helper(c.builder, kind)
    fields = c.pyapi.object_getattr_string(instance, "_unboxed")
    for at, (name, field_type) in enumerate(kind.fields.items()):
        field = c.pyapi.tuple_getitem(fields, at)
        if isinstance(field_type, types.Record):
            value = c.builder.bitcast(c.pyapi.long_as_voidptr(field), c.context.get_value_type(field_type))
        else:
            value = c.unbox(field_type, field).value
        setattr(struct, _member(name), value)
    c.pyapi.decref(fields)
    return NativeValue(struct._getvalue(), is_error=c.pyapi.c_api_error())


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
    kernel_type, problem = numba.typeof(getattr(owner, name)), not_a_vertex(f"the {owner.__name__}")
    return internals.call_method(context, builder, kernel_type, signature, arguments, problem)


@overload(len, jit_options={"forceinline": True}, strict=False)
def _length(struct: Any) -> Any:
    return (lambda struct: struct.__len__()) if isinstance(struct, StructType) else None


@overload(bool, jit_options={"forceinline": True}, strict=False)
def _truth(struct: Any) -> Any:
    return (lambda struct: struct.__len__() > 0) if isinstance(struct, StructType) else None


@type_callable(operator.contains)
def _contains_type(context: Any) -> Any:
    """Unlike an overload, this puts the call into the kernel itself, whose checks and lines then apply."""

    def returned(struct: Any, item: Any) -> Any:
        is_ours = isinstance(struct, StructType) and "__contains__" in _methods(struct.owner)
        return _method_signature(struct, "__contains__", (item,)) if is_ours else None

    return returned


lower_builtin(operator.contains, StructType, types.Any)(functools.partial(_call, "__contains__"))
