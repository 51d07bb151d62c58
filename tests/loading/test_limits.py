import resource
from pathlib import Path

import pytest
from commands import write
from reading import read, refusal

from grape import GrapeError, limits

CLAIM = "p sp 100000000 1\na 1 2 3\n"  # about 6 GB


def test_a_header_is_checked_against_ulimit_v():
    before = resource.getrlimit(resource.RLIMIT_AS)
    allowed = limits.memory_limit() - 4096
    resource.setrlimit(resource.RLIMIT_AS, (allowed, before[1]))
    try:
        limit = limits.memory_limit()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    assert limit == allowed


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step\n", "job/memory.max"), ("3:cpu:/\n4:memory:/job/step\n", "memory/job/memory.limit_in_bytes")],
)
def test_a_header_is_checked_against_the_cgroups_above_the_process(membership, file, monkeypatch):
    Path("root", file).with_name("step").mkdir(parents=True)
    write(f"root/{file}", "500000000\n")
    write("root/memory.max", "max\n")
    monkeypatch.setattr(limits, "_OWN_CGROUPS", Path(write("cgroup", membership)))
    monkeypatch.setattr(limits, "_CGROUP_ROOT", Path("root"))
    message = refusal(write("g.gr", CLAIM))
    assert "line 1" in message and "may use 0.5 GB" in message


def test_the_limit_on_vertices_is_a_rank_s(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 2**60)
    limits.check_share("g", 2**33, ranks=5)
    with pytest.raises(GrapeError, match="more ranks"):
        limits.check_share("g", 2**33, ranks=4)


def test_a_header_s_vertices_come_in_bounded_batches(monkeypatch):
    monkeypatch.setattr("grape.loading.description._NUMBERED_BATCH", 3)
    assert read(write("g.gr", "p sp 10 1\na 1 2 3\n")).ids == list(range(1, 11))
