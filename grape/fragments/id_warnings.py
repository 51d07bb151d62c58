"""Signs that a file was not meant as it was read, which show only once all its ids are known."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.fragments.sorting import order_of, sample_sort
from grape.fragments.values import take
from grape.fragments.vertex_map import VertexMap
from grape.reading.source import WARNING, Source, numbers_of
from grape.transport.communicator import Communicator

_PATTERNS = {
    "any": "",
    "comment": "^[#%]",
    "integer": r"^-?[0-9]+$",
    "no plain integer": r"[^0-9-]|^-?0.",
    "no number": r"[^0-9.-]",
    "shortened": r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$",
}


def notes_on_ids(vertex_map: VertexMap, source: Source, comm: Communicator) -> list[str]:
    if not vertex_map.are_text:
        return []
    ids, notes = vertex_map.ids.sorted, []
    example = _first_matches(ids, comm)
    source.check_comments(example.get("comment"), comm)
    cause = example.get("no plain integer") if "integer" in example else None
    if cause is None and "no number" not in example:
        cause = example["any"]
    if cause is not None and not source.text_ids:
        notes.append(f"ids are text, compared as typed, because of {cause!r}")
    if "shortened" in example:
        shortened = example["shortened"]
        notes.append(f"{WARNING}the id {shortened!r} looks like a number that was shortened. Save ids in full")
    if alike := _similar_pair(ids, len(vertex_map), comm):
        notes.append(f"{WARNING}some ids look alike, and are separate vertices: {alike[0]!a} and {alike[1]!a}")
    return notes


def notes_on_listed(
    listed: Array, vertex_map: VertexMap, degrees: Array, source: Source, comm: Communicator
) -> list[str]:
    """`listed` has the indices that this rank found in lists of vertices, and `degrees` is its share."""
    mine = vertex_map.ranges.of(comm.rank)
    at_home = listed[(listed >= mine.start) & (listed < mine.stop)] - mine.start
    signs = np.array([len(listed) > 0, degrees.any(), degrees[at_home].any()])
    some_are_listed, has_edges, listed_have_edges = comm.allreduce(signs, np.maximum)
    if not (some_are_listed and has_edges):
        return []
    # Most often a rank has seen for itself that a listed vertex has an edge, and nothing needs to be asked.
    if not listed_have_edges and not comm.any(vertex_map.ranges.fetch(degrees, listed, comm).any()):
        return [f"{WARNING}no listed vertex is in any edge. Its id must be in the first column, or in one named id"]
    if source.doubtful_vertex is None:
        return []
    path, first = source.doubtful_vertex
    (index,) = vertex_map.find([first], comm)
    if index is None or vertex_map.ranges.fetch(degrees, np.array([index]), comm).any():
        return []
    return [f"{WARNING}{first!r}, the first vertex of {path}, has no edge. If it is a header, name that column id"]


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


def _similar_pair(ids: Any, vertices: int, comm: Communicator) -> list[str]:
    """Two ids that differ only in case, in Unicode form, in punctuation at their ends or in a trailing `.0`."""
    import pyarrow.compute as pc

    folded = pc.utf8_normalize(ids, "NFKC") if pc.string_is_ascii(ids).false_count else ids
    folded = pc.utf8_trim(pc.utf8_lower(folded), ".,;' ")
    if pc.ends_with(folded, ".0").true_count:
        folded = pc.replace_substring_regex(folded, r"\.0$", "")
    if not comm.any(not folded.equals(ids)):
        return []
    encoded = folded.dictionary_encode()
    order = order_of(encoded.dictionary)
    forms, sorted_indices = sample_sort(take(encoded.dictionary, order), comm)
    if forms.ranges.total == vertices:
        return []
    form_of = sorted_indices[np.argsort(order)][numbers_of(encoded.indices)]
    shared = np.flatnonzero(forms.ranges.add_up(form_of, np.ones(len(ids), np.int64), comm) > 1)
    first_shared = comm.allgatherv(shared[:1] + forms.ranges.of(comm.rank).start)[0]
    mine = take(ids, np.flatnonzero(form_of == first_shared)[:2]).tolist()
    return [vertex for theirs in comm.allgather(mine) for vertex in theirs][:2]
