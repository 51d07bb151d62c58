"""A variable on a bundle: its values, and its part in the two rounds of the border exchange."""

import math
from functools import cached_property

import numpy as np

from grape.arrays import Array
from grape.engine.channels.border import ShadowedSide
from grape.engine.channels.idempotence import check_guess, is_idempotent
from grape.engine.channels.merging import merge_into
from grape.engine.channels.wire import Reader, Writer, as_words
from grape.engine.shuffles.plain import neighbors_of
from grape.graph.bundle import Bundle, Side
from grape.plugin.merges import OWNER, SUM
from grape.plugin.room import require_memory
from grape.plugin.state import Variable

NO_VERTICES = np.empty(0, np.int32)


class VariableChannel:
    """Its memory is taken at the first use, so a variable that a run does not need costs nothing.

    `written` is the vertices that the plugin may have written to, or None for all.
    """

    def __init__(self, variable: Variable, shape: tuple[int, ...], tag: int, bundle: Bundle) -> None:
        self.variable, self._shape, self._tag, self._bundle = variable, shape, tag, bundle
        self.resets = not is_idempotent(variable)  # whether a copy starts anew once it has told its owner
        self.tells_owners = variable.merge is not OWNER
        self.tells_copies = not (self.resets or variable.one_way)
        self.in_use = False
        self.altered = NO_VERTICES  # by the latest exchange, in no order and perhaps repeated
        self._is_guessed = variable.idempotent is None and not variable.merge.is_built_in and not self.resets
        self._no_words = as_words(self._filled(0, variable.initial))
        self._width, self._is_narrow = self._no_words.shape[1], self._no_words.dtype != np.uint64
        self._follow_border()

    @cached_property
    def values(self) -> Array:
        initial = self.variable.initial
        values = self._filled(self._bundle.bases[-1], initial)
        if self.variable.merge is SUM and np.any(initial):
            values[self._bundle.copies.vertices] = 0  # the owner's start counts once
        self.in_use = values.size > 0
        self.assume_agreement(values)
        return values

    def assume_agreement(self, values: Array) -> None:
        """Take it that nothing is left to send."""

        def shadowed(side: Side) -> ShadowedSide:
            return ShadowedSide(side, self._neighbors, words, words.take(side.vertices, axis=0))

        words = as_words(values)
        self._copies = shadowed(self._bundle.copies)
        if self.tells_copies:
            self._owners = shadowed(self._bundle.owners)

    def add_links(self, copy_slots: Array, owner_slots: Array) -> None:
        """The border has grown by these slots, at a fixpoint. The new copies start anew, and their owners know it."""
        bundle, variable = self._bundle, self.variable
        if self._sides[0] is not bundle.copies or self._sides[1] is not bundle.owners:
            self._follow_border()
            if self.in_use:
                self.assume_agreement(self.values)
        if self.in_use:
            start = self._filled(1, 0 if variable.merge is SUM else variable.initial)
            self.values[bundle.copies.vertices[copy_slots]] = start
            self._copies.shadow[copy_slots] = as_words(start)
            if self.tells_copies:
                self._owners.shadow[owner_slots] = as_words(start)

    def tell_owners(self, written: Array | None, writer: Writer) -> None:
        if not self.in_use:
            return
        copies = self._copies
        slots = copies.changed_slots(written)
        if len(slots):
            if self._is_guessed:
                check_guess(self.variable, self._typed(copies.shadow[slots]))
            writer.add(self._tag, slots, copies.take(slots, self.resets), copies.bounds)

    def hear_from_copies(self, reader: Reader) -> None:
        slots, words = reader.take(self._tag, self._width, self._first_owners)
        if len(slots):
            values = self.values
            if self._is_narrow:
                words = words.astype(self._no_words.dtype)
            if self.tells_copies:
                self._owners.shadow[slots] = words
            vertices = self._bundle.owners.vertices.take(slots)
            self.altered = merge_into(values, vertices, self._typed(words), self.variable.merge, self.variable.name)

    def tell_copies(self, written: Array | None, writer: Writer) -> None:
        if not self.in_use:
            return
        if written is not None and len(self.altered):
            written = np.concatenate((written, self.altered))
        owners = self._owners
        slots = owners.changed_slots(written)
        if len(slots):
            writer.add(self._tag, slots, owners.take(slots, resets=False), owners.bounds)

    def hear_from_owners(self, reader: Reader | None, written: Array | None) -> None:
        """The owner's value also overwrites what a plugin wrote to a copy when the owner has no news."""
        arrived = 0
        if reader:
            slots, words = reader.take(self._tag, self._width, self._first_copies)
            arrived = len(slots)
            if arrived and self.values.size:
                self._note_altered(self._copies.overwrite(slots, words))
        if self.in_use and not self.tells_owners and arrived < len(self._copies.shadow):
            copies = self._copies
            slots = copies.changed_slots(written)
            if len(slots):
                self._note_altered(copies.overwrite(slots, copies.shadow[slots].astype(np.uint64)))

    def load_kernels(self) -> None:
        """Have the kernels compiled or loaded now, so that no superstep waits for that."""
        ShadowedSide(Side.of(NO_VERTICES, np.zeros(0, np.int64), 0), [], self._no_words, self._no_words)
        writer, slots = Writer(1), np.zeros(1, np.int64)
        writer.add(0, slots, np.zeros((1, 1), np.uint64), np.arange(2))
        Reader(writer.messages()).take(0, 1, slots)
        if self.tells_owners:
            values = self._filled(1, self.variable.initial)
            merge_into(values, NO_VERTICES, values[:0], self.variable.merge, self.variable.name)

    def _follow_border(self) -> None:
        copies, owners = self._sides = self._bundle.copies, self._bundle.owners
        neighbors = self._neighbors = neighbors_of(self._bundle)
        self._first_copies, self._first_owners = copies.starts[neighbors], owners.starts[neighbors]

    def _note_altered(self, vertices: Array) -> None:
        self.altered = np.concatenate((self.altered, vertices)) if len(self.altered) else vertices

    def _typed(self, words: Array) -> Array:
        return np.ndarray((len(words), *self._shape), self.variable.dtype, words)

    def _filled(self, count: int, value: object) -> Array:
        size = int(count) * math.prod(self._shape) * self.variable.dtype.itemsize
        require_memory(size, f"the variable {self.variable.name}", "Lower the parameter that sets its shape")
        values = np.zeros((count, *self._shape), self.variable.dtype)  # a record's padding is compared too
        values[...] = value
        return values
