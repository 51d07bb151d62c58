"""What the names of columns say of them."""

import re
from collections.abc import Sequence

from grape.reading.layout import plain_name

_ENDING = "(node|vertex)?(id|name)?"
_NUMBERED = "(node|vertex|id|v|n|user|protein|gene)"
_FROM, _TO = "source|src|from|origin|start", "target|tgt|trg|dst|dest|destination|to|end"
SOURCES, TARGETS = f"({_FROM}){_ENDING}", f"({_TO}){_ENDING}"
USERS = "user(id)?"
_ENDS = [
    (SOURCES, TARGETS),
    (f"{_NUMBERED}(1|a)", f"{_NUMBERED}(2|b)"),
    (USERS, "(item|movie|product|book|song)(id)?"),
    (f"(sender|caller|follower|citing|payer){_ENDING}", f"(receiver|recipient|callee|followee|cited|payee){_ENDING}"),
    ("von|quelle|origen", "nach|ziel|destino"),
    ("u", "v"),
]
WEIGHTS = ["(edge)?weights?", "cost|distance|dist|length|rating|w|wt", "value|score|capacity|count"]
_TIMES = ".*(timestamp|date|year)|(created|updated).*|ts|since"
_ROW_KEYS = "|(edge|row)id|key|index|no|nr|row|unnamed.*"
_VERTEX_IDS = "(vertex|node)(id)?|id"


def matching(names: Sequence[str], pattern: str) -> list[int]:
    return [column for column, name in enumerate(names) if re.fullmatch(pattern, plain_name(name))]


def names_edges(cells: list[str]) -> bool:
    return bool(ends_of(cells))


def names_vertices(cells: list[str]) -> bool:
    return bool(matching(cells, _VERTEX_IDS)) or bool(cells and plain_name(cells[0]) == "name")


def vertex_id_column(names: Sequence[str]) -> int:
    return next(iter(matching(names, _VERTEX_IDS)), 0)


def ends_of(names: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of columns that are named as an edge's two ends, such as `from, to` or `from_stop, to_stop`."""
    for source, target in _ENDS:
        pairs = [(a, b) for a in matching(names, source) for b in matching(names, target)]
        if pairs:
            return pairs if source == SOURCES else pairs[:1]
    sources, targets = _qualified(names, _FROM), _qualified(names, _TO)
    return [(sources[thing], targets[thing]) for thing in sources if thing in targets]


def are_twins(a: str, b: str) -> bool:
    """As `person1` and `person2` are."""
    a, b = plain_name(a), plain_name(b)
    return a[:-1] == b[:-1] and a[-1:] + b[-1:] in ("01", "12", "ab", "xy", "ij")


def is_id(name: str) -> bool:
    return bool(
        re.fullmatch(r".*([\W_](?i:id)|I[Dd])", name) or re.fullmatch("(user|node|osm|uu|gu)?id", plain_name(name))
    )


def is_aside(name: str) -> bool:
    """Whether the column numbers, dates or labels the rows, and so is neither an end nor the weight."""
    return bool(re.fullmatch(f"{_ROW_KEYS}|{_TIMES}|type|label|class", plain_name(name)))


def _qualified(names: Sequence[str], word: str) -> dict[str, int]:
    """The columns with such a word in their name, by the rest of the name. A start or an end is seldom a vertex."""
    found = {}
    for column, name in enumerate(names):
        words = [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
        for at, part in enumerate(words):
            thing = "".join(words[:at] + words[at + 1 :])
            is_place = part not in ("start", "end") or re.search("(id|name|node|station|stop)$", thing)
            if re.fullmatch(word, part) and is_place and not re.fullmatch(f"{_TIMES}|.*(time|lat|lon|lng)", thing):
                found[thing] = column
    return found
