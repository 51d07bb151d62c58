"""How a graph's input was read, so that later rows can be read alike. A store keeps it as JSON."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

IdForm: TypeAlias = Literal["whole numbers", "numbers", "codes", "text"]  # a code is two capitals, as for a country


@dataclass
class Schema:
    """The user's flags, and what was guessed. A role is a position among `names`."""

    names: list[str] = field(default_factory=list)  # of a table's columns. Without a header, each is empty
    source: int | None = None
    target: int | None = None
    weight: int | None = None
    direction: int | None = None
    weight_key: str = "weight"  # the attribute that is the weight, where edges have attributes
    prefixes: list[str] | None = None  # of the ids of sources and of targets, if they are two kinds of vertex
    untyped_ids: IdForm | None = None
    literal_ids: bool = False
    missing_id: str | None = None
    format: str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
