import os
import re
import stat
import subprocess
from pathlib import Path

import commands
import pytest

from grape import privacy
from grape.storage import pickling

JOB = ("run", "pagerank", "karate", "--iterations", 4, "--checkpoint-every", 1, "--checkpoint")


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


def a_pickle():
    return max(Path("saved").rglob("*.pickle"))


@pytest.mark.parametrize("exists", [False, True])
def test_the_folder_is_private_and_resumes_under_any_umask(umask, exists):
    umask(0)
    if exists:
        Path("saved").mkdir()
    commands.grape(*JOB, "saved")
    assert stat.S_IMODE(Path("saved").stat().st_mode) == 0o700
    assert "resumed from" in commands.grape(*JOB, "saved", "--resume")


def replace_by_link():
    path = a_pickle()
    path.symlink_to(path.rename("elsewhere").resolve())


@pytest.mark.parametrize(
    ("expose", "reason"),
    [
        (lambda: Path("saved").chmod(0o777), "anyone may write"),
        (lambda: a_pickle().chmod(0o666), "anyone may write"),
        (lambda: a_pickle().parent.chmod(0o775), "its group may write"),
        (replace_by_link, "it is a link"),
    ],
)
def test_what_others_could_write_is_refused_unread_until_it_is_taken_over(umask, monkeypatch, expose, reason):
    commands.grape(*JOB, "saved")
    expose()
    monkeypatch.setattr(privacy, "_is_own_group", lambda number: False)
    with monkeypatch.context() as patch:
        patch.setattr(pickling._Loader, "load", lambda self: pytest.fail("a pickle was loaded"))
        printed = commands.refused(*JOB, "saved", "--resume")
    assert reason in printed
    subprocess.run(re.search("`(.*)`", printed)[1], shell=True, check=True)
    assert "resumed from" in commands.grape(*JOB, "saved-mine", "--resume")


def test_another_user_s_file_is_told_by_its_owner():
    path = Path(commands.write("file", ""))
    theirs = os.stat_result((0o100600, 0, 0, 1, os.geteuid() + 1, 0, 0, 0, 0, 0))
    assert privacy.other_writer(path, theirs) == "it belongs to another user"


def test_a_release_s_open_folder_resumes_if_only_the_user_s_own_group_may_write(umask, monkeypatch):
    umask(0o002)
    commands.grape(*JOB, "saved")
    Path("saved").chmod(0o775)
    monkeypatch.setattr(privacy, "_is_own_group", lambda number: True)
    assert "resumed from" in commands.grape(*JOB, "saved", "--resume")
