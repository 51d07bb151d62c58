"""`heapq.heappush` and `heappop` as kernels get them: the same binary heap as Python's, kept faster.

Numba's own versions branch on every comparison and check every index. These choose a child by
arithmetic, and read the list's memory directly. They serve lists of numbers and of tuples of numbers.
"""

import heapq
import types as python_types
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from grape.kernels.internals import list_instance
from grape.kernels.intrinsics import prefetch_address


def heappush(heap: Any, item: Any) -> None:
    heapq.heappush(heap, item)


def heappop(heap: Any) -> Any:
    return heapq.heappop(heap)


_MODULE = python_types.ModuleType("heapq")
vars(_MODULE).update(vars(heapq), heappush=heappush, heappop=heappop)


def with_quick_heaps(names: dict[str, Any]) -> dict[str, Any]:
    """A function's globals, with these in place of heapq's."""
    ours = {id(heapq): _MODULE, id(heapq.heappush): heappush, id(heapq.heappop): heappop}
    swapped = {name: ours[id(value)] for name, value in names.items() if id(value) in ours}
    return names | swapped if swapped else names


def _is_plain(heap: Any) -> bool:
    if not isinstance(heap, types.List) or heap.reflected:
        return False
    parts = heap.dtype if isinstance(heap.dtype, types.BaseTuple) else [heap.dtype]
    return all(isinstance(part, types.Integer | types.Float) for part in parts)


def _fits(item: Any, held: Any) -> bool:
    """Without loss, as a neighbour's int32 does where the heap began with an int64."""
    if isinstance(item, types.BaseTuple) and isinstance(held, types.BaseTuple):
        return len(item) == len(held) and all(map(_fits, item, held))
    numbers = isinstance(item, types.Number) and isinstance(held, types.Number)
    return numbers and np.can_cast(types.unliteral(item).name, held.name)


@intrinsic
def _get(typing: Any, heap: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return list_instance(context, builder, heap, arguments[0]).getitem(arguments[1])

    return heap.dtype(heap, types.intp), lower


@intrinsic
def _put(typing: Any, heap: Any, at: Any, item: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        list_instance(context, builder, heap, arguments[0]).inititem(arguments[1], arguments[2], incref=False)
        return context.get_dummy_value()

    return types.none(heap, types.intp, heap.dtype), lower


@intrinsic
def _prefetch(typing: Any, heap: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = list_instance(context, builder, heap, arguments[0]).data
        prefetch_address(builder, builder.gep(items, [arguments[1]]))
        return context.get_dummy_value()

    return types.none(heap, types.intp), lower


@intrinsic
def _less(typing: Any, a: Any, b: Any) -> Any:
    """a < b, for numbers or tuples of them, without a branch."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(a, types.BaseTuple):
            parts = [(kind, *(builder.extract_value(side, at) for side in arguments)) for at, kind in enumerate(a)]
        else:
            parts = [(a, *arguments)]
        less = ir.IntType(1)(0)
        for kind, x, y in reversed(parts):
            if isinstance(kind, types.Float):
                compare = builder.fcmp_ordered
            else:
                compare = builder.icmp_signed if kind.signed else builder.icmp_unsigned
            less = builder.or_(compare("<", x, y), builder.and_(compare("==", x, y), less))
        return less

    return types.boolean(a, a), lower


@overload(heappush, strict=False)
def _push_in_kernels(heap: Any, item: Any) -> Any:
    def push(heap: Any, item: Any) -> None:
        heap.append(item)
        at = len(heap) - 1
        new = _get(heap, at)
        while at and _less(new, _get(heap, (at - 1) >> 1)):
            _put(heap, at, _get(heap, (at - 1) >> 1))
            at = (at - 1) >> 1
        _put(heap, at, new)

    return push if _is_plain(heap) and _fits(item, heap.dtype) else lambda heap, item: heapq.heappush(heap, item)


@overload(heappop, strict=False)
def _pop_in_kernels(heap: Any) -> Any:
    def pop(heap: Any) -> Any:
        last = heap.pop()
        size, at = len(heap), 0
        if not size:
            return last
        least = _get(heap, 0)
        while 2 * at + 2 < size:  # move the hole down to a leaf, and then the last item up from there
            _prefetch(heap, 8 * at + 7)  # the eight items three levels down
            _prefetch(heap, 8 * at + 11)
            _prefetch(heap, 8 * at + 14)
            child = 2 * at + 2 - _less(_get(heap, 2 * at + 1), _get(heap, 2 * at + 2))
            _put(heap, at, _get(heap, child))
            at = child
        if 2 * at + 2 == size:
            _put(heap, at, _get(heap, size - 1))
            at = size - 1
        while at and _less(last, _get(heap, (at - 1) >> 1)):
            _put(heap, at, _get(heap, (at - 1) >> 1))
            at = (at - 1) >> 1
        _put(heap, at, last)
        return least

    return pop if _is_plain(heap) else lambda heap: heapq.heappop(heap)
