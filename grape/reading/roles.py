"""Which column of an edge table is the source, which the target and which the weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grape.errors import GrapeError
from grape.reading.layout import plain_name
from grape.reading.names import WEIGHTS, are_twins, ends_of, is_aside, is_id, matching
from grape.reading.options import ReadOptions
from grape.reading.table import find_column


@dataclass
class Roles:
    source: int
    target: int
    weight: int | None
    extras: dict[str, int]
    attribute: str = "weight"  # its key, where the weight's column holds dictionaries

    def described(self, names: Sequence[str]) -> str:
        roles = dict.fromkeys(self.extras.values(), "data")
        roles |= {self.source: "source", self.target: "target"}
        shown = (
            f"{name or number + 1} = {'weight' if number == self.weight else roles.get(number, 'unused')}"
            for number, name in enumerate(names)
        )
        return f"columns: {', '.join(shown)}"


def edge_roles(
    names: Sequence[str], used: list[int], is_numeric: Callable[[int], bool], options: ReadOptions, where: object
) -> Roles:
    """`names` are empty without a header, and `used` are the columns that hold anything."""
    headed = any(names)
    source, target, weight = (
        None if wanted is None else find_column(names, wanted, where)
        for wanted in (options.source_column, options.target_column, options.weight_column)
    )
    if weight is None and headed:
        weight = _named_weight(names, (source, target), options, where)
    free = [column for column in used if names[column] or not headed]
    if source is None or target is None:
        source, target = _ends(
            names, [column for column in free if column != weight], source, target, is_numeric, where
        )
    if len({source, target, weight}) < 3:
        raise GrapeError(f"{where}: the source, the target and the weight each need a column of their own")
    rest = [column for column in free if column not in (source, target)]
    if options.unweighted:
        weight = None
    elif weight is None and not headed:
        weight = rest[0] if rest else None
    elif weight is None:
        found = [c for c in rest if is_numeric(c) and not (is_id(names[c]) or is_aside(names[c]))]
        if len(found) > 1 or (found and plain_name(names[found[0]]) == "time"):  # a duration, or a date
            raise _unclear_weight(names, found, where)
        weight = found[0] if found else None
    if options.edge_columns is None:
        extras = {names[column]: column for column in rest if names[column] and column != weight}
    else:
        extras = {name: find_column(names, name, where) for name in options.edge_columns}
    return Roles(source, target, weight, extras)


def _named_weight(names: Sequence[str], taken: Sequence[int | None], options: ReadOptions, where: object) -> int | None:
    for pattern in WEIGHTS if sum(map(bool, names)) > 2 else ():
        found = [column for column in matching(names, pattern) if column not in taken]
        if len(found) > 1 and not options.unweighted:
            raise _unclear_weight(names, found, where)
        if found:
            return found[0]
    return None


def _ends(
    names: Sequence[str],
    free: list[int],
    source: int | None,
    target: int | None,
    is_numeric: Callable[[int], bool],
    where: object,
) -> tuple[int, int]:
    """The ends by their names, or else the first two columns, unless another could be one as well."""
    pairs = [(a, b) for a, b in ends_of(names) if source in (None, a) and target in (None, b)]
    if len(pairs) > 1:
        raise _unclear_ends(names, sorted({column for pair in pairs for column in pair}), where)
    if pairs:
        return pairs[0]
    free = [column for column in free if column not in (source, target)]
    needed = (source is None) + (target is None)
    if len(free) < needed:
        raise GrapeError(f"{where}: an edge needs a source column and a target column, and there is only one")
    likely = [column for column in free if not (any(names) and is_aside(names[column]))]
    likely = likely if len(likely) >= needed else free
    if source is not None or target is not None:
        return likely[0] if source is None else source, likely[0] if target is None else target
    if len(likely) > 2 and is_id(names[likely[0]]) and are_twins(names[likely[1]], names[likely[2]]):
        likely = likely[1:]
    first, second, *others = likely
    if any(names) and others and not are_twins(names[first], names[second]):
        rivals = [c for c in others if is_id(names[c]) or not (is_numeric(c) or is_numeric(second))]
        if rivals or plain_name(names[first]) == "id" or are_twins(names[second], names[others[0]]):
            raise _unclear_ends(names, likely, where)
    return first, second


def _unclear_ends(names: Sequence[str], found: list[int], where: object) -> GrapeError:
    listed = ", ".join(repr(names[column]) for column in found)
    return GrapeError(f"{where}: an edge's ends could be any of {listed}. Pass --source-column and --target-column")


def _unclear_weight(names: Sequence[str], found: list[int], where: object) -> GrapeError:
    listed = " or ".join(repr(names[column]) for column in found)
    return GrapeError(f"{where}: the weight could be {listed}. Pass --weight-column NAME or --unweighted")
