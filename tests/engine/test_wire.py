import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grape.arrays import stable_sort
from grape.engine.channels.wire import Reader, Writer
from grape.graph.ordering import sort_ties_by_value

BOUNDS = np.array([0, 100, 100, 2**40])


@st.composite
def sections(draw):
    numbers = sorted(draw(st.lists(st.integers(0, 110) | st.integers(0, 2**40 - 1), max_size=150)))
    width, bits, shift = draw(st.integers(1, 3)), draw(st.integers(0, 64)), draw(st.integers(0, 63))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    narrow = random.integers(0, 2**bits, (len(numbers), width), np.uint64)
    return np.array(numbers, np.int64), (narrow << np.uint64(shift)) + np.uint64(draw(st.integers(0, 2**64 - 1)))


@given(st.lists(sections(), max_size=3))
def test_every_channel_reads_back_exactly_what_it_wrote(written):
    writer = Writer(3)
    for tag, (numbers, words) in enumerate(written):
        writer.add(tag, numbers, words, BOUNDS)
    reader = Reader(writer.messages())
    for tag, (numbers, words) in enumerate(written):
        read_numbers, read_words = reader.take(tag, words.shape[1], BOUNDS[:-1])
        assert read_numbers.tolist() == numbers.tolist() and read_words.tolist() == words.tolist()


def bits_for_each(slots, values):
    writer = Writer(1)
    writer.add(0, slots, values.view(np.uint64).reshape(-1, 1), np.array([0, 2**31]))
    return round(8 * len(writer.messages().data) / len(slots))


def test_slots_and_values_take_the_bits_that_they_need():
    every = np.arange(10_000)
    assert bits_for_each(every, np.full(10_000, 3.7)) == 0
    assert bits_for_each(every, 10**15 + every % 256) == 8
    assert bits_for_each(every, 1.0 + every % 1000) == 13
    assert bits_for_each(np.cumsum(1 + every % 16), np.zeros(10_000)) == 4
    assert bits_for_each(every, np.random.default_rng(0).normal(size=10_000)) == 64


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2**62]), st.integers(-2, 2), st.floats(allow_nan=False)), max_size=60))
def test_messages_are_ordered_by_key_and_then_field_by_field(rows):
    keys, order = stable_sort(np.array([row[0] for row in rows], np.int64))
    values = np.array([row[1:] for row in rows], [("a", "i1"), ("b", "f8")])[order]
    assert [(key, *value) for key, value in zip(keys.tolist(), sort_ties_by_value(keys, values).tolist())] == sorted(
        rows
    )
