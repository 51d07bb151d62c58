"""From ids as they are read to 32-bit codes on each rank, and from the codes to indices in the order of all ids."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.cells import Ids, as_text, numbers_of
from grape.graph.ids import id_numbers
from grape.graph.numbering import Numbering, coded
from grape.graph.sorting import SortedKeys, order_of, sample_sort
from grape.graph.values import Values, concatenate, take
from grape.limits import check_share
from grape.loading.source import Source
from grape.mpi.communicator import Communicator

TEXT_BYTES = 1 << 24  # how much text waits to be encoded in one go
_INT32 = np.iinfo(np.int32)


class Interner:
    """`add` gives an int32 array, which `finish` later fills with codes. Equal ids get equal codes."""

    def __init__(self) -> None:
        self._integers: list[tuple[Array, Array]] = []  # (ids, their codes), which are one array for small ids
        self._waiting: list[tuple[Any, Array]] = []  # (text, its codes)
        self._waiting_bytes = 0
        self._encoded: list[tuple[Any, list[Array]]] = []  # (distinct words, arrays of codes into them)

    def add(self, ids: Ids) -> Array:
        codes = np.empty(len(ids), np.int32)
        if not len(ids):
            return codes
        if not isinstance(ids, np.ndarray):
            self._waiting.append((ids, codes))
            self._waiting_bytes += ids.nbytes
            if self._waiting_bytes > TEXT_BYTES:
                self._encode_text()
        elif _INT32.min <= ids.min() and ids.max() <= _INT32.max:
            codes[:] = ids
            self._integers.append((codes, codes))
        else:
            self._integers.append((ids.astype(np.int64), codes))
        return codes

    def finish(self, source: Source, comm: Communicator) -> tuple[SortedKeys, Array]:
        """All ranks' ids in order, and the index of each of this rank's codes.

        The ids are integers if all are plain integers, and otherwise text.
        """
        self._encode_text()
        integer_codes = [codes for _, codes in self._integers]
        numbering = self._number_integers()
        check_share(source.name, len(numbering.keys))
        if source.text_ids or comm.any(bool(self._encoded)):
            words = self._joined_words(numbering.keys, integer_codes)
            integers = None if source.text_ids else _as_integers(words)
            keys: Values = words if comm.any(integers is None) else integers
            order = order_of(keys)
        else:
            keys, order = numbering.keys, numbering.in_order()
        del numbering
        keys = take(keys, order)
        ids, sorted_indices = sample_sort(keys, comm)
        check_share(source.name, len(ids.share))
        indices = np.empty_like(sorted_indices)
        indices[order] = sorted_indices
        return ids, indices

    def _number_integers(self) -> Numbering:
        numbering = Numbering([ids for ids, _ in self._integers])
        self._integers.reverse()
        while self._integers:
            numbering.add(*self._integers.pop())
        return numbering

    def _encode_text(self) -> None:
        if not self._waiting:
            return
        import pyarrow as pa

        encoded = pa.chunked_array([ids for ids, _ in self._waiting]).dictionary_encode()
        for piece, (_, codes) in zip(encoded.chunks, self._waiting, strict=True):
            codes[:] = numbers_of(piece.indices)
        self._encoded.append((encoded.chunks[0].dictionary, [codes for _, codes in self._waiting]))
        self._waiting, self._waiting_bytes = [], 0

    def _joined_words(self, integers: Array, integer_codes: list[Array]) -> Any:
        """This rank's distinct ids as text. All codes are changed to point into them."""
        groups = [(as_text(integers), integer_codes), *self._encoded]
        self._encoded = []
        joined, new_codes = coded(concatenate([words for words, _ in groups]))
        for words, all_codes in groups:
            for codes in all_codes:
                codes[:] = new_codes[codes]
            new_codes = new_codes[len(words) :]
        return joined


def _as_integers(words: Any) -> Array | None:
    if not id_numbers(words[:1])[1].all():  # most text fails at its first word
        return None
    integers, is_integer = id_numbers(words)
    return integers if is_integer.all() else None
