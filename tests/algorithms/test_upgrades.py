"""The archive has a folder for each release, with what that release wrote: for each job in its `jobs.json` the answer,
and checkpoints from before each kind of step."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import grape

ARCHIVE = Path(__file__).with_name("released-checkpoints.tar.xz")
STARTED_AGAIN = {"1": {"triangles", "lcc", "kclique", "subgraph"}, "2": {"scc"}}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def jobs():
    with tarfile.open(ARCHIVE) as archive:
        for release in STARTED_AGAIN:
            for job in json.load(archive.extractfile(f"{release}/jobs.json")):
                yield pytest.param(release, job, id=f"{release}-{job['folder']}")


def numbers_in(answer):
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple | np.ndarray):
        return [number for part in answer for number in numbers_in(part)]
    return [-1 if answer is None else answer]


@pytest.mark.parametrize(("release", "job"), list(jobs()))
def test_a_released_checkpoint_resumes_to_that_release_s_answer(release, job, unpacked, monkeypatch):
    monkeypatch.chdir(unpacked / release)
    options = {"checkpoint": job["folder"], "resume": True, "checkpoint_every": 10**6, **job["options"]}
    for checkpoint in sorted(Path(job["folder"]).glob("superstep-*"), reverse=True):
        result = grape.run(job["name"], job["graph"], **options)
        assert result.stats["resumed_from"] == int(checkpoint.name.removeprefix("superstep-"))
        assert any("starts again" in note for note in result.notes) == (job["name"] in STARTED_AGAIN[release])
        if job["rows"] is not None:
            assert numbers_in(list(result.to_dict().items())) == pytest.approx(numbers_in(job["rows"]), rel=1e-8)
        if job["value"] is not None:
            assert numbers_in(result.value) == pytest.approx(numbers_in(job["value"]), rel=1e-8)
        shutil.rmtree(checkpoint)


def test_a_run_that_started_again_saves_checkpoints_that_are_carried_on(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "1")
    [job] = [job for job in json.loads(Path("jobs.json").read_text()) if job["name"] == "kclique"]
    options = {"checkpoint": job["folder"], "resume": True, "checkpoint_every": 1, **job["options"]}
    first, second = (grape.run("kclique", job["graph"], **options) for _ in range(2))
    assert second.stats["resumed_from"] == first.stats["supersteps"] > first.stats["resumed_from"]
    assert second.value == job["value"] and not any("starts again" in note for note in second.notes)
