"""What one rank can hold, so that a graph that cannot fit is refused before anything is allocated."""

import os
import resource
from pathlib import Path

from grape.errors import GrapeError

MAX_RANK_VERTICES = 2**31 - 2  # a rank, and a fragment, number their own vertices in 32 bits
MAX_NAME_LENGTH = 4096  # of an id that a file gives once, and that each of its edges then repeats
BYTES_PER_VERTEX = 64  # what loading needs for each vertex of a rank's share
BYTES_PER_EDGE = 24  # and for each undirected edge of it

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The bytes that this process may use: the least of the machine's memory, `ulimit -v` and its cgroups' limits."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(limits)


def check_share(where: str, vertices: int, edges: int = 0, ranks: int = 1) -> None:
    """Refuse vertices and edges that are too many for each of `ranks` ranks to hold an equal share."""
    spread = "one rank" if ranks == 1 else f"{ranks:,} ranks"
    if vertices > MAX_RANK_VERTICES * ranks:
        raise GrapeError(
            f"{where}: {vertices:,} vertices on {spread} are over the limit of {MAX_RANK_VERTICES:,} a rank. "
            "Use more ranks"
        )
    needed, limit = (vertices * BYTES_PER_VERTEX + edges * BYTES_PER_EDGE) // ranks, memory_limit()
    if needed > limit:
        raise GrapeError(
            f"{where}: {vertices:,} vertices on {spread} need about {needed / 1e9:,.1f} GB of memory a rank, "
            f"and a rank may use {limit / 1e9:,.1f} GB here. Use more hosts, or raise the limit"
        )


def _cgroup_limits() -> list[int]:
    """The limits of this process's cgroup and of those above it, in version 2 or version 1 of Linux's interface."""
    if not _OWN_CGROUPS.exists():
        return []
    limits = []
    for line in _OWN_CGROUPS.read_text().splitlines():
        controllers, group = line.split(":", 2)[1:]
        if not controllers:
            mount, name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = _CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            file = mount / folder / name
            stated = file.read_text().strip() if os.access(file, os.R_OK) else "max"
            if stated != "max":
                limits.append(int(stated))
    return limits
