"""The code that kernels get for the functions of `primitives`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from grape.kernels.primitives import (
    check_kept,
    check_vertex,
    exact_sum,
    lowest_bit,
    move,
    not_a_vertex,
    prefetch,
    same,
)


@type_callable(prefetch)
def _prefetch_type(context: Any) -> Any:
    return lambda array, at: types.none if isinstance(array, types.Array) else None


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    items = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    at = context.cast(builder, arguments[1], signature.args[1], types.int64)
    prefetch_address(builder, builder.gep(items, [at]))
    return context.get_dummy_value()


def prefetch_address(builder: Any, item: Any) -> None:
    int32, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    for_reading, into_every_level, as_data = int32(0), int32(3), int32(1)
    builder.call(function, [builder.bitcast(item, pointer), for_reading, into_every_level, as_data])


@type_callable(check_vertex)
def _check_vertex_type(context: Any) -> Any:
    return lambda vertex, count: types.none if isinstance(vertex, types.Integer) else None


@lower_builtin(check_vertex, types.Integer, types.intp)
def _check_vertex(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vertex = context.cast(builder, arguments[0], signature.args[0], types.int64)
    check_below(context, builder, vertex, arguments[1], "a container")
    return context.get_dummy_value()


def check_below(context: Any, builder: Any, vertex: Any, count: Any, taker: str) -> None:
    """One comparison serves both ends: without its sign, a negative number is a huge one."""
    with builder.if_then(builder.icmp_unsigned(">=", vertex, count), likely=False):
        context.call_conv.return_user_exc(builder, IndexError, (not_a_vertex(taker),))


@type_callable(move)
def _move_type(context: Any) -> Any:
    return lambda items, begin, end, to: types.none if items.layout == "C" else None


@lower_builtin(move, types.Array, types.int64, types.int64, types.int64)
def _move(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    items, (begin, end, to) = context.make_array(signature.args[0])(context, builder, arguments[0]), arguments[1:]
    places = builder.gep(items.data, [to]), builder.gep(items.data, [begin])
    cgutils.raw_memmove(builder, *places, builder.sub(end, begin), items.itemsize)
    return context.get_dummy_value()


@type_callable(lowest_bit)
def _lowest_bit_type(context: Any) -> Any:
    return lambda bits: types.int64 if bits == types.uint64 else None


@lower_builtin(lowest_bit, types.uint64)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    never_zero = ir.IntType(1)(1)
    return builder.cttz(arguments[0], never_zero)


@overload(same, strict=False)
def _same_in_kernels(a: Any, b: Any) -> Any:
    if isinstance(a, types.Record):  # Numba needs each field's name as a constant
        fields = " and ".join(f"same(a[{name!r}], b[{name!r}])" for name in a.fields)
        return eval(f"lambda a, b: {fields}", {"same": same})
    if isinstance(a, types.Array):
        return lambda a, b: np.array_equal(a, b)
    if isinstance(a, types.Float | types.Complex):
        return lambda a, b: a == b or (a != a and b != b)
    return lambda a, b: a == b


@overload(exact_sum, strict=False)
def _exact_sum_in_kernels(a: Any, b: Any) -> Any:
    is_wide = isinstance(a, types.Integer) and a.bitwidth == 64 and a == b  # Numba adds narrower ones in 64 bits
    return (lambda a, b: _sum_or_overflow(a, b)) if is_wide else lambda a, b: a + b


@intrinsic
def _sum_or_overflow(typing: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = (builder.sadd_with_overflow if a.signed else builder.uadd_with_overflow)(*arguments)
        with builder.if_then(builder.extract_value(result, 1), likely=False):
            context.call_conv.return_user_exc(builder, OverflowError, ())
        return builder.extract_value(result, 0)

    return a(a, a), lower


@overload(check_kept, strict=False)
def _check_kept_in_kernels(given: Any, stored: Any) -> Any:
    def check(given: Any, stored: Any) -> None:
        if given != stored:
            raise OverflowError

    return check if isinstance(stored, types.Integer) else lambda given, stored: None
