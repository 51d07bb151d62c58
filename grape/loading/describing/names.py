"""What the names of columns say of them. The patterns here match a `plain_name`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from unicodedata import normalize

from grape.loading.text.layout import NAME_LENGTH, plain_name

_RIVALS = 10  # how many columns with like names are weighed against each other
_ENDING = "(node|vertex)?(id|name)?"
_NUMBERED = "(node|vertex|id|v|n|user|protein|gene)"
_FROM = "source|src|from|origin|start"
_TO = "target|tgt|trg|dst|dest|destination|to|end"
SOURCES = f"({_FROM}){_ENDING}"
TARGETS = f"({_TO}){_ENDING}"
_USERS = "user(id)?"
_ITEMS = "(item|movie|product|book|song)(id)?"
# Two roles, which state a direction: from the one who acts, to the one who is acted on.
_ACTS = [
    (
        "sender|caller|follower|citing|citer|pay[eo]r|donor",
        "receiver|recipient|callee|followe[ed]|following|cited|payee",
    ),
    ("lender|inviter|referrer|mentor|trust[eo]r|rater", "borrower|invitee|referee|referred|mentee|trustee|ratee"),
    ("exporter|attacker|predecessor", "importer|victim|successor"),
]
# Most of these are drawn either way in practice, so their edges go from the first end's column to the second's.
_RANKS = [
    ("parent", "child"),
    ("buyer|customer", "seller|supplier|merchant"),
    ("winner", "loser"),
    ("employee", "manager|boss|supervisor|employer"),
    ("predator", "prey"),
    ("package|dependent", "dependency"),
    ("upstream", "downstream"),
    ("cause", "effect"),
    ("subject", "object"),
]


def _playing(role: str) -> str:
    """The names of a column of those who play the role: `payer`, `id_payer` or `citing_paper_id`, not `payer_age`."""
    thing = "(node|vertex|user|account|acct|address|email|phone|paper|patent|case|country|company|bank|function)?"
    key = "(id|name|number|no|code|key|doi|pmid)?"
    return f"{key}({role}){thing}{key}"


_ENDS = [
    (SOURCES, TARGETS),
    (f"{_NUMBERED}(1|a)", f"{_NUMBERED}(2|b)"),
    (_USERS, _ITEMS),
    *((_playing(actor), _playing(acted_on)) for actor, acted_on in _ACTS),
    (f"(subject|head)(entity)?{_ENDING}", f"(object|tail)(entity)?{_ENDING}"),
    ("von|quelle|origen", "nach|ziel|destino"),
    ("u", "v"),
]
# A part that a vertex plays in an edge, which says nothing of its kind.
_PARTS = (
    f"{_FROM}|{_TO}|node|vertex|left|right|first|second|other|parent|child|friend|neighbou?r|manager|boss|contact|"
    "supervisor|follow.*|buyer|seller|winner|loser|predator|prey|dependen(t|cy)|subject|object|head|tail|"
    + "|".join(role for roles in _ACTS for role in roles)
)

# From the surest to the least sure. The first that matches any column decides.
WEIGHTS = ["(edge)?weights?", "cost|distance|dist|length|rating|w|wt", "value|score|capacity|count"]
MEASURES = (
    "(edge)?weights?|cost|distance|dist|length|rating|age|lat(itude)?|lon(gitude)?|lng"  # these are never a vertex
)

DIRECTIONS = "(edge)?type|direction|directed"  # the columns that may hold the words below
ONE_WAY = ("directed", "true", "1")
BOTH_WAYS = ("undirected", "mutual", "false", "0")

_TIMES = ".*(timestamp|date|datetime|year)|(created|updated).*|ts|since|epoch|unixtime|month"
_ROW_KEYS = "|(edge|row)id|key|index|no|nr|row|unnamed.*"
_LABELS = "(edge)?type|label|class|rel|relation(ship)?|predicate|interaction|directed"
_STYLES = "colou?r|penwidth|arrowsize|fontsize|minlen|labeldistance|labelangle|labelfontsize"
_VERTEX_IDS = "(vertex|node)(id)?|id"


def is_like(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, plain_name(name)) is not None


def matching(names: Sequence[str], pattern: str) -> list[int]:
    fits = re.compile(pattern).fullmatch
    return [column for column, name in enumerate(map(plain_name, names)) if fits(name)]


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with `_2`, `_3`, ... after one that came before."""
    distinct: list[str] = []
    taken, repeats = set(), Counter[str]()
    for name in names:
        spelled = name
        while spelled and spelled in taken:
            repeats[name] += 1
            spelled = f"{name}_{repeats[name] + 1}"
        distinct.append(spelled)
        taken.add(spelled)
    return distinct


def names_vertices(names: Sequence[str]) -> bool:
    """Whether these are the header of a list of vertices."""
    return bool(matching(names, _VERTEX_IDS) or matching(names[:1], "name"))


def vertex_id_column(names: Sequence[str]) -> int:
    return next(iter(matching(names, _VERTEX_IDS)), 0)


def ends_of(names: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of columns that are named as an edge's two ends, such as `from, to` or `from_stop, to_stop`."""
    if not re.search(r"[^\W\d]", "".join(names)):  # a row of numbers is spared the compiling of all the patterns
        return []
    for source, target in _ENDS:
        pairs = list(product(matching(names, source)[:_RIVALS], matching(names, target)[:_RIVALS]))
        # Beside other ends, `start` and `end` are times, as in Gephi's tables.
        pairs = [(a, b) for a, b in pairs if not (is_like(names[a], "start") or is_like(names[b], "end"))] or pairs
        if pairs:
            return pairs if source == SOURCES else pairs[:1]
    with_kinds = [column for column, name in enumerate(names) if stated_kind(name)]
    if len(with_kinds) == 2:
        return [(with_kinds[0], with_kinds[1])]
    sources, targets = _qualified(names, _FROM), _qualified(names, _TO)
    pairs = [(sources[thing], targets[thing]) for thing in sources if thing in targets]
    return pairs or ([(0, 1)] if len(names) > 1 and are_roles(names[0], names[1]) else [])


def are_roles(a: str, b: str) -> bool:
    """Whether the names of two ends, in either order, are the parts that they play, as in `payer_id, payee_id`."""
    return bool(a and b) and any(_are_a_pair(a, b, *roles) for roles in (*_ACTS, *_RANKS))


def _are_a_pair(a: str, b: str, one: str, other: str) -> bool:
    return any(is_like(x, _playing(one)) and is_like(y, _playing(other)) for x, y in ((a, b), (b, a)))


def are_user_and_item(a: str, b: str) -> bool:
    return is_like(a, _USERS) and is_like(b, _ITEMS)


def are_twins(a: str, b: str) -> bool:
    """Whether the names are a pair, as `person1` and `person2` are."""
    a, b = plain_name(a), plain_name(b)
    return a[:-1] == b[:-1] and a[-1:] + b[-1:] in ("01", "12", "ab", "xy", "ij")


def is_id(name: str) -> bool:
    return bool(re.fullmatch(r".*([\W_](?i:id)|I[Dd])", name)) or is_like(name, "(user|node|osm|uu|gu)?id")


def is_about_the_row(name: str) -> bool:
    """Whether the column numbers, dates, labels or styles its row, and so is neither an end nor the weight."""
    words = _words(name)
    is_moment = len(words) > 1 and words[-1] in ("at", "on", "ts")  # as in `sent_at`
    return is_moment or is_like(name, f"{_ROW_KEYS}|{_TIMES}|{_LABELS}|{_STYLES}")


def is_ignored(name: str) -> bool:
    """Whether the header tells Neo4j's importer to pass over the column."""
    return name.upper().endswith(":IGNORE")


def stated_kind(name: str) -> str | None:
    """The kind of vertex that a header gives its ids: Neo4j's `:START_ID(Shop)`, or LDBC's `Person.id`."""
    name = normalize("NFKC", name[:NAME_LENGTH])
    neo4j = re.fullmatch(r"(?i)(?:.*:\s*|(?=START|END))(?:START|END)?[_ ]?ID\s*\((.+)\)", name)
    if neo4j:
        return neo4j[1]
    ldbc = re.fullmatch(r"([A-Z][A-Za-z]{2,})\.id(\.1)?", name)
    return ldbc[1] if ldbc and not is_like(ldbc[1], _PARTS) else None


def suggested_kind(name: str) -> str | None:
    """The kind of vertex that a name hints at, as `userId` does and `friend_id` does not."""
    words = [word for word in _words(name) if word != "id" and not word.isdecimal() and len(word) > 1]
    names_a_thing = is_id(name) or is_like(name, f"{_USERS}|{_ITEMS}")
    if not words or not names_a_thing or any(re.fullmatch(_PARTS, word) for word in words):
        return None
    return words[-1].removesuffix("id") if is_like(name, f"{_USERS}|{_ITEMS}") else words[-1]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name[:NAME_LENGTH])]


def _qualified(names: Sequence[str], qualifier: str) -> dict[str, int]:
    """The columns with such a word in their name, by the rest of the name: `from_stop` by "stop"."""
    found = {}
    for column, name in enumerate(names):
        words = _words(name)
        for at, word in enumerate(words):
            thing = "".join(words[:at] + words[at + 1 :])
            # What has a start and an end is more often a time than a vertex.
            is_place = word not in ("start", "end") or re.search("(id|name|node|station|stop)$", thing)
            if re.fullmatch(qualifier, word) and is_place and not re.fullmatch(f"{_TIMES}|.*(time|lat|lon|lng)", thing):
                found[thing] = column
    return found
