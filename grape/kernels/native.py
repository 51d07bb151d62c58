"""What Numba needs to know to compile code that takes a fragment.

In a kernel a fragment is a handful of plain addresses. The slices that it hands out therefore
carry no reference count, and a call unpacks it with one copy. `lifetimes` looks after those that reach Python.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from grape.errors import UnclearWeights
from grape.kernels import internals
from grape.kernels.intrinsics import check_below

# The 64-bit words of `Fragment._words`, in order. The begins are the offsets, unless the rows have spare room:
# then `tighten` is a function that gives those.
WORDS = (
    *("size", "inner", "vertices", "directed", "weighted", "index"),
    *("begins", "ends", "targets", "weights", "in_begins", "in_ends", "in_targets", "in_weights"),
    "tighten",
)
_WORD = ir.IntType(64)
_INTEGERS = types.Array(types.int64, 1, "C", readonly=True)
_ATTRIBUTES = {
    "size": types.int64,
    "inner": types.int64,
    "vertices": types.int64,
    "directed": types.boolean,
    "index": _INTEGERS,
    "offsets": _INTEGERS,
}
_ROWS = {  # for each method, the words with its rows' bounds and its items
    "neighbors": ("begins", "ends", "targets"),
    "weights": ("begins", "ends", "weights"),
    "in_neighbors": ("in_begins", "in_ends", "in_targets"),
    "in_weights": ("in_begins", "in_ends", "in_weights"),
}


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
def fragment_type(weights: np.dtype[Any] | None) -> FragmentType:
    """Without a type for the weights, a kernel that reads them is refused."""
    return FragmentType(None if weights is None else from_dtype(weights))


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


@internals.attribute_types(FragmentType)
def _attribute_type(kind: FragmentType, name: str) -> Any:
    if name not in _ROWS:
        return _ATTRIBUTES.get(name)
    if name.endswith("weights") and kind.dtype is None:
        raise UnclearWeights("the graph")
    returned = Neighbors() if name.endswith("neighbors") else types.Array(kind.dtype, 1, "C", readonly=True)

    def signature_for(arguments: tuple[Any, ...]) -> Any:
        takes_a_vertex = len(arguments) == 1 and isinstance(arguments[0], types.Integer)
        return returned(*arguments) if takes_a_vertex else None

    return internals.method_type(kind, f"fragment.{name}", signature_for)


def _row(name: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The code for `g.neighbors(u)` and its like."""
    g = context.make_helper(builder, signature.args[0], arguments[0])
    u = context.cast(builder, arguments[1], signature.args[1], types.int64)
    begins, ends, items = (getattr(g, word) for word in _ROWS[name])
    if context.enable_boundscheck:
        check_below(context, builder, u, g.size, f"g.{name}")
    if name.startswith("in_"):
        with builder.if_then(builder.icmp_unsigned("==", begins, _WORD(0)), likely=False):
            problem = 'in-edges need class MyPlugin(grape.Algorithm, edges="both")'
            context.call_conv.return_user_exc(builder, ValueError, (problem,))
    begin, end = (builder.load(builder.gep(builder.inttoptr(at, _WORD.as_pointer()), [u])) for at in (begins, ends))
    length = builder.sub(end, begin)
    if name.endswith("weights"):  # without weights, every row is a slice of the same ones, from 0
        begin = builder.mul(begin, g.weighted)
    return _array(context, builder, signature.return_type, items, begin, length)


for _name in _ROWS:
    lower_builtin(f"fragment.{_name}", FragmentType, types.Integer)(functools.partial(_row, _name))


@lower_getattr_generic(FragmentType)
def _attribute(context: Any, builder: Any, kind: Any, value: Any, name: str) -> Any:
    g = context.make_helper(builder, kind, value)
    if name == "index":
        return _array(context, builder, _INTEGERS, g.index, _WORD(0), g.size)
    if name == "offsets":
        offsets = cgutils.alloca_once_value(builder, g.begins)
        with builder.if_then(builder.icmp_unsigned("!=", g.tighten, _WORD(0)), likely=False):
            builder.store(
                builder.call(builder.inttoptr(g.tighten, ir.FunctionType(_WORD, []).as_pointer()), []), offsets
            )
        return _array(context, builder, _INTEGERS, builder.load(offsets), _WORD(0), builder.add(g.size, _WORD(1)))
    if name == "directed":
        return builder.trunc(g.directed, ir.IntType(1))
    return getattr(g, name)


def _array(context: Any, builder: Any, kind: Any, address: Any, begin: Any, length: Any) -> Any:
    item = context.get_data_type(kind.dtype)
    step = _WORD(context.get_abi_sizeof(item))
    array = context.make_array(kind)(context, builder)
    data = builder.gep(builder.inttoptr(address, item.as_pointer()), [begin])
    context.populate_array(array, data=data, shape=[length], strides=[step], itemsize=step, meminfo=None)
    return array._getvalue()


@internals.iteration(NeighborIterator)
def _next_neighbor(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    array = context.make_array(Neighbors())(context, builder, iterator.array)
    at = builder.load(iterator.index)
    valid = builder.icmp_signed("<", at, array.nitems)
    result.set_valid(valid)
    with builder.if_then(valid):
        vertex = builder.load(builder.gep(array.data, [at]))
        vertex.set_metadata("range", builder.module.add_metadata([vertex.type(0), vertex.type(2**31 - 1)]))
        result.yield_(vertex)
        builder.store(builder.add(at, at.type(1), flags=["nsw"]), iterator.index)
