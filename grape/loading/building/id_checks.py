"""Signs that a file was not meant as it was read, which show only once all its ids are known."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.sorting import indexed
from grape.graph.values import take
from grape.graph.vertex_map import VertexMap
from grape.loading.source import Source
from grape.mpi.communicator import Communicator

_PATTERNS = {
    "any": "",
    "comment": "^[#%]",
    "integer": r"^-?[0-9]+$",
    "no plain integer": r"[^0-9-]|^-?0.",
    "no number": r"[^0-9.-]",
}
# Ids whose letter case is plainly meant: keys in base 62 and names in code, such as aB3 and getName, and addresses.
_CASED = r"^(\w+:)?[0-9]*[a-z][a-z0-9_-]*[A-Z][\w-]*$|://"
_HEXADECIMAL = r"^(\w+:)?(0x)?[0-9a-fA-F-]{16,}$"  # where it is not
_FEWEST_CASED = 1 / 6  # of all ids; about so many of the keys of two letters in base 62 are like aB


def check_ids(vertex_map: VertexMap, source: Source, comm: Communicator) -> list[str]:
    """Refuse ids that may be two spellings of one. Gives a note on why ids that look like integers are text."""
    if not vertex_map.are_text:
        return []
    ids = vertex_map.ids.sorted
    example = _first_matches(ids, comm)
    source.check_comments(example.get("comment"), comm)
    if source.may_vary_spelling and (alike := _similar_pair(ids, len(vertex_map), comm)):
        raise GrapeError(
            f"{source.name}: the ids {alike[0]!a} and {alike[1]!a} look alike. "
            "If they are one vertex, spell them the same. If they are two, pass --literal-ids"
        )
    cause = example.get("no plain integer") if "integer" in example else None
    if cause is None and "no number" not in example:
        cause = example["any"]
    return [] if cause is None or source.text_ids else [f"ids are text, compared as typed, because of {cause!r}"]


def check_listed(listed: Array, vertex_map: VertexMap, degrees: Array, source: Source, comm: Communicator) -> None:
    """Refuse a list of vertices whose ids may be in another column, or whose first row may be a header.

    `listed` has the indices that this rank found with data in lists of vertices, and `degrees` is its share.
    """
    if not (source.guessed_vertex_column or source.doubtful_vertex) or not comm.any(bool(degrees.any())):
        return
    if (
        source.guessed_vertex_column
        and comm.any(len(listed) > 0)
        and not _have_edges(listed, vertex_map, degrees, comm)
    ):
        cause = "none of its vertices is in an edge, so their ids may be in another column"
        raise GrapeError(f"{source.guessed_vertex_column}: {cause}. Pass --vertex-column with the one that has them")
    if source.doubtful_vertex:
        path, first = source.doubtful_vertex
        (index,) = vertex_map.find([first], comm)
        if index is not None and not _have_edges(np.array([index]), vertex_map, degrees, comm):
            raise GrapeError(
                f"{path}: {first!r} is in no edge, so the first line could be a header or a vertex. "
                f"Pass --vertex-column {first!r} if it is a header, or else --vertex-column 1"
            )


def _have_edges(indices: Array, vertex_map: VertexMap, degrees: Array, comm: Communicator) -> bool:
    """Whether any rank's `indices` has a vertex with an edge. Most often a rank can see that without asking."""
    mine = vertex_map.ranges.of(comm.rank)
    at_home = indices[(indices >= mine.start) & (indices < mine.stop)] - mine.start
    return comm.any(degrees[at_home].any()) or comm.any(vertex_map.ranges.fetch(degrees, indices, comm).any())


def _first_matches(ids: Any, comm: Communicator) -> dict[str, str]:
    """For each pattern that some id of the graph matches, the smallest such id."""
    import pyarrow.compute as pc

    mine = {}
    for name, pattern in _PATTERNS.items():
        matching = ids.filter(pc.match_substring_regex(ids, pattern)) if pattern else ids
        if len(matching):
            mine[name] = matching[0].as_py()
    # An earlier rank has smaller ids, and so has the last word.
    return {name: first for theirs in reversed(comm.allgather(mine)) for name, first in theirs.items()}


def _is_case_meant(ids: Any, vertices: int, comm: Communicator) -> bool:
    import pyarrow.compute as pc

    cased = ids.filter(pc.match_substring_regex(ids, _CASED))
    return bool(comm.sum(pc.match_substring_regex(cased, _HEXADECIMAL).false_count) >= _FEWEST_CASED * vertices)


def _similar_pair(ids: Any, vertices: int, comm: Communicator) -> list[str]:
    """Two ids that differ only in case, in Unicode form, in punctuation around them or as `2.0` does from `2`."""
    import pyarrow.compute as pc

    folded = pc.utf8_normalize(ids, "NFKC") if pc.string_is_ascii(ids).false_count else ids
    lower = pc.utf8_lower(folded)
    if comm.any(not lower.equals(folded)) and not _is_case_meant(ids, vertices, comm):
        folded = lower
    folded = pc.utf8_trim(folded, ".,; ")
    if pc.match_substring_regex(folded, r"^'|[.,]0+$").true_count:
        folded = pc.replace_substring_regex(folded, r"^'(.*?)'?$|^(-?[0-9]+)[.,]0+$", r"\1\2")
    if not comm.any(not folded.equals(ids)):
        return []
    forms, form_of = indexed(folded, comm)
    if forms.ranges.total == vertices:
        return []
    shared = np.flatnonzero(forms.ranges.add_up(form_of, np.ones(len(ids), np.int64), comm) > 1)
    first_shared = comm.allgatherv(shared[:1] + forms.ranges.of(comm.rank).start)[0]
    mine = take(ids, np.flatnonzero(form_of == first_shared)[:2]).tolist()
    return [vertex for theirs in comm.allgather(mine) for vertex in theirs][:2]
