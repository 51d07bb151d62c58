"""Gigabytes a second that one core encodes and decodes with XOR, with 3 replicas."""

import numpy as np

from benchmarks.harness import Table, median, parser_for, race, timed
from grape.engine.shuffles.codec import Round

BYTES = 30 << 20

if __name__ == "__main__":
    known, lengths = {member: np.ones(BYTES, np.uint8) for member in (1, 2, 3)}, dict.fromkeys(range(4), BYTES)
    contenders = {
        "encoding": timed(lambda: Round(0, lengths, known)),
        "decoding": timed(Round(0, lengths, known).message),
    }
    runs = race(contenders, parser_for(__doc__).parse_args().repeats)
    Table().add({name: BYTES / median(theirs) / 1e9 for name, theirs in runs.items()})
