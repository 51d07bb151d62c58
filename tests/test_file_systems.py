"""Cluster file systems and containers lack some operations, and a run goes on without them."""

import errno
import os
from pathlib import Path
from unittest import mock

import commands
import pytest

import grape
from grape.kernels import cache

OUTPUTS = {"out.csv": [], "parts.csv": ["--parts"]}


def failing(function, number):
    return mock.patch(function, side_effect=OSError(number, os.strerror(number)))


def modes():
    return [Path(name).stat().st_mode & 0o777 for name in OUTPUTS]


def write_outputs():
    for name, flags in OUTPUTS.items():
        commands.grape("run", "wcc", "karate", "--output", name, *flags)


@pytest.mark.parametrize(
    ("function", "number"),
    [
        ("fcntl.flock", errno.ENOSYS),
        ("fcntl.flock", errno.ENOLCK),
        ("fcntl.flock", 524),
        ("os.fsync", errno.EINVAL),
        ("os.chown", errno.EINVAL),
        ("os.chmod", errno.ENOTSUP),
    ],
)
def test_outputs_checkpoints_and_journals_are_written_and_replaced_without_it(function, number):
    commands.write("updates.csv", "batch,action,source,target\n1,add,0,99\n")
    stream = ["--updates", "updates.csv", "--changes", "changes.csv", "--checkpoint", "stream"]
    with failing(function, number) as called:
        for _ in range(2):
            write_outputs()
            result = grape.run("pagerank", "karate", checkpoint="saved", checkpoint_every=5, resume=True, iterations=7)
        commands.grape("run", "wcc", "karate", "--unweighted", *stream)
    assert called.called and result.stats["resumed_from"] == 5
    assert len(commands.rows("out.csv")) == len(commands.rows("parts.csv/part-00000.csv")) == 35
    assert commands.rows("changes.csv")[-1][:3] == ["1", "99", "0"]


def test_a_sync_that_really_fails_leaves_the_old_output():
    commands.write("out.csv", "old")
    with failing("os.fsync", errno.EIO):
        assert "Input/output error" in commands.refused("run", "wcc", "karate", "--output", "out.csv")
    assert Path("out.csv").read_text() == "old"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_a_group_that_cannot_be_kept_does_not_pass_its_rights_to_another():
    write_outputs()
    for name in OUTPUTS:
        os.chown(name, -1, 4321)
        os.chmod(name, 0o774)
    write_outputs()
    assert modes() == [0o774, 0o774] and {Path(name).stat().st_gid for name in OUTPUTS} == {4321}
    with failing("os.chown", errno.EINVAL):
        write_outputs()
    assert modes() == [0o744, 0o744]


class Overtaken(grape.Algorithm):
    """While this runs, another job takes its folder."""

    def peval(self, g):
        grape.run("pagerank", "karate", checkpoint="saved", checkpoint_every=2, iterations=3)
        g.again()

    def inceval(self, g, changed):
        pass


def test_without_locks_two_jobs_never_mix_their_checkpoints():
    with failing("fcntl.flock", errno.ENOSYS):
        with pytest.raises(grape.GrapeError, match="another job is using"):
            grape.run(Overtaken, "karate", checkpoint="saved", checkpoint_every=1)
        resumed = grape.run("pagerank", "karate", checkpoint="saved", resume=True, iterations=3)
    assert resumed.stats["resumed_from"]
    assert resumed.to_dict() == grape.run("pagerank", "karate", iterations=3).to_dict()


def test_the_kernel_cache_keeps_entries_without_locks(monkeypatch):
    monkeypatch.setattr(cache, "user_folder", lambda: Path("cache"))
    name = Path("folder/a.kernel")
    with failing("fcntl.flock", 524), cache.locked(name):
        cache.write(name, b"code")
    assert cache.read(name) == b"code"
