import io
from pathlib import Path

import pytest

from grape.frontends.page.workbench import Workbench

server = pytest.importorskip("grape.frontends.page.server", reason="Flask is not installed")
HOME = "http://127.0.0.1:8123"
RUN = {"algorithm": "sssp", "graph": "lesmis", "partitioner": "range"}


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "scratch").mkdir()
    return Workbench(tmp_path / "scratch")


@pytest.fixture
def client(bench):
    return server.create_app(bench, "secret").test_client()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/secret/catalog", {}, 200),
        ("/secret/page.js", {"Origin": HOME}, 200),
        ("/", {}, 403),
        ("/wrong/catalog", {}, 403),
        ("/secret/catalog", {"Host": "elsewhere.invalid:8123"}, 403),
        ("/secret/catalog", {"Origin": "http://elsewhere.invalid"}, 403),
        ("/secret/catalog", {"Origin": "null"}, 403),
        ("/secret/jobs/0", {}, 404),
        ("/secret/..%2Fserver.py", {}, 404),
    ],
)
def test_only_the_token_from_this_host_and_origin_is_admitted(client, path, headers, status):
    assert client.get(path, base_url=HOME, headers=headers).status_code == status


@pytest.mark.parametrize(
    "change",
    [
        {"algorithm": "../other.py"},
        {"graph": "../g.txt"},
        {"running": {"ranks": "1000000"}},
        {"running": {"ranks": 2}},
        {"running": {"shuffle": "other"}},
        {"more": {"output": "elsewhere.csv"}},
        {"parameters": {"--x": 1}},
        {"reading": {"vertices": "../g.txt"}},
    ],
)
def test_only_what_is_on_offer_can_be_run(client, bench, change):
    assert client.post("/secret/run", base_url=HOME, json=RUN | change).status_code == 400
    assert not bench.jobs


def test_an_upload_is_limited_and_cannot_choose_its_place(bench, monkeypatch):
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 1000)
    client = server.create_app(bench, "secret").test_client()

    def upload(size):
        return client.post("/secret/uploads", base_url=HOME, data={"graph": (io.BytesIO(b"1" * size), "../g.csv")})

    assert (upload(2000).status_code, upload(10).status_code) == (413, 200)
    assert [path.parent.parent.name for path in Path().rglob("*.csv")] == ["scratch"]


def test_port_80_is_admitted_without_its_number(client):
    assert client.get("/secret/catalog", base_url="http://localhost").status_code == 200
    assert client.get("/secret/catalog", base_url=HOME, headers={"Host": "localhost"}).status_code == 403
