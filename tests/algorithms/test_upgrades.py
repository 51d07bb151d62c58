"""The archive has what the first release wrote: each job's checkpoint from half way, and its final answer."""

import tarfile
from pathlib import Path

import commands
import pytest

import grape

ARCHIVE = Path(__file__).with_name("checkpoints-version-1.tar.xz")
JOBS = {
    **{name: {"source": 0} for name in ("sssp", "dijkstra", "bfs")},
    **{name: {} for name in ("wcc", "cdlp", "betweenness", "triangles", "lcc")},
    "kclique": {"k": 3},
    "subgraph": {"pattern": "square.txt"},
}
OPTIONS = {"directed": False, "fragments": 3, "partitioner": "hash"}


@pytest.mark.parametrize("name", JOBS)
def test_a_checkpoint_of_the_first_release_resumes_to_that_release_s_answer(name):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")
    result = grape.run(name, "ring.txt", checkpoint=name, resume=True, **JOBS[name], **OPTIONS)
    answer = result.value if name == "subgraph" else list(result.to_dict().values())
    assert result.stats["resumed_from"]
    assert answer == pytest.approx(commands.loaded("answers.json")[name], rel=1e-9)
