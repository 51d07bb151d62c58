"""A plugin's parameters: its annotated class attributes."""

import ast
import copy
import csv
import enum
import inspect
import math
import numbers
import sys
import types
import typing
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from grape.errors import GrapeError, unknown

T = TypeVar("T")
REQUIRED: Any = ...
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


class Vertex:
    """Marks a parameter that names a vertex by the user's id. The default is the smallest id.

    `list[grape.Vertex]` names several, and is typed as `--seeds a,b`, or as a file or a table that lists them. The
    engine checks that each is in the graph.

    >>> class Seeded(grape.Algorithm):
    ...     seeds: list[grape.Vertex]
    ...     def peval(self, g): pass
    >>> grape.run(Seeded, "karate", seeds=[3, 99])
    Traceback (most recent call last):
    grape.errors.GrapeError: --seeds 99 is not a vertex of karate. Its ids start 0, 1, 2
    """


if typing.TYPE_CHECKING:
    Pattern = Any
else:

    class Pattern:
        """Marks a parameter that names a small graph, in any form. The plugin gets it as a NetworkX graph.

        It can have up to 1,000 vertices.

        >>> class Size(grape.Algorithm):
        ...     pattern: grape.Pattern
        ...     def peval(self, g): pass
        ...     def assemble(self, partials): return self.pattern.number_of_edges()
        >>> grape.run(Size, pattern=nx.cycle_graph(5)).value
        5
        """


class IdOrFile(str):
    """The one entry of a list of vertices that was given as text. If it is no vertex's id, it may name a file."""


class Verbatim(str):
    """Text that names no file, such as what is typed on the page, which reads only the files that it offers."""


@dataclass(frozen=True)
class Parameter:
    default: Any = REQUIRED
    help: str = ""
    low: float | None = None
    high: float | None = None
    instead_of: str | None = None
    name: str = ""
    kind: Any = str

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def help_line(self) -> str:
        if self.default is None:
            return self.help
        default = f"default: {self.default}"
        if self.default is REQUIRED:
            default = "default: the smallest id" if self.kind is Vertex else "needed"
        return f"{self.help}; {default}" if self.help else default

    @property
    def is_vertex_list(self) -> bool:
        return typing.get_origin(self.kind) is list and typing.get_args(self.kind) == (Vertex,)

    @property
    def names_vertices(self) -> bool:
        """Whether it is a `Vertex` or a list of them."""
        return self.kind is Vertex or self.is_vertex_list

    def vertices(self, value: Any) -> list[Any]:
        """The ids in a value of this parameter."""
        if not self.names_vertices or value is None or value is REQUIRED:
            return []
        return list(value) if self.is_vertex_list else [value]

    def with_vertices(self, ids: list[Any]) -> Any:
        """The value that names these ids: the inverse of `vertices`."""
        return ids if self.is_vertex_list else ids[0]

    def parsed(self, value: Any) -> Any:
        """The value in the parameter's type, from that or from text. Vertices and patterns are resolved later."""
        if self.kind in (Vertex, Pattern) or (value is None and self.default is None):
            return value
        if self.is_vertex_list:
            return self._listed_ids(value)
        try:
            value = self._converted(value)
        except (ValueError, TypeError, KeyError, SyntaxError):
            wanted = {int: "a whole number", float: "a number", bool: "true or false"}.get(self.kind, self.kind)
            if self.choices:
                wanted = f"one of {', '.join(self.choices)}"
            raise GrapeError(f"{self.flag} must be {wanted}, not {value!r}") from None
        if self.low is not None and self.high is not None and not self.low <= value <= self.high:
            raise GrapeError(f"{self.flag} must be from {self.low} to {self.high}, not {value}")
        if self.low is not None and not value >= self.low:
            raise GrapeError(f"{self.flag} must be at least {self.low}, not {value}")
        if self.high is not None and not value <= self.high:
            raise GrapeError(f"{self.flag} must be at most {self.high}, not {value}")
        return value

    def _listed_ids(self, value: Any) -> list[Any]:
        """Text is one row of CSV, as in a,b or "Smith, J.",b. A list as Python writes it is taken too.

        A path or a table stands alone in the list, until it is read as the parameters are bound.
        """
        if hasattr(value, "columns"):
            return [value]
        if hasattr(value, "to_pylist"):
            return list(value.to_pylist())
        if isinstance(value, Mapping):
            raise GrapeError(f"{self.flag} takes a list of vertices, not a dictionary")
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)  # a set of strings has another order in each process
        if not isinstance(value, str):
            return list(value) if isinstance(value, Iterable) and not isinstance(value, bytes) else [value]
        if value.startswith("["):
            with suppress(ValueError, SyntaxError):
                return list(ast.literal_eval(value))
        try:
            ids = next(csv.reader([value], skipinitialspace=True, strict=True))
        except csv.Error:
            raise GrapeError(
                f'{self.flag} takes ids separated by commas, as in a,b or "Smith, J.",b. It cannot read {value!r}'
            ) from None
        return [IdOrFile(ids[0])] if len(ids) == 1 and not isinstance(value, Verbatim) else ids

    @property
    def choices(self) -> dict[str, Any]:
        """The values of an enum or a Literal by their text. Empty for any other type."""
        if isinstance(self.kind, enum.EnumType):
            return dict(self.kind.__members__)
        literals = typing.get_args(self.kind) if typing.get_origin(self.kind) is Literal else ()
        return {str(choice): choice for choice in literals}

    def _converted(self, value: Any) -> Any:
        if choices := self.choices:
            values = {str(getattr(choice, "value", choice)): choice for choice in choices.values()}
            return (values | choices)[value.name if isinstance(value, enum.Enum) else str(value)]
        if self.kind is bool:
            return _BOOLEANS[str(value).lower()]
        if self.kind is int and not isinstance(value, str | numbers.Integral):
            raise TypeError
        if self.kind is float and math.isnan(float(value)):
            raise ValueError
        if self.kind in (int, float, str, Path):
            return self.kind(value)
        return ast.literal_eval(value) if isinstance(value, str) else value


def parameter(
    default: Any = REQUIRED,
    help: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    instead_of: str | None = None,
) -> Any:
    """Describe a parameter of a plugin.

    Args:
        default: Its value if the user gives none. Without one, the parameter is needed.
        help: Its line of `--help`.
        low: The least value that is allowed. For a list of vertices, 1 refuses an empty one.
        high: The greatest.
        instead_of: The name of another parameter. If this one is given, that one must not be, and is None.

    >>> class Cliques(grape.Algorithm):
    ...     k: int = grape.parameter(3, "how many vertices", low=2)
    >>> grape.run(Cliques, k=1)
    Traceback (most recent call last):
    grape.errors.GrapeError: --k must be at least 2, not 1
    """
    return Parameter(default, help, low, high, instead_of)


def parameters_of(plugin: type) -> dict[str, Parameter]:
    found = {}
    for base in reversed(plugin.__mro__):
        for name, annotation in inspect.get_annotations(base).items():
            default = inspect.getattr_static(plugin, name, REQUIRED)
            if name.startswith("_") or hasattr(default, "__set__"):
                continue
            kind = _evaluated(annotation, base)
            if ClassVar not in (kind, typing.get_origin(kind)):
                given = default if isinstance(default, Parameter) else Parameter(default)
                found[name] = replace(given, name=name, kind=_without_none(kind))
    return found


def bound(plugin: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's value. A vertex that was not given is left as REQUIRED."""
    parameters = parameters_of(plugin)
    values = {name: parameter.default for name, parameter in parameters.items()}
    for name, value in given.items():
        if name not in parameters:
            raise unknown("parameter", name, parameters)
        values[name] = parameters[name].parsed(value)
    for name, parameter in parameters.items():
        if parameter.instead_of and given.get(name) is not None:
            if given.get(parameter.instead_of) is not None:
                raise GrapeError(f"give {parameter.flag} or {parameters[parameter.instead_of].flag}, and not both")
            values[parameter.instead_of] = None
    for name, parameter in parameters.items():
        if values[name] is REQUIRED and parameter.kind is not Vertex:
            reason = f": {parameter.help}" if parameter.help else ""
            raise GrapeError(f"{parameter.flag} is needed{reason}")
    return values


def uninitialised(plugin: type[T], attributes: Mapping[str, Any]) -> T:
    """An instance with just these attributes, for methods that are called before there is a fragment."""
    instance = plugin.__new__(plugin)
    instance.__dict__.update(attributes)
    return instance


def instance_of(plugin: type[T], attributes: Mapping[str, Any]) -> T:
    """An instance whose `__init__`, if it has one, already sees the attributes, and is passed those that it names."""
    own = {name: copy.deepcopy(v) if type(v) in (list, dict, set) else v for name, v in attributes.items()}
    instance = uninitialised(plugin, own)
    named = inspect.signature(plugin.__init__).parameters if inspect.isfunction(plugin.__init__) else ()
    plugin.__init__(instance, **{name: own[name] for name in named if name in own})
    return instance


def _evaluated(annotation: Any, owner: type) -> Any:
    if not isinstance(annotation, str):
        return annotation
    scope = {"grape": sys.modules["grape"], **getattr(sys.modules.get(owner.__module__), "__dict__", {})}
    try:
        return eval(annotation, scope)
    except NameError:  # a name that only the type checker imports
        return object


def _without_none(kind: Any) -> Any:
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        options = [option for option in typing.get_args(kind) if option is not type(None)]
        return float if set(options) == {int, float} else options[0]
    return kind
