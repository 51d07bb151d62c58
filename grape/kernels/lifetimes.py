"""No slice of a fragment outlives its memory.

In a kernel the arrays of `g` are bare addresses, which is what makes them cheap. They and all views of them are
read-only, so a kernel's signature shows whether one can get out. A kernel whose signature does not costs nothing.

A slice in the result is copied. One that went into a container that Python cannot see into, such as Numba's typed
list, cannot be found again, so its fragment is kept until the process ends.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types

from grape.kernels.native import FragmentType

_kept: dict[int, Any] = {}  # fragments by their `id`


def holds_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) or any(map(holds_array, members(kind)))


def has_fragment(kind: Any) -> bool:
    return isinstance(kind, FragmentType) or any(map(has_fragment, members(kind)))


def may_hold_slices(kind: Any) -> bool:
    if isinstance(kind, types.Array):
        return not kind.mutable
    return isinstance(kind, FragmentType) or any(map(may_hold_slices, members(kind)))


def stores_slices(signature: Any) -> bool:
    """Whether a call may leave a slice where `with_slices_copied` does not find it."""
    through_arguments = any(_hides_slices(kind, types.BaseTuple) for kind in signature.args)
    walked = types.BaseTuple | types.List | types.Optional | types.Generator
    return through_arguments or _hides_slices(signature.return_type, walked)


def with_slices_copied(value: Any, arguments: tuple[Any, ...]) -> Any:
    """`value` came from a call with these `arguments`."""
    if isinstance(value, np.ndarray):
        if value.base is not None or value.flags.owndata or value.flags.writeable:
            return value
        copy = value.copy()
        copy.flags.writeable = False
        return copy
    if isinstance(value, tuple | list):
        items = [with_slices_copied(item, arguments) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if isinstance(value, Iterator):  # a kernel that yields goes on reading its fragment, which `arguments` keeps alive
        return (with_slices_copied(item, arguments) for item in value)
    return value


def keep_fragments(arguments: Any) -> None:
    for value in arguments:
        if isinstance(value, tuple | list):
            keep_fragments(value)
        elif isinstance(getattr(value, "_numba_type_", None), FragmentType):
            _kept[id(value)] = value


def _hides_slices(kind: Any, harmless: Any) -> bool:
    """Whether a slice may be in some container that is not of the `harmless` kinds."""
    if isinstance(kind, harmless):
        return any(_hides_slices(member, harmless) for member in members(kind))
    return any(map(may_hold_slices, members(kind)))


def members(kind: Any) -> tuple[Any, ...]:
    """The types of what a value of this type can contain."""
    if isinstance(kind, types.BaseTuple):
        return tuple(kind)
    if isinstance(kind, types.List | types.ListType):
        return (kind.dtype,)
    if isinstance(kind, types.DictType):
        return (kind.value_type,)
    if isinstance(kind, types.Optional):
        return (kind.type,)
    if isinstance(kind, types.Generator):
        return (kind.yield_type, *kind.arg_types)
    if isinstance(kind, types.ClassInstanceType):
        return tuple(kind.struct.values())
    if isinstance(kind, types.StructRef):
        return tuple(kind.field_dict.values())
    return ()
