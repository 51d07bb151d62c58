import json
from pathlib import Path

import commands
import pytest

import grape
from grape.storage import store

DISTANCES = {"a": 0, "b": 1.5, "c": 3.5, "d": 6.5, "z": float("inf")}


class Columns(grape.Algorithm):
    def peval(self, g):
        pass

    def partial(self, g):
        return list(g.column("colour")[: g.inner]) + list(g.edge_column("road"))

    def assemble(self, partials):
        return sorted(sum(partials, []))  # noqa: RUF017


@pytest.fixture
def saved():
    commands.write("g.csv", "source,target,weight,road\na,b,1.5,A1\nb,c,2,A2\nc,d,3,A1\n")
    commands.write("v.csv", "id,colour\na,red\nz,blue\n")
    commands.grape("partition", "g.csv", "--vertices", "v.csv", "--directed", "--fragments", 3, "--output", "store")
    return Path("store")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_store_of_any_version_still_opens_whole(version, ranks):
    kept = Path(__file__).parent / f"store-version-{version}"
    assert commands.run_on(ranks, "sssp", kept).to_dict() == DISTANCES
    assert grape.run(Columns, kept).value == ["", "", "", "A1", "A1", "A2", "blue", "red"]


def test_a_store_is_used_as_it_is_or_cut_again_on_request(saved):
    for options, fragments in (({}, 3), ({"fragments": 2, "partitioner": "hash"}, 2)):
        result = grape.run("sssp", saved, **options)
        assert (result.to_dict(), result.stats["fragments"]) == (DISTANCES, fragments)
    assert "cannot change" in commands.refused("run", "sssp", saved, "--header")


@pytest.mark.parametrize("name", ["grape-store.json", "vertices-0.bin", "edge-dictionary-0-0.bin", "fragment-1.bin"])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:70] + b"7" + data[71:], None])
def test_a_damaged_store_is_refused_by_name(saved, name, damage):
    path = next(saved.rglob(name))
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert name in commands.refused("run", "sssp", saved)


def test_a_newer_version_is_refused(saved):
    manifest = saved / store.MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 4}))
    assert "version 4" in commands.refused("run", "sssp", saved)


def test_a_failed_write_leaves_the_old_store_and_no_new_one(saved, monkeypatch):
    def fail(*arguments):
        raise grape.GrapeError("no space left")

    monkeypatch.setattr(store, "write_sealed", fail)
    before = sorted(saved.rglob("*"))
    for folder in (saved, "other"):
        commands.refused("partition", "karate", "--output", folder)
    assert sorted(saved.rglob("*")) == before and not Path("other").exists()
    assert "not a store" in commands.refused("partition", "karate", "--output", ".")
