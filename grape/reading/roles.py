"""Which column of an edge table is the source, which the target and which the weight."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grape.errors import GrapeError
from grape.reading.layout import plain_name
from grape.reading.options import ReadOptions
from grape.reading.table import find_column

_ENDING = "(node|vertex)?(id|name)?"
_NUMBERED = "(node|vertex|id|v|n|user|protein|gene)"
_ENDS = [
    (f"(source|src|from|origin|start){_ENDING}", f"(target|tgt|trg|dst|dest|destination|to|end){_ENDING}"),
    (f"{_NUMBERED}(1|a)", f"{_NUMBERED}(2|b)"),
    ("user(id)?", "(item|movie|product)(id)?"),
    ("u", "v"),
]
_WEIGHTS = ["(edge)?weights?", "cost|distance|dist|length|rating|w|wt", "value|score|capacity|count"]
_NOT_WEIGHTS = "|(edge|row|user|node)?id|key|index|no|nr|row|unnamed.*|.*(timestamp|date|year)|ts|type|label|class"
_KEY_ENDING = r".*([\W_](?i:id)|I[Dd])"
_VERTEX_IDS = "(vertex|node)(id)?|id"


@dataclass
class Roles:
    source: int
    target: int
    weight: int | None
    extras: dict[str, int]

    def described(self, names: Sequence[str]) -> str:
        roles = dict.fromkeys(self.extras.values(), "data")
        roles |= {self.source: "source", self.target: "target"}
        shown = (
            f"{name or number + 1} = {'weight' if number == self.weight else roles.get(number, 'unused')}"
            for number, name in enumerate(names)
        )
        return f"columns: {', '.join(shown)}"


def names_edges(cells: list[str]) -> bool:
    return _ends(cells) is not None


def names_vertices(cells: list[str]) -> bool:
    return bool(_matching(cells, _VERTEX_IDS)) or bool(cells and plain_name(cells[0]) == "name")


def vertex_id_column(names: Sequence[str]) -> int:
    return next(iter(_matching(names, _VERTEX_IDS)), 0)


def edge_roles(
    names: Sequence[str], used: list[int], is_numeric: Callable[[int], bool], options: ReadOptions, where: object
) -> Roles:
    """`names` are empty without a header, and `used` are the columns that hold anything."""
    headed = any(names)
    free = [column for column in used if names[column] or not headed]
    chosen = [
        None if wanted is None else find_column(names, wanted, where)
        for wanted in (options.source_column, options.target_column, options.weight_column)
    ]
    source, target, weight = chosen
    known = _ends(names) or ()
    if weight is None and headed and not options.unweighted:
        for pattern in _WEIGHTS:
            found = [column for column in _matching(names, pattern) if column not in (*chosen, *known)]
            if len(found) > 1:
                raise _unclear_weight(names, found, where)
            if found:
                weight = found[0]
                break
    for pattern in _ENDS[0] if known and None in (source, target) else ():
        if len(twins := _matching(names, pattern)) > 1:
            raise GrapeError(
                f"{where}: {names[twins[0]]!r} and {names[twins[1]]!r} could name the same end of an edge. "
                "Choose with --source-column and --target-column"
            )
    rest = [column for column in free if column not in (source, target, weight)]
    if headed and not known and len(rest) > 2:  # a row number or a key comes first in many exports
        rest = [c for c in rest if plain_name(names[c]) not in ("id", "edgeid", "index", "no", "row")]
    ends = [column for column in (*known, *rest) if column not in (source, target)]
    if source is None and ends:
        source = ends.pop(0)
    if target is None and known and known[1] != source:
        target = known[1]
    elif target is None:
        target = next((column for column in ends if column != source), None)
    if source is None or target is None or source == target:
        raise GrapeError(f"{where}: an edge needs a source column and a target column, and there is only one")
    rest = [column for column in rest if column not in (source, target)]
    if options.unweighted:
        weight = None
    elif weight is None and not headed:
        weight = rest[0] if rest else None
    elif weight is None:
        found = [c for c in rest if is_numeric(c) and _could_weigh(names[c])]
        if len(found) > 1 or (found and plain_name(names[found[0]]) == "time"):  # a duration, or a date
            raise _unclear_weight(names, found, where)
        weight = found[0] if found else None
    if options.edge_columns is None:
        extras = {names[column]: column for column in rest if names[column] and column != weight}
    else:
        extras = {name: find_column(names, name, where) for name in options.edge_columns}
    return Roles(source, target, weight, extras)


def _could_weigh(name: str) -> bool:
    return not (re.fullmatch(_NOT_WEIGHTS, plain_name(name)) or re.fullmatch(_KEY_ENDING, name))


def _unclear_weight(names: Sequence[str], found: list[int], where: object) -> GrapeError:
    listed = " or ".join(repr(names[column]) for column in found)
    return GrapeError(f"{where}: the weight could be {listed}. Pass --weight-column NAME or --unweighted")


def _matching(names: Sequence[str], pattern: str) -> list[int]:
    return [column for column, name in enumerate(names) if re.fullmatch(pattern, plain_name(name))]


def _ends(names: Sequence[str]) -> tuple[int, int] | None:
    for source, target in _ENDS:
        sources, targets = _matching(names, source), _matching(names, target)
        if sources and targets:
            return sources[0], targets[0]
    return None
