"""What a value of one of Numba's types can contain."""

from typing import Any

from numba import types


def holds_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) or any(map(holds_array, members(kind)))


def members(kind: Any) -> tuple[Any, ...]:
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
