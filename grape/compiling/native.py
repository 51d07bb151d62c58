"""What Numba needs to know to compile code that takes a fragment.

In a kernel a fragment is a handful of plain addresses. The slices that it hands out therefore
carry no reference count, and a call unpacks it with one copy.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl, lower_builtin, lower_cast, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr, signature
from numba.extending import NativeValue, models, overload, register_model, type_callable, unbox

from grape.compiling.primitives import lowest_bit, prefetch, same

# The 64-bit words of `Fragment._words`, in order.
WORDS = (
    *("size", "inner", "vertices", "directed", "weighted", "index"),
    *("offsets", "targets", "weights", "in_offsets", "in_targets", "in_weights"),
)
_WORD = ir.IntType(64)
_INTEGERS = types.Array(types.int64, 1, "C", readonly=True)


class FragmentType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Fragment({dtype})")


class Neighbors(types.Array):
    """An int32 array known to hold no negative number, so indexing by its items needs no sign check."""

    def __init__(self) -> None:
        super().__init__(types.int32, 1, "C", readonly=True, name="neighbors(int32)")

    @property
    def key(self) -> Any:
        return (*super().key, "neighbors")

    @property
    def iterator_type(self) -> Any:
        return NeighborIterator(self)


class NeighborIterator(types.ArrayIterator):
    pass


@functools.cache
def fragment_type(weights: np.dtype[Any]) -> FragmentType:
    return FragmentType(from_dtype(weights))


register_model(Neighbors)(models.ArrayModel)
register_model(NeighborIterator)(models.ArrayIterator)


@lower_cast(Neighbors, types.Array)
def _as_plain_array(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


@register_model(FragmentType)
class _FragmentModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [(word, types.int64) for word in WORDS])


@unbox(FragmentType)
def _unbox(kind: Any, fragment: Any, c: Any) -> Any:
    words = c.pyapi.object_getattr_string(fragment, "_words")
    address = c.builder.bitcast(c.pyapi.bytes_as_string(words), c.context.get_value_type(kind).as_pointer())
    value = c.builder.load(address)
    c.pyapi.decref(words)
    return NativeValue(value)


def _row_method(name: str, column: str, direction: str) -> Any:
    def returned(kind: FragmentType) -> Any:
        return Neighbors() if column == "targets" else types.Array(kind.dtype, 1, "C", readonly=True)

    @lower_builtin(f"fragment.{name}", FragmentType, types.Integer)
    def lower(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
        g = context.make_helper(builder, sig.args[0], arguments[0])
        u = context.cast(builder, arguments[1], sig.args[1], types.int64)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, u, g.size)
        offsets = getattr(g, f"{direction}offsets")
        if direction:
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, offsets)):
                problem = 'in-edges need class MyPlugin(grape.Algorithm, edges="both")'
                context.call_conv.return_user_exc(builder, ValueError, (problem,))
        row = builder.gep(builder.inttoptr(offsets, _WORD.as_pointer()), [u])
        begin = builder.load(row)
        length = builder.sub(builder.load(builder.gep(row, [_WORD(1)])), begin)
        if column == "weights":  # without weights, every row is a slice of the same ones
            begin = builder.mul(begin, g.weighted)
        return _array(context, builder, sig.return_type, getattr(g, direction + column), begin, length)

    def resolve(self: Any, kind: FragmentType, arguments: Any, keywords: Any) -> Any:
        if len(arguments) == 1 and not keywords and isinstance(arguments[0], types.Integer):
            return signature(returned(kind), arguments[0])
        return None

    return bound_function(f"fragment.{name}")(resolve)


@infer_getattr
class _FragmentAttributes(AttributeTemplate):
    key = FragmentType
    resolve_neighbors = _row_method("neighbors", "targets", "")
    resolve_weights = _row_method("weights", "weights", "")
    resolve_in_neighbors = _row_method("in_neighbors", "targets", "in_")
    resolve_in_weights = _row_method("in_weights", "weights", "in_")

    def generic_resolve(self, kind: FragmentType, name: str) -> Any:
        counts = dict.fromkeys(("size", "inner", "vertices"), types.int64)
        return (counts | {"directed": types.boolean, "index": _INTEGERS, "offsets": _INTEGERS}).get(name)


@lower_getattr_generic(FragmentType)
def _attribute(context: Any, builder: Any, kind: Any, value: Any, name: str) -> Any:
    g = context.make_helper(builder, kind, value)
    if name in ("index", "offsets"):
        length = builder.add(g.size, _WORD(int(name == "offsets")))
        return _array(context, builder, _INTEGERS, getattr(g, name), _WORD(0), length)
    return builder.trunc(g.directed, ir.IntType(1)) if name == "directed" else getattr(g, name)


def _array(context: Any, builder: Any, kind: Any, address: Any, begin: Any, length: Any) -> Any:
    item = context.get_data_type(kind.dtype)
    step = _WORD(context.get_abi_sizeof(item))
    array = context.make_array(kind)(context, builder)
    data = builder.gep(builder.inttoptr(address, item.as_pointer()), [begin])
    context.populate_array(array, data=data, shape=[length], strides=[step], itemsize=step, meminfo=None)
    return array._getvalue()


@lower_builtin("iternext", NeighborIterator)
@iternext_impl(RefType.BORROWED)
def _next_neighbor(context: Any, builder: Any, sig: Any, arguments: Any, result: Any) -> None:
    iterator = context.make_helper(builder, sig.args[0], arguments[0])
    array = context.make_array(Neighbors())(context, builder, iterator.array)
    at = builder.load(iterator.index)
    valid = builder.icmp_signed("<", at, array.nitems)
    result.set_valid(valid)
    with builder.if_then(valid):
        vertex = builder.load(builder.gep(array.data, [at]))
        vertex.set_metadata("range", builder.module.add_metadata([vertex.type(0), vertex.type(2**31 - 1)]))
        result.yield_(vertex)
        builder.store(cgutils.increment_index(builder, at), iterator.index)


@type_callable(prefetch)
def _prefetch_type(context: Any) -> Any:
    return lambda array, at: types.none if isinstance(array, types.Array) else None


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    data = context.make_array(sig.args[0])(context, builder, arguments[0]).data
    prefetch_address(builder, builder.gep(data, [context.cast(builder, arguments[1], sig.args[1], types.int64)]))
    return context.get_dummy_value()


def prefetch_address(builder: Any, item: Any) -> None:
    int32 = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), int32(0), int32(3), int32(1)])


@type_callable(lowest_bit)
def _lowest_bit_type(context: Any) -> Any:
    return lambda bits: types.int64 if bits == types.uint64 else None


@lower_builtin(lowest_bit, types.uint64)
def _lowest_bit(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.true_bit)


@overload(same, strict=False)
def _same_in_kernels(a: Any, b: Any) -> Any:
    if isinstance(a, types.Record):
        fields = " and ".join(f"same(a[{name!r}], b[{name!r}])" for name in a.fields)
        return eval(f"lambda a, b: {fields}", {"same": same})
    if isinstance(a, types.Array):
        return lambda a, b: np.array_equal(a, b)
    if isinstance(a, types.Float | types.Complex):
        return lambda a, b: a == b or (a != a and b != b)
    return lambda a, b: a == b
