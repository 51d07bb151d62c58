"""Signs that a file was not meant as it was read, which show only once all its ids are known."""

import numpy as np

from grape.arrays import Array
from grape.fragments.ids import VertexIds
from grape.reading.edge_list import check_comments
from grape.reading.source import Source, numbers_of
from grape.transport.communicator import Communicator


def notes_on_ids(ids: VertexIds, source: Source, comm: Communicator) -> list[str]:
    if not ids.are_text:
        return []
    import pyarrow.compute as pc

    def example(pattern: str) -> str | None:
        found = ids.sorted.filter(pc.match_substring_regex(ids.sorted, pattern))
        return found[0].as_py() if len(found) else None

    check_comments(source, example("^[#%]"), comm)
    odd = example(r"[^0-9-]|^-?0.") if example(r"^-?[0-9]+$") else None
    odd = odd or (None if example(r"[^0-9.-]") else ids[0])
    notes = [f"ids are text, compared as typed, because of {odd!r}"] if odd else []
    if rounded := example(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$"):
        notes.append(f"warning: the id {rounded!r} looks like a number that was shortened. Save ids in full")
    folded = ids.sorted if not pc.string_is_ascii(ids.sorted).false_count else pc.utf8_normalize(ids.sorted, "NFKC")
    folded = pc.utf8_trim(pc.utf8_lower(folded), ".,;' ")
    if pc.ends_with(folded, ".0").true_count:
        folded = pc.replace_substring_regex(folded, r"\.0$", "")
    codes = numbers_of(folded.dictionary_encode().indices)
    if codes.max() + 1 < len(ids):
        alike = ids.objects(np.flatnonzero(codes == np.bincount(codes).argmax())[:2])
        notes.append("warning: some ids look alike, and are separate vertices: {!a} and {!a}".format(*alike))
    return notes


def notes_on_listed(
    listed: list[Array], ids: VertexIds, degrees: Array, source: Source, comm: Communicator
) -> list[str]:
    """`listed` has the indices that this rank found in lists of vertices."""
    some, linked = comm.any(any(map(len, listed))), comm.any(any(degrees[indices].any() for indices in listed))
    if some and not linked and degrees.any():
        return ["warning: no listed vertex is in any edge. Its id must be in the first column, or in one named id"]
    path, first = source.doubtful_vertex or (None, None)
    index = None if first is None else ids.find(first)
    if index is not None and not degrees[index] and linked:
        return [f"warning: {first!r}, the first vertex of {path}, has no edge. If it is a header, name that column id"]
    return []
