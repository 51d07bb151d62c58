#!/usr/bin/env python3
"""Send more than 2 GiB for real, by an exchange, a multicast and a relay. It needs about 10 GB of memory.

scripts/in-venv mpirun -n 2 python scripts/large_message.py
"""

import sys
import time
import zlib

import numpy as np

from grape.mpi.communicator import Multicast
from grape.mpi.world import world

BYTES = 2**31 + 2**28

comm = world()
if comm.size != 2:
    sys.exit("run this on two ranks")
with comm.together():
    message = np.arange(BYTES // 8 if comm.rank == 0 else 0).view(np.uint8)
    digest, began = comm.bcast(zlib.crc32(message.data)), time.perf_counter()
    received, _ = comm.alltoallv(message, [0, len(message)])
    sound = comm.rank == 0 or (len(received) == BYTES and zlib.crc32(received.data) == digest)
    received[:] = 0
    comm.multicast([Multicast(0, (1,), message if comm.rank == 0 else received)])
    sound &= zlib.crc32((message if comm.rank == 0 else received).data) == digest
    del received
    relayed = comm.relay(lambda state: state, message if comm.rank == 0 else np.zeros(BYTES, np.uint8))
    if not sound or zlib.crc32(relayed.data) != digest:
        raise AssertionError("the message arrived damaged")
if comm.rank == 0:
    print(f"{BYTES:,} bytes arrived intact three times, in {time.perf_counter() - began:.1f} s")
